"""Times and labels: how they enter the fit, and how they come back."""

import numpy as np
import pandas as pd
import pytest

import gpufx

HOURS = pd.date_range("2025-01-01", periods=300, freq="h")


def test_describe_is_in_the_datas_own_terms(backend):
    t = np.arange(50.0)
    pieces = [3 + 0 * t, 10 + 0.5 * t, 5 + 20 * np.exp(-t / 12), 50 + np.sin(2 * np.pi * t / 49)]
    series = pd.Series(np.concatenate(pieces), HOURS[:200])
    table = gpufx.segment(series.drop(HOURS[60:75])).describe()
    assert table["shape"].tolist() == ["constant", "straight", "exponential", "sinusoidal"]
    assert table["first"].tolist() == HOURS[:200:50].tolist() and table["last"][3] == HOURS[199]
    assert table["samples"].tolist() == [50, 35, 50, 50] and table["level"][0] == pytest.approx(3)
    assert (table["slope"][1], table["per"][1]) == (pytest.approx(0.5), "hour")
    assert table["time_constant"][2] / pd.Timedelta("12h") == pytest.approx(1)
    assert table["period"][3] == pd.Timedelta("49h")
    np.testing.assert_allclose(table["jump"], [np.nan, 7, -9.5, 50 - pieces[2][-1]], atol=1e-7)
    assert table[["slope", "time_constant", "period"]].count().tolist() == [1, 1, 1]


def test_noise_and_the_unit_of_slopes():
    x = 0.25 * np.arange(300) + 2 * np.random.default_rng(0).normal(size=300)
    dated, timed = gpufx.segment(pd.Series(x, HOURS)), gpufx.segment(x, times=np.arange(300) / 10)
    assert dated.describe("day")["slope"].tolist() == [pytest.approx(6, rel=0.02)]
    assert dated.describe("2h")["slope"].tolist() == [pytest.approx(0.5, rel=0.02)]
    assert timed.describe()[["slope", "noise"]].to_numpy() == pytest.approx(
        np.array([[2.5, 2]]), rel=0.05
    )
    with pytest.raises(ValueError, match="per must be"):
        dated.describe("soon")


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2001-01", periods=40, freq="MS"),
        pd.date_range("2001-01", periods=40, freq="ME"),
        pd.period_range("2001", periods=40, freq="Q"),
        pd.bdate_range("2025-01-01", periods=40),
        pd.date_range("2025-03-10", periods=40, tz="Europe/Paris"),
        pd.date_range("2025-10-25 12:00", periods=40, freq="h", tz="Europe/Paris"),
        pd.timedelta_range("0s", periods=40, freq="250ms"),
        pd.Index(np.arange(40) * 0.1 + 1e3),
        pd.Index(1_700_000_000_000_000_000 + np.arange(40) * 1000),
        pd.Index([f"run {k}" for k in range(40)]),
    ],
)
def test_calendar_steps_count_as_even(index):
    s = gpufx.segment(pd.Series(np.arange(40) * 2.0, index))
    assert s.shape_names.tolist() == ["straight"] and s.error < 1e-20
    assert s.describe()["last"][0] == index[-1]


def test_dropped_rows_equal_missing_values(backend):
    x = pd.Series(np.abs(np.arange(90) - 30) + np.random.default_rng(1).normal(size=90), HOURS[:90])
    kept = (np.arange(90) % 7 != 3) & ((np.arange(90) < 50) | (np.arange(90) > 65))
    dropped, missing = gpufx.segment(x[kept]), gpufx.segment(np.ma.array(x, mask=~kept))
    assert dropped.shape_names.tolist() == missing.shape_names.tolist() == ["triangular"]
    np.testing.assert_allclose(dropped.params, missing.params)
    assert gpufx.segment(x[kept], 1, "triangular", times=False).error > 5 * dropped.error


def test_iso_dates_left_as_text_are_times():
    ramp = pd.Series(np.arange(60.0), HOURS[:60].astype(str)).iloc[np.r_[:20, 40:60]]
    assert gpufx.segment(ramp).describe()["slope"].tolist() == [pytest.approx(1)]


def test_a_dated_frame_holds_one_series_a_column():
    frame = pd.DataFrame({"flat": 1.0, "step": np.arange(60) // 30}, HOURS[:60])
    s = gpufx.segment(frame)
    assert s.counts.tolist() == [1, 2] and s.outliers.shape == s.reconstruct().shape == (60, 2)
    assert s.describe()["series"].tolist() == ["flat", "step", "step"]
    assert gpufx.segment(frame, joint=True).describe()["channel"].tolist()[1:3] == ["flat", "step"]
    assert gpufx.segment(frame.to_numpy(), axis=0).ends.tolist() == s.ends.tolist()


@pytest.mark.parametrize("step", ["10min", "h"])
def test_an_hour_that_repeats_is_taken_in_order(step):
    local = pd.date_range("2025-10-25 22:00", periods=60, freq=step, tz="Europe/Paris")
    with pytest.warns(UserWarning, match="2025-10-26 02:00:00 repeats"):
        s = gpufx.segment(pd.Series(np.arange(60.0), local.tz_localize(None)))
    assert s.shape_names.tolist() == ["straight"] and s.error < 1e-20
    with pytest.raises(ValueError, match="repeats"):
        gpufx.segment(pd.Series(np.arange(6.0), HOURS[[0, 1, 2, 2, 3, 4]]))
