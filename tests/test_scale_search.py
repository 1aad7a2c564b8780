import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import model_selection

import gpufx
from gpufx.backend.constants import EXCLUDED, OTHER_CLASS
from gpufx.inputs.arrays import to_host
from tests import signals
from tests.reference import wavelets


def assert_within_bounds(result, X, y, folds, *, omega0=2 * np.pi, **options):
    bounds = wavelets.error_bounds(X, y, result.scales, omega0, folds, **options)
    for rates, (fewest, most) in zip((result.cws, result.cwpv, result.cwed), bounds, strict=True):
        errors = np.rint(rates * len(y))
        assert np.all((fewest <= errors) & (errors <= most))
    return np.mean(bounds[0][0] == bounds[0][1])


@settings(max_examples=15)
@given(
    seed=signals.seeds,
    shape=st.tuples(st.integers(2, 9), st.integers(1, 2), st.integers(2, 40)),
    kind=st.sampled_from(["wrapped", "circular"]),
    offset=st.sampled_from([0, 2]),
)
def test_matches_brute_force(backend, seed, shape, kind, offset):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=shape) * rng.uniform(1, 99, (shape[1], 1)), rng.integers(0, 3, shape[0])
    result = gpufx.scale_search(X, y, kind=kind, offset=offset)
    assert result.ranges.tolist() == [list(span) for span in wavelets.ranges(len(result.scales))]
    assert_within_bounds(result, X, y, np.arange(len(y)), kind=kind, offset=offset)


@settings(max_examples=60)
@given(
    seed=signals.seeds,
    candidates=st.integers(2, 150),
    disorder=st.sampled_from([0, 1e-7, 0.01, 1]),
    size=st.sampled_from([1e-15, 1e-9, 1, 1e7]),
    levels=st.sampled_from([3, 30, 10**9]),
    offset=st.sampled_from([0, 1e-9, 2]),
)
def test_dropping_losers_changes_no_count(
    backend, seed, candidates, disorder, size, levels, offset
):
    # Ranges rank the candidates more or less alike; few levels give zeros and ties.
    rng, shape = np.random.default_rng(seed), (2, 2, candidates, 32)
    tables = rng.integers(0, levels, (*shape[:3], 1)) / levels * rng.uniform(1, 9, 32)
    cwpv, cwed = (size * tables * (1 + disorder * rng.random(shape))).astype(np.float32)
    roles = rng.integers(0, 3, shape[1:3]).astype(np.int32)
    roles[:, -1] = rng.integers(1, 3, 2)
    joint, alone = (backend.asarray(np.zeros(s, np.float32)) for s in ((2, 32, 16), (2, 32)))
    backend.range_search(*map(backend.asarray, (cwpv, cwed, roles)), float(offset), joint, alone)

    def errors(distances):  # (..., queries, candidates)
        nearest = np.where(roles == EXCLUDED, np.inf, distances).argmin(axis=-1)
        return np.sum(roles[[0, 1], nearest] == OTHER_CLASS, axis=-1)

    terms = np.moveaxis([cwpv, cwed], -1, 1)
    rows, columns = terms + np.float32(offset)
    np.testing.assert_array_equal(np.hstack(to_host(joint)), errors(rows[:, None] * columns))
    np.testing.assert_array_equal(to_host(alone), errors(terms))


def test_folds_across_tiles(chunking):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(37, 1, 45)), rng.integers(0, 3, 37)
    cv, folds = model_selection.StratifiedKFold(4, shuffle=True, random_state=0), np.zeros(37)
    for fold, (_, test) in enumerate(cv.split(X, y)):
        folds[test] = fold
    result = gpufx.scale_search(X, y, omega0=np.pi, cv=cv, scales=np.geomspace(2, 16, 17))
    assert result.cws.shape == (153, 153)
    assert assert_within_bounds(result, X, y, folds, omega0=np.pi) > 0.9  # the bounds are tight


@pytest.mark.parametrize(
    ("name", "scales", "counts", "mean"),
    [
        ("GunPoint", 15, [2, 7, 3, 6], 0.190),
        ("Coffee", 17, [0, 2, 0, 0], 0.078),
        ("ECG200", 13, [8, 11, 9, 14], 0.169),
        ("Beef", 17, [2, 8, 4, 11], 0.457),
    ],
)
def test_leave_one_out_table(backend, ucr, name, scales, counts, mean):
    X, y = ucr(name)
    r = gpufx.scale_search(X, y)
    everything = r.ranges.tolist().index([0, scales])
    rates = [r.best.error, r.cws[everything, everything], r.best_cwpv.error, r.best_cwed.error]
    assert len(r.scales) == scales and np.rint(np.array(rates) * len(y)).tolist() == counts
    assert r.cws.mean() == pytest.approx(mean, abs=5e-4)


def test_the_widest_of_equal_cells_wins(backend):
    X = np.random.default_rng(1).normal(size=(6, 30))
    best = gpufx.scale_search(X, ["same"] * 6).best
    assert best == ((0, 9), (0, 9), 0)


@pytest.mark.parametrize("kind", ["wrapped", "circular"])
@pytest.mark.parametrize(("labels", "wrong"), [("aab", 1), ("abb", 3), ("aba", 2)])
def test_among_duplicates_the_lowest_index_wins(backend, kind, labels, wrong):
    X = np.tile(np.random.default_rng(2).normal(size=50), (3, 1))
    r = gpufx.scale_search(X, list(labels), kind=kind)
    assert all(np.all(rates == wrong / 3) for rates in (r.cws, r.cwpv, r.cwed))


def test_groups_and_fold_counts():
    X, y = np.random.default_rng(3).normal(size=(12, 1, 21)), np.arange(12) % 2
    groups = np.arange(12) // 4
    result = gpufx.scale_search(X, y, cv=model_selection.LeaveOneGroupOut(), groups=groups)
    assert_within_bounds(result, X, y, groups)
    assert np.array_equal(gpufx.scale_search(X, y, cv=3).cws, result.cws)


@pytest.mark.parametrize(
    "cv",
    [
        model_selection.ShuffleSplit(2, random_state=0),
        model_selection.TimeSeriesSplit(3),
        model_selection.RepeatedKFold(n_splits=2, n_repeats=2),
    ],
)
def test_folds_must_partition_the_series(cv):
    with pytest.raises(ValueError, match="partition"):
        gpufx.scale_search(np.eye(8), np.arange(8) % 2, cv=cv)


@pytest.mark.parametrize("y", [[0, 1], [0, 1, np.nan], ["a", None, "b"]])
def test_bad_labels(y):
    with pytest.raises(ValueError, match=r"^y "):
        gpufx.scale_search(np.eye(3), y)
