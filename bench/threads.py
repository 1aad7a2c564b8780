"""Each computation on a large batch, on one, two and 16 threads: python -m bench.threads [WORD]."""

import sys
import time
from functools import partial

import numpy as np

import gpufx
from bench.gpu_targets import gappy, search, shape_wave
from bench.harness import machine, print_row, seconds, walks

_COUNTS, _ROUNDS = (1, 2, 16), 5


def classify(model):
    return lambda X: model.fit(X[::2], X[::2, -1] > 0).predict(X[1::2])


def jobs():
    """(name, call, X)."""
    yield "`segment`, no options", gpufx.segment, walks(1000, 150)
    yield "`segment`, 6 segments", partial(gpufx.segment, n_segments=6), walks(1000, 150)
    yield "`segment`, with gaps", partial(gpufx.segment, n_segments=6), gappy(walks(200, 150))
    constant = partial(gpufx.segment, n_segments=8, shape="constant")
    yield "`segment`, constant", constant, walks(1000, 512)
    yield "`segment_costs`", gpufx.segment_costs, walks(1000, 128)
    yield "`cwt`", gpufx.cwt, walks(64, 4096)
    yield "`icwt` of `cwt`", lambda X: gpufx.icwt(gpufx.cwt(X)), walks(64, 4096)
    yield "`cross_wavelet`", lambda X: gpufx.cross_wavelet(X, X[::-1]), walks(64, 2048)
    yield "`coherence`", lambda X: gpufx.coherence(X, X[::-1]), walks(64, 1024)
    yield "Its significance", lambda X: gpufx.coherence(*X).significance(), walks(2, 256)
    yield "`phase_variance`", partial(gpufx.phase_variance, voices=4), walks(1500, 256)
    yield "`scale_search`", search, walks(150, 256)
    yield "DTW", partial(gpufx.pairwise_distances, metric="dtw"), walks(400, 256)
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


def main(words):
    print(machine())
    print_row(["Job", "Series", "One thread", "Two are faster by", "16 take, of two's time"], True)
    for name, call, X in jobs():
        if not words or any(word in name for word in words):
            # Taking turns gives each count the same share of a shared machine's slow spells.
            rounds = [[timed(call, X, count) for count in _COUNTS] for _ in range(_ROUNDS)]
            one, two, many = np.min(rounds, axis=0)
            size = " x ".join(f"{n:,}" for n in X.shape)
            print_row([name, size, seconds(one), f"{one / two:.2f}x", f"{many / two:.2f}x"])


if __name__ == "__main__":
    main(sys.argv[1:])
