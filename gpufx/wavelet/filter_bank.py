"""The padded transform, a tile of series and scales at a time.

Each series is transformed once, multiplied by each scale's filter, and transformed back. Two
savings make that last step cheaper, and `FilterBank.groups` sorts the scales by which applies: a
long scale's filter is narrow, so `narrow_band` does with short FFTs; a short scale's wavelet
reaches over few samples, so it needs less padding.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gpufx._parameters import check_choice
from gpufx.backend import Backend
from gpufx.backend.limits import chunk_size
from gpufx.backend.scheduler import for_tiles
from gpufx.inputs.arrays import Array
from gpufx.wavelet import narrow_band
from gpufx.wavelet.mothers import Wavelet

PADDINGS = ("zeros", "periodic", "reflect")
FFT_OPERATIONS = 150  # for one point
_FFT_LANES = 4  # SciPy transforms this many rows at once
_KEPT_FILTERS = 2**17  # values; for so few, making them is much of a call
_LEAST_GROUP = 1 / 300  # of a chunk; less work does not repay the calls that a group costs
_FFT_FACTOR = 16  # sizes rich in twos transform fastest
_LEAST_TILE = 2**16  # points; on fewer, threads mostly wait for the GIL
_TILE_OVERHEAD = 20  # overstates a tile's work, so that threads get short runs and finish together


class FilterBank(NamedTuple):
    """The settings of a transform of series of n samples."""

    n: int
    scales: np.ndarray
    wavelet: Wavelet
    dt: float
    pad: str
    size: int  # of the FFT

    @classmethod
    def checked(
        cls, n: int, scales: np.ndarray, wavelet: Wavelet, dt: float, pad: str
    ) -> "FilterBank":
        sizes = {"zeros": 2 ** (round(math.log2(n)) + 1), "periodic": n, "reflect": 2 * n - 2}
        size = sizes[check_choice("pad", pad, PADDINGS)]
        return cls(n, scales, wavelet, dt, pad, size)

    @property
    def periods(self) -> np.ndarray:
        return self.dt * self.wavelet.period * self.scales

    def coi(self, step: int = 1) -> np.ndarray:
        """At every `step`, the longest period whose wavelet stays clear of the edges."""
        times = np.arange(0, self.n, step)
        factor = self.dt * self.wavelet.period / self.wavelet.efolding
        return np.minimum(times, self.n - 1 - times) * factor

    def operations(self, count: int) -> float:
        return count * len(self.scales) * self.size * FFT_OPERATIONS

    def cells(self, count: int) -> int:
        return count * len(self.scales) * self.n

    def spectrum(self, backend: Backend, rows: Array) -> Array:
        """The real FFT of (..., n) `rows` after padding."""
        if self.pad == "reflect":
            mirrored = backend.xp.flip(rows[..., 1 : self.n - 1], axis=-1)
            rows = backend.xp.concat([rows, mirrored], axis=-1)
        return backend.fft.rfft(rows, n=self.size)

    def coefficients(self, backend: Backend, spectra: Array, scales: slice) -> Array:
        """(B, scales, n) from (B, size / 2 + 1) `spectra`, in their precision."""
        xp, chosen = backend.xp, self.scales[scales]
        real = xp.float32 if spectra.dtype == xp.complex64 else xp.float64
        make: Any = _kept_filters if len(chosen) * self.size <= _KEPT_FILTERS else _filters
        filters = make(backend, self.wavelet, chosen.tobytes(), self.size, real)
        band = spectra[:, 1 : filters.shape[1] + 1]
        found = narrow_band.inverse(backend, band, filters, self.size, self.n)
        return xp.astype(xp.real(found), found.dtype) if self.wavelet.real else found

    def groups(self, backend: Backend, count: int, dtype: Any) -> list[tuple[slice, "FilterBank"]]:
        """Runs of scales that suit one FFT, each with a bank that gives this one's result."""
        # The fewest scales that make a group; with under four such groups, none pays.
        least = _LEAST_GROUP * backend.chunk_operations / (count * self.size * FFT_OPERATIONS)
        if len(self.scales) < 4 * least:
            return [(slice(0, len(self.scales)), self)]
        precision = _precision(backend, dtype)
        stops = self.wavelet.band_stops(self.scales, self.size, precision).tolist()
        steps = np.array([narrow_band.grid_step(self.size, stop - 1) for stop in stops])
        # A filter that dies out at both ends of the spectrum does so in time too, so it needs
        # no more zeros than it reaches over.
        spread = self.wavelet.reach(precision)
        compact = (steps == 1) & (math.pi * self.scales > self.wavelet.band_edge(precision))
        compact &= self.pad == "zeros" and spread < math.inf
        # A new group starts where the kind changes: 0 for less padding, else the grid's step.
        kinds, cuts = np.where(compact, 0, steps), [0]
        for cut in np.flatnonzero(np.diff(kinds)).tolist():
            if cut + 1 - cuts[-1] >= least:
                cuts.append(cut + 1)
        return [
            (
                some,
                self._padded_for(spread * self.scales[some].max()) if compact[some].all() else self,
            )
            for some in (slice(*ends) for ends in pairwise([*cuts, len(kinds)]))
        ]

    def _padded_for(self, zeros: float) -> "FilterBank":
        from scipy.fft import next_fast_len

        size = _FFT_FACTOR * next_fast_len(math.ceil((self.n + zeros) / _FFT_FACTOR), real=True)
        return self._replace(size=min(size, self.size))

    def for_tiles(
        self,
        backend: Backend,
        count: int,
        point_bytes: int,
        function: Callable[[slice, slice], None],
        runs: list[slice] | None = None,
    ) -> None:
        """Call ``function(series, scales)`` on tiles that cover `count` series at every scale.

        No tile spans two of the `runs` of scales.
        """
        scales = len(self.scales)
        sizes = point_bytes * self.size, FFT_OPERATIONS * self.size
        least = _FFT_LANES * math.ceil(_LEAST_TILE / (_FFT_LANES * self.size))
        rows = chunk_size(backend, count * scales, *sizes, multiple=least)
        height = min(count, rows)
        width = min(max(rows // height, 1), scales)
        tiles = [
            (slice(b, min(b + height, count)), slice(s, min(s + width, run.stop)))
            for b in range(0, count, height)
            for run in runs or [slice(0, scales)]
            for s in range(run.start, run.stop, width)
        ]
        size = chunk_size(backend, len(tiles), 1, rows * sizes[1] * _TILE_OVERHEAD)
        for_tiles(backend, function, tiles, size=size, label="transforming")


def _filters(backend: Backend, wavelet: Wavelet, scales: bytes, size: int, real: Any) -> Array:
    """(S, W) from frequency 1 until all have died out."""
    xp, chosen, precision = backend.xp, np.frombuffer(scales), _precision(backend, real)
    stop = int(wavelet.band_stops(chosen.min(), size, precision))
    logs = wavelet.log_filters(backend.asarray(chosen), size, stop)
    # The floor keeps out subnormal numbers, which some processors handle very slowly.
    filters = xp.exp(xp.astype(xp.maximum(logs, 3 * math.log(precision)), real, copy=False))
    if wavelet.real:  # the real part is taken, which halves every frequency but the highest
        filters *= wavelet.sign
        filters[:, : min((size - 1) // 2, stop - 1)] *= 2
    return filters


_kept_filters = lru_cache(maxsize=8)(_filters)


def _precision(backend: Backend, dtype: Any) -> float:
    """The share of a filter's peak that rounding hides."""
    return float(backend.xp.finfo(dtype).eps) / 4


def centre(backend: Backend, rows: Array) -> tuple[Array, Array]:
    """Rows without their means, and the means. A constant row becomes exactly 0."""
    shifted = rows - rows[..., :1]
    rest = backend.xp.mean(shifted, axis=-1, keepdims=True)
    return shifted - rest, (rows[..., :1] + rest)[..., 0]
