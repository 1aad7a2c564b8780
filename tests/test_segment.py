from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import gpufx
from gpufx.structure.search import partition
from tests import signals
from tests.reference import shapes


def test_ten_point_example(backend):
    s = gpufx.segment(signals.TEN_POINTS, 2)
    assert s.ends.tolist() == [6, 10] and s.shapes.tolist() == [3, 1]
    np.testing.assert_allclose(s.params, [[0.64893, 36.3402, 0.43469], [5, 0, 0]], rtol=1e-5)
    np.testing.assert_allclose(s.errors, [0.095937, 0], rtol=1e-5)


@pytest.mark.parametrize("options", [{}, {"n_segments": 2, "shape": "constant"}])
def test_nile(backend, nile, options):
    s = gpufx.segment(nile, **options)
    assert s.ends.tolist() == [28, 100] and s.shapes.tolist() == [1, 1]
    np.testing.assert_allclose(s.params[:, 0], [1097.75, 849.9722], atol=1e-4)
    assert s.error == pytest.approx(1597457.1944, abs=1e-4)


@pytest.mark.parametrize("name", [*shapes.NAMES, "composite"])
@given(
    y=signals.series(max_size=8),
    count=st.integers(1, 4),
    min_size=st.integers(1, 3),
    max_size=st.none() | st.integers(3, 6),
)
def test_finds_the_best_of_all_partitions(backend, name, y, count, min_size, max_size):
    candidates = list(shapes.every_partition(len(y), count, min_size, max_size))
    assume(candidates)
    s, costs = gpufx.segment(y, count, name, min_size, max_size), shapes.table(name, y)
    share = 1e-5 if name in ("exponential", "composite") else 1e-8
    least = min(shapes.total(costs, ends) for ends in candidates)
    assert tuple(s.ends) in candidates
    assert s.error == pytest.approx(least, rel=0, abs=share * shapes.sst(y - y[0]))
    assert s.error_curve[-1] == pytest.approx(least, rel=0, abs=share * shapes.sst(y - y[0]))


@settings(max_examples=10)
@given(seed=signals.seeds, count=st.integers(4, 11), max_size=st.sampled_from([None, 140]))
def test_many_levels_of_a_long_series(backend, seed, count, max_size):
    y = np.random.default_rng(seed).normal(size=300).cumsum()
    costs = np.full((301, 301), np.inf)
    for start in range(300):
        part = y[start : start + (max_size or 300)] - y[start]
        sizes = np.arange(1, len(part) + 1)
        costs[start, start + sizes] = (part**2).cumsum() - part.cumsum() ** 2 / sizes
    s = gpufx.segment(y, count, "constant", max_size=max_size)
    totals = shapes.least_totals(costs, count)
    np.testing.assert_allclose([*s.error_curve, s.error], [*totals, totals[-1]], rtol=1e-9)


@pytest.mark.parametrize("name", shapes.NAMES)
@given(y=signals.series(max_size=60))
def test_refit_is_at_full_precision_and_in_the_domain(backend, name, y):
    s = gpufx.segment(y, 1, name)
    (a, b, c), sst = s.params[0], shapes.sst(y - y[0])
    assert s.error == pytest.approx(shapes.cost(name, y), rel=0, abs=1e-11 * sst)
    fitted = shapes.curve(name, a, b, c, len(y))
    np.testing.assert_allclose(s.reconstruct(), fitted, rtol=0, atol=1e-10 * abs(y).max())
    assert np.sum((y - fitted) ** 2) == pytest.approx(s.error, abs=1e-9 * sst + 1e-25 * y @ y)
    if name == "exponential":
        assert 1e-4 - 1e-12 <= abs(np.log(b)) <= 16 + 1e-12
    elif name == "sinusoidal":
        assert a >= 0 and -np.pi < b <= np.pi
    else:
        assert 0 <= c <= 1


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("constant", (3, 0, 0)),
        ("straight", (3, -2, 0)),
        ("exponential", (2, 0.013, 5)),
        ("sinusoidal", (2, np.pi, 5)),
        ("triangular", (1, -3, 0.317)),
        ("trapezoidal", (1, 3, 0.413)),
    ],
)
def test_exact_shapes_are_recovered_with_defaults(backend, name, parameters):
    s = gpufx.segment(shapes.curve(name, *parameters, 90))
    assert s.shape_names.tolist() == [name]
    np.testing.assert_allclose(s.params[0], parameters, rtol=1e-9)


