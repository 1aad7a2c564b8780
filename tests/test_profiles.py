"""The profiles' primitives against their brute-force reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpufx.backend.scheduler import moved
from gpufx.backend.selection import cpu_backend
from gpufx.inputs.arrays import to_host
from gpufx.profiles import catalogue, relations, stretches
from gpufx.profiles.definition import full_profile, lean_profile
from gpufx.profiles.extraction import extract
from gpufx.shapewave.embedding import Scaling
from tests.reference import profiles as reference


def walks(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).cumsum(axis=-1) / shape[-1] ** 0.5


def assert_as_defined(backend, X, profile):
    found = to_host(extract(backend, backend.asarray(X), profile))[-1]
    expected = reference.window_features(X[-1], profile) | reference.wave_features(X[-1], profile)
    names = catalogue.names(profile)
    assert profile.kept != (1, 1) or sorted(names) == sorted(expected)
    wrong = ~np.isclose(found, [expected[name] for name in names], rtol=1e-3, atol=2e-4)
    # A count may gain or lose a case that lies on its threshold.
    counts = np.array([name.startswith(("win rate", "time with")) for name in names])
    assert not np.any(wrong & ~counts) and wrong.sum() <= 4, np.array(names)[wrong]


@pytest.mark.parametrize(
    ("profile", "count"),
    [
        (full_profile(70), 23),
        (lean_profile(150)._replace(wavelets=()), 18),
        (lean_profile(101)._replace(kept=(0.5, 0.2)), 16),
        (full_profile(5), 1),
        (lean_profile(1), 2),
    ],
    ids=["full", "two past a block", "lean", "fewer samples than parts", "one sample"],
)
def test_profiles_are_as_defined(backend, profile, count):
    assert_as_defined(backend, walks(count, profile.length), profile)


@given(st.integers(6, 60), st.integers(1, 5), st.integers(1, 7), st.integers(0, 99))
def test_the_definition_is_data(n, stride, parts, seed):
    usual = full_profile(n)
    profile = usual._replace(
        windows=(usual.windows[-1]._replace(stride=stride),),
        window_measures=tuple(m._replace(splits=(1, parts + 1)) for m in usual.window_measures),
        wavelets=(usual.wavelets[0]._replace(omega0=3.0, periods=(3, 6, 12)),),
        voices=1,
        thresholds=(-2, -0.1, 0.3, 0.7),
    )
    assert_as_defined(cpu_backend(), walks(2, n, seed=seed), profile)


def test_no_shape_wins_a_flat_window(backend):
    x = np.repeat([[0.1, 0.7]], 90, axis=1)
    profile = full_profile(180)._replace(wavelets=())
    found = to_host(extract(backend, backend.asarray(x), profile))[0]
    flat = [
        n.startswith("win") and n.endswith("over 9, part 1 of 3") for n in catalogue.names(profile)
    ]
    assert sum(flat) == 14 and not found[flat].any()


@pytest.mark.parametrize("n", [7, 190])
def test_best_matches(backend, n):
    training, X = walks(3, 2, n), walks(2, 2, n, seed=1)
    drawn = stretches.draw_stretches(training, np.arange(3), 32, np.random.RandomState(0))
    plan = moved(backend.asarray, stretches.plan_stretches(drawn, n))
    found = to_host(stretches.match(backend, backend.asarray(X), plan))[1].reshape(drawn.shape)
    for own, bank in np.ndindex(drawn.shape[:2]):
        for k in 0, 31:
            row, start = drawn.origins[own, bank, k]
            pair = (x[own % 2] for x in (X[1], training[row]))
            pair = [reference.source(x, "series" if own < 2 else "differences") for x in pair]
            expected = reference.best_match(*pair, start, *drawn.spacings[bank], drawn.flat)
            assert found[own, bank, :, k] == pytest.approx(expected, abs=1e-3)


def test_relations_are_mean_cross_wavelets_within_runs(backend):
    X, own = walks(2, 5, 40), relations.Relations.of(5, 40)._replace(run=3)
    plan = moved(backend.asarray, relations.plan_relations(own))
    found = to_host(relations.relate(backend, backend.asarray(X), plan))[1].reshape(own.shape)
    assert own.pairs() == [(0, 1), (0, 2), (1, 2), (3, 4)]
    expected = [
        [
            reference.coherency(*X[1, list(pair)], np.pi, period, own.padded_length)
            for pair in own.pairs()
        ]
        for period in own.wavelet.periods
    ]
    np.testing.assert_allclose(found @ [1, 1j], expected, atol=1e-4)


def test_scaling(backend):
    rng = np.random.default_rng(0)
    table = (rng.normal(size=(40, 50)) * np.geomspace(1e-3, 1e3, 40)[:, None]).astype(np.float32)
    columns, (mean, shift, weight) = rng.permutation(50)[:37], rng.random((3, 37), np.float32)
    spread = np.r_[np.inf, weight[1:]].astype(np.float32)
    scaling = moved(backend.asarray, Scaling(columns, mean, spread, shift, weight))
    expected = (np.tanh((table[:, columns] - mean.astype(float)) / spread / 2) - shift) * weight
    found = to_host(scaling.apply(backend, backend.asarray(table)))
    np.testing.assert_allclose(found, expected, atol=5e-7)
