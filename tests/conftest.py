import os
import shutil
from functools import cache
from pathlib import Path

import hypothesis
import matplotlib
import numpy as np
import pytest

import gpufx
from gpufx.backend import Work, cuda
from gpufx.backend.cuda.backend import CudaBackend
from gpufx.backend.selection import select

matplotlib.use("agg")
hypothesis.settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("quick")


@cache
def has_gpu():
    try:
        cuda.backend_for(None)
    except cuda.CudaUnavailableError:
        return False
    return True


def emulated_backend(**options):
    if shutil.which("g++") is None:
        pytest.skip("the kernel emulator needs g++")
    pytest.importorskip("array_api_strict")
    from tests.emulator import EmulatedRuntime

    return CudaBackend(EmulatedRuntime(**options))


@cache
def _shared_emulator():
    return emulated_backend()


@pytest.fixture(params=["numpy", "cuda"])
def backend(request, monkeypatch):
    """Runs a test on each backend. "cuda" is the GPU where one works, else the emulator."""
    if request.param == "cuda" and not has_gpu():
        monkeypatch.setitem(cuda._backends, None, _shared_emulator())
    with gpufx.config_context(backend=request.param):
        yield select(None, Work())


@pytest.fixture(params=["whole", "chunked"])
def chunking(request, backend, monkeypatch):
    """Runs a test again with chunks so small that short inputs span several."""
    if request.param == "chunked":
        monkeypatch.setattr(backend, "chunk_bytes", 2000)
        monkeypatch.setattr(backend, "chunk_operations", 1e6)
        monkeypatch.setattr("gpufx.structure.model._SHARED_STARTS", 1)
        monkeypatch.setattr("gpufx.structure.search.partition._FLAT_STARTS", 64)


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("GPUFX_DATA")
    if not folder:
        pytest.skip("set GPUFX_DATA to the folder of real data")
    return Path(folder)


@pytest.fixture(scope="session")
def ucr(data):
    @cache
    def read(name, part="TRAIN"):
        table = np.loadtxt(data / "ucr" / name / f"{name}_{part}.tsv.gz")
        return table[:, 1:], table[:, 0].astype(int)

    return read


@pytest.fixture(scope="session")
def nile(data):
    return np.loadtxt(data / "series" / "nile.csv", delimiter=",", skiprows=1)[:, 1]
