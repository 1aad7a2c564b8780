"""The searches for series that are too long to try every segment."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpufx
from gpufx.backend import cuda
from gpufx.structure.search import levels
from tests import logs, signals
from tests.conftest import emulated_backend
from tests.reference import shapes

ENDS = [7000, 7400, 19_000, 30_000]


@pytest.fixture(scope="module")
def long_log():
    names, sizes = ["constant", "straight", "exponential", "triangular"], np.diff([0, *ENDS])
    parameters = [(0, 0, 0), (9, 12, 0), (-20, 0.02, -8), (5, 30, 0.3)]
    parts = [shapes.curve(k, *p, m) for k, p, m in zip(names, parameters, sizes, strict=True)]
    return np.concatenate(parts) + np.random.default_rng(0).normal(size=ENDS[-1])


@pytest.mark.parametrize(("kind", "case"), logs.generate(0, 100).items(), ids=logs.generate(0))
def test_each_kind_of_log_stays_right_at_a_hundred_times_the_length(kind, case):
    s = gpufx.segment(case[0])
    assert logs.matches(s.ends, case[1]) and not s.exact


@pytest.mark.parametrize(
    "options", [{}, {"noise": 1}, {"n_segments": 4, "simple_shapes": True}, {"min_size": 300}]
)
@pytest.mark.parametrize("form", ["plain", "missing", "timed", "joint"])
def test_coarse_to_fine_finds_the_breaks_and_shapes(long_log, options, form):
    rng, x, n = np.random.default_rng(1), long_log, len(long_log)
    if form == "missing":
        x = np.where((rng.random(n) < 0.1) & ~np.isin(np.arange(n) + 1, ENDS), np.nan, x)
    if form == "joint":
        x = np.stack([x, rng.normal(size=n)])
    times = np.arange(n) + rng.uniform(0, 0.5, n) if form == "timed" else None
    s = gpufx.segment(x, **options, times=times, joint=form == "joint")
    assert s.ends.tolist() == ENDS and s.shapes.ravel()[:4].tolist() == [1, 2, 3, 5] and not s.exact


def test_limits_on_sizes_and_counts_hold(long_log):
    sizes = np.diff([0, *gpufx.segment(long_log, min_size=600, max_size=4000).ends])
    assert sizes.min() >= 600 and sizes.max() <= 4000
    assert gpufx.segment(long_log, max_segments=2).n_segments == 2
    assert 2 <= gpufx.segment(long_log, "knee", max_segments=12).n_segments <= 5


def test_a_short_event_in_a_million_samples():
    x = np.random.default_rng(2).normal(size=1_000_000)
    x[612_345:612_365] += 5
    assert gpufx.segment(x).ends.tolist() == [612_345, 612_365, 1_000_000]


@pytest.mark.parametrize("kind", ["walk", "shapes", "noise"])
def test_the_coarse_error_is_within_a_hundredth_of_the_least(kind):
    rng = np.random.default_rng(3)
    x = {
        "walk": rng.normal(size=1500).cumsum(),
        "shapes": signals.clear_changes(rng, rng.choice(shapes.NAMES, 28)),
        "noise": rng.normal(size=1500),
    }[kind]

    def penalised(s):
        parameters = np.take([0, 1, 2, 3, 3, 3, 3], s.shapes)
        return s.error + 1.5 * np.log(len(x) + 1) * (parameters + 1).sum()

    for options, total in ({"n_segments": 9}, lambda s: s.error), ({"noise": 1}, penalised):
        exact, coarse = (gpufx.segment(x, **options, exact=wanted) for wanted in (True, False))
        assert exact.exact and not coarse.exact
        assert total(exact) * (1 - 1e-6) <= total(coarse) <= total(exact) * 1.01


@pytest.mark.parametrize("backend", ["cuda"], indirect=True)
def test_both_backends_go_the_same_way(backend):
    x = np.repeat([0, 4, 1], 90) + np.random.default_rng(4).normal(size=270)
    s = gpufx.segment(x, shape=["constant", "straight"], exact=False)
    assert s.ends.tolist() == [90, 180, 270] and not s.exact


@pytest.mark.parametrize("options", [{}, {"shape": "constant"}, {"shape": "constant", "noise": 1}])
def test_auto_keeps_one_long_series_on_the_cpu(monkeypatch, options):
    gpu = emulated_backend()
    monkeypatch.setattr(gpu, "launch", None)
    monkeypatch.setitem(cuda._backends, None, gpu)
    x = np.repeat([0, 3], 500_000) + np.random.default_rng(5).normal(size=1_000_000)
    with gpufx.config_context(backend="auto"):
        assert logs.matches(gpufx.segment(x, **options).ends, [500_000, 1_000_000])


def least_penalised_ends(y, price):
    """Tries every end for every start, and takes the earliest of equals."""
    n = len(y)
    best, following = np.zeros(n + 1), {}
    for start in range(n)[::-1]:
        part = y[start:] - y[start]
        totals = (part**2).cumsum() - part.cumsum() ** 2 / np.arange(1, n - start + 1)
        totals += price + best[start + 1 :]
        best[start] = totals.min()
        following[start] = start + 1 + np.argmax(totals <= best[start] * (1 + 1e-10))
    ends = [following[0]]
    while ends[-1] < n:
        ends.append(following[ends[-1]])
    return ends


@settings(max_examples=120)
@given(
    seed=signals.seeds,
    n=st.integers(1, 400),
    kind=st.sampled_from(["steps", "walk", "integers", "ramp", "cliff"]),
    noise=st.sampled_from([0.03, 0.3, 0.6, 1, 5]),
    turn=st.sampled_from([50, 10**7]),
)
def test_the_level_search_is_exact(monkeypatch, seed, n, kind, noise, turn):
    monkeypatch.setattr(levels, "_TURN", turn)
    rng = np.random.default_rng(seed)
    y = {
        "steps": np.cumsum(rng.normal(size=n) * 3 * (rng.random(n) < 0.05)) + rng.normal(size=n),
        "walk": rng.normal(size=n).cumsum(),
        "integers": rng.integers(0, 3, n).astype(float),
        "ramp": np.arange(n) / 64,
        "cliff": 1e9 * (np.arange(n) > n / 2) + rng.normal(size=n),
    }[kind]
    s = gpufx.segment(y, shape="constant", noise=noise)
    assert s.exact and s.ends.tolist() == least_penalised_ends(y, 3 * noise**2 * np.log(n + 1))


def test_the_level_search_stays_exact_on_a_long_series_with_gaps():
    rng = np.random.default_rng(6)
    x = np.repeat(np.arange(200) % 2 * 30, 1000) + rng.normal(size=200_000)
    x[rng.integers(0, 200, 5000) * 1000 + rng.integers(1, 999, 5000)] = np.nan
    s = gpufx.segment(pd.Series(x), shape="constant", noise=1)
    assert s.exact and s.ends.tolist() == list(range(1000, 200_001, 1000))


@pytest.mark.parametrize("turn", [7, 10**6])
def test_levels_of_a_batch_equal_those_of_each_series(monkeypatch, turn):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(9, 8)) * 4, 15, axis=1) + rng.normal(size=(9, 120))
    X[3, 1:], X[5, 70:], X[7] = np.nan, np.nan, 0.0
    noise = rng.uniform(0.5, 2, 9)
    alone = [
        gpufx.segment(x, shape="constant", noise=s).ends for x, s in zip(X, noise, strict=True)
    ]
    monkeypatch.setattr(levels, "_TURN", turn)
    together = gpufx.segment(X, shape="constant", noise=noise).ends
    assert [np.unique(ends).tolist() for ends in together] == [ends.tolist() for ends in alone]
