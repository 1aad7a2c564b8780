"""Binds the launchers to one GPU."""

from contextlib import AbstractContextManager
from typing import Any

from gpufx.backend.cuda import (
    bounds,
    dtw,
    partition,
    phase_variance,
    profiles,
    range_search,
    segment_costs,
)
from gpufx.backend.cuda.launch import WARP, Launcher
from gpufx.inputs.arrays import Array


class CudaBackend(Launcher):
    name = "cuda"
    lanes = WARP
    chunk_bytes = 2 << 30
    chunk_operations = 1e12
    threaded = False

    def __init__(self, runtime: Any) -> None:
        super().__init__(runtime)
        self.xp, self.fft, self.device = runtime.xp, runtime.fft, runtime.device

    def activate(self) -> AbstractContextManager[Any]:
        return self.runtime.activate()

    def total_memory(self) -> int:
        return self.runtime.memory

    def asarray(self, array: Array) -> Array:
        return self.runtime.asarray(array)

    def view(self, array: Array, dtype: Any) -> Array:
        return self.runtime.view(array, dtype)

    def empty_table(self, shape: tuple[int, ...]) -> Array:
        return self.xp.empty(shape, dtype=self.xp.float64, device=self.device)

    def matmul(self, left: Array, right: Array) -> Array:
        return left @ right

    def solve(self, matrices: Array, right: Array) -> Array:
        return self.xp.linalg.solve(matrices, right)

    def multiply_into(self, left: Array, right: Array, out: Array) -> None:
        out[...] = left * right

    def inverse_fft(self, spectra: Array, axis: int = -1) -> Array:
        return self.fft.ifft(spectra, axis=axis)

    line_costs = segment_costs.line_costs
    sinusoid_costs = segment_costs.sinusoid_costs
    knot_costs = segment_costs.knot_costs
    exponential_costs = segment_costs.exponential_costs
    uneven_line_costs = segment_costs.uneven_line_costs
    uneven_sinusoid_costs = segment_costs.uneven_sinusoid_costs
    uneven_knot_costs = segment_costs.uneven_knot_costs
    uneven_exponential_costs = segment_costs.uneven_exponential_costs
    lower_bounds = bounds.lower_bounds
    mark_wanted = bounds.mark_wanted
    trace_ends = partition.trace_ends
    refit = partition.refit
    partition = partition.partition
    polar = phase_variance.polar
    phase_variance = phase_variance.phase_variance
    dtw = dtw.dtw
    range_search = range_search.range_search
    window_fits = profiles.window_fits
    wave_measures = profiles.wave_measures
    pool = profiles.pool
    squash = profiles.squash
    stretch_match = profiles.stretch_match
