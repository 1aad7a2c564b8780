"""Each computation on a large batch, on one, two and 16 threads: python -m bench.threads [WORD]."""

import multiprocessing
import sys
import time
from functools import partial

import numpy as np

import gpufx
from bench.gpu_targets import gappy, search, shape_wave
from bench.harness import machine, print_row, seconds, walks

_COUNTS, _ROUNDS = (1, 2, 16), 7


def classify(model):
    return lambda X: model.fit(X[::2], X[::2, -1] > 0).predict(X[1::2])


def jobs():
    """(name, call, X)."""
    yield "`segment`, no options", gpufx.segment, walks(1000, 150)
    yield "`segment`, 6 segments", partial(gpufx.segment, n_segments=6), walks(1000, 150)
    yield "`segment`, with gaps", partial(gpufx.segment, n_segments=6), gappy(walks(200, 150))
    constant = partial(gpufx.segment, n_segments=8, shape="constant")
    yield "`segment`, constant", constant, walks(1000, 512)
    levels = partial(gpufx.segment, shape="constant", noise=1)
    yield "`segment`, levels under known noise", levels, walks(10_000, 500)
    yield "`segment_costs`", gpufx.segment_costs, walks(1000, 128)
    yield "`cwt`", gpufx.cwt, walks(64, 4096)
    yield "`icwt` of `cwt`", lambda X: gpufx.icwt(gpufx.cwt(X)), walks(64, 4096)
    yield "`cross_wavelet`", lambda X: gpufx.cross_wavelet(X, X[::-1]), walks(64, 2048)
    yield "`coherence`", lambda X: gpufx.coherence(X, X[::-1]), walks(64, 1024)
    yield "Its significance", lambda X: gpufx.coherence(*X).significance(), walks(2, 256)
    yield "`phase_variance`", partial(gpufx.phase_variance, voices=4), walks(1500, 256)
    yield "`scale_search`", search, walks(150, 256)
    yield "DTW", partial(gpufx.pairwise_distances, metric="dtw"), walks(400, 256)
    yield "Euclidean", partial(gpufx.pairwise_distances, metric="euclidean"), walks(5000, 256)
    yield "`WaveletFeatures`", gpufx.WaveletFeatures().fit_transform, walks(50_000, 256)
    yield "`StructureFeatures`", gpufx.StructureFeatures().fit_transform, walks(1000, 128)
    yield "`ShapeProfile`", gpufx.ShapeProfile().fit_transform, walks(4000, 256)
    yield "`WaveletProfile`", gpufx.WaveletProfile().fit_transform, walks(4000, 256)
    yield "ShapeWave", shape_wave, walks(2000, 256)
    yield "`CWSClassifier`", classify(gpufx.CWSClassifier()), walks(600, 128)


def timed(call, X, n_jobs):
    with gpufx.config_context(backend="numpy", n_jobs=n_jobs, progress=False):
        began = time.perf_counter()
        call(X)
        return time.perf_counter() - began


def in_two_processes(call, X):
    """What the machine allows: the time for one job, at the rate of two that share nothing."""
    fork = multiprocessing.get_context("fork")
    together, times = fork.Barrier(2), fork.SimpleQueue()

    def work():
        timed(call, X, 1)  # copies the pages that it shares with its parent
        together.wait()
        times.put(timed(call, X, 1))

    workers = [fork.Process(target=work) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return 1 / sum(1 / times.get() for _ in workers)


def main(words):
    print(machine())
    header = ["Job", "Series", "One thread", "Gain of two", "Of two processes", "16 over two"]
    print_row(header, True)
    for name, call, X in jobs():
        if not words or any(word in name for word in words):
            # Taking turns gives each count the same share of a shared machine's slow spells.
            rounds = [[timed(call, X, count) for count in _COUNTS] for _ in range(_ROUNDS)]
            one, two, many = np.min(rounds, axis=0)
            # Last, since a fork makes the parent fault in its pages again.
            apart = min(in_two_processes(call, X) for _ in range(3))
            ratios = one / two, one / apart, many / two
            size = " x ".join(f"{n:,}" for n in X.shape)
            print_row([name, size, seconds(one), *(f"{ratio:.2f}x" for ratio in ratios)])


if __name__ == "__main__":
    main(sys.argv[1:])
