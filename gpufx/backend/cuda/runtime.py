"""The way to CuPy. The tests swap this one class for an emulator."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import array_api_compat as compat
import numpy as np

from gpufx.backend.cuda.fft import GuardedFft
from gpufx.backend.cuda.sources import COMPILE_OPTIONS
from gpufx.backend.cuda.transfer import upload
from gpufx.inputs.arrays import Array, to_host


class CupyRuntime:
    """One GPU. Creating it runs a tiny kernel, since CuPy imports without a driver or NVRTC."""

    def __init__(self, device: int | None) -> None:
        import array_api_compat.cupy
        import cupy

        self._cupy = cupy
        self.xp: Any = array_api_compat.cupy
        self.device = cupy.cuda.Device(device)
        with self.device:
            flag = cupy.zeros(1, np.int32)
            probe = self.compile('extern "C" __global__ void probe(int* x) { *x = 1; }', "probe")
            probe((1,), (1,), (flag,))
            if int(flag[0]) != 1:
                raise RuntimeError("a test kernel had no effect")
        properties = cupy.cuda.runtime.getDeviceProperties(self.device.id)
        self.memory: int = properties["totalGlobalMem"]
        self.float64_ratio: int = self.device.attributes.get("SingleToDoublePrecisionPerfRatio", 2)
        self.fft = GuardedFft(cupy, self.xp.fft, plan_bytes=self.memory // 16)
        self.description = f"{properties['name'].decode()}, {self.memory / 2**30:.0f} GiB"

    def current_device(self) -> Any:
        return self._cupy.cuda.Device()

    @contextmanager
    def activate(self) -> Iterator[None]:
        with self._cupy.cuda.Device(self.device.id) as device:
            # Other libraries and programs may hold most of the card.
            self.memory = device.mem_info[0] + self._cupy.get_default_memory_pool().free_bytes()
            yield

    def asarray(self, array: Array) -> Array:
        if compat.is_cupy_array(array):
            return self._cupy.asarray(array, order="C")
        return upload(to_host(array))

    def view(self, array: Array, dtype: Any) -> Array:
        return array.view(dtype)

    def layout(self, array: Array) -> tuple[np.dtype, bool]:
        """An array's element type, and whether it lies on this device in C order."""
        here = compat.is_cupy_array(array) and array.device.id == self.device.id
        return array.dtype, here and array.flags.c_contiguous

    def compile(self, source: str, kernel: str) -> Callable[..., None]:
        """Return a function of (grid, block, arguments) that launches on the current stream."""
        return self._cupy.RawModule(code=source, options=COMPILE_OPTIONS).get_function(kernel)
