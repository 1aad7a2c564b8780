"""The "cuda" backend: CuPy arrays and raw kernels. Importing it starts no CUDA."""

from typing import TYPE_CHECKING

import array_api_compat as compat

from gpufx.inputs.arrays import Array

if TYPE_CHECKING:
    from gpufx.backend.cuda.backend import CudaBackend

_backends: dict[int | None, "CudaBackend | str"] = {}


class CudaUnavailableError(RuntimeError):
    """The CUDA backend was asked for, and no GPU works."""


def backend_for(array: Array) -> "CudaBackend":
    """The backend of the GPU that holds `array`, else of the one that was current at first use."""
    on_device = compat.is_cupy_array(array)
    key = array.device.id if on_device else None
    if key not in _backends:
        _backends[key] = _start(array if on_device else None)
    backend = _backends[key]
    if isinstance(backend, str):
        raise CudaUnavailableError(backend)
    return backend


def _start(array: Array) -> "CudaBackend | str":
    from gpufx.backend.cuda.backend import CudaBackend
    from gpufx.backend.cuda.runtime import CupyRuntime

    try:
        return CudaBackend(CupyRuntime(array))
    except Exception as error:  # CuPy, its loader, the driver and NVRTC each raise their own
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            cause, remedy = "CuPy is not installed", "install gpufx with the extra cuda12 or cuda13"
        else:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            remedy = "check that nvidia-smi works and that CuPy matches its CUDA version"
        return f"no working GPU ({cause}); {remedy}, or use backend='numpy'"
