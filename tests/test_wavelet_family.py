"""The Paul and DOG wavelets, frequencies, averaged power and partial coherence."""

import dataclasses
import tracemalloc

import numpy as np
import pytest
from scipy.signal import lfilter

import gpufx
from gpufx.wavelet import mothers
from tests.reference import wavelets

OTHERS = [("paul", 4), ("paul", 7), ("dog", 2), ("dog", 4), ("dog", 6)]
NOISE = np.random.default_rng(0).normal(size=(400, 1024))


@pytest.mark.parametrize(("name", "order"), OTHERS)
def test_equals_the_convolution_in_time(backend, name, order):
    x, scales = NOISE[0, :500], [8, 13, 25]
    found = gpufx.cwt(x, scales=scales, wavelet=name, order=order).coefficients
    expected = [wavelets.in_time(x, scale, name, order) for scale in scales]
    np.testing.assert_allclose(found, expected, atol=1e-3 if name == "paul" else 1e-10)


@pytest.mark.parametrize(
    ("wavelet", "period", "at_zero", "reconstruction"),
    [
        (mothers.Morlet(6), 1.033, np.pi**-0.25, 0.776),
        (mothers.Paul(4), 1.396, 1.079, 1.132),
        (mothers.Dog(2), 3.974, 0.867, 3.541),
        (mothers.Dog(6), 2.465, 0.884, 1.966),
    ],
)
def test_the_published_constants(wavelet, period, at_zero, reconstruction):
    u = np.arange(0.005, 60, 0.01)
    spectrum, sides = np.exp(wavelet.log_spectrum(u)), 1 + wavelet.real
    assert sides * np.sum(spectrum**2) * 0.01 == pytest.approx(1)
    assert sides * spectrum.sum() * 0.01 / (2 * np.pi) ** 0.5 == pytest.approx(at_zero, abs=1e-3)
    assert wavelet.period == pytest.approx(period, abs=1e-3)
    assert wavelet.constants.reconstruction == reconstruction
    # Theirs is a sum over finitely many scales.
    integral = sides * np.sum(spectrum / u) * 0.01 * (np.pi / 2) ** 0.5 / np.log(2) / at_zero
    assert integral == pytest.approx(reconstruction, rel=0.025)


@pytest.mark.parametrize(("name", "order"), [("morlet", None), *OTHERS])
def test_a_sine_shows_at_its_frequency_with_its_variance(name, order):
    x = 3 * np.sin(2 * np.pi * 25 * np.arange(2000) / 1000)
    w = gpufx.cwt(x, 32, fs=1000, wavelet=name, order=order, pad="periodic")
    assert w.frequencies[w.global_power.argmax()] == pytest.approx(25, rel=0.02)
    assert w.unit == "seconds" and w.band_power(0, "2s").mean() == pytest.approx(4.5, rel=0.04)


@pytest.mark.parametrize(("name", "order", "factor"), [("paul", 4, 2**0.5), ("dog", 2, 0.5**0.5)])
def test_the_cone_is_where_an_edges_power_has_fallen(name, order, factor):
    w = gpufx.cwt(NOISE[0, :99], wavelet=name, order=order)
    assert w.coi[10] == pytest.approx(10 * factor * w.periods[0] / w.scales[0])


@pytest.mark.parametrize("pad", ["zeros", "periodic", "reflect"])
@pytest.mark.parametrize("n", [2, 3, 33, 90, 181, 700])
@pytest.mark.parametrize(("name", "order"), [("morlet", None), *OTHERS])
def test_round_trip(name, order, n, pad):
    x = NOISE[:2, :n].cumsum(axis=1)
    w = gpufx.cwt(x, wavelet=name, order=order, pad=pad)
    np.testing.assert_allclose(gpufx.icwt(w), x, atol=1e-9)
    jittered = w.coefficients * (1 + 1e-3 * np.resize(NOISE[2:], w.coefficients.shape))
    assert abs(gpufx.icwt(dataclasses.replace(w, coefficients=jittered)) - x).max() < 0.1


