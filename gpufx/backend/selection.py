"""Chooses the backend for a call, and hands results back in the form that the input had."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import array_api_compat as compat
import numpy as np

from gpufx._config import get_config
from gpufx.backend import cuda
from gpufx.backend.protocol import Backend
from gpufx.inputs.arrays import Array, is_foreign, is_on_gpu, namespace, to_host

# About a tenth of a second on a laptop. Set from operation counts, not from a measured crossover.
GPU_WORTHWHILE_OPERATIONS = 5e9


@cache
def cpu_backend() -> Backend:
    from gpufx.backend.cpu import CpuBackend  # Numba takes a while to import

    return CpuBackend()


def select(array: Array, operations: float) -> Backend:
    """The backend for a job of about so many `operations` on a checked input."""
    config = get_config()
    wanted = config["backend"]
    on_host = isinstance(array, np.ndarray)
    small = on_host and operations < GPU_WORTHWHILE_OPERATIONS
    if wanted == "numpy" or config["client"] is not None or (wanted == "auto" and small):
        return cpu_backend()
    try:
        return cuda.backend_for(array)
    except cuda.CudaUnavailableError:
        if wanted == "cuda":
            raise
        return cpu_backend()


@dataclass(frozen=True)
class Placement:
    backend: Backend
    original: Any

    def export(self, array: Array) -> Array:
        return export_like(self.original, array)


def export_like(original: Any, array: Array) -> Array:
    """Return a result as an array of the `original` input's library, on its device."""
    if not is_foreign(original):
        return to_host(array)
    if type(array) is type(original):
        return array
    xp = namespace(original)
    if compat.is_cupy_array(array) and is_on_gpu(original):
        return xp.from_dlpack(array)
    return xp.asarray(to_host(array), device=compat.device(original))


@contextmanager
def place(original: Any, checked: Array, operations: float) -> Iterator[Placement]:
    """Enter the backend for a job on `checked`, which the user passed as `original`."""
    backend = select(checked, operations)
    with backend.activate():
        yield Placement(backend, original)


def describe_backends() -> dict[str, str]:
    """Say which backend large jobs would use, and why the GPU is or is not among them."""
    from gpufx.backend.scheduler import thread_count

    wanted = get_config()["backend"]
    try:
        gpu, usable = cuda.backend_for(None).runtime.description, True
    except cuda.CudaUnavailableError as error:
        gpu, usable = str(error), False
    backend = wanted if wanted != "auto" else "cuda" if usable else "numpy"
    return {"backend": backend, "setting": wanted, "threads": str(thread_count()), "gpu": gpu}
