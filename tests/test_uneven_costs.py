"""The cost path for missing values and real times, against brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpufx
from gpufx.inputs.arrays import to_host
from gpufx.structure.costs.table import cost_tables
from gpufx.structure.model import check_model
from gpufx.structure.samples import complete, neighbours
from tests import signals
from tests.reference import shapes

ALL = [*shapes.NAMES, "composite"]
SPACINGS = ["dropped", "jittered", "random", "gap"]


def some_times(kind, n, rng):
    steps = {
        "dropped": rng.geometric(0.7, n),
        "jittered": 1 + rng.uniform(-0.3, 0.3, n),
        "random": 0.02 + rng.exponential(size=n),
        "gap": 1 + 200 * (np.arange(n) == n // 3),
    }[kind]
    return steps.cumsum() - float(steps[0])


def uneven_table(backend, name, y, times):
    """NaN has the weight 0, as in one of several joint channels."""
    present = ~np.isnan(y)[None, None]
    samples = complete(neighbours(y[None, None], present))
    samples = samples._replace(times=times[None], weights=present.astype(float))
    return to_host(cost_tables(backend, samples.on(backend), check_model(name, len(y)))[0])[0]


def assert_entry(table, name, y, times, i, j):
    share = 1e-5 if name in ("exponential", "composite") else 1e-7
    tolerance = share * shapes.cost("constant", y[i:j]) + 1e-12 * shapes.cost("constant", y)
    assert abs(table[i, j] - shapes.cost(name, y[i:j], times[i:j])) <= tolerance, (i, j)


@pytest.mark.parametrize("name", ALL)
@settings(max_examples=12)
@given(y=signals.series(max_size=8), kind=st.sampled_from(SPACINGS[:3]), seed=signals.seeds)
def test_every_entry_matches_brute_force(backend, name, y, kind, seed):
    rng = np.random.default_rng(seed)
    times = some_times(kind, len(y), rng)
    y[rng.permutation(len(y))[: rng.integers(len(y) // 3 + 1)]] = np.nan
    table = uneven_table(backend, name, y, times)
    defined = np.triu(np.ones(table.shape, bool), 1)
    assert np.all(table[~defined] == np.inf) and np.all(table[defined] >= 0)
    for i, j in np.argwhere(defined):
        assert_entry(table, name, y, times, i, j)


@pytest.mark.parametrize("kind", SPACINGS)
@pytest.mark.parametrize("name", shapes.NAMES)
def test_entries_across_tiles(chunking, backend, name, kind):
    rng = np.random.default_rng(1)
    times, y = some_times(kind, 90, rng), rng.normal(size=90).cumsum() + rng.normal(size=90) + 1e6
    y[rng.random(90) < 0.1 * (kind == "dropped")] = np.nan
    table = uneven_table(backend, name, y, times)
    for i, j in [(0, 90), (89, 90), *(sorted(rng.choice(91, 2, False)) for _ in range(15))]:
        assert_entry(table, name, y, times, i, j)


@pytest.mark.parametrize("name", shapes.NAMES)
def test_even_times_give_the_even_paths_table(backend, name):
    rng = np.random.default_rng(2)
    y = rng.normal(size=150).cumsum() + rng.normal(size=150) * (np.arange(150) > 75) * 5
    with gpufx.config_context(backend="numpy"):
        expected, sst = gpufx.segment_costs(y, name), gpufx.segment_costs(y, "constant")
    table, defined = uneven_table(backend, name, y, np.arange(150) * 1.25), np.isfinite(sst)
    share = 1e-5 if name == "exponential" else 1e-8
    assert np.all(abs(table[defined] - expected[defined]) <= share * sst[defined] + 1e-12)


@pytest.mark.parametrize("name", ALL)
@settings(max_examples=10)
@given(y=signals.series(5, 9), kind=st.sampled_from(SPACINGS[:3]), seed=signals.seeds)
def test_segment_finds_the_best_partition_of_what_is_present(backend, name, y, kind, seed):
    rng = np.random.default_rng(seed)
    times = some_times(kind, len(y), rng)
    y[rng.choice(len(y), 2)] = np.nan
    s, kept = gpufx.segment(y, 2, name, times=times), ~np.isnan(y)
    least = shapes.least_totals(shapes.table(name, y[kept], times[kept]), 2)[-1]
    tolerance = 1e-5 * shapes.cost("constant", y) + 1e-24 * np.nansum(y * y)
    assert s.error == pytest.approx(least, rel=0, abs=tolerance)
    assert np.nansum((s.reconstruct() - y) ** 2) == pytest.approx(least, rel=0, abs=tolerance)
