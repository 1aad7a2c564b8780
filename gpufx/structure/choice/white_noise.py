"""Prices for noise that is independent and of one size, and the count that they give a collection.

This is the rule of `simple_shapes`, of a known `noise`, and of ``StructureFeatures("auto")``.
"""

import math

import numpy as np

from gpufx.backend import Backend
from gpufx.backend.limits import chunk_size
from gpufx.backend.scheduler import map_rows
from gpufx.backend.selection import cpu_backend
from gpufx.inputs.arrays import Array, to_host
from gpufx.structure.costs.bands import per_channel
from gpufx.structure.search.fits import Fits
from gpufx.structure.search.problem import Problem

# Of a parameter or a break, in units of the noise's variance times ln n. The Bayesian criterion's 1
# is too lenient where the fit searches over positions, knots and rates.
_CHARGE = 1.5
_OUTLIER = 4.0  # deviations past which a difference is a change, not noise
_FEWEST_BLIPS = 4
_MEDIAN_TO_DEVIATION = 1.4826


def known_prices(noise: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`Samples.prices` for the deviations `noise` (B, C)."""
    return noise * np.sqrt(_CHARGE * np.log(lengths + 1.0))[:, None]


def deviation(series: np.ndarray) -> float:
    """The `noise` that gives one series on the host its estimated prices."""
    lengths = np.array([len(series)])
    (prices,) = _estimate(cpu_backend(), series[None, None], lengths)
    return float(prices[0, 0] / known_prices(np.ones((1, 1)), lengths)[0, 0])


def with_estimated_prices(problem: Problem) -> Problem:
    backend, (count, channels, n) = problem.backend, problem.samples.values.shape
    rows = [backend.asarray(a) for a in (problem.samples.values, problem.lengths)]
    size = chunk_size(backend, count, 100 * channels * n, 1000 * channels * n)
    return problem.with_samples(prices=map_rows(backend, _estimate, rows, size=size)[0])


def fit_median_count(problem: Problem, max_segments: int | None) -> Fits:
    """Give all series of a charged problem the lower median of their own counts."""
    possible = problem.model.possible_counts(int(problem.lengths.max()), max_segments)
    problem.require_count(possible[0])
    ends = problem.free_ends()[:, 0, :]
    counts = to_host(problem.backend.xp.count_nonzero(ends, axis=1))
    count = median_count(problem, counts, possible)
    return problem.fit_ends(ends[:, :count]) if all(counts == count) else problem.fit(count)[0]


def median_count(problem: Problem, counts: np.ndarray, possible: range) -> int:
    most = min(possible[-1], int(problem.lengths.min()) // problem.model.min_size)
    return max(min(int(np.sort(counts)[(len(counts) - 1) // 2]), most), possible[0])


def _estimate(backend: Backend, values: Array, lengths: Array) -> tuple[Array]:
    xp, (count, channels, width) = backend.xp, values.shape
    rows, lengths = xp.reshape(values, (-1, width)), per_channel(backend, lengths, channels)
    n, largest = xp.astype(lengths, xp.float64), xp.max(xp.abs(rows), axis=1)
    unit = 2.0 ** xp.ceil(xp.log2(xp.where(largest > 1e-300, largest, 1.0)))
    rows, inside = rows / unit[:, None], xp.arange(width, device=backend.device) < lengths[:, None]
    centred = xp.where(inside, rows - (xp.sum(rows, axis=1) / n)[:, None], 0.0)
    # Clean data still has rounding: float32's over its range, and float64's over its offset.
    floor = 6e-8 * xp.max(xp.abs(centred), axis=1) + 1e-15
    variance = xp.maximum(_noise_variance(backend, centred, lengths), floor**2)
    # The fewer the samples, the more often the estimate falls short.
    prices = unit * xp.sqrt(_CHARGE * variance * xp.log(n + 1) * (1 + 12 / n))
    return (xp.reshape(prices, (count, channels)),)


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
