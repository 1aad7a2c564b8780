import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpufx
from tests import signals
from tests.reference import wavelets

KINDS = ["wrapped", "circular"]


def assert_close(actual, X, Y, *settings):
    expected, unsure = wavelets.phase_variance(X, Y, *settings)
    assert actual.shape == expected.shape and actual.min() >= 0
    assert abs(actual - expected)[~unsure].max(initial=0) <= 1e-4


@pytest.mark.parametrize("kind", KINDS)
@given(
    seed=signals.seeds,
    n=st.integers(2, 70),
    voices=st.integers(1, 3),
    omega0=st.sampled_from([np.pi, 6, 3 * np.pi]),
)
def test_matches_brute_force(backend, kind, seed, n, voices, omega0):
    rng = np.random.default_rng(seed)
    X, Y = (rng.normal(size=(rng.integers(1, 5), n)) for _ in range(2))
    actual = gpufx.phase_variance(X, Y, voices, omega0, kind=kind)
    assert_close(actual, X, Y, wavelets.scales(n, voices), omega0, kind)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("count", "n"), [(70, 67), (3, 601), (270, 9)])
def test_all_pairs_across_tiles(chunking, kind, count, n):
    X = np.random.default_rng(0).normal(size=(count, n))
    actual = gpufx.phase_variance(X, scales=[2.5, 7], kind=kind)
    assert_close(actual, X, X, [2.5, 7], 2 * np.pi, kind)
    assert not actual[range(count), range(count)].any()


def test_gunpoint(backend, ucr):
    V = gpufx.phase_variance(ucr("GunPoint")[0][:2], voices=1)[0, 1]
    np.testing.assert_allclose(
        V, [3.5438, 2.35084, 4.46572, 1.01361, 0.00946, 0.00035, 0, 0], atol=1e-4
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_steady_lag_near_half_a_turn_has_no_variance(backend, kind):
    turn = 2 * np.pi * np.arange(4000) / 40
    X = [np.sin(turn + lag) for lag in np.linspace(0, 3.1, 12)]
    assert gpufx.phase_variance(X, scales=[40], kind=kind).max() < 1e-4


def test_rounding_noise_has_phase_zero(backend):
    X = np.stack([np.full(64, 0.1), np.zeros(64), np.sin(2 * np.pi * np.arange(64) / 4)])
    assert not gpufx.phase_variance(X, scales=[32, 64]).any()


def test_channels_add_up(backend):
    X = np.random.default_rng(1).normal(size=(4, 3, 21))
    expected = sum(gpufx.phase_variance(X[:, channel]) for channel in range(3))
    np.testing.assert_allclose(gpufx.phase_variance(X), expected, atol=1e-5)
