"""The hot primitives on a GPU: on the device, from the host, beside the CPU and plain CuPy."""

from functools import partial

import numpy as np

import gpufx
from bench.harness import best_time, print_row, seconds, walks
from bench.wavelets import plain_search, plain_variance
from gpufx.inputs.arrays import to_host
from tests.reference import wavelets


def plain_segment(xp, X):
    """Constant segments only, which is all that array code can do in reasonable time."""
    sums, squares = (xp.pad(xp.cumsum(v, axis=1), ((0, 0), (1, 0))) for v in (X, X * X))
    sizes = xp.arange(X.shape[1] + 1) - xp.arange(X.shape[1] + 1)[:, None]
    costs = (
        squares[:, None]
        - squares[..., None]
        - (sums[:, None] - sums[..., None]) ** 2 / xp.maximum(sizes, 1)
    )
    costs = xp.where(sizes > 0, costs, xp.inf)
    best = costs[:, 0]
    for _ in range(7):
        best = (best[..., None] + costs).min(axis=1)
    return best


def plain_dtw(xp, X):
    """All pairs at once, one anti-diagonal at a time."""
    count, n = X.shape
    older, old = xp.full((2, count, count, n + 1), xp.inf, dtype=X.dtype)
    older[..., 0] = 0
    for diagonal in range(2 * n - 1):
        i = xp.arange(max(diagonal - n + 1, 0), min(diagonal + 1, n))
        new = xp.full_like(old, xp.inf)
        step = xp.minimum(xp.minimum(old[..., i], old[..., i + 1]), older[..., i])
        new[..., i + 1] = step + (X[:, None, i] - X[None, :, diagonal - i]) ** 2
        older, old = old, new
    return xp.sqrt(old[..., n])


def jobs(xp, scale):
    """(name, X, call, unit, units of work for N series, plain code, its units of work)."""
    rng, count = np.random.default_rng(0), lambda size: max(int(size * scale), 4)
    few, scales = count(200), len(wavelets.scales(427, 7))
    ranges = scales * (scales + 1) // 2
    yield (
        "Composite `segment`, 8 segments, series of 512",
        walks(count(10_000), 512),
        lambda X: gpufx.segment(X, 8).error,
        "series",
        lambda N: N,
        partial(plain_segment, xp, xp.asarray(walks(few, 512))),
        few,
    )
    turns = xp.asarray(rng.random((few, 29 * 256), np.float32))
    yield (
        "`phase_variance`, 4 voices, series of 256",
        walks(count(8000), 256),
        lambda X: gpufx.phase_variance(X, voices=4),
        "pair-samples",
        lambda N: N * N / 2 * 29 * 256,
        lambda: list(plain_variance(xp, turns)),
        few * few / 2 * 29 * 256,
    )
    tables = xp.asarray(rng.random((2, ranges, count(1000)), np.float32))
    yield (
        "`scale_search`, 7 voices, series of 427",
        walks(count(1000), 427),
        lambda X: gpufx.scale_search(X, np.arange(len(X)) % 3, 7).cws,
        "products",
        lambda N: (N * ranges) ** 2,
        partial(plain_search, xp, *tables),
        count(1000) * ranges**2,
    )
    for precision in "float64", "float32":
        yield (
            f"DTW, {precision}, series of 256",
            walks(count(4000), 256),
            partial(gpufx.pairwise_distances, metric="dtw", precision=precision),
            "cells",
            lambda N: N * N / 2 * 256**2,
            partial(plain_dtw, xp, xp.asarray(walks(few, 256).astype(precision))),
            few * few * 256**2,
        )


def on(backend, call, X):
    with gpufx.config_context(backend=backend, progress=False):
        return call(X)


def crossover(call, X):
    """The fewest series, doubling from 4, from which the GPU wins on host arrays."""
    for count in 2 ** np.arange(2, int(np.log2(len(X))) + 1):
        cpu, gpu, auto = (
            best_time(partial(on, b, call, X[:count]), 0.2) for b in ("numpy", "cuda", "auto")
        )
        if gpu < cpu:
            return f'{count} series, where "auto" takes {auto / gpu:.1f}x as long'
    return "never"


def main(xp, synchronize, scale=1.0):
    def timed(call):
        call()
        return best_time(lambda: (call(), synchronize()))

    print_row(
        ["Job", "On the device", "A second", "From the host", "Over plain CuPy", "GPU wins from"],
        True,
    )
    for name, X, call, unit, work, plain, plain_work in jobs(xp, scale):
        expected, actual = (to_host(on(b, call, X[:40])) for b in ("numpy", "cuda"))
        # A rare phase at half a turn, or a near tie, may fall to either side.
        assert np.isclose(actual, expected, rtol=1e-5, atol=1e-4).mean() > 0.999, name
        device, host = (timed(partial(on, "cuda", call, Z)) for Z in (xp.asarray(X), X))
        rate = work(len(X)) / device
        ratio = f"{rate / (plain_work / timed(plain)):.0f}x"
        print_row(
            [
                f"{name}, {len(X):,}",
                seconds(device),
                f"{rate:.1e} {unit}",
                seconds(host),
                ratio,
                crossover(call, X),
            ]
        )


if __name__ == "__main__":
    import cupy

    main(cupy, cupy.cuda.Device().synchronize)
