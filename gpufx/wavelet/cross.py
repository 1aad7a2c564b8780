"""The cross-wavelet transform of two series."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from gpufx._parameters import check_number
from gpufx.backend import Backend, Work, export_like, place
from gpufx.backend.limits import chunk_size, require_memory
from gpufx.backend.scheduler import for_chunks
from gpufx.inputs.arrays import Array, namespace
from gpufx.wavelet import red_noise
from gpufx.wavelet.filter_bank import centre
from gpufx.wavelet.mothers import DEFAULT_OMEGA0
from gpufx.wavelet.request import Options, read_request
from gpufx.wavelet.result import WaveletResult, angle
from gpufx.wavelet.transform import transform

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PRODUCT_OPERATIONS = 50  # what a cell's trip through memory is worth


def cross_wavelet(
    x: Any,
    y: Any,
    voices: int = 8,
    omega0: float = DEFAULT_OMEGA0,
    scales: Any = None,
    dt: Any = None,
    pad: str = "zeros",
    **options: Unpack[Options],
) -> "CrossWavelet":
    """The transform of `x` times the conjugate of the transform of `y`.

    Parameters
    ----------
    x, y : array-like of shape (..., n)
        Their leading axes broadcast. Labelled ones are cut to the times that both have.
    voices, omega0, scales, dt, pad, fs, frequencies, periods, wavelet, order, axis
        As in `cwt`.

    Returns
    -------
    CrossWavelet

    Examples
    --------
    >>> turn = 2 * np.pi * np.arange(256) / 16
    >>> xy = gpufx.cross_wavelet(np.cos(turn), np.sin(turn), scales=[16])
    >>> round(xy.time_lag[0, 128])
    4
    """
    inputs = {"x": x, "y": y}
    pair, leading, bank, labels, late = read_request(
        inputs, voices, omega0, scales, dt, pad, True, **options
    )
    count, n = math.prod(leading), bank.n
    work = Work(2 * bank.operations(count), moved=16 * bank.cells(count))
    with place(x, pair[0], work, local=True) as placement:
        backend, xp = placement.backend, placement.backend.xp
        what = f"the cross-wavelet transform of {count:,} pairs of {n:,} samples"
        require_memory(
            backend, 48 * count * len(bank.scales) * n, what, "use fewer voices or pairs"
        )
        transforms, moments = [], []
        for series in pair:
            centred, _ = centre(backend, late.load(backend, series))
            coefficients = transform(backend, bank, xp.reshape(centred, (-1, n)))
            transforms.append(xp.reshape(coefficients, (*series.shape[:-1], -1, n)))
            moments.append(tuple(map(placement.export, red_noise.moments(centred))))
        arrays = bank.scales, bank.periods, bank.coi(), _times_conjugate(backend, *transforms)
        scales, periods, coi, product = map(placement.export, arrays)
        return CrossWavelet(bank, scales, periods, coi, product, moments, _labels=labels)


def _times_conjugate(backend: Backend, x: Array, y: Array) -> Array:
    """It takes the place of `x` where that has its shape and precision."""
    xp, shape, dtype = (
        backend.xp,
        np.broadcast_shapes(x.shape, y.shape),
        backend.xp.result_type(x, y),
    )
    fits = (x.shape, x.dtype) == (shape, dtype)
    product = x if fits else xp.empty(shape, dtype=dtype, device=backend.device)

    def fill(scales: range) -> None:
        some = ..., slice(scales.start, scales.stop), slice(None)
        backend.multiply_into(x[some], xp.conj(y[some]), product[some])

    each = math.prod(shape) // shape[-2]
    size = chunk_size(backend, shape[-2], 32 * each, _PRODUCT_OPERATIONS * each)
    for_chunks(backend, fill, range(shape[-2]), size=size)
    return product


def time_lag(phase: Array, periods: Array) -> Array:
    return phase * periods[:, None] / (2 * math.pi)


@dataclass(frozen=True, eq=False)
class CrossWavelet(WaveletResult):
    """Cross-wavelet `coefficients` (..., S, n), with the axes of a `WaveletTransform`."""

    coefficients: Array = field(repr=False)
    _moments: list[tuple[Array, ...]] = field(repr=False)
    _maps = ("coefficients", "power", "phase", "time_lag")

    @property
    def power(self) -> Array:
        """(..., S, n) moduli."""
        return namespace(self.coefficients).abs(self.coefficients)

    @property
    def phase(self) -> Array:
        """(..., S, n) in (-pi, pi], positive when x leads."""
        xp = namespace(self.coefficients)
        return angle(xp.real(self.coefficients), xp.imag(self.coefficients))

    @property
    def time_lag(self) -> Array:
        """(..., S, n) how far x leads, in the `unit`; known only up to a whole period."""
        return time_lag(self.phase, self.periods)

    def significance(self, level: float = 0.95, lag1: tuple[Any, Any] = (None, None)) -> Array:
        """(..., S) the `power` that independent red noises stay under with probability `level`."""
        quantile = _product_quantile(check_number("level", level, below=1), self._bank.wavelet.real)
        x, y = (
            np.sqrt(
                red_noise.mean_power(self._bank, variance, red_noise.check_lag1(given, estimate))
            )
            for given, (variance, estimate) in zip(lag1, self._moments, strict=True)
        )
        return export_like(self.scales, x * y * quantile)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        series: int | str = 0,
        time: Any = None,
        contours: bool = True,
    ) -> "Axes":
        """Draw one pair's power and cone of influence, 95% `contours`, and the phase in them."""
        from gpufx.plot.wavelet import plot_cross_wavelet

        return plot_cross_wavelet(self, ax, self._labels.layout.position(series), time, contours)


def _product_quantile(level: float, real: bool) -> float:
    """Of the product of the moduli of two real or complex Gaussians of variance 1."""
    from scipy.optimize import brentq
    from scipy.special import iti0k0, k1

    if real:
        return brentq(lambda z: 2 / math.pi * iti0k0(z)[1] - level, 1e-30, 100)
    return brentq(lambda z: 1 - 2 * z * k1(2 * z) - level, 1e-12, 100)
