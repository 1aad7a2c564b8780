"""Launches, waits and bytes of each function on the emulated GPU, with the kernels skipped."""

import numpy as np
import pytest

import gpufx
from gpufx.backend import cuda
from tests import test_inputs
from tests.conftest import emulated_backend
from tests.emulator.counting import counting

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # skipped kernels leave zeros


@pytest.fixture
def count(monkeypatch):
    gpu = emulated_backend()
    gpu.runtime.memory = 80 << 30
    monkeypatch.setitem(cuda._backends, None, gpu)

    def counted(call, shape, kernels=False):
        X = np.random.default_rng(0).normal(size=shape).cumsum(axis=-1)
        with gpufx.config_context(backend="cuda"), counting(gpu, kernels) as counts:
            call(X)
        return counts

    return counted


def labels(X):
    return np.arange(len(X)) % 3


def classify(model):
    return lambda X: model.fit(X[::2], labels(X[::2])).predict(X[1::2])


BUDGETS = {  # call, input, launches, waits, MB up, MB down
    "segment, 8": (lambda X: gpufx.segment(X, 8), (500, 512), 300, 8, 4, 0.2),
    "segment, flat": (lambda X: gpufx.segment(X, 8, "constant"), (1000, 512), 70, 8, 4.2, 0.6),
    "segment, long": (lambda X: gpufx.segment(X, 8, exact=True), (5000,), 160, 8, 15, 0.01),
    "segment_costs": (gpufx.segment_costs, (50, 256), 50, 1, 1, 27),
    "cwt": (gpufx.cwt, (16, 2048), 40, 4, 0.3, 43),
    "icwt": (lambda X: gpufx.icwt(gpufx.cwt(X)), (4, 512), 60, 5, 4.4, 2.2),
    "cross_wavelet": (lambda X: gpufx.cross_wavelet(X, -X), (8, 1024), 80, 5, 0.2, 9.6),
    "coherence": (lambda X: gpufx.coherence(*X).significance(), (2, 256), 200, 5, 1.4, 0.4),
    "partial_coherence": (lambda X: gpufx.partial_coherence(*X), (3, 1024), 200, 3, 0.1, 1.8),
    "phase_variance": (
        lambda X: gpufx.phase_variance(X, voices=4),
        (1000, 256),
        50,
        2,
        2.2,
        116.01,
    ),
    "scale_search": (lambda X: gpufx.scale_search(X, labels(X), 7), (250, 427), 100, 3, 2, 22),
    "cws": (gpufx.pairwise_distances, (1000, 256), 110, 2, 2.2, 8.01),
    "dtw": (lambda X: gpufx.pairwise_distances(X, metric="dtw"), (4000, 256), 80, 2, 8.3, 128.01),
    "StructureFeatures": (gpufx.StructureFeatures().fit_transform, (2000, 128), 200, 2, 2.4, 1.7),
    "WaveletProfile": (gpufx.WaveletProfile().fit_transform, (100, 128), 70, 1, 0.4, 2.8),
    "ShapeProfile": (gpufx.ShapeProfile().fit_transform, (100, 128), 60, 1, 0.9, 3.4),
    "ShapeWave": (classify(gpufx.ShapeWaveClassifier()), (442, 427), 300, 16, 16, 12),
    "StructureClassifier": (
        classify(gpufx.StructureClassifier("tree")),
        (2000, 128),
        400,
        6,
        2.6,
        1,
    ),
    "neighbours": (classify(gpufx.NearestNeighborClassifier()), (2000, 256), 25, 1, 4.2, 0.01),
    "CWSClassifier": (classify(gpufx.CWSClassifier()), (200, 150), 1100, 24, 1.3, 2.7),
}


@pytest.mark.parametrize("name", BUDGETS)
def test_budget(count, name):
    call, shape, launches, waits, up, down = BUDGETS[name]
    counts = count(call, shape)
    assert 0 < counts.launches <= launches and counts.waits <= waits, counts
    assert counts.uploaded <= up * 1e6 and counts.downloaded <= down * 1e6, counts


def test_budget_of_the_default_segmentation(count):
    counts = count(gpufx.segment, (4, 64), kernels=True)  # the host chooses among their results
    assert counts.launches <= 60 and counts.waits == 1, counts


@pytest.mark.parametrize("name", test_inputs.CALLS)
def test_launches_do_not_grow_with_the_series(count, monkeypatch, name):
    launches = []
    for series in 8, 48:
        monkeypatch.setattr(test_inputs, "LABELS", np.arange(series) % 2)
        launches.append(count(test_inputs.CALLS[name], (series, 16), name == "segment").launches)
    assert launches[1] <= launches[0] + 10