@pytest.mark.parametrize(("min_size", "max_size"), [(1, None), (7, None), (1, 40), (20, 75)])
@pytest.mark.parametrize("name", ["constant", "composite"])
def test_error_curve_across_tiles(chunking, name, min_size, max_size):
    X = np.random.default_rng(3).normal(size=(2, 149)).cumsum(axis=1)
    s = gpufx.segment(X, 7, name, min_size, max_size)
    with gpufx.config_context(backend="numpy"):
        tables = gpufx.segment_costs(X, name)
    for costs, ends, curve in zip(tables, s.ends, s.error_curve, strict=True):
        expected = shapes.least_totals(costs, 7, min_size, max_size)
        np.testing.assert_allclose(curve, expected, rtol=1e-9)
        assert shapes.total(costs, ends) == pytest.approx(expected[-1], rel=1e-9)
        assert (
            min_size <= np.diff([0, *ends]).min() <= np.diff([0, *ends]).max() <= (max_size or 149)
        )
    np.testing.assert_allclose(((s.reconstruct() - X) ** 2).sum(axis=1), s.error, rtol=1e-9)


@pytest.mark.parametrize(("min_size", "max_size"), [(1, None), (3, None), (2, 25)])
def test_the_automatic_partition_is_the_best_for_its_count(chunking, min_size, max_size):
    rng = np.random.default_rng(4)
    y = np.repeat(rng.normal(size=14) * 40, [70, 1, 2, 3, 9, 30, 5, 5, 2, 40, 11, 1, 16, 4])
    y += rng.normal(size=len(y))
    s = gpufx.segment(y, "auto", "constant", min_size, max_size, noise=1)
    fixed = gpufx.segment(y, s.n_segments, "constant", min_size, max_size)
    assert s.n_segments >= 9 and s.ends.tolist() == fixed.ends.tolist()
    assert s.error_curve[-1] == pytest.approx(s.error)


@pytest.mark.parametrize("name", [*shapes.NAMES, "composite"])
@settings(max_examples=8)
@given(seed=signals.seeds, min_size=st.sampled_from([1, 1, 4]), noise=st.sampled_from([0, 1, 5]))
def test_pruning_gives_the_unpruned_answer(backend, name, seed, min_size, noise):
    rng = np.random.default_rng(seed)
    y = signals.clear_changes(rng, rng.choice(shapes.NAMES, 7))[:: rng.integers(2, 5)]
    y = y + noise * rng.normal(size=len(y)) if noise else np.round(y / 20)
    options = {"shape": name, "min_size": min_size, "noise": noise or 0.1, "max_size": len(y) - 1}
    with gpufx.config_context(backend="numpy"):
        expected = gpufx.segment(y, **options)  # one band, so nothing to prune
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "chunk_bytes", 100)
        patch.setattr("gpufx.structure.model._SHARED_STARTS", 1)
        patch.setattr("gpufx.structure.search.partition._FLAT_STARTS", 1)
        assert gpufx.segment(y, **options).ends.tolist() == expected.ends.tolist()


def test_pruning_shortens_the_bands(monkeypatch):
    y, rows = np.repeat(np.arange(100) % 2 * 9, 50) + np.random.default_rng(0).normal(size=5000), []
    fill = partition.fill_band
    monkeypatch.setattr(
        partition, "fill_band", lambda *a: rows.append(max(a[-1].values())) or fill(*a)
    )
    with gpufx.config_context(backend="numpy"):
        assert gpufx.segment(y, shape="straight", noise=1).n_segments == 100 and max(rows) < 1000


def test_white_noise_is_one_constant():
    rng = np.random.default_rng(5)
    for n in 20, 60, 250:
        assert (
            sum(gpufx.segment(rng.normal(size=n)).shapes.tolist() == [1] for _ in range(100)) >= 90
        )


def test_the_flicker_of_a_coarse_sensor_is_noise(backend):
    levels = np.repeat([20, 23], 150) + 0.3 * np.random.default_rng(0).normal(size=300)
    assert gpufx.segment(levels.round()).ends.tolist() == [150, 300]
    assert gpufx.segment(np.arange(100) == 40, shape="constant").ends.tolist() == [40, 41, 100]


def test_clear_changes_get_their_count_and_shapes():
    rng, right = np.random.default_rng(6), 0
    for _ in range(200):
        names = rng.choice(shapes.NAMES, rng.integers(2, 6)).tolist()
        right += gpufx.segment(signals.clear_changes(rng, names)).shape_names.tolist() == names
    assert right >= 180


