"""The continuous wavelet transform and its significance levels."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufx._parameters import check_choice, check_integer, check_number
from gpufx.backend import Backend, Work, export_like, place
from gpufx.backend.limits import require_memory
from gpufx.inputs.arrays import Array, namespace
from gpufx.wavelet import red_noise
from gpufx.wavelet.filter_bank import FilterBank, centre
from gpufx.wavelet.mothers import DEFAULT_OMEGA0
from gpufx.wavelet.request import in_unit, read_request
from gpufx.wavelet.result import WaveletResult, angle

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def cwt(
    X: Any,
    voices: int = 8,
    omega0: float = DEFAULT_OMEGA0,
    scales: Any = None,
    dt: Any = None,
    pad: str = "zeros",
    *,
    fs: float | None = None,
    frequencies: Any = None,
    periods: Any = None,
    wavelet: str = "morlet",
    order: int | None = None,
    axis: int | str | None = None,
    output: str = "coefficients",
    step: int = 1,
) -> "WaveletTransform":
    """The wavelet transform, normalised as by Torrence and Compo.

    Parameters
    ----------
    X : array-like of shape (..., n)
        Evenly spaced. The mean is removed. float32 stays in single precision.
    voices : int
        Scales in each octave, from a period of about 2 samples up to about n.
    omega0 : float
        The Morlet wavelet's central frequency.
    scales, frequencies, periods : sequence, optional
        One of these, in place of `voices`. Scales are in samples, and the others in the result's
        unit. Periods may also be Timedeltas.
    dt, fs : optional
        The time between samples, as a number or a Timedelta; or the samples a second. By default
        the index gives it, or it is 1.
    pad : {"zeros", "periodic", "reflect"}
        What lies beyond the series' ends.
    wavelet : {"morlet", "paul", "dog"}
    order : int, optional
        Of "paul" (by default 4) or "dog" (2, the Mexican hat).
    axis : int or str, optional
        The axis of time, as in `segment`.
    output : {"coefficients", "power"}
        "power" keeps no coefficients.
    step : int
        Keep the mean power over each so many samples, or their first coefficient.

    Returns
    -------
    WaveletTransform

    Examples
    --------
    >>> w = gpufx.cwt(np.sin(2 * np.pi * np.arange(256) / 16), dt=0.5)
    >>> w.coefficients.shape, round(w.periods[w.global_power.argmax()])
    ((57, 256), 8)
    """
    as_power = check_choice("output", output, ("coefficients", "power")) == "power"
    (series,), leading, bank, labels, late = read_request(
        {"X": X}, voices, omega0, scales, dt, pad, True,
        fs=fs, frequencies=frequencies, periods=periods, wavelet=wavelet, order=order, axis=axis,
    )  # fmt: skip
    step = min(check_integer("step", step), bank.n)
    count = math.prod(leading)
    work = Work(bank.operations(count), moved=(8 if as_power else 16) * bank.cells(count) / step)
    with place(X, series, work, local=True) as placement:
        backend, xp = placement.backend, placement.backend.xp
        centred, mean = centre(backend, late.load(backend, series))
        found = transform(backend, bank, xp.reshape(centred, (-1, bank.n)), as_power, step)
        found = placement.export(xp.reshape(found, (*leading, *found.shape[1:])))
        arrays = bank.scales, bank.periods, bank.coi(step), mean, *red_noise.moments(centred)
        scales, periods, coi, mean, variance, lag1 = map(placement.export, arrays)
    coefficients, power = (None, found) if as_power else (found, None)
    return WaveletTransform(
        bank, scales, periods, coi, coefficients, mean, variance, lag1, power,
        _labels=labels._replace(step=step),
    )  # fmt: skip


def transform(
    backend: Backend, bank: FilterBank, centred: Array, as_power: bool = False, step: int = 1
) -> Array:
    """(B, S, n / step) coefficients, or their power, of (B, n) series without their means."""
    xp, count, scales = backend.xp, centred.shape[0], len(bank.scales)
    dtype, size = (xp.complex64, 8) if centred.dtype == xp.float32 else (xp.complex128, 16)
    shape = count, scales, -(-bank.n // step)
    require_memory(
        backend,
        size * (math.prod(shape) / (1 + as_power) + (count + 2) * bank.size),
        f"the transform of {count:,} series of {bank.n:,} samples at {scales} scales",
        "use fewer voices or series, or output='power' with a step",
    )
    groups = bank.groups(backend, count, centred.dtype)
    banks = [own for run, own in groups for _ in range(run.start, run.stop)]
    sizes = {own.size: own for _, own in groups}
    spectra = {size: own.spectrum(backend, centred) for size, own in sizes.items()}
    result = xp.empty(shape, dtype=centred.dtype if as_power else dtype, device=backend.device)

    def fill(series: slice, scales: slice) -> None:
        own = banks[scales.start]
        tile = own.coefficients(backend, spectra[own.size][series, :], scales)
        result[series, scales, :] = _means(_power(tile), step) if as_power else tile[..., ::step]

    bank.for_tiles(backend, count, size, fill, [run for run, _ in groups])
    return result


def _power(coefficients: Array) -> Array:
    xp = namespace(coefficients)
    power = xp.real(coefficients) ** 2
    power += xp.imag(coefficients) ** 2
    return power


def _means(values: Array, step: int) -> Array:
    """Over each `step` along the last axis, and over the rest."""
    xp, (*leading, n) = namespace(values), values.shape
    if step == 1:
        return values
    whole = n - n % step
    means = xp.mean(xp.reshape(values[..., :whole], (*leading, -1, step)), axis=-1)
    if whole == n:
        return means
    return xp.concat([means, xp.mean(values[..., whole:], axis=-1, keepdims=True)], axis=-1)


@dataclass(frozen=True, eq=False)
class WaveletTransform(WaveletResult):
    """Wavelet coefficients with their axes. Arrays keep the input's other axes and its library.

    T is the number of samples, divided by `step`.

    Attributes
    ----------
    coefficients : (..., S, T) complex; None with ``output="power"``.
    scales : (S,) in samples.
    periods : (S,) in the `unit`.
    coi : (T,) the cone of influence: the edges affect longer periods than these.
    mean, variance, lag1 : (...) of each series; `lag1` is the autocorrelation at one sample.
    """

    coefficients: Array = field(repr=False)
    mean: Array
    variance: Array
    lag1: Array
    _mean_power: Array = field(default=None, repr=False)

    @property
    def _maps(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("power",) if self.coefficients is None else ("coefficients", "power", "phase")

    @property
    def power(self) -> Array:
        """(..., S, T) squared moduli."""
        return self._mean_power if self.coefficients is None else _power(self.coefficients)

    @property
    def phase(self) -> Array:
        """(..., S, T) in radians."""
        if self.coefficients is None:
            raise ValueError("the phase needs coefficients; call cwt without output='power'")
        xp = namespace(self.coefficients)
        return angle(xp.real(self.coefficients), xp.imag(self.coefficients))

    @property
    def global_power(self) -> Array:
        """(..., S) the global spectrum: the mean of `power` over time."""
        power, n, step = self.power, self._bank.n, self._averaged
        xp = namespace(power)
        if step == 1:
            return xp.mean(power, axis=-1)
        return (xp.sum(power, axis=-1) * step - power[..., -1] * (-n % step)) / n

    def band_power(self, low: Any, high: Any) -> Array:
        """(..., T) the variance at periods from `low` to `high`, which may be Timedeltas."""
        power, (weights, _) = self.power, self._band(low, high)
        xp, weights = namespace(power), export_like(power, weights)
        return xp.sum(power * xp.astype(weights, power.dtype)[:, None], axis=-2)

    def significance(self, level: float = 0.95, lag1: Any = None) -> Array:
        """(..., S) the `power` that red noise stays under with probability `level`.

        The noise has the series' variance, and its autocorrelation unless `lag1` is given.
        """
        freedom = self._freedom(self._averaged - 1, self._bank.scales)
        return self._quantile(self._red_noise(lag1), freedom, level)

    def global_significance(self, level: float = 0.95, lag1: Any = None) -> Array:
        """(..., S) the same as `significance`, for `global_power`."""
        n, scales = self._bank.n, self._bank.scales
        freedom = self._freedom(np.maximum(n - scales, 1), scales)
        # Coefficients that a step has thinned out cannot count for more than their number.
        freedom = np.minimum(
            freedom, self._bank.wavelet.freedom * self.coi.shape[0] * self._averaged
        )
        return self._quantile(self._red_noise(lag1), freedom, level)

    def band_significance(
        self, low: Any, high: Any, level: float = 0.95, lag1: Any = None
    ) -> Array:
        """(...) the same as `significance`, for `band_power`."""
        weights, octaves = self._band(low, high)
        scales = self._bank.scales[weights > 0]
        middle = math.sqrt(scales.min() * scales.max())
        across = math.hypot(1, octaves / self._bank.wavelet.constants.scale_decorrelation)
        freedom = self._freedom(self._averaged - 1, middle) * across / np.mean(middle / scales)
        return self._quantile(self._red_noise(lag1) @ weights, freedom, level)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        series: int | str = 0,
        time: Any = None,
        contours: bool = True,
    ) -> "Axes":
        """Draw one `series`' power, 95% `contours`, cone of influence and global spectrum."""
        from gpufx.plot.wavelet import plot_scalogram

        return plot_scalogram(self, ax, self._labels.layout.position(series), time, contours)

    @property
    def _averaged(self) -> int:
        """The samples in each value of `power`."""
        return self._labels.step if self.coefficients is None else 1

    def _band(self, low: Any, high: Any) -> tuple[np.ndarray, float]:
        """Each scale's weight in the band's variance, and the octaves that those scales span."""
        low, high = (
            check_number(name, in_unit(value, self.unit, name), zero=True)
            for name, value in (("low", low), ("high", high))
        )
        bank, periods = self._bank, self._bank.periods
        inside = (periods >= low * (1 - 1e-9)) & (periods <= high * (1 + 1e-9))
        levels, owner, copies = np.unique(
            np.log2(bank.scales), return_inverse=True, return_counts=True
        )
        if len(levels) < 2 or not inside.any():
            raise ValueError(
                f"a band needs two scales, and a period from low={low:g} to high={high:g}; "
                f"the transform's {len(levels)} run from {periods.min():g} to {periods.max():g}"
            )
        octaves = (np.gradient(levels) / copies)[owner] * inside
        return octaves / bank.scales / bank.wavelet.constants.reconstruction, octaves.sum()

    def _freedom(self, samples: Any, scales: Any) -> Any:
        """Of the power's mean over so many `samples`."""
        wavelet = self._bank.wavelet
        apart = wavelet.constants.time_decorrelation * scales
        return wavelet.freedom * np.hypot(1, samples / apart)

    def _red_noise(self, lag1: Any) -> np.ndarray:
        return red_noise.mean_power(
            self._bank, self.variance, red_noise.check_lag1(lag1, self.lag1)
        )

    def _quantile(self, mean: np.ndarray, freedom: Any, level: float) -> Array:
        from scipy.special import chdtri

        factor = chdtri(freedom, 1 - check_number("level", level, below=1)) / freedom
        return export_like(self.scales, mean * factor)
