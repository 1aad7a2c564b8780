"""The "numpy" backend: NumPy arrays, SciPy's FFT, and loops that Numba compiles."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from gpufx._limits import host_memory
from gpufx.backend import blas
from gpufx.backend.cpu import (
    bounds,
    dtw,
    exponential_costs,
    knot_costs,
    line_costs,
    partition,
    phase_variance,
    polar,
    pool,
    range_search,
    refit,
    simd,
    sinusoid_costs,
    squash,
    stretch_match,
    uneven_exponential_costs,
    uneven_knot_costs,
    uneven_line_costs,
    uneven_sinusoid_costs,
    wave_measures,
    window_fits,
)
from gpufx.inputs.arrays import Array, to_host

_UNTHREADED_PRODUCT = 2**18  # multiplications, up to which BLAS keeps to one thread anyway
_KEPT_BYTES = 31 << 20  # blocks past 32 MiB do not count
_TINY_OPERANDS = 2**16  # values, for which a loop takes less time than limiting BLAS does


class CpuBackend:
    name = "numpy"
    xp: Any = np
    device: Any = "cpu"
    lanes = simd.DOUBLES
    chunk_bytes = 4 << 20
    chunk_operations = 4e9
    threaded = True

    def __init__(self) -> None:
        # glibc keeps freed memory up to twice the largest block that it has seen freed. Below a
        # chunk's temporaries, it would hand their pages back and fault them in again every time.
        np.empty(_KEPT_BYTES, np.uint8)

    @property
    def fft(self) -> Any:
        import scipy.fft

        return scipy.fft

    def activate(self) -> AbstractContextManager[Any]:
        return nullcontext()

    total_memory = staticmethod(host_memory)

    def asarray(self, array: Array) -> Array:
        # Numba would compile every loop a second time for a read-only array.
        array = to_host(array)
        return array if array.flags.carray else array.copy()

    def view(self, array: Array, dtype: Any) -> Array:
        return array.view(dtype)

    def empty_table(self, shape: tuple[int, ...]) -> Array:
        return simd.empty_aligned(math.prod(shape)).reshape(shape)

    def matmul(self, left: Array, right: Array) -> Array:
        # BLAS threads even small products with a vector, and its rounding follows its threads.
        rows, columns = left.shape[-2], right.shape[-1]
        if min(rows, columns) > 1 and rows * left.shape[-1] * columns <= _UNTHREADED_PRODUCT:
            return left @ right
        if min(rows, columns) == 1 and left.size + right.size <= _TINY_OPERANDS:
            return np.einsum("...ij,...jk->...ik", left, right)
        with blas.one_thread:
            return left @ right

    def solve(self, matrices: Array, right: Array) -> Array:
        with blas.one_thread:
            return np.linalg.solve(matrices, right)

    def multiply_into(self, left: Array, right: Array, out: Array) -> None:
        np.multiply(left, right, out=out)

    def inverse_fft(self, spectra: Array, axis: int = -1) -> Array:
        return self.fft.ifft(spectra, axis=axis, overwrite_x=True)

    line_costs = staticmethod(line_costs.line_costs)
    sinusoid_costs = staticmethod(sinusoid_costs.sinusoid_costs)
    knot_costs = staticmethod(knot_costs.knot_costs)
    exponential_costs = staticmethod(exponential_costs.exponential_costs)
    uneven_line_costs = staticmethod(uneven_line_costs.uneven_line_costs)
    uneven_sinusoid_costs = staticmethod(uneven_sinusoid_costs.uneven_sinusoid_costs)
    uneven_knot_costs = staticmethod(uneven_knot_costs.uneven_knot_costs)
    uneven_exponential_costs = staticmethod(uneven_exponential_costs.uneven_exponential_costs)
    lower_bounds = staticmethod(bounds.lower_bounds)
    mark_wanted = staticmethod(bounds.mark_wanted)
    trace_ends = staticmethod(partition.trace_ends)
    partition = staticmethod(partition.partition)
    refit = staticmethod(refit.refit)
    polar = staticmethod(polar.polar)
    phase_variance = staticmethod(phase_variance.phase_variance)
    dtw = staticmethod(dtw.dtw)
    range_search = staticmethod(range_search.range_search)
    window_fits = staticmethod(window_fits.window_fits)
    wave_measures = staticmethod(wave_measures.wave_measures)
    pool = staticmethod(pool.pool)
    squash = staticmethod(squash.squash)
    stretch_match = staticmethod(stretch_match.stretch_match)
