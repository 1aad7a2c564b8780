"""CuPy's FFTs, which keep plans of any size and report a lack of memory in their own way."""

from collections.abc import Callable
from functools import partial
from typing import Any

from gpufx.inputs.arrays import Array

_OUT_OF_MEMORY = (2, 5)  # CUFFT_ALLOC_FAILED, and CUFFT_INTERNAL_ERROR, which often stands for it


class GuardedFft:
    """The functions of `fft`, with at most `plan_bytes` left in CuPy's cache of plans."""

    def __init__(self, cupy: Any, fft: Any, plan_bytes: int) -> None:
        self._cupy, self._fft, self._plan_bytes = cupy, fft, plan_bytes

    def __getattr__(self, name: str) -> Callable[..., Array]:
        return partial(self._call, getattr(self._fft, name))

    def _call(self, function: Callable[..., Array], *arguments: Any, **named: Any) -> Array:
        from cupy.cuda.cufft import CuFFTError

        plans = self._cupy.fft.config.get_plan_cache()
        try:
            result = function(*arguments, **named)
        except (CuFFTError, MemoryError) as error:
            if isinstance(error, CuFFTError) and error.result not in _OUT_OF_MEMORY:
                raise
            plans.clear()
            raise MemoryError(f"the GPU has no room for an FFT ({error})") from error
        # The cache's own limit would refuse a larger plan, not drop it after use.
        if plans.get_curr_memsize() > self._plan_bytes:
            plans.clear()
        return result
