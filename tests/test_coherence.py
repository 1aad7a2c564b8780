import numpy as np
import pytest

import gpufx


def test_a_quarter_cycle_lead(backend):
    turn = 2 * np.pi * np.arange(256) / 16
    for function in gpufx.cross_wavelet, gpufx.coherence:
        result = function(np.cos(turn), np.sin(turn), scales=[15, 16], dt=0.5, pad="periodic")
        np.testing.assert_allclose(result.phase, np.pi / 2)
        np.testing.assert_allclose(result.time_lag[1], result.periods[1] / 4)


def test_matches_pycwt(chunking):
    pycwt = pytest.importorskip("pycwt")
    x, noise = np.random.default_rng(0).normal(size=(2, 256))
    # pycwt counts the highest frequency as negative, so the series have none of it.
    x, y = (z + np.roll(z, 1) for z in (x, np.roll(x, 3) + noise))
    ours = {"voices": 6, "omega0": 6, "dt": 0.5, "pad": "periodic"}
    theirs = {"dt": 0.5, "dj": 1 / 6, "s0": 1, "J": 42}
    expected = pycwt.cwt(x - x.mean(), **theirs)[0]
    np.testing.assert_allclose(gpufx.cwt(x, **ours).coefficients, expected, atol=1e-6)
    expected = pycwt.xwt(x - x.mean(), y - y.mean(), **theirs, normalize=False)[0]
    np.testing.assert_allclose(gpufx.cross_wavelet(x, y, **ours).coefficients, expected, atol=1e-5)
    # Its boxcar has 7 taps here, the outer two halved: one octave.
    expected = pycwt.wct(x, y, **theirs, sig=False)[0]
    np.testing.assert_allclose(
        gpufx.coherence(x, y, **ours, octaves=1).coherence, expected, atol=1e-6
    )


@pytest.mark.parametrize("function", [gpufx.cross_wavelet, gpufx.coherence])
def test_batches_broadcast(chunking, function):
    x, y = np.random.default_rng(1).normal(size=(2, 3, 33))
    batch = function(x[:2, None], y, voices=2)
    assert batch.phase.shape == (2, 3, 11, 33)
    np.testing.assert_allclose(batch.phase[1, 2], function(x[1], y[2], voices=2).phase, atol=1e-9)
    for other, message in (y[:, :30], "samples"), (y[:2], "broadcast"):
        with pytest.raises(ValueError, match=message):
            function(x, other)


@pytest.mark.parametrize("pad", ["zeros", "periodic", "reflect"])
def test_awkward_series_stay_within_zero_and_one(backend, pad):
    flat, time = np.zeros(300), np.arange(300.0)
    pairs = [(time == 9, time == 290), (flat, time), (time, time**2), ([1, 2, 4], [3, 1, 2])]
    for x, y in pairs:
        values = gpufx.coherence(x, y, pad=pad).coherence
        assert np.all((values >= 0) & (values <= 1))
    assert not gpufx.coherence(flat + 0.1, time, pad=pad).coherence.any()


def test_independent_noise_is_incoherent_and_a_copy_coherent(backend):
    x, y = np.random.default_rng(2).normal(size=(2, 500))
    assert gpufx.coherence(x, y).coherence[:40].mean() < 0.5
    np.testing.assert_allclose(gpufx.coherence(x, 3 - 2e-9 * x).coherence, 1, atol=1e-6)


def test_significance_has_its_stated_level():
    x, y = np.random.default_rng(3).normal(size=(2, 150, 256))
    c = gpufx.coherence(x, y, scales=np.geomspace(3, 24, 13))
    levels = c.significance(0.9, lag1=(0, 0))
    outside = c.periods[:, None] < c.coi
    assert np.mean((c.coherence > levels[..., None])[:, outside]) == pytest.approx(0.1, abs=0.01)


def test_significance_is_seeded_whatever_the_backend_and_chunks(chunking):
    c = gpufx.coherence(*np.random.default_rng(4).normal(size=(2, 2, 40)), voices=2)
    levels = c.significance(n_surrogates=7, random_state=5)
    with gpufx.config_context(backend="numpy", memory_limit=1e6):
        np.testing.assert_allclose(
            c.significance(n_surrogates=7, random_state=5), levels, atol=1e-9
        )
    assert levels.shape == (2, 11) and not np.allclose(c.significance(n_surrogates=7), levels)
