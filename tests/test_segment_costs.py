import numpy as np
import pytest
from hypothesis import given, settings

import gpufx
from tests import signals
from tests.reference import shapes

ALL = [*shapes.NAMES, "composite"]


def assert_entry(actual, name, y, i, j):
    share = 1e-5 if name in ("exponential", "composite") else 1e-8
    tolerance = share * shapes.sst(y[i:j] - y[i]) + 1e-12 * shapes.sst(y - y[0])
    assert abs(actual[i, j] - shapes.cost(name, y[i:j])) <= tolerance, (name, i, j)


@pytest.mark.parametrize("name", ALL)
@settings(max_examples=15)
@given(y=signals.series(max_size=8))
def test_every_entry_matches_brute_force(backend, name, y):
    actual = gpufx.segment_costs(y, name)
    defined = np.triu(np.ones((len(y) + 1,) * 2, bool), 1)
    assert np.all(actual[~defined] == np.inf) and np.all(actual[defined] >= 0)
    for i, j in np.argwhere(defined):
        assert_entry(actual, name, y, i, j)


@pytest.mark.parametrize("name", ALL)
def test_entries_across_tiles_and_batches(chunking, name):
    rng = np.random.default_rng(1)
    X = np.stack([rng.normal(size=141), rng.normal(size=141).cumsum() + 1e6])
    tables = gpufx.segment_costs(X[:, None], name)
    assert tables.shape == (2, 1, 142, 142)
    pairs = [(0, 141), (128, 141), (140, 141), (7, 137)]
    pairs += [sorted(rng.choice(142, 2, replace=False)) for _ in range(12)]
    for y, (actual,) in zip(X, tables, strict=True):
        assert np.array_equal(np.isfinite(actual), np.triu(np.ones((142, 142), bool), 1))
        for i, j in pairs:
            assert_entry(actual, name, y, i, j)


@pytest.mark.parametrize("name", ALL)
def test_backends_agree_on_whole_tables(chunking, name):
    y = np.random.default_rng(2).normal(size=300).cumsum()
    actual = gpufx.segment_costs(y, name)
    with gpufx.config_context(backend="numpy"):
        # Reversing time keeps each shape's family, and moves every entry to another tile.
        mirrored = gpufx.segment_costs(y[::-1], name)[::-1, ::-1].T
        sst = gpufx.segment_costs(y, "constant")
    defined = np.isfinite(sst)
    share = 2e-6 if name in ("exponential", "composite") else 1e-10
    assert np.all(abs(actual[defined] - mirrored[defined]) <= share * sst[defined])


def test_exponential_is_accurate_at_every_rate(backend):
    for rate in np.linspace(-17, 17, 23):
        y = np.exp(rate * np.arange(37) / 36) + np.arange(37) * 1e-3
        actual = gpufx.segment_costs(y, "exponential")
        for j in 18, 33, 34, 37:
            assert abs(actual[0, j] - shapes.cost("exponential", y[:j])) <= 1e-6 * shapes.sst(y[:j])


def test_a_far_step_leaves_small_costs_exact(backend):
    y = np.r_[np.tile([0.0, 1.0], 10), np.tile([0.0, 1.0], 10) + 1e9]
    costs = gpufx.segment_costs(y, "constant")
    assert costs[0, 20] == pytest.approx(5, rel=1e-12) and costs[20, 40] == pytest.approx(
        5, rel=1e-12
    )
