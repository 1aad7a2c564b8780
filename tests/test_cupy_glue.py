"""The code that touches CuPy, on a stand-in that has only the calls that CuPy documents."""

import sys
import time
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from gpufx.backend import cuda
from gpufx.backend.cuda import transfer
from gpufx.backend.cuda.fft import GuardedFft


class Device(nullcontext):
    id = 0


class DeviceArray(np.ndarray):
    device = Device()

    def get(self, stream=None, out=None):
        assert out.shape == self.shape and out.base.nbytes <= transfer._PIECE_BYTES
        out[...] = self

    def set(self, host, stream=None):
        assert host.shape == self.shape and host.base.nbytes <= transfer._PIECE_BYTES
        self[...] = host


class CuFFTError(RuntimeError):
    def __init__(self, result):
        self.result = result


@pytest.fixture
def cupy(monkeypatch):
    stream, plans = SimpleNamespace(synchronize=lambda: None), []
    cache = SimpleNamespace(clear=plans.clear, get_curr_memsize=lambda: sum(plans))
    cupy = SimpleNamespace(
        plans=plans,
        ndarray=DeviceArray,
        empty=lambda *layout: np.empty(*layout).view(DeviceArray),
        ascontiguousarray=lambda array: array.copy(order="C"),
        fft=SimpleNamespace(config=SimpleNamespace(get_plan_cache=lambda: cache)),
        cuda=SimpleNamespace(
            Device=Device, Stream=SimpleNamespace(ptds=stream), get_current_stream=lambda: stream
        ),
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setitem(sys.modules, "cupyx", SimpleNamespace(empty_pinned=np.empty))
    monkeypatch.setitem(sys.modules, "cupy.cuda.cufft", SimpleNamespace(CuFFTError=CuFFTError))
    return cupy


def test_large_arrays_travel_in_bounded_pieces(cupy):
    host = np.random.default_rng(0).random((7, 400_001))
    array = transfer.upload(host)
    assert np.array_equal(transfer.download(array.T), host.T)


def test_plans_are_dropped_past_their_limit(cupy):
    fft, kept = GuardedFft(cupy, SimpleNamespace(ifft=cupy.plans.append), plan_bytes=100), []
    for size in 40, 40, 40, 500, 10:
        fft.ifft(size)
        kept.append(sum(cupy.plans))
    assert kept == [40, 80, 0, 0, 10]


@pytest.mark.parametrize(("result", "raised"), [(2, MemoryError), (8, CuFFTError)])
def test_cufft_out_of_memory_is_a_memory_error(cupy, result, raised):
    def fail():
        raise CuFFTError(result)

    with pytest.raises(raised):
        GuardedFft(cupy, SimpleNamespace(ifft=fail), 100).ifft()


def test_a_failed_start_is_tried_again_on_request_and_later(monkeypatch):
    failures = []

    def start(device):
        failures.append(cuda._Failure("busy", time.monotonic() + (len(failures) != 1) * 1e3 - 1))
        return failures[-1]

    monkeypatch.setattr(cuda, "_backends", {})
    monkeypatch.setattr(cuda, "_start", start)
    tries = []
    for retry in False, False, True, False, False:
        with pytest.raises(cuda.CudaUnavailableError, match="busy"):
            cuda.backend_for(None, retry)
        tries.append(len(failures))
    assert tries == [1, 1, 2, 3, 3] and not cuda.is_started()


def test_host_input_goes_to_the_current_device(monkeypatch):
    first, second = SimpleNamespace(id=0), SimpleNamespace(id=1)
    runtime = SimpleNamespace(current_device=lambda: second)
    monkeypatch.setattr(cuda, "_backends", {None: SimpleNamespace(device=first, runtime=runtime)})
    monkeypatch.setattr(cuda, "_start", lambda device: f"GPU {device}")
    assert cuda.backend_for(np.zeros(3)) == "GPU 1"
