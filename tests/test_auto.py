"""The choice between the CPU and a GPU, against the times measured on an H100 beside 16 cores."""

import numpy as np
import pytest

import gpufx
from gpufx.backend import Work, cuda, selection
from tests.conftest import emulated_backend


class ChosenError(Exception):
    pass


@pytest.fixture
def gpu(monkeypatch):
    gpu = emulated_backend()
    monkeypatch.setattr(cuda, "_backends", {None: gpu})
    monkeypatch.setattr(selection, "thread_count", lambda: 16)
    with gpufx.config_context(backend="auto"):
        yield gpu


def choice(monkeypatch, call, shape):
    plain = selection.select

    def stop(*arguments):
        raise ChosenError(plain(*arguments).name)

    with monkeypatch.context() as patch, pytest.raises(ChosenError) as chosen:
        patch.setattr(selection, "select", stop)
        call(np.random.default_rng(0).random(shape))
    return str(chosen.value)


def labelled(call):
    return lambda X: call(X, np.arange(len(X)) % 2)


def dtw(X, **options):
    return gpufx.pairwise_distances(X, metric="dtw", **options)


def levels(X):
    return gpufx.segment(X, shape="constant", noise=1)


SHAPE_WAVE, CWS = labelled(gpufx.ShapeWaveClassifier().fit), labelled(gpufx.CWSClassifier().fit)
MEASURED = [  # call, input, seconds on the GPU, seconds on the cores
    (lambda X: gpufx.segment(X, 8), (500, 512), 0.049, 0.742),
    (lambda X: gpufx.segment(X, 8, exact=True), (5000,), 0.069, 1.12),
    (lambda X: gpufx.segment(X, 6), (100_000, 128), 0.518, 9.85),
    (lambda X: gpufx.segment(X, 8, "constant"), (10_000, 512), 0.063, 4.18),
    (levels, (100_000,), 0.367, 0.093),
    (levels, (1_000_000,), 1.97, 1.06),
    (gpufx.StructureFeatures().fit, (20_000, 128), 0.222, 3.66),
    (lambda X: gpufx.phase_variance(X, voices=4), (4000, 256), 0.537, 0.724),
    (labelled(lambda X, y: gpufx.scale_search(X, y, 7)), (300, 427), 0.059, 0.331),
    (dtw, (100, 2048), 0.172, 1.04),
    (dtw, (2, 20_000), 5.56, 0.97),
    (dtw, (300, 6, 256), 0.183, 3.43),
    (gpufx.cwt, (64, 8192), 0.228, 0.154),
    (SHAPE_WAVE, (50, 150), 0.249, 0.237),
    (SHAPE_WAVE, (200, 427), 0.50, 2.39),
    (SHAPE_WAVE, (1000, 128), 0.62, 10.4),
    (SHAPE_WAVE, (10_000, 256), 2.26, 78.5),
    (CWS, (200, 427), 0.066, 0.51),
    (CWS, (1000, 128), 0.567, 2.77),
]


@pytest.mark.parametrize(("call", "shape", "on_gpu", "on_cpu"), MEASURED)
def test_auto_is_within_a_fifth_of_the_faster_side(gpu, monkeypatch, call, shape, on_gpu, on_cpu):
    taken = {"cuda": on_gpu, "numpy": on_cpu}[choice(monkeypatch, call, shape)]
    assert taken <= 1.2 * min(on_gpu, on_cpu)


def test_surrogates_go_to_the_gpu(gpu, monkeypatch):  # measured: 0.085 s against 4.3 s
    pair = gpufx.coherence(*np.random.default_rng(0).random((2, 2048)))
    assert choice(monkeypatch, lambda _: pair.significance(n_surrogates=300), 1) == "cuda"


def test_a_card_that_is_slow_in_float64_keeps_the_float32_work(gpu, monkeypatch):
    gpu.runtime.float64_ratio = 64
    assert choice(monkeypatch, dtw, (1000, 256)) == "numpy"
    assert choice(monkeypatch, lambda X: dtw(X, precision="float32"), (1000, 256)) == "cuda"


def test_small_jobs_stay_where_their_input_lies(gpu):
    inputs = np.zeros(9), gpu.asarray(np.zeros(9))
    assert [selection.select(x, Work(1e3)).name for x in inputs] == ["numpy", "cuda"]


def test_the_gpu_starts_once_it_would_have_paid_for_that(gpu, monkeypatch):
    cuda._backends.clear()
    monkeypatch.setattr(cuda, "_start", lambda device: gpu)
    monkeypatch.setattr(selection, "_forgone_seconds", 0.0)
    names = [selection.select(np.zeros(9), Work(7e10)).name for _ in range(4)]  # 0.4 s each
    assert names == ["numpy", "numpy", "cuda", "cuda"]
