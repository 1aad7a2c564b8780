"""The continuous wavelet transform, its significance levels and its inverse."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufx._parameters import check_number
from gpufx.backend import Backend, export_like, place
from gpufx.backend.limits import require_memory
from gpufx.backend.scheduler import pieces
from gpufx.inputs.arrays import Array, as_backend_array, as_series, namespace
from gpufx.wavelet import red_noise
from gpufx.wavelet.filter_bank import FilterBank, centre
from gpufx.wavelet.morlet import DEFAULT_OMEGA0, log_filters

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DECORRELATION = 2.32  # scales between independent values of the power (Torrence and Compo)
# The inverse amplifies no frequency by more than this over the best covered one.
_MAX_GAIN = 1e4
# Cutting off zero padding leaks into uncovered frequencies: gains stay low, and passes refine.
_PADDED_GAIN, _PADDED_PASSES = 4.0, 16


def cwt(
    X: Any,
    voices: int = 8,
    omega0: float = DEFAULT_OMEGA0,
    scales: Any = None,
    dt: float = 1.0,
    pad: str = "zeros",
) -> "WaveletTransform":
    """The Morlet wavelet transform, normalised as by Torrence and Compo.

    Parameters
    ----------
    X : array-like of shape (..., n)
        The mean is removed. float32 gives complex64 coefficients, all else complex128.
    voices : int
        Scales in each octave, from 2 samples to the first power of two at or above n.
    omega0 : float
        The wavelet's central frequency.
    scales : sequence of float, optional
        In samples, in place of `voices`.
    dt : float
        The time between samples; the unit of `periods` and `coi`.
    pad : {"zeros", "periodic", "reflect"}
        What lies beyond the series' ends.

    Returns
    -------
    WaveletTransform

    Examples
    --------
    >>> w = gpufx.cwt(np.sin(2 * np.pi * np.arange(256) / 16), dt=0.5)
    >>> w.coefficients.shape, round(w.periods[w.global_power.argmax()])
    ((57, 256), 8)
    """
    series = as_series(X, keep_float32=True)
    *leading, n = series.shape
    bank = FilterBank.checked(n, voices, omega0, scales, dt, pad)
    with place(X, series, bank.operations(math.prod(leading))) as placement:
        backend, xp = placement.backend, placement.backend.xp
        centred, mean = centre(backend, backend.asarray(series))
        coefficients = transform(backend, bank, xp.reshape(centred, (-1, n)))
        arrays = (
            xp.reshape(coefficients, (*leading, -1, n)),
            *(bank.scales, bank.periods, bank.coi),
            *(mean, *red_noise.moments(centred)),
        )
        return WaveletTransform(bank, *map(placement.export, arrays))


def transform(backend: Backend, bank: FilterBank, centred: Array) -> Array:
    """(B, S, n) coefficients of (B, n) series without their means."""
    xp, count, scales = backend.xp, centred.shape[0], len(bank.scales)
    dtype, size = (xp.complex64, 8) if centred.dtype == xp.float32 else (xp.complex128, 16)
    what = f"the transform of {count:,} series of {bank.n:,} samples at {scales} scales"
    require_memory(backend, size * count * scales * bank.n, what, "use fewer voices or series")
    groups = bank.groups(backend, count, centred.dtype)
    banks = [own for run, own in groups for _ in range(run.start, run.stop)]
    sizes = {own.size: own for _, own in groups}
    spectra = {size: own.spectrum(backend, centred) for size, own in sizes.items()}
    result = xp.empty((count, scales, bank.n), dtype=dtype, device=backend.device)

    def fill(series: slice, scales: slice) -> None:
        own = banks[scales.start]
        result[series, scales, :] = own.coefficients(backend, spectra[own.size][series, :], scales)

    bank.for_tiles(backend, count, size, fill, [run for run, _ in groups])
    return result


@dataclass(frozen=True, eq=False)
class WaveletTransform:
    """Wavelet coefficients with their axes. Arrays keep the input's leading axes and its library.

    Attributes
    ----------
    coefficients : (..., S, n) complex.
    scales : (S,) in samples.
    periods : (S,) in the unit of `dt`.
    coi : (n,) the cone of influence: the edges affect longer periods than these.
    mean, variance, lag1 : (...) of each series; `lag1` is the autocorrelation at one sample.
    """

    _bank: FilterBank = field(repr=False)
    coefficients: Array = field(repr=False)
    scales: Array = field(repr=False)
    periods: Array = field(repr=False)
    coi: Array = field(repr=False)
    mean: Array
    variance: Array
    lag1: Array

    @property
    def power(self) -> Array:
        """(..., S, n) squared moduli."""
        xp = namespace(self.coefficients)
        return xp.real(self.coefficients) ** 2 + xp.imag(self.coefficients) ** 2

    @property
    def phase(self) -> Array:
        """(..., S, n) in radians."""
        xp = namespace(self.coefficients)
        return angle(xp.real(self.coefficients), xp.imag(self.coefficients))

    @property
    def global_power(self) -> Array:
        """(..., S) the global spectrum: the mean of `power` over time."""
        return namespace(self.coefficients).mean(self.power, axis=-1)

    def significance(self, level: float = 0.95, lag1: Any = None) -> Array:
        """(..., S) the `power` that red noise stays under with probability `level`.

        The noise has the series' variance, and its autocorrelation unless `lag1` is given.
        """
        return self._red_noise_quantile(level, lag1, 2.0)

    def global_significance(self, level: float = 0.95, lag1: Any = None) -> Array:
        """(..., S) the same as `significance`, for `global_power`."""
        scales = self._bank.scales
        independent = np.maximum(self._bank.n - scales, 1) / (_DECORRELATION * scales)
        return self._red_noise_quantile(level, lag1, 2 * np.hypot(1, independent))

    def plot(self, ax: "Axes | None" = None, *, series: int = 0, time: Any = None) -> "Axes":
        """Draw one `series`' power, 95% contours, cone of influence and global spectrum."""
        from gpufx.plot.wavelet import plot_scalogram

        return plot_scalogram(self, ax, series, time)

    def _red_noise_quantile(self, level: float, lag1: Any, freedom: Any) -> Array:
        from scipy.special import chdtri

        factor = chdtri(freedom, 1 - check_number("level", level, below=1)) / freedom
        lag1 = red_noise.check_lag1(lag1, self.lag1)
        return export_like(
            self.scales, red_noise.mean_power(self._bank, self.variance, lag1) * factor
        )


