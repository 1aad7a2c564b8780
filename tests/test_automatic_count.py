"""What `segment` answers with no option, and what its options change."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpufx
from tests import logs, signals
from tests.reference import shapes

KINDS = list(logs.generate(0))


def steps(seed, levels=(0, 6, 2), size=40):
    rng = np.random.default_rng(seed)
    return np.repeat(levels, size) + rng.normal(size=size * len(levels))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_log_is_right_on_most_seeds(kind):
    cases = [logs.generate(seed)[kind] for seed in range(10)]
    assert sum(logs.matches(gpufx.segment(x).ends, truth) for x, truth in cases) >= 9


def test_marked_real_series(data):
    cover, f1 = logs.tcpd(data, lambda x: gpufx.segment(x).ends)
    assert cover >= 0.68 and f1 >= 0.72
    assert logs.skab(data, lambda X: gpufx.segment(X, joint=True).ends) >= 0.75


@pytest.mark.parametrize("kind", KINDS)
def test_unit_and_offset_change_nothing(kind):
    x, _ = logs.generate(11)[kind]
    plain = gpufx.segment(x[::2])
    for moved in gpufx.segment(x[::2] * -3e-9), gpufx.segment(x[::2] * 1.8 + 1e5):
        assert np.array_equal(moved.ends, plain.ends) and np.array_equal(moved.shapes, plain.shapes)
        assert np.array_equal(moved.outliers, plain.outliers)


def test_a_batch_gives_each_series_what_it_gets_alone(chunking):
    cases = logs.generate(3)
    X = np.array([x[::7] for x, _ in cases.values() if isinstance(x, np.ndarray)])
    batch = gpufx.segment(X.reshape(3, -1, 72))
    assert batch.counts.shape == (3, len(X) // 3) and len(set(batch.counts.ravel())) > 1
    fields = [a.reshape(len(X), -1) for a in (batch.ends, batch.shapes, batch.outliers)]
    with gpufx.config_context(backend="numpy"):
        for x, ends, codes, outliers in zip(X, *fields, strict=True):
            alone = gpufx.segment(x)
            spare = batch.n_segments - alone.n_segments
            assert ends.tolist() == [*alone.ends, *[72] * spare]
            assert codes.tolist() == [*alone.shapes, *[0] * spare]
            assert np.array_equal(outliers, alone.outliers)


def test_outliers_are_marked_and_left_out(backend):
    x = steps(0)
    x[[10, 55, 56]] = 1e20, -40, -45
    s = gpufx.segment(x)
    assert s.ends.tolist() == [40, 80, 120] and np.flatnonzero(s.outliers).tolist() == [10, 55, 56]
    kept = np.where(s.outliers, np.nan, x).reshape(3, 40)
    np.testing.assert_allclose(s.params[:, 0], np.nanmean(kept, axis=1))
    np.testing.assert_allclose(s.errors, np.nanvar(kept, axis=1) * [39, 38, 40])
    assert s.error_curve[-1] <= s.error
    assert not gpufx.segment(x, noise=1).outliers.any() and not gpufx.segment(x, 3).outliers.any()


@pytest.mark.parametrize(
    ("x", "ends"),
    [
        ([1, 1, 1, 5, 5, 5], [3, 6]),
        (signals.TEN_POINTS, [6, 10]),
        (np.repeat([0, 1, 0, 3], [37, 3, 40, 21]), [37, 40, 80, 101]),
        (np.tile(np.arange(30), 4), [30, 60, 90, 120]),
    ],
)
def test_noiseless_input(x, ends):
    assert gpufx.segment(x).ends.tolist() == ends


def test_a_higher_penalty_gives_fewer_segments():
    x = steps(1, np.random.default_rng(1).normal(size=12) * 3, 25)
    counts = [gpufx.segment(x, penalty=p).n_segments for p in (0.1, 1, 5, 1000)]
    assert counts == sorted(counts, reverse=True) and counts[0] > counts[1] > counts[-1] == 1


@given(
    y=signals.series(max_size=8),
    names=st.lists(st.sampled_from(shapes.NAMES), min_size=1, max_size=3),
    share=st.sampled_from([0.02, 0.3]),
    penalty=st.sampled_from([1, 3]),
)
def test_a_known_noise_is_penalised_least_squares(backend, y, names, share, penalty):
    noise = share * (np.ptp(y) or 1)
    price = 1.5 * noise**2 * np.log(len(y) + 1)
    charges = dict(
        zip(shapes.NAMES, price * (2 * penalty + np.array([0, 1, 2, 2, 2, 2])), strict=True)
    )
    costs = np.min([shapes.table(name, y) + charges[name] for name in names], axis=0)
    s = gpufx.segment(y, shape=names, noise=noise, penalty=penalty)
    total = s.error + sum(charges[name] for name in s.shape_names)
    assert set(s.shape_names) <= set(names)
    assert total == pytest.approx(shapes.least_totals(costs, len(y)).min(), rel=1e-3)


@pytest.mark.parametrize("n_segments", ["auto", 3])
def test_joint_channels_share_their_breaks_whatever_their_units(backend, n_segments):
    X = np.stack([steps(2, (0, 5, 5)), steps(3, (0, 0, 0)), steps(4, (0, 0, 6))])
    X[1, :40] += np.linspace(20, 0, 40)
    X[2, 5:15] = np.nan
    s = gpufx.segment(X * [[1e-6], [1], [1e8]], n_segments, joint=True, simple_shapes=True)
    assert s.ends.tolist() == [40, 80, 120] and s.outliers.shape == X.shape
    assert s.shapes.tolist() == [[1, 1, 1], [2, 1, 1], [1, 1, 1]]
    assert s.params[2, 0, 0] == pytest.approx(np.nanmean(X[2, :40]) * 1e8)


@pytest.mark.parametrize("n_segments", ["auto", 8])
def test_a_dead_channel_hides_nothing(n_segments):
    x = steps(5, [0, 5] * 4, 30)
    s = gpufx.segment([0 * x, x, 0 * x + 7], n_segments, joint=True)
    assert logs.matches(s.ends, np.arange(30, 241, 30), margin=1)


@settings(max_examples=10)
@given(seed=signals.seeds)
def test_joint_errors_add_up_in_units_of_the_noise(backend, seed):
    X, noise = np.random.default_rng(seed).normal(size=(2, 8)), np.array([0.5, 3])
    s = gpufx.segment(X, 3, "straight", joint=True, noise=noise)
    costs = sum(shapes.table("straight", x / size) for x, size in zip(X, noise, strict=True))
    assert shapes.total(costs, s.ends) == pytest.approx(shapes.least_totals(costs, 3)[-1])


@settings(max_examples=150)
@given(y=signals.series(max_size=70), seed=signals.seeds, min_size=st.sampled_from([1, 1, 3]))
def test_any_input_gives_a_consistent_answer(y, seed, min_size):
    y = np.where(np.random.default_rng(seed).random(len(y)) < 0.2 * (seed % 2), np.nan, y)
    if np.count_nonzero(~np.isnan(y)) < min_size:
        with pytest.raises(ValueError, match=r"missing|min_size"):
            gpufx.segment(y, min_size=min_size)
        return
    s = gpufx.segment(y, min_size=min_size)
    assert s.ends[-1] == len(y) and np.diff([0, *s.ends]).min() >= min_size
    error = np.nansum(np.where(s.outliers, 0, s.reconstruct() - y) ** 2)
    assert error == pytest.approx(s.error, rel=1e-6, abs=1e-18 * np.nansum(y * y))
    assert s.describe()["samples"].sum() == np.count_nonzero(~np.isnan(y) & ~s.outliers)


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        ([np.nan] * 5, {}, "all values are missing"),
        (pd.DataFrame({"a": [1, 2], "b": np.nan}), {"joint": True}, "missing in series b"),
        ([1, 2, np.inf], {}, "inf at position 2"),
        ([1, 2, 3], {"noise": -1}, "noise"),
        ([1, 2, 3], {"noise": [1, 2]}, "noise"),
        ([1, 2, 3], {"penalty": 0}, "penalty"),
        ([1, 2, 3], {"shape": []}, "shape"),
        ([1, 2, 3], {"shape": ["straight", "wavy"]}, "wavy"),
        ([1, 2, 3], {"times": [0, 1, 1]}, "repeats 1 at position 2"),
        ([1, 2, 3], {"times": [0, 2, 1]}, "goes back to 1 at position 2"),
        ([1, 2, 3], {"times": [0, np.nan, 1]}, "no time at position 1"),
        ([1, 2, 3], {"times": [0, 1]}, "each of 3 samples"),
        ([1, 2, 3], {"times": ["a", "b", "c"]}, "numbers or dates"),
        ([[1], [2], [3]], {}, "axis=0"),
    ],
)
def test_bad_input_names_the_cause(X, options, cause):
    with pytest.raises(ValueError, match=cause):
        gpufx.segment(X, **options)
