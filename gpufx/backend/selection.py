"""Chooses the backend for a call, and hands results back in the form that the input had."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import array_api_compat as compat
import numpy as np

from gpufx._config import config_context, get_config, setting
from gpufx.backend import cuda
from gpufx.backend.cost import START_SECONDS, Work, cpu_seconds, gpu_seconds
from gpufx.backend.protocol import Backend
from gpufx.backend.scheduler import thread_count
from gpufx.inputs.arrays import Array, is_foreign, is_on_gpu, namespace, to_host

_forgone_seconds = 0.0  # that a GPU would have saved, had it been started


@cache
def cpu_backend() -> Backend:
    from gpufx.backend.cpu import CpuBackend  # Numba takes a while to import

    return CpuBackend()


def select(array: Array, work: Work) -> Backend:
    """The backend for `work` on a checked input."""
    config = get_config()
    wanted = config["backend"]
    if wanted == "numpy" or config["client"] is not None:
        return cpu_backend()
    try:
        if wanted == "auto" and isinstance(array, np.ndarray):
            return _faster(work._replace(moved=work.moved + array.nbytes))
        return cuda.backend_for(array, retry=wanted == "cuda")
    except cuda.CudaUnavailableError:
        if wanted == "cuda":
            raise
        return cpu_backend()


def _faster(work: Work) -> Backend:
    global _forgone_seconds
    on_cpu = cpu_seconds(work, thread_count())
    saved = on_cpu - gpu_seconds(work)
    if saved <= 0:
        return cpu_backend()
    # Starting only once the savings add up to its cost never wastes more than that cost.
    if not cuda.is_started():
        _forgone_seconds += saved
        if _forgone_seconds < START_SECONDS:
            return cpu_backend()
    gpu = cuda.backend_for(None)
    return gpu if gpu_seconds(work, gpu.runtime.float64_ratio) < on_cpu else cpu_backend()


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
        # JAX refuses strides.
        return xp.from_dlpack(array if array.flags.c_contiguous else array.copy(order="C"))
    return xp.asarray(to_host(array), device=compat.device(original))


@contextmanager
def place(original: Any, checked: Array, work: Work, local: bool = False) -> Iterator[Placement]:
    """Enter the backend for `work` on `checked`, which the user passed as `original`.

    `local` work never goes to a Dask client, so one does not keep it from this machine's GPU.
    """
    with config_context(client=None) if local and setting("client") else nullcontext():
        backend = select(checked, work)
        with backend.activate():
            yield Placement(backend, original)


def describe_backends() -> dict[str, str]:
    """Say which backend large jobs would use, and why the GPU is or is not among them."""
    wanted = get_config()["backend"]
    try:
        gpu, usable = cuda.backend_for(None, retry=True).runtime.description, True
    except cuda.CudaUnavailableError as error:
        gpu, usable = str(error), False
    backend = wanted if wanted != "auto" else "cuda" if usable else "numpy"
    return {"backend": backend, "setting": wanted, "threads": str(thread_count()), "gpu": gpu}