def test_a_shared_count_is_the_median(backend):
    rng = np.random.default_rng(7)
    steps = [np.repeat(np.arange(count) % 2 * 20, 60 // count) for count in (1, 3, 3, 2, 6)]
    X = steps + rng.normal(size=(5, 60))
    s = gpufx.segment(X, "shared")
    assert s.ends.shape == (5, 3) and s.ends[1].tolist() == [20, 40, 60]
    assert gpufx.segment(X, max_segments=2).n_segments == 2


def test_simple_shapes_with_a_given_count(backend):
    y = signals.clear_changes(np.random.default_rng(8), ["constant", "straight"])
    assert gpufx.segment(y, 2, simple_shapes=True).shapes.tolist() == [1, 2]
    assert gpufx.segment(y).shapes.tolist() == [1, 2]
    assert gpufx.segment(y, 2).shapes.min() > 2


@pytest.mark.parametrize("limit", [None, 2e5])
@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ({}, (1, 21)),
        ({"min_size": 4}, (1, 10)),
        ({"max_size": 15}, (3, 21)),
        ({"max_segments": 8}, (1, 8)),
    ],
)
def test_knee(backend, options, counts, limit):
    X = np.random.default_rng(9).normal(size=(6, 41)).cumsum(axis=1)
    sizes = options.get("min_size", 1), options.get("max_size")
    curve = sum(shapes.least_totals(shapes.table("constant", y), counts[1], *sizes) for y in X)
    with gpufx.config_context(memory_limit=limit):
        s = gpufx.segment(X, "knee", "constant", **options)
    assert s.n_segments == counts[0] + shapes.knee(curve[counts[0] - 1 :])
    np.testing.assert_allclose(s.error_curve.sum(axis=0), curve, rtol=1e-9)
    np.testing.assert_allclose(s.error, s.error_curve[:, s.n_segments - 1], rtol=1e-9)


def test_the_knee_looks_at_128_counts_unless_told():
    y = np.random.default_rng(10).normal(size=400).cumsum()
    assert len(gpufx.segment(y, "knee", "constant").error_curve) == 128
    assert len(gpufx.segment(y, "knee", "constant", max_segments=150).error_curve) == 150


@pytest.mark.parametrize("scale", [1, 0.1, 1 / 3, 1e-7, 7e9])
def test_ties_go_to_the_earliest_break_at_any_scale(backend, scale):
    assert gpufx.segment(np.array([0, 1, 0]) * scale, 2, "constant").ends.tolist() == [1, 3]
    assert gpufx.segment(np.arange(80) * scale, 3).ends.tolist() == [1, 2, 80]
    assert gpufx.segment(abs(np.arange(21) - 10) * scale, 2, "straight").ends.tolist() == [10, 21]


def test_frame_and_result_stand_alone(backend):
    values = np.array(signals.TEN_POINTS, float)
    s = gpufx.segment(pd.Series(values, index=range(1990, 2000), copy=False), 2)
    values[:] = 0
    frame = s.to_frame()
    assert frame[["start", "end", "first", "last"]].to_numpy().tolist() == [
        [0, 6, 1990, 1995],
        [6, 10, 1996, 1999],
    ]
    assert frame["shape"].tolist() == ["exponential", "constant"] and np.isnan(frame["b"][1])
    assert s.series.tolist() == signals.TEN_POINTS
    batch = gpufx.segment([signals.TEN_POINTS] * 3, 2).to_frame()
    assert batch["series"].tolist() == [0, 0, 1, 1, 2, 2]


def test_five_thousand_points():
    y = np.interp(np.arange(5000), [0, 1234.5, 4999], [0, 7, 7 - 7 * 3764.5 / 1234.5])
    s = gpufx.segment(y, 1, "triangular")
    assert s.params[0, 2] * 4999 == pytest.approx(1234.5) and s.error_curve[0] == 0


def test_a_series_longer_than_shared_memory(backend):
    ends = np.r_[np.arange(50, 7000, 50), 7000]
    y = np.concatenate(
        [abs(np.arange(j - i) - 20.5) + 40 * (j % 100) for i, j in pairwise([0, *ends])]
    )
    assert gpufx.segment(y, shape="triangular", max_size=60).ends.tolist() == ends.tolist()
