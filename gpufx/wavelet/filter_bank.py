"""The padded Morlet transform, a tile of series and scales at a time."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpufx._inputs import Array
from gpufx._parameters import check_choice, check_number
from gpufx.backend import Backend
from gpufx.backend.limits import chunk_size
from gpufx.backend.scheduler import for_chunks
from gpufx.wavelet import narrow_band
from gpufx.wavelet.morlet import band_stop, check_scales, fourier_period, log_filters

PADDINGS = ("zeros", "periodic", "reflect")
FFT_OPERATIONS = 150  # for one point
_FFT_LANES = 4  # SciPy transforms this many rows at once


class FilterBank(NamedTuple):
    """The settings of a transform of series of n samples."""

    n: int
    scales: np.ndarray
    omega0: float
    dt: float
    pad: str

    @classmethod
    def checked(
        cls, n: int, voices: int, omega0: float, scales: Any, dt: float, pad: str
    ) -> "FilterBank":
        scales = check_scales(n, voices, scales, omega0)
        return cls(n, scales, omega0, check_number("dt", dt), check_choice("pad", pad, PADDINGS))

    @property
    def size(self) -> int:
        """The length of the FFT."""
        if self.pad == "zeros":
            return 2 ** (round(math.log2(self.n)) + 1)
        return self.n if self.pad == "periodic" else 2 * self.n - 2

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
        precision = float(xp.finfo(real).eps) / 4
        stop = band_stop(chosen, self.omega0, self.size, precision)
        logs = log_filters(backend.asarray(chosen), self.omega0, self.size, stop)
        # The floor keeps out subnormal numbers, which some processors handle very slowly.
        filters = xp.exp(xp.astype(xp.maximum(logs, 3 * math.log(precision)), real, copy=False))
        band = spectra[:, None, 1:stop] * filters
        return narrow_band.inverse(backend, band, self.size, self.n)

    def for_tiles(
        self,
        backend: Backend,
        count: int,
        point_bytes: int,
        function: Callable[[slice, slice], None],
    ) -> None:
        """Call ``function(series, scales)`` on tiles that cover `count` series at every scale."""
        scales = len(self.scales)
        sizes = point_bytes * self.size, FFT_OPERATIONS * self.size
        rows = chunk_size(backend, count * scales, *sizes, multiple=_FFT_LANES)
        height = min(count, rows)
        width = min(max(rows // height, 1), scales)
        tiles = [
            (slice(b, min(b + height, count)), slice(s, min(s + width, scales)))
            for b in range(0, count, height)
            for s in range(0, scales, width)
        ]

        def run(some: range) -> None:
            for index in some:
                function(*tiles[index])

        size = chunk_size(backend, len(tiles), 1, rows * sizes[1] * 20)
        for_chunks(backend, run, range(len(tiles)), size=size, label="transforming")


def centre(backend: Backend, rows: Array) -> tuple[Array, Array]:
    """Rows without their means, and the means. A constant row becomes exactly 0."""
    shifted = rows - rows[..., :1]
    rest = backend.xp.mean(shifted, axis=-1, keepdims=True)
    return shifted - rest, (rows[..., :1] + rest)[..., 0]
