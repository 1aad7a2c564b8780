"""The wavelet functions beside NumPy, ssqueezepy, fCWT and pycwt."""

from contextlib import redirect_stdout
from functools import partial

import numpy as np

import gpufx
from bench.harness import Job, olszewski, ucr, walks
from tests.reference import wavelets


def plain_variance(xp, turns):
    """One scale, on precomputed float32 phases, and like gpufx on one triangle of the pairs."""
    for i in range(len(turns)):
        d = turns[i] - turns[i:]
        d -= xp.rint(d)
        yield d.sum(axis=1), xp.einsum("ij,ij->i", d, d)


def plain_search(xp, cwpv, cwed):
    """One query, on precomputed (ranges, candidates) tables, a cache-sized row at a time."""
    products = xp.empty_like(cwed)
    return [xp.multiply(row, cwed, out=products).argmin(axis=1) for row in cwpv]


def phase_variance():
    for count in 30, 1000, 3000:
        X, scales = walks(count, 256), wavelets.scales(256, 4)
        turns = np.random.default_rng(0).random((count, 256), np.float32)
        expected, unsure = wavelets.phase_variance(X[:1], X[-2:], scales)
        yield Job(
            f"`phase_variance`, {count:,} of 256, 4 voices",
            partial(gpufx.phase_variance, X, voices=4),
            lambda V, expected=expected, unsure=unsure: (
                abs(V[:1, -2:] - expected)[~unsure].max() < 1e-4
            ),
            "NumPy on precomputed phases",
            lambda turns=turns: list(plain_variance(np, turns)),
            1 / len(scales),
            4 * count**2 / 2 * len(scales) * 256,
        )


def search_job(name, X, y, voices):
    scales = len(wavelets.scales(X.shape[1], voices))
    ranges = scales * (scales + 1) // 2
    tables = np.random.default_rng(0).random((2, ranges, len(X)), np.float32)

    def check(result):
        D = gpufx.pairwise_distances(X, metric="cwed", voices=voices) + np.diag([np.inf] * len(X))
        return np.isclose(result.cwed[scales - 1], np.mean(y[D.argmin(axis=1)] != y), atol=2e-3)

    return Job(
        f"`scale_search`, {name}, {voices} voices",
        partial(gpufx.scale_search, X, y, voices),
        check,
        "NumPy multiply and `argmin`",
        partial(plain_search, np, *tables),
        1 / len(X),
    )


def scale_search():
    yield search_job("GunPoint, 50 of 150", *ucr("GunPoint")[:2], 2)
    yield search_job("OSULeaf, 200 of 427", *ucr("OSULeaf")[:2], 7)
    X, y = olszewski("Wafer")
    yield search_job("Wafer 405 nm, 1,194 cut to 104", np.array([x[0, :104] for x in X]), y, 2)


def transform_jobs(peer_name, make_peer):
    for shape, count in ((256,), 50), ((10_000,), 300), ((200, 512), 65), ((100_000,), 300):
        X, scales = walks(*shape).astype(np.float32), np.geomspace(2, shape[-1] / 4, count)

        def check(w, X=X):
            exact = gpufx.cwt(X.astype(float), scales=w.scales[::16]).coefficients
            return np.allclose(w.coefficients[..., ::16, :], exact, atol=1e-4 * abs(exact).max())

        name = (
            f"`cwt`, float32, {' of '.join(f'{size:,}' for size in shape)} points, {count} scales"
        )
        yield Job(
            name, partial(gpufx.cwt, X, scales=scales), check, peer_name, make_peer(X, scales)
        )


def cwt_beside_ssqueezepy():
    import ssqueezepy

    def make(X, scales):
        wavelet = ssqueezepy.Wavelet(("morlet", {"mu": 2 * np.pi, "dtype": "float32"}))
        peer = partial(ssqueezepy.cwt, X, wavelet, scales=scales, padtype="zero")
        peer()  # it compiles its loops
        return peer

    yield from transform_jobs("ssqueezepy", make)


