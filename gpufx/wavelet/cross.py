"""The cross-wavelet transform of two series."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpufx._parameters import check_number
from gpufx.backend import export_like, place
from gpufx.backend.limits import require_memory
from gpufx.inputs.arrays import Array, as_series, namespace
from gpufx.wavelet import red_noise
from gpufx.wavelet.filter_bank import FilterBank, centre
from gpufx.wavelet.morlet import DEFAULT_OMEGA0
from gpufx.wavelet.transform import angle, transform


def as_pair(x: Any, y: Any, keep_float32: bool = False) -> tuple[Array, Array, tuple[int, ...]]:
    """Two checked batches of one length, and the shape to which they broadcast."""
    left, right = (as_series(*pair, keep_float32=keep_float32) for pair in ((x, "x"), (y, "y")))
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(f"x has {left.shape[-1]} samples a series, but y has {right.shape[-1]}")
    try:
        return left, right, np.broadcast_shapes(tuple(left.shape), tuple(right.shape))
    except ValueError:
        shapes = f"{tuple(left.shape)} and {tuple(right.shape)}"
        raise ValueError(f"the batches x and y must broadcast, got shapes {shapes}") from None


def cross_wavelet(
    x: Any,
    y: Any,
    voices: int = 8,
    omega0: float = DEFAULT_OMEGA0,
    scales: Any = None,
    dt: float = 1.0,
    pad: str = "zeros",
) -> "CrossWavelet":
    """The transform of `x` times the conjugate of the transform of `y`.

    Parameters
    ----------
    x, y : array-like of shape (..., n)
        Their leading axes broadcast.
    voices, omega0, scales, dt, pad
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
    left, right, (*leading, n) = as_pair(x, y, keep_float32=True)
    bank, count = FilterBank.checked(n, voices, omega0, scales, dt, pad), math.prod(leading)
    with place(x, left, 2 * bank.operations(count)) as placement:
        backend, xp = placement.backend, placement.backend.xp
        what = f"the cross-wavelet transform of {count:,} pairs of {n:,} samples"
        require_memory(
            backend, 48 * count * len(bank.scales) * n, what, "use fewer voices or pairs"
        )
        transforms, moments = [], []
        for series in left, right:
            centred, _ = centre(backend, backend.asarray(series))
            coefficients = transform(backend, bank, xp.reshape(centred, (-1, n)))
            transforms.append(xp.reshape(coefficients, (*series.shape[:-1], -1, n)))
            moments.append(tuple(map(placement.export, red_noise.moments(centred))))
        arrays = transforms[0] * xp.conj(transforms.pop()), bank.scales, bank.periods, bank.coi
        return CrossWavelet(bank, moments, *map(placement.export, arrays))


def time_lag(phase: Array, periods: Array) -> Array:
    return phase * periods[:, None] / (2 * math.pi)


@dataclass(frozen=True, eq=False)
class CrossWavelet:
    """Cross-wavelet `coefficients` (..., S, n), with the axes of a `WaveletTransform`."""

    _bank: FilterBank = field(repr=False)
    _moments: list[tuple[Array, ...]] = field(repr=False)
    coefficients: Array = field(repr=False)
    scales: Array = field(repr=False)
    periods: Array = field(repr=False)
    coi: Array = field(repr=False)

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
        """(..., S, n) how far x leads, in the unit of `dt`; known only up to a whole period."""
        return time_lag(self.phase, self.periods)

    def significance(self, level: float = 0.95, lag1: tuple[Any, Any] = (None, None)) -> Array:
        """(..., S) the `power` that independent red noises stay under with probability `level`."""
        from scipy.optimize import brentq
        from scipy.special import k1

        level = check_number("level", level, below=1)
        quantile = brentq(lambda z: 1 - z * k1(z) - level, 1e-12, 100)  # of a product of two moduli
        x, y = (
            np.sqrt(
                red_noise.mean_power(self._bank, variance, red_noise.check_lag1(given, estimate))
            )
            for given, (variance, estimate) in zip(lag1, self._moments, strict=True)
        )
        return export_like(self.scales, x * y * quantile / 2)
