"""Sums up a long series in cells, each of which a line fits about as well as its halves do."""

from typing import NamedTuple

import numpy as np

from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.scheduler import map_chunks, stop_if_abandoned
from gpufx.backend.selection import cpu_backend
from gpufx.inputs.arrays import Array
from gpufx.structure.samples import Samples, neighbours

# Of a cell's samples: their count, mean time and mean, and the centred sums of t^2 and of t y.
_MASS, _TIME, _MEAN, _SPREAD, _TILT, _MOMENTS = range(6)
_BLOCK = 1 << 14  # samples whose first merges happen in cache
_MERGED_SHARE = 0.4  # of the edges, the cheapest, that a round may remove


class Cells(NamedTuple):
    ends: Array  # (K,) int64
    moments: Array  # (K, C, _MOMENTS)


class Goal(NamedTuple):
    """Merge down to `most` cells, and on to `fewest` while a merge adds less error than `cheap`."""

    fewest: int
    most: int
    cheap: float
    longest: int  # samples in a cell


def first_cells(series: Samples, units: np.ndarray, goal: Goal) -> Cells:
    """The cells of the one series in `series`, with each channel divided by its unit."""
    n = series.values.shape[2]

    def block(_: object, firsts: range) -> Cells:
        rows = slice(firsts[0], min(firsts[0] + _BLOCK, n))
        moments = np.zeros((rows.stop - rows.start, len(units), _MOMENTS))
        ends = np.arange(rows.start + 1, rows.stop + 1)
        moments[..., _MASS] = series.weights[0, :, rows].T if series.weights.size else 1.0
        moments[..., _TIME] = (series.times[0, rows] if series.times.size else ends - 1)[:, None]
        moments[..., _MEAN] = series.values[0, :, rows].T / units
        # A block cannot know its fair share of the cells, so it keeps more than that.
        share = max(4 * goal.fewest * len(ends) // n, len(ends) // 32)
        local = goal._replace(fewest=share, most=max(share, 4 * goal.most * len(ends) // n))
        return merged(Cells(ends, moments), local, rows.start)

    blocks = map_chunks(
        cpu_backend(), block, [range(0, n, _BLOCK)], size=1, label="summing up", local=True
    )
    ends, moments = zip(*(cells for _, cells in blocks), strict=True)
    return merged(Cells(np.concatenate(ends), np.concatenate(moments)), goal)


def merged(cells: Cells, goal: Goal, start: int = 0) -> Cells:
    """Merge neighbours in rounds, the cheapest first. The arrays of `cells` are spent."""
    count, costs = len(cells.ends), np.empty(len(cells.ends))
    while count > goal.fewest:
        stop_if_abandoned()
        _merge_costs(cells.ends[:count], cells.moments, start, goal.longest, costs)
        some = np.sort(costs[: count - 1 : (count >> 8) | 1])
        possible = np.searchsorted(some, np.inf)
        if not possible:
            break
        limit = some[int(_MERGED_SHARE * (possible - 1))]
        if limit > goal.cheap and count <= goal.most:
            break
        count = _merge(cells.ends[:count], cells.moments, costs, limit)
    return Cells(cells.ends[:count].copy(), cells.moments[:count].copy())


def as_points(cells: Cells, series: Samples, units: np.ndarray) -> Samples:
    """Two weighted points a cell, which give every line the same error as the samples do.

    They lie a standard deviation before and after the cell's mean time. A lone sample stays one.
    """
    starts = np.concatenate([[0], cells.ends[:-1]])
    sizes, (mass, time, mean, spread, tilt) = cells.ends - starts, cells.moments.T
    fullest = mass.argmax(axis=0), np.arange(len(sizes))
    if series.weights.size:  # the channels must share their times
        centre = np.add.reduceat(series.times[0], starts) / sizes
        offset = np.sqrt(
            np.add.reduceat((series.times[0] - np.repeat(centre, sizes)) ** 2, starts) / sizes
        )
    else:
        centre, offset = time[0], np.sqrt(spread[fullest] / mass[fullest])
    times = centre[:, None] + offset[:, None] * [-1.0, 1.0]
    slopes = np.where(2 * mass > sizes, tilt / np.maximum(spread, 1e-300), 0.0)
    values = mean[..., None] + slopes[..., None] * (times - time[..., None])
    used = np.column_stack([sizes > 0, sizes > 1])
    weights = np.repeat(mass / np.minimum(sizes, 2), used.sum(axis=1), axis=1)
    edges = np.append(np.column_stack([starts, starts + sizes // 2])[used], cells.ends[-1])
    times = times[used] - times[0, 0]
    steps = np.maximum(np.diff(times), 1e-9 * times[-1] / len(times))
    times = np.concatenate([[0.0], np.cumsum(steps / np.median(steps))])
    return series._replace(
        values=neighbours(values[:, used], weights > 0)[None] * units[:, None],
        lengths=np.array([len(times)]),
        times=times[None],
        weights=weights[None],
        edges=edges[None],
    )


@helper
def _union(moments: Array, k: int, c: int) -> tuple[float, float, float, float, float, float]:
    """The moments of cells k and k + 1 together, and the squares between their means."""
    left, right = moments[k, c, _MASS], moments[k + 1, c, _MASS]
    share = right / max(left + right, 1e-300)
    time, mean = moments[k, c, _TIME], moments[k, c, _MEAN]
    later, higher = moments[k + 1, c, _TIME] - time, moments[k + 1, c, _MEAN] - mean
    spread = moments[k, c, _SPREAD] + moments[k + 1, c, _SPREAD] + left * share * later * later
    tilt = moments[k, c, _TILT] + moments[k + 1, c, _TILT] + left * share * later * higher
    between = left * share * higher * higher
    return left + right, time + share * later, mean + share * higher, spread, tilt, between


@loop
def _merge_costs(ends: Array, moments: Array, start: int, longest: int, costs: Array) -> None:
    for k in range(len(ends) - 1):
        costs[k] = 0.0 if ends[k + 1] - (ends[k - 1] if k else start) <= longest else np.inf
    for c in range(moments.shape[1]):
        right = moments[0, c, _TILT] ** 2 / max(moments[0, c, _SPREAD], 1e-300)
        for k in range(len(ends) - 1):
            _, _, _, spread, tilt, between = _union(moments, k, c)
            left, right = (
                right,
                moments[k + 1, c, _TILT] ** 2 / max(moments[k + 1, c, _SPREAD], 1e-300),
            )
            apart = between + left + right
            cost = apart - tilt * tilt / max(spread, 1e-300)
            costs[k] += cost if cost > 1e-13 * apart else 0.0


@loop
def _merge(ends: Array, moments: Array, costs: Array, limit: float) -> int:
    count, k, yielded = 0, 0, False
    while k < len(ends):
        # An edge gives way to a cheaper next one, but not twice running, or slopes would stall.
        wanted = k + 1 < len(ends) and costs[k] <= limit
        yielded = wanted and not yielded and k + 2 < len(ends) and costs[k + 1] < costs[k]
        joins = wanted and not yielded
        for c in range(moments.shape[1]):
            if joins:
                mass, time, mean, spread, tilt, _ = _union(moments, k, c)
                moments[k, c, _MASS], moments[k, c, _TIME], moments[k, c, _MEAN] = mass, time, mean
                moments[k, c, _SPREAD], moments[k, c, _TILT] = spread, tilt
            for slot in range(_MOMENTS):
                moments[count, c, slot] = moments[k, c, slot]
        k += 1 + joins
        ends[count] = ends[k - 1]
        count += 1
    return count
