"""Whole calls from NumPy to NumPy, on the GPU and on all cores, beside their targets on an H100."""

import sys
from functools import partial

import numpy as np

import gpufx
from bench.gpu import on
from bench.harness import best_time, machine, print_row, seconds, walks

_CPU_SECONDS = 0.1  # of GPU time; the cores do only that share of a larger batch


def segments(count, **options):
    return lambda X: gpufx.segment(X, count, **options).error


def search(X):
    return gpufx.scale_search(X, np.arange(len(X)) % 3, 7).cws


def shape_wave(X):
    half, y = len(X) // 2, X[:, -1] > 0
    return gpufx.ShapeWaveClassifier().fit(X[:half], y[:half]).predict(X[half:])


def gappy(X):
    return np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)


def jobs():
    """(name, call, X, target in seconds, whether the time grows as the batch does)."""
    dtw = partial(gpufx.pairwise_distances, metric="dtw")
    yield "Composite, 8 segments", segments(8), walks(10_000, 512), 0.25, True
    yield "Composite, 6 segments", segments(6), walks(100_000, 128), 0.3, True
    yield "Composite, 8 segments", segments(8, exact=True), walks(1, 5000), None, False
    yield "Composite, 6 segments, with gaps", segments(6), gappy(walks(10_000, 128)), None, True
    yield "Constant, 8 segments", segments(8, shape="constant"), walks(10_000, 512), None, True
    yield "`segment` with no options", segments("auto"), walks(1000, 512), None, False
    yield "`phase_variance`", partial(gpufx.phase_variance, voices=4), walks(4000, 256), 0.15, False
    yield "`scale_search`, 7 voices", search, walks(1000, 427), 0.35, False
    yield "DTW", dtw, walks(100, 2048), 0.05, False
    yield "DTW", dtw, walks(2, 20_000), 0.05, False
    yield "`cwt`", lambda X: gpufx.cwt(X).coefficients, walks(64, 8192), 0.07, False
    name = "ShapeWave, fit on half and predict half"
    yield name, shape_wave, walks(442, 427), 0.016, False  # the size of OSULeaf
    yield name, shape_wave, walks(20_000, 256), 0.29, False


def main(words):
    print(machine())
    print_row(["Job", "Series", "GPU", "Target", "All cores"], True)
    for name, call, X, target, linear in jobs():
        if not all(word in name for word in words):
            continue
        on("cuda", call, X)
        gpu = best_time(partial(on, "cuda", call, X))
        some = X[: int(len(X) * _CPU_SECONDS / gpu)] if linear else X
        on("numpy", call, X[:6, :40])
        cpu = seconds(best_time(partial(on, "numpy", call, some)) * len(X) / len(some))
        size, goal = " x ".join(f"{n:,}" for n in X.shape), seconds(target) if target else ""
        print_row([name, size, seconds(gpu), goal, cpu + " *" * (len(some) < len(X))])
    print("\n* scaled up from a part of the batch")


if __name__ == "__main__":
    main(sys.argv[1:])
