import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import gpufx
from tests.signals import TEN_POINTS


@pytest.fixture
def ax():
    ax = Figure().add_subplot()
    yield ax
    ax.figure.draw_without_rendering()  # where bad mathematics in a label would raise


def test_segmentation_keeps_units_and_text(backend, ax):
    series = pd.Series(TEN_POINTS, pd.Index(range(1990, 2000), name="$x^{$"))
    assert gpufx.segment(series, 2).plot(ax) is ax
    data, first, second = ax.lines
    assert data.get_ydata().tolist() == TEN_POINTS and second.get_xdata().tolist() == [
        1996,
        1997,
        1998,
        1999,
    ]
    assert first.get_color() != second.get_color()


def test_a_long_plot_keeps_its_spikes_and_gaps(ax):
    x = np.random.default_rng(0).normal(size=200_000)
    x[[777, 150_001]], x[90_000:95_000] = (40, 1e20), np.nan
    gpufx.segment(x).plot(ax)
    data, _, outliers = ax.lines
    assert len(data.get_xdata()) < 5000 and np.isnan(data.get_ydata()).sum() == 1
    assert {777, 150_001} <= set(outliers.get_xdata()) and 40 < ax.get_ylim()[1] < 50


def test_joint_channels_get_a_panel_each(ax):
    frame = pd.DataFrame({"$x^{$": np.arange(40) // 20, "b": np.arange(40)})
    panels = gpufx.segment(frame, joint=True).plot(ax).child_axes
    assert [panel.get_ylabel() for panel in panels] == [r"\$x^{\$", "b"]
    assert panels[1].lines[0].get_ydata().tolist() == list(range(40))


def test_error_curve_marks_the_knee(ax):
    s = gpufx.segment(np.random.default_rng(0).normal(size=(3, 40)).cumsum(axis=1), "knee")
    curve, knee = s.plot_error_curve(ax).lines
    np.testing.assert_allclose(curve.get_ydata(), s.error_curve.sum(axis=0))
    assert knee.get_xdata() == [s.n_segments]


@pytest.mark.parametrize("n", [5, 300, 4500])
@pytest.mark.parametrize("function", [gpufx.cwt, gpufx.coherence])
def test_maps_are_in_the_units_of_dt(ax, function, n):
    x = np.random.default_rng(1).normal(size=(1 if function is gpufx.cwt else 2, 2, n))
    result = function(*x, voices=2, dt=0.25)
    result.plot(ax, series=1)
    assert ax.get_ylim() == (result.periods[-1], result.periods[0])
    assert ax.get_xlim()[1] == pytest.approx((n - 1) * 0.25, rel=1e-3)
    with pytest.raises(ValueError, match="series"):
        result.plot(ax, series=2)


def test_a_constant_series_can_be_drawn(ax):
    assert (
        gpufx.cwt(np.ones(30))
        .plot(ax, time=pd.date_range("2020", periods=30, tz="UTC"))
        .collections
    )


def test_search_map(ax):
    result = gpufx.scale_search(*gpufx.datasets.make_modulated(12, length=64, random_state=0))
    assert np.array_equal(result.plot(ax).images[0].get_array(), result.cws)
    assert ax.get_xticklabels()[0].get_text() == f"{result.periods[0]:.3g}"


def test_users_text_stays_text(ax):
    X, y = gpufx.datasets.make_modulated(12, "AM", length=64, random_state=0)
    gpufx.ShapeWaveClassifier().fit(X, np.where(y == "weak", "$x^{$", "_hidden")).explain(ax=ax)
    assert {text.get_text() for text in ax.get_legend().get_texts()} == {r"\$x^{\$", "_hidden"}
    assert gpufx.plot_sharpshooter({"$x^{$": (1.1, 0.9)}, ax).collections[
        -1
    ].get_offsets().tolist() == [[1.1, 0.9]]
