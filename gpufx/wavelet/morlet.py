"""The Morlet wavelet's scales, periods and filters."""

import math
from typing import Any

import array_api_compat as compat
import numpy as np

from gpufx._parameters import check_integer, check_number
from gpufx.inputs.arrays import Array, namespace, to_host

DEFAULT_OMEGA0 = 2 * math.pi
MAX_SCALES = 4096


def check_scales(n: int, voices: int, scales: Any, omega0: float) -> np.ndarray:
    """The user's scales in samples, else 2 * 2^(j / voices) up to the first power of two >= n."""
    check_number("omega0", omega0)
    voices = check_integer("voices", voices)
    if n < 2:
        raise ValueError(
            f"wavelets need at least 2 samples a series, got n_features={n} on the last axis"
        )
    if scales is None:
        count = ((n - 1).bit_length() - 1) * voices + 1
        if count > MAX_SCALES:
            raise ValueError(f"voices={voices} gives {count:,} scales; the limit is {MAX_SCALES:,}")
        return 2 * 2 ** (np.arange(count) / voices)
    values = np.atleast_1d(to_host(scales))
    valid = values.ndim == 1 and 0 < values.size <= MAX_SCALES and values.dtype.kind in "iuf"
    if not (valid and np.all((values > 0) & (values < np.inf))):
        raise ValueError(f"scales must be 1 to {MAX_SCALES:,} positive numbers, got {scales!r}")
    return values.astype(np.float64)


def fourier_period(scales: np.ndarray, omega0: float) -> np.ndarray:
    """The period of the sine to which each scale responds most."""
    return 4 * math.pi * scales / (omega0 + math.sqrt(2 + omega0**2))


def log_filters(scales: Array, omega0: float, size: int, stop: int | None = None) -> Array:
    """The logarithm of the filters at frequencies 1..`stop` - 1 of an FFT of `size`: (S, stop - 1).

    By default that is every positive frequency. The filters vanish at all the others.
    """
    xp = namespace(scales)
    bins = xp.arange(1, stop or size // 2 + 1, dtype=xp.float64, device=compat.device(scales))
    roots = scales[:, None] * (math.sqrt(2) * math.pi / size) * bins
    roots -= omega0 / math.sqrt(2)
    roots *= roots
    return 0.5 * xp.log(2 * math.sqrt(math.pi) * scales)[:, None] - roots


def reach(precision: float) -> float:
    """The deviations from its middle at which a Gaussian has fallen to `precision`."""
    return math.sqrt(-2 * math.log(precision))


def band_stops(scales: np.ndarray, omega0: float, size: int, precision: float) -> np.ndarray:
    """For each filter, the FFT frequency from which it is under `precision` of its peak."""
    bins = (omega0 + reach(precision)) * size / (2 * math.pi) / scales
    return np.minimum(bins + 2, size // 2 + 1).astype(np.int64)