def angle(real: Array, imaginary: Array) -> Array:
    return namespace(real).atan2(imaginary + 0.0, real)  # adding 0 turns -pi into pi


def icwt(w: WaveletTransform) -> Array:
    """The series (..., n) from their transform, whose coefficients may have been edited.

    It is exact to rounding, at the edges too, if the scales cover the band as the default ones do.

    Examples
    --------
    >>> gpufx.icwt(gpufx.cwt([3, 1, 4, 1, 5], pad="periodic"))
    array([3., 1., 4., 1., 5.])
    """
    if not isinstance(w, WaveletTransform):
        raise TypeError(f"w must be the result of gpufx.cwt, got {type(w).__name__}")
    bank, coefficients = w._bank, as_backend_array(w.coefficients)
    weights = bank.scales**-0.5
    response = np.zeros(bank.size // 2 + 1)  # of the weighted sum of the real parts
    for some in pieces(len(weights), 8):
        logs = log_filters(bank.scales[some], bank.omega0, bank.size)
        response[1:] += weights[some] @ np.exp(np.maximum(logs, -100)) / 2
    padded = bank.pad == "zeros"
    gains = 1 / np.maximum(response, response.max() / (_PADDED_GAIN if padded else _MAX_GAIN))
    if bank.size % 2 == 0:  # the real part halves every frequency but the highest
        response[-1], gains[-1] = response[-1] * 2, gains[-1] / 2
    with place(w.coefficients, coefficients, 0) as placement:
        backend, xp = placement.backend, placement.backend.xp
        coefficients = backend.asarray(coefficients)
        row = xp.astype(backend.asarray(weights[None]), coefficients.dtype)
        summed = xp.real(backend.matmul(row, coefficients))[..., 0, :]

        def filtered(rows: Array, by: np.ndarray) -> Array:
            spectrum = bank.spectrum(backend, rows) * xp.astype(backend.asarray(by), summed.dtype)
            return backend.fft.irfft(spectrum, n=bank.size)[..., : bank.n]

        series, _ = centre(backend, filtered(summed, gains))
        for _ in range(_PADDED_PASSES if padded else 0):
            left, _ = centre(backend, summed - filtered(series, response))
            step, _ = centre(backend, filtered(left, gains))
            # Shortened where it would overshoot, so that no pass makes things worse.
            size = xp.max(xp.abs(step), axis=-1, keepdims=True)
            direction = step / xp.where(size > 0, size, 1.0)
            gain, change = (
                xp.sum(direction * v, axis=-1, keepdims=True)
                for v in (left, filtered(step, response))
            )
            series += step * xp.minimum(gain / xp.where(change > 0, change, math.inf), 1.0)
        return placement.export(series + backend.asarray(as_backend_array(w.mean))[..., None])