def test_frequencies_and_periods_are_met_exactly(backend):
    w = gpufx.cwt(NOISE[0], fs=1000, frequencies=[5, 10, 20], wavelet="paul")
    np.testing.assert_allclose(w.frequencies, [5, 10, 20])
    same = gpufx.cwt(NOISE[0], dt="1ms", periods=[0.2, "100ms", 0.05], wavelet="paul")
    np.testing.assert_allclose(same.coefficients, w.coefficients, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frequencies": [5]}, "half the sampling rate.*fs"),
        ({"periods": [1]}, "two samples"),
        ({"periods": ["1h"]}, "only with dates"),
        ({"periods": [4], "scales": [4]}, "only one"),
        ({"fs": 2, "dt": 2}, "not both"),
        ({"fs": 0}, "fs"),
        ({"wavelet": "haar"}, "wavelet"),
        ({"wavelet": "dog", "order": 3}, "even"),
        ({"wavelet": "paul", "omega0": 6}, "omega0"),
        ({"order": 4}, "order"),
        ({"output": "phase"}, "output"),
        ({"step": 0}, "step"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gpufx.cwt(NOISE[0, :20], **options)


def test_power_is_averaged_over_each_step(chunking):
    X = NOISE[:2, :105]
    whole, stepped = gpufx.cwt(X, 2), gpufx.cwt(X, 2, output="power", step=10)
    means = [whole.power[..., k : k + 10].mean(axis=-1) for k in range(0, 105, 10)]
    np.testing.assert_allclose(stepped.power, np.stack(means, axis=-1), atol=1e-12)
    np.testing.assert_allclose(stepped.global_power, whole.global_power, atol=1e-12)
    assert np.array_equal(stepped.coi, whole.coi[::10]) and stepped.times[1] == 10
    assert np.array_equal(gpufx.cwt(X, 2, step=10).coefficients, whole.coefficients[..., ::10])
    for needs_coefficients in gpufx.icwt, lambda w: w.phase:
        with pytest.raises(ValueError, match="output='power'"):
            needs_coefficients(stepped)


def test_stepped_power_needs_no_room_for_coefficients():
    x = NOISE[:100].ravel()
    gpufx.cwt(x[:9])
    tracemalloc.start()
    with gpufx.config_context(backend="numpy", memory_limit=5e7, n_jobs=2):
        w = gpufx.cwt(x, output="power", step=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e7 < 16 * len(x) * len(w.scales) / 4


def test_torrence_and_compos_band(data):
    sst = np.loadtxt(data / "series" / "sst_nino3.txt")
    w = gpufx.cwt(sst, omega0=6, scales=2 ** (np.arange(44) / 4), dt=0.25)
    assert w.band_significance(2, 8, lag1=0.72) == pytest.approx(0.439, abs=1e-3)
    assert w.band_power(0, 1000).mean() == pytest.approx(0.51547, abs=1e-4)


@pytest.mark.parametrize("step", [1, 32])
@pytest.mark.parametrize("wavelet", ["morlet", "paul", "dog"])
def test_red_noise_passes_each_level_about_as_often_as_stated(wavelet, step):
    noise = lfilter([1], [1, -0.5], NOISE)
    how = {"periods": np.geomspace(12, 48, 9), "wavelet": wavelet, "pad": "periodic"}
    w = gpufx.cwt(noise, **how, output="power", step=step)
    xy = gpufx.cross_wavelet(noise[:50], noise[50:100], **how)
    for values, level in (
        (w.power, w.significance()),
        (w.band_power(12, 48), w.band_significance(12, 48)),
        (xy.power, xy.significance()),
    ):
        assert np.mean(values > level[..., None]) == pytest.approx(0.05, abs=0.025)


def test_partial_coherence_equals_the_inverse_spectral_matrix(chunking):
    rows, scales = np.tril(np.ones((3, 3))) @ NOISE[:3, :64], [5, 7]
    c = gpufx.partial_coherence(*rows, scales=scales, pad="periodic", octaves=0)
    squared, phase = wavelets.partial_coherence(rows, scales)
    np.testing.assert_allclose(c.coherence, squared, atol=1e-6)
    np.testing.assert_allclose(np.exp(1j * c.phase), np.exp(1j * phase), atol=1e-5)


def test_a_common_driver_leaves_only_chance_and_a_direct_link_stays():
    driver, a, b = NOISE[:60, :256].reshape(3, 20, 256)
    how = {"periods": np.geomspace(4, 16, 9)}
    explained = gpufx.partial_coherence(driver + a / 3, driver + b / 3, driver, **how)
    level = explained.significance(n_surrogates=100, lag1=(0, 0, 0))[..., None]
    assert np.mean((explained.coherence > level)[..., 30:-30]) == pytest.approx(0.05, abs=0.02)
    assert gpufx.partial_coherence(driver + a, a + b / 9, driver, **how).coherence.mean() > 0.9
    assert not gpufx.partial_coherence(a, driver, driver, **how).coherence.any()
    flat = gpufx.partial_coherence(a, b, np.zeros(256), **how).coherence
    np.testing.assert_allclose(flat, gpufx.coherence(a, b, **how).coherence, atol=1e-9)
