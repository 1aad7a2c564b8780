"""pandas and xarray objects: which way they are read, and what becomes of their labels."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib import pyplot

import gpufx
from tests.test_runtime import peak_bytes

RNG = np.random.default_rng(0)
VALUES, NAMES = RNG.normal(size=(96, 3)), ["a", "b", "c"]
HOURS = pd.date_range("2024-03-29", periods=96, freq="h", name="when")
DAILY = pd.Series(np.sin(2 * np.pi * np.arange(96) / 24), HOURS, name="level")
ARRAY_FUNCTIONS = [
    lambda X, **how: gpufx.segment(X, 2, **how).errors,
    lambda X, **how: gpufx.segment_costs(X, "constant", **how),
    lambda X, **how: gpufx.cwt(X, 2, **how).coefficients,
    lambda X, **how: gpufx.cross_wavelet(X, X, 2, **how).power,
    lambda X, **how: gpufx.coherence(X, X, 2, **how).coherence,
]
COLLECTION_FUNCTIONS = [
    gpufx.phase_variance,
    gpufx.pairwise_distances,
    gpufx.chain_code_profile,
    lambda X, **how: gpufx.scale_search(X, [0, 1, 0], **how).cws,
]


def peak(w):
    return w.periods[w.global_power.argmax()]


@pytest.mark.parametrize("call", ARRAY_FUNCTIONS)
def test_an_array_function_reads_a_frame_by_columns(call):
    frame, expected = pd.DataFrame(VALUES, columns=NAMES), call(VALUES.T)
    for found in (
        call(frame),
        call(frame.set_axis(HOURS)),
        call(frame.assign(when=HOURS)),
        call(frame.T, axis=1),
        call(VALUES, axis=0),
        call(xr.DataArray(VALUES, dims=("time", "station"))),
        call(xr.DataArray(VALUES, dims=("depth", "station")), axis="depth"),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-9)
    with pytest.raises(ValueError, match=r"column 'note' .* text"):
        call(frame.assign(note="fine"))


@pytest.mark.parametrize("call", COLLECTION_FUNCTIONS)
def test_a_collection_has_a_case_in_each_row(call):
    expected, cases = call(VALUES.T), list(map(pd.Series, VALUES.T))
    for found in (
        call(pd.DataFrame(VALUES.T, HOURS[:3])),
        call(pd.DataFrame(VALUES), axis=0),
        call(xr.DataArray(VALUES, dims=("time", "case"))),
        call(VALUES.T[..., None]),
        call(pd.DataFrame({"dim_0": cases})),
        call([case.to_frame() for case in cases]),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_estimators_take_those_layouts_and_mind_the_columns():
    X, y = VALUES.T, [0, 1, 0]
    expected = gpufx.ShapeWaveClassifier().fit(X, y).predict_proba(X)
    for form in (
        X[..., None],
        xr.DataArray(VALUES, dims=("time", "case")),
        pd.DataFrame(X, HOURS[:3]),
    ):
        np.testing.assert_allclose(
            gpufx.ShapeWaveClassifier().fit(form, y).predict_proba(form), expected, atol=1e-4
        )
    frame = pd.DataFrame(X).add_prefix("t")
    with pytest.raises(ValueError, match="same order"):
        gpufx.ShapeWaveClassifier().fit(frame, y).predict(frame.iloc[:, ::-1])


def test_gaps_are_filled_along_time_by_the_index():
    frame = pd.DataFrame({"x": [0, np.nan, 10], "y": [500, 7, np.nan]}, [0, 1, 10])
    frame.attrs["units"] = {"x": "m"}
    filled = gpufx.fill_gaps(frame)
    assert filled.to_dict("list") == {"x": [0, 1, 10], "y": [500, 7, 7]} and filled.attrs
    pd.testing.assert_frame_equal(gpufx.fill_gaps(frame[::-1]), filled[::-1])
    pd.testing.assert_frame_equal(gpufx.fill_gaps(frame.T, axis=1), filled.T)
    assert gpufx.fill_gaps(frame, even=True)["x"].to_dict() == {k: k for k in range(11)}
    array = xr.DataArray(frame, dims=("time", "station"))
    xr.testing.assert_identical(gpufx.fill_gaps(array), array.copy(data=filled))


@pytest.mark.parametrize(
    ("index", "period", "unit"),
    [
        (HOURS, 1, "days"),
        (pd.date_range("2024-03-29", periods=96, freq="h", tz="Europe/Berlin"), 1, "days"),
        (pd.date_range("2024-03-01", periods=96, tz="Europe/Berlin"), 24, "days"),
        (pd.date_range("2024", periods=96, freq="5min"), 2, "hours"),
        (pd.timedelta_range(0, periods=96, freq="10ms"), 0.24, "seconds"),
        (pd.date_range("2020", periods=96, freq="MS"), 24, "months"),
        (pd.period_range("2020", periods=96, freq="Q"), 72, "months"),
        (pd.date_range("1900", periods=96, freq="YE"), 24, "years"),
        (pd.bdate_range("2024", periods=96), 24, "working days"),
        (pd.Index(np.arange(96) / 4), 6, None),
        (pd.RangeIndex(96), 24, "samples"),
    ],
)
def test_the_index_gives_the_step_and_a_hole_is_refused(index, period, unit):
    x = DAILY.set_axis(index)
    w = gpufx.cwt(x, 16, pad="periodic")
    assert (peak(w), w.unit) == (pytest.approx(period, rel=0.03), unit) and w.times.equals(index)
    pd.testing.assert_series_equal(gpufx.icwt(w), x)
    cut = x.drop(index[40:62])
    for call in gpufx.cwt, lambda z: gpufx.coherence(x, z):
        with pytest.raises(ValueError, match=r"hole between .*fill_gaps\(., even=True\)"):
            call(cut)
    assert gpufx.fill_gaps(cut, even=True).index.equals(index)


def test_holidays_and_jitter_are_even_enough_but_irregular_times_are_not():
    assert gpufx.cwt(DAILY.set_axis(pd.bdate_range("2024", periods=98).delete([9, 50]))).unit
    late = pd.to_timedelta(RNG.integers(0, 30, 96), unit="s")
    assert peak(gpufx.cwt(DAILY.set_axis(HOURS + late))) == pytest.approx(1, rel=0.05)
    with pytest.raises(ValueError, match="uneven times"):
        gpufx.cwt(DAILY.set_axis(RNG.uniform(0.5, 1.5, 96).cumsum()))
    assert peak(gpufx.cwt(DAILY.to_numpy(), dt=pd.Timedelta("1h"))) == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("function", [gpufx.cross_wavelet, gpufx.coherence])
def test_two_series_are_aligned_on_their_times(function):
    zoned = DAILY.tz_localize("UTC")
    for x, y in (DAILY[:-5], DAILY[5:]), (zoned[:-5], zoned[5:].tz_convert("Asia/Tokyo")):
        result = function(x, y)
        assert result.times.equals(x.index[5:]) and np.allclose(result.time_lag[20:30], 0)
    for other, message in (
        (DAILY.shift(9, "D"), "do not overlap"),
        (DAILY.shift(30, "min"), "different times"),
        (DAILY[::2], "different times"),
        (zoned, "cannot be compared"),
    ):
        with pytest.raises(ValueError, match=message):
            function(DAILY, other)
    assert function(DAILY.reset_index(drop=True), DAILY).times.equals(HOURS)
    frame = pd.DataFrame(VALUES, HOURS, NAMES)
    assert np.allclose(function(frame, frame[NAMES[::-1]]).phase[:, :20], 0)


def test_results_keep_coordinates():
    coords = {"time": HOURS.rename("time"), "station": NAMES, "height": ("station", [3, 1, 2])}
    array = xr.DataArray(VALUES, coords, ("time", "station"), "level", {"units": "m"})
    w = gpufx.cwt(array, output="power", step=6).to_xarray()
    assert w["power"].dims == ("station", "period", "time") and w["period"].units == "days"
    assert w["height"].values.tolist() == [3, 1, 2] and w.indexes["time"].equals(HOURS[::6])
    xr.testing.assert_allclose(gpufx.icwt(gpufx.cwt(array)), array)
    pair = gpufx.coherence(DAILY, pd.DataFrame(VALUES, HOURS, NAMES)).to_xarray()
    np.testing.assert_allclose(
        pair["coherence"].sel(series="b"), gpufx.coherence(DAILY, VALUES[:, 1]).coherence
    )
    assert gpufx.segment(array).describe()[["series", "unit"]].values.tolist()[-1] == ["c", "m"]


def test_plots_show_dates_names_and_units():
    frame = pd.DataFrame(VALUES, HOURS, NAMES).assign(b=DAILY)
    frame.attrs["units"] = {"b": "$m^{$"}
    ax = gpufx.cwt(frame).plot(series="b")
    ax.figure.canvas.draw()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("when", "period (days)")
    assert ax.get_title().startswith("b (") and "Mar" in str(ax.get_xticklabels())
    assert gpufx.segment(frame).plot(series="b").get_ylabel() == ax.get_title()
    for result in gpufx.cwt(DAILY.values, fs=50), gpufx.cross_wavelet(*[DAILY.values] * 2, fs=50):
        drawn, plain = result.plot(), result.plot(contours=False)
        assert len(drawn.collections) == len(plain.collections) + 1
        assert drawn.get_ylabel() == "frequency (Hz)"
    pyplot.close("all")


@pytest.mark.parametrize(
    "call",
    [
        lambda X: gpufx.WaveletProfile().fit_transform(X),
        lambda X: gpufx.IdentityFeatures("truncate").fit_transform(X),
        lambda X: gpufx.StructureFeatures("constant", 2, max_size=15_000).fit(X[:9]).transform(X),
        lambda X: gpufx.NearestNeighborClassifier().fit(X[:2], [0, 1]).predict(X),
        lambda X: gpufx.pairwise_distances(X, X[:3], metric="dtw"),
        gpufx.chain_code_profile,
    ],
)
def test_one_long_case_does_not_pad_all_the_others(call):
    X = [RNG.normal(size=20 + k % 5) for k in range(600)] + [RNG.normal(size=20_000)]
    with gpufx.config_context(backend="numpy", memory_limit=3e7):
        assert peak_bytes(lambda: call(X)) < 3e7


def test_groups_of_lengths_change_no_answer(monkeypatch):
    X = [RNG.normal(size=n) for n in (9, 200, 11, 30, 8, 10, 12, 9)]
    features = gpufx.StructureFeatures("straight", 2).fit(X)
    model = gpufx.NearestNeighborClassifier(window=0.1).fit(X, np.arange(8) % 3)
    calls = [features.transform, model.predict, gpufx.chain_code_profile]
    calls.append(lambda X: gpufx.pairwise_distances(X, metric="dtw", window=0.02))
    expected = [call(X) for call in calls]
    monkeypatch.setattr("gpufx.inputs.collection._PADDING", 0)
    for call, whole in zip(calls, expected, strict=True):
        np.testing.assert_allclose(call(X), whole, atol=1e-9)


def test_padding_past_the_limit_is_refused():
    X = [np.zeros(5)] * 999 + [np.zeros(10**5)]
    with gpufx.config_context(memory_limit=1e8), pytest.raises(MemoryError, match="longest"):
        gpufx.NearestNeighborClassifier().fit(X, np.arange(1000) % 2)
