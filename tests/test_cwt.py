import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpufx
from tests import signals
from tests.reference import wavelets

PADDINGS = ["zeros", "periodic", "reflect"]


@pytest.mark.parametrize("pad", PADDINGS)
@given(y=signals.series(2, 70), voices=st.integers(1, 4), omega0=st.sampled_from([3, 6, 9.5]))
def test_matches_brute_force(backend, pad, y, voices, omega0):
    w = gpufx.cwt(y, voices, omega0, pad=pad)
    np.testing.assert_allclose(w.scales, wavelets.scales(len(y), voices))
    expected = wavelets.padded_transform(y, w.scales, omega0, pad)
    np.testing.assert_allclose(w.coefficients, expected, rtol=0, atol=1e-11 * abs(y).max())


def test_batches_keep_their_axes_and_precision(chunking):
    X = np.random.default_rng(0).normal(size=(2, 3, 50)).astype(np.float32)
    single, double = gpufx.cwt(X).coefficients, gpufx.cwt(X.astype(float)).coefficients
    assert (single.dtype, double.dtype, single.shape) == (
        np.complex64,
        np.complex128,
        (2, 3, 41, 50),
    )
    np.testing.assert_allclose(single, double, atol=1e-5)
    np.testing.assert_allclose(
        double[1, 2], gpufx.cwt(X[1, 2].astype(float)).coefficients, atol=1e-12
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 2e-6), ("f8", 1e-13)])
@pytest.mark.parametrize(("n", "pad"), [(300, "zeros"), (360, "periodic"), (257, "reflect")])
@pytest.mark.parametrize("scale", [17, 23, 45, 130, 700])
def test_large_scales_are_as_exact_as_a_full_fft(backend, scale, n, pad, dtype, tolerance):
    x = np.random.default_rng(scale).normal(size=n).astype(dtype)
    expected = wavelets.padded_transform(x.astype(float), [scale], 2 * np.pi, pad)
    assert abs(gpufx.cwt(x, scales=[scale], pad=pad).coefficients - expected).max() < tolerance


@settings(max_examples=40)
@given(
    seed=signals.seeds,
    n=st.integers(20, 700),
    omega0=st.sampled_from([3, 5.5, 6, 12]),
    pad=st.sampled_from(["zeros", "zeros", "reflect"]),
    shuffled=st.booleans(),
)
def test_groups_of_scales_change_nothing(backend, monkeypatch, seed, n, omega0, pad, shuffled):
    monkeypatch.setattr("gpufx.wavelet.filter_bank._LEAST_GROUP", 0)
    rng, scales = np.random.default_rng(seed), np.geomspace(1.5, n, 24)
    x, scales = rng.normal(size=n).astype("f4"), rng.permutation(scales) if shuffled else scales
    expected = wavelets.padded_transform(x.astype(float), scales, omega0, pad)
    for dtype, tolerance in ("f4", 3e-6), ("f8", 1e-13):
        w = gpufx.cwt(x.astype(dtype), omega0=omega0, scales=scales, pad=pad)
        assert abs(w.coefficients - expected).max() < tolerance


def test_gunpoint_amplitudes(backend, ucr):
    w = gpufx.cwt(ucr("GunPoint")[0][0], voices=1, pad="periodic")
    expected = [0.0141, 0.00792, 0.01769, 0.06389, 0.31207, 0.91816, 1.40502, 0.00011]
    np.testing.assert_allclose(2 * abs(w.coefficients).mean(1) / w.scales**0.5, expected, atol=1e-4)


def test_torrence_and_compo(backend, data):
    lines = (data / "series" / "sst_nino3_expected.txt").read_text().splitlines()
    first = next(i for i, line in enumerate(lines) if "ABS(w)^2" in line) + 1
    _, _, period, power, phase, level, spectrum, overall = np.loadtxt(lines[first : first + 44]).T
    sst = np.loadtxt(data / "series" / "sst_nino3.txt")
    w = gpufx.cwt(sst, omega0=6, scales=2 ** (np.arange(44) / 4), dt=0.25)
    np.testing.assert_allclose(w.periods, period, atol=1e-3)
    np.testing.assert_allclose(w.power[:, 251], power, atol=5.1e-4)
    np.testing.assert_allclose(np.degrees(w.phase[:, 251]), phase, atol=0.01)
    np.testing.assert_allclose(w.global_power, spectrum, atol=5.1e-4)
    np.testing.assert_allclose(w.significance(lag1=0.72), level, rtol=2e-3)
    # Their program takes scales in years off a count of samples, which shows at large scales.
    np.testing.assert_allclose(w.global_significance(lag1=0.72)[:16], overall[:16], rtol=6e-3)


def test_red_noise_passes_its_level_as_often_as_stated():
    from scipy.signal import lfilter

    noise = lfilter([1], [1, -0.6], np.random.default_rng(1).normal(size=(200, 1024)))
    w = gpufx.cwt(noise, scales=[4, 8, 16], pad="periodic")
    assert np.mean(w.power > w.significance()[..., None]) == pytest.approx(0.05, abs=0.01)
    white = gpufx.cwt(noise[:, 1:] - 0.6 * noise[:, :-1], scales=[4, 8, 16], pad="periodic")
    passed = white.global_power > white.global_significance(0.9, lag1=0)
    assert passed.mean() == pytest.approx(0.1, abs=0.04)
    xy = gpufx.cross_wavelet(noise[:100], noise[100:], scales=[4, 8, 16], pad="periodic")
    assert np.mean(xy.power > xy.significance()[..., None]) == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("pad", PADDINGS)
@given(y=signals.series(2, 200))
def test_round_trip(backend, pad, y):
    restored = gpufx.icwt(gpufx.cwt(y, pad=pad))
    np.testing.assert_allclose(restored, y, rtol=0, atol=1e-9 * abs(y).max())


def test_editing_coefficients_filters_the_series(backend):
    slow, fast = np.sin(2 * np.pi * np.arange(512) / [[64], [4]])
    w = gpufx.cwt(slow + fast + 3)
    edited = dataclasses.replace(w, coefficients=w.coefficients * (w.periods > 16)[:, None])
    np.testing.assert_allclose(gpufx.icwt(edited)[64:-64], slow[64:-64] + 3, atol=0.02)


@pytest.mark.parametrize("scale", [2.3, 100])
def test_an_impulse_gives_a_symmetric_smooth_response(backend, scale):
    modulus = abs(
        gpufx.cwt(np.arange(2001) == 1000, scales=[scale], pad="periodic").coefficients[0]
    )
    np.testing.assert_allclose(modulus, modulus[::-1], atol=1e-12)
    assert modulus.argmax() == 1000 and np.all(np.diff(modulus[1000 : 1001 + int(3 * scale)]) < 0)


@pytest.mark.parametrize("dt", [0.25, 1 / 44100])
@pytest.mark.parametrize("function", [gpufx.cwt, gpufx.cross_wavelet, gpufx.coherence])
def test_axes_scale_with_dt(backend, function, dt):
    inputs = np.random.default_rng(2).normal(size=(1 if function is gpufx.cwt else 2, 41))
    plain, scaled = function(*inputs), function(*inputs, dt=dt)
    np.testing.assert_allclose(scaled.periods, plain.periods * dt)
    np.testing.assert_allclose(scaled.coi, plain.coi * dt)
    assert np.array_equal(scaled.scales, plain.scales)
    assert plain.coi[10] == plain.coi[30] == pytest.approx(10 / 2**0.5 * plain.periods[0] / 2)