def cwt_beside_fcwt():
    import fcwt

    from gpufx.backend.scheduler import thread_count

    def make(X, scales):
        # It pads only up to a power of two, which for 512 is half of our FFT's length.
        settings = (10**5, int(10**5 / scales[-1]), 50_000, len(scales))
        return lambda: [fcwt.cwt(x, *settings, thread_count(), "log") for x in np.atleast_2d(X)]

    yield from transform_jobs("fCWT", make)


def beside_pycwt():
    import pycwt

    for n in 256, 2048, 16_384:
        x, y = np.diff(walks(2, n + 1))
        ours = {"voices": 12, "omega0": 6, "pad": "periodic"}
        theirs = {"dt": 1, "dj": 1 / 12, "s0": 2, "J": len(wavelets.scales(n, 12)) - 1}
        w, (W, scales, *_) = gpufx.cwt(x, **ours), pycwt.cwt(x, **theirs)
        yield Job(
            f"`icwt`, {n:,} points",
            partial(gpufx.icwt, w),
            partial(np.allclose, x),
            "pycwt, inexact",
            partial(pycwt.icwt, W, scales, 1),
        )
        yield Job(
            f"`cross_wavelet`, {n:,} points",
            partial(gpufx.cross_wavelet, x, y, **ours),
            lambda xy, w=w, y=y, ours=ours: np.allclose(
                xy.power**2, w.power * gpufx.cwt(y, **ours).power
            ),
            "pycwt",
            partial(pycwt.xwt, x, y, **theirs),
        )
        peer = partial(pycwt.wct, x, y, **theirs, sig=False)
        yield Job(
            f"`coherence`, {n:,} points",
            partial(gpufx.coherence, x, y, **ours, octaves=13 / 12),
            lambda c, peer=peer: np.median(abs(c.coherence - peer()[0])) < 0.02,
            "pycwt",
            peer,
        )


def significance_beside_pycwt():
    import pycwt

    # pycwt sets the surrogates' length by the largest scale, to about 512 here.
    peer = partial(pycwt.wct_significance, 0.7, 0.7, 1, 1 / 12, 2, 64, wavelet=pycwt.Morlet(6))
    c = gpufx.coherence(*walks(2, 512), omega0=6, scales=2 * 2 ** (np.arange(65) / 12))
    for count in 30, 300, 3000:
        yield Job(
            f"`Coherence.significance`, {count:,} surrogates of 512 points, 65 scales",
            partial(c.significance, n_surrogates=count, lag1=(0.7, 0.7)),
            lambda levels: np.all((levels > 0.6) & (levels < 0.95)),
            "pycwt",
            partial(quietly, partial(peer, mc_count=10, progress=False, cache=False)),
            10 / count,
        )


def quietly(call):
    with redirect_stdout(None):
        return call()


def partial_coherence():
    for n in 256, 16_384:
        y, x, given = np.diff(walks(3, n + 1))
        yield Job(
            f"`partial_coherence`, {n:,} points",
            partial(gpufx.partial_coherence, y + given, x + given, given),
            lambda c: np.median(c.coherence[:24]) < 0.6,
            "three `coherence` calls",
            partial(gpufx.coherence, [y, y, x], [x, given, given]),
        )


def long_recording():
    x = np.sin(np.arange(3_600_000, dtype=np.float32) % 20 * np.float32(np.pi / 10))
    yield Job(
        "`cwt`, float32, an hour at 1 kHz, power in steps of 100",
        partial(gpufx.cwt, x, fs=1000, output="power", step=100),
        lambda w: abs(w.frequencies[w.global_power.argmax()] - 50) < 3,
        "",
    )


JOBS = [
    partial_coherence,
    long_recording,
    phase_variance,
    scale_search,
    cwt_beside_ssqueezepy,
    cwt_beside_fcwt,
    beside_pycwt,
    significance_beside_pycwt,
]
