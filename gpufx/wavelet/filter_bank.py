"""The padded Morlet transform, a tile of series and scales at a time."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gpufx._parameters import check_choice, check_number
from gpufx.backend import Backend
from gpufx.backend.limits import chunk_size
from gpufx.backend.scheduler import for_chunks
from gpufx.inputs.arrays import Array
from gpufx.wavelet import narrow_band
from gpufx.wavelet.morlet import band_stops, check_scales, fourier_period, log_filters, reach

PADDINGS = ("zeros", "periodic", "reflect")
FFT_OPERATIONS = 150  # for one point
_FFT_LANES = 4  # SciPy transforms this many rows at once
_LEAST_GROUP = 1 / 300  # of a chunk; less work does not repay the calls that a group costs


class FilterBank(NamedTuple):
    """The settings of a transform of series of n samples."""

    n: int
    scales: np.ndarray
    omega0: float
    dt: float
    pad: str
    size: int  # of the FFT

    @classmethod
    def checked(
        cls, n: int, voices: int, omega0: float, scales: Any, dt: float, pad: str
    ) -> "FilterBank":
        scales = check_scales(n, voices, scales, omega0)
        sizes = {"zeros": 2 ** (round(math.log2(n)) + 1), "periodic": n, "reflect": 2 * n - 2}
        size = sizes[check_choice("pad", pad, PADDINGS)]
        return cls(n, scales, omega0, check_number("dt", dt), pad, size)

    @property
    def periods(self) -> np.ndarray:
        return self.dt * fourier_period(self.scales, self.omega0)

    @property
    def coi(self) -> np.ndarray:
        """At each time, the longest period whose wavelet stays sqrt(2) scales from the edges."""
        distance = np.minimum(np.arange(self.n), np.arange(self.n)[::-1])
        return self.dt * fourier_period(distance / math.sqrt(2), self.omega0)

    def operations(self, count: int) -> float:
        return count * len(self.scales) * self.size * FFT_OPERATIONS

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
        precision = _precision(backend, real)
        stop = int(band_stops(chosen.min(), self.omega0, self.size, precision))
        logs = log_filters(backend.asarray(chosen), self.omega0, self.size, stop)
        # The floor keeps out subnormal numbers, which some processors handle very slowly.
        filters = xp.exp(xp.astype(xp.maximum(logs, 3 * math.log(precision)), real, copy=False))
        return narrow_band.inverse(backend, spectra[:, 1:stop], filters, self.size, self.n)

    def groups(self, backend: Backend, count: int, dtype: Any) -> list[tuple[slice, "FilterBank"]]:
        """Runs of scales that suit one FFT, each with a bank that gives this one's result."""
        least = _LEAST_GROUP * backend.chunk_operations / (count * self.size * FFT_OPERATIONS)
        if len(self.scales) < 4 * least:
            return [(slice(0, len(self.scales)), self)]
        precision = _precision(backend, dtype)
        stops = band_stops(self.scales, self.omega0, self.size, precision).tolist()
        steps = np.array([narrow_band.grid_step(self.size, stop - 1) for stop in stops])
        # A filter that dies out at both ends of the spectrum does so in time too, so it needs
        # no more zeros than it reaches over.
        spread = reach(precision)
        compact = (steps == 1) & (math.pi * self.scales > self.omega0 + spread)
        compact &= self.pad == "zeros" and self.omega0 > spread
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

        size = 16 * next_fast_len(math.ceil((self.n + zeros) / 16), real=True)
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
        rows = chunk_size(backend, count * scales, *sizes, multiple=_FFT_LANES)
        height = min(count, rows)
        width = min(max(rows // height, 1), scales)
        tiles = [
            (slice(b, min(b + height, count)), slice(s, min(s + width, run.stop)))
            for b in range(0, count, height)
            for run in runs or [slice(0, scales)]
            for s in range(run.start, run.stop, width)
        ]

        def work(some: range) -> None:
            for index in some:
                function(*tiles[index])

        size = chunk_size(backend, len(tiles), 1, rows * sizes[1] * 20)
        for_chunks(backend, work, range(len(tiles)), size=size, label="transforming")


def _precision(backend: Backend, dtype: Any) -> float:
    return float(backend.xp.finfo(dtype).eps) / 4


def centre(backend: Backend, rows: Array) -> tuple[Array, Array]:
    """Rows without their means, and the means. A constant row becomes exactly 0."""
    shifted = rows - rows[..., :1]
    rest = backend.xp.mean(shifted, axis=-1, keepdims=True)
    return shifted - rest, (rows[..., :1] + rest)[..., 0]
