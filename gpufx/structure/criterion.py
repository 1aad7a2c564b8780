"""The information criterion behind ``n_segments="auto"``."""

import math

from gpufx._inputs import Array
from gpufx.backend import Backend
from gpufx.structure.shapes import PARAMETER_COUNTS

# In units of the noise's variance times ln n. The Bayesian criterion's 1 is too lenient where the
# fit searches over positions, knots and rates.
_PARAMETER_CHARGE = 1.5
_BREAK_CHARGE = 1.5
_OUTLIER = 4.0  # deviations past which a difference is a change, not noise
_FEWEST_BLIPS = 4
_MEDIAN_TO_DEVIATION = 1.4826


def information_charges(backend: Backend, centred: Array, lengths: Array) -> Array:
    """What a segment of each shape pays, (B, 6), for series whose values were near 1 at most."""
    xp = backend.xp
    n = xp.astype(lengths, xp.float64)
    # Clean data still has rounding: float32's over its range, and float64's over its offset.
    floor = 6e-8 * xp.max(xp.abs(centred), axis=1) + 1e-15
    variance = xp.maximum(_noise_variance(backend, centred, lengths), floor**2)
    # The fewer the samples, the more often the estimate falls short.
    unit = variance * xp.log(n + 1) * (1 + 12 / n)
    weights = [_BREAK_CHARGE + _PARAMETER_CHARGE * count for count in PARAMETER_COUNTS]
    return unit[:, None] * xp.asarray(weights, device=backend.device)


def _noise_variance(backend: Backend, y: Array, lengths: Array) -> Array:
    """The mean square of the second differences, which slopes do not reach, without outliers."""
    xp = backend.xp
    n = y.shape[1]
    if n < 3:
        return xp.zeros_like(y[:, 0])
    bends = xp.abs(y[:, 2:] - 2 * y[:, 1 : n - 1] + y[:, : n - 2]) / math.sqrt(6)
    inside = xp.arange(2, n, device=backend.device) < lengths[:, None]
    ordered = xp.sort(xp.where(inside, bends, math.inf), axis=1, stable=False)
    middle = xp.where(lengths > 2, (lengths - 3) // 2, 0)
    median = xp.take_along_axis(ordered, middle[:, None], axis=1)
    kept = xp.astype(inside & (bends <= _OUTLIER * _MEDIAN_TO_DEVIATION * median), xp.float64)
    count = xp.sum(kept, axis=1)
    variance = xp.sum(kept * bends**2, axis=1) / xp.where(count > 0, count, 1.0)
    return xp.where(median[:, 0] > 0, variance, _flicker_variance(backend, y, inside))


def _flicker_variance(backend: Backend, y: Array, inside: Array) -> Array:
    """The noise of coarse readings that mostly repeat: their one-sample blips, if many."""
    xp, n = backend.xp, y.shape[1]
    heights = xp.abs(y[:, 1 : n - 1] - y[:, 2:])
    blips = inside & (y[:, : n - 2] == y[:, 2:]) & (heights > 0)
    count, total = (xp.sum(xp.astype(mask, xp.float64), axis=1) for mask in (blips, inside))
    resolution = xp.min(xp.where(blips, heights, 2.0), axis=1)
    return xp.where(count >= _FEWEST_BLIPS, 2 * resolution**2 * count / (total + 2), 0.0)
