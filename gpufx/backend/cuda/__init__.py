"""The "cuda" backend: CuPy arrays and raw kernels. Importing it starts no CUDA."""

import os
import time
from typing import TYPE_CHECKING, NamedTuple

import array_api_compat as compat

from gpufx.inputs.arrays import Array

if TYPE_CHECKING:
    from gpufx.backend.cuda.backend import CudaBackend

_RETRY_SECONDS = 60


class _Failure(NamedTuple):
    message: str
    until: float


_backends: dict[int | None, "CudaBackend | _Failure"] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_backends.clear)  # a context does not survive a fork


class CudaUnavailableError(RuntimeError):
    """The CUDA backend was asked for, and no GPU works."""


def backend_for(array: Array, retry: bool = False) -> "CudaBackend":
    """The backend of the GPU that holds `array`, else of the current one.

    A GPU that failed to start is tried again on `retry`, and after a minute.
    """
    if compat.is_cupy_array(array):
        return _backend_of(array.device.id, retry)
    first = _backend_of(None, retry)
    current = first.runtime.current_device()
    return first if current == first.device else _backend_of(current.id, retry)


def is_started() -> bool:
    return any(not isinstance(backend, _Failure) for backend in _backends.values())


def _backend_of(device: int | None, retry: bool) -> "CudaBackend":
    found = _backends.get(device)
    if found is None or (isinstance(found, _Failure) and (retry or time.monotonic() > found.until)):
        found = _backends[device] = _start(device)
    if isinstance(found, _Failure):
        raise CudaUnavailableError(found.message)
    return found


def _start(device: int | None) -> "CudaBackend | _Failure":
    from gpufx.backend.cuda.backend import CudaBackend
    from gpufx.backend.cuda.runtime import CupyRuntime

    try:
        return CudaBackend(CupyRuntime(device))
    except Exception as error:  # CuPy, its loader, the driver and NVRTC each raise their own
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            cause, remedy = "CuPy is not installed", "install gpufx with the extra cuda12 or cuda13"
        else:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            remedy = "check that nvidia-smi works and that CuPy matches its CUDA version"
        message = f"no working GPU ({cause}); {remedy}, or use backend='numpy'"
        return _Failure(message, time.monotonic() + _RETRY_SECONDS)
