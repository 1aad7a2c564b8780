"""Partitions of a long series from the exact search on its cells. Their breaks need refining."""

from collections.abc import Iterator

import numpy as np

from gpufx.backend import Backend
from gpufx.inputs.arrays import to_host
from gpufx.structure.model import Model
from gpufx.structure.samples import Samples, padded
from gpufx.structure.search.cells import Goal, as_points, first_cells, merged
from gpufx.structure.search.problem import Problem

_FEWEST_CELLS = 256  # among which every segment is tried
_WINDOW = 64  # points that a segment may span, among more cells
_THINNING = 8  # from one set of cells to the next


def coarse_ends(
    backend: Backend, series: Samples, model: Model, count: int | None, extras: np.ndarray
) -> np.ndarray:
    """Partitions (L, p) of the one series in `series`: of that `count`, or for the `extras`."""
    n = int(series.lengths[0])
    if count:
        found = [_given_count(backend, series, model, count)]
    else:
        found = list(_free_count(backend, series, model, extras))
    found = [ends[None] for ends in found if len(ends) and ends[-1] == n]
    if not found or (not count and model.max_size < n):
        # Tight limits on the sizes can rule out every partition of the cells.
        count = count or -(-n // model.max_size)
        found.append(np.arange(1, count + 1)[None] * n // count)
    return padded(found)


def coarse_curves(problem: Problem, top: int) -> np.ndarray:
    """Estimates (B, `top`) of the error curves."""
    samples, curves = problem.uncharged().samples.on_host(), []
    for series in map(samples.one, range(len(samples.lengths))):
        points = _for_count(problem.backend, series, problem.model, top)
        hidden = _squares(series) - _squares(points.samples)
        curves.append(to_host(points.error_curves(top)[0])[0] + max(hidden, 0.0))
    return np.array(curves)


def _squares(series: Samples) -> float:
    """The error of one constant in each channel."""
    values = series.values[0] / (series.scales[0, :, None] if series.scales.size else 1.0)
    weights = series.weights[0] if series.weights.size else np.ones(values.shape)
    return float((weights * (values - np.average(values, 1, weights, keepdims=True)) ** 2).sum())


def _for_count(backend: Backend, series: Samples, model: Model, count: int) -> Problem:
    """A problem of few enough points for every partition into `count` segments."""
    cells = max(min(max(32 * count, 2 * _FEWEST_CELLS), 4 * _FEWEST_CELLS), 4 * count)
    units, goal = series.units(), Goal(cells, cells, 0.0, _longest(series, model))
    points = as_points(first_cells(series, units, goal), series, units)
    return Problem(backend, points, _on_points(model, points, max(2**21 // cells, 512)))


def _given_count(backend: Backend, series: Samples, model: Model, count: int) -> np.ndarray:
    problem = _for_count(backend, series, model, count)
    ends = to_host(problem.fit(count)[0].ends[0, :])
    return problem.samples.edges[0, ends]


def _free_count(
    backend: Backend, series: Samples, model: Model, extras: np.ndarray
) -> Iterator[np.ndarray]:
    """Short segments come from the finest cells, and long ones from coarser cells."""
    n, units = int(series.lengths[0]), series.units()
    price = float(((series.prices[0] / units) ** 2).sum()) * min(model.penalty, 1.0)
    # The least error needs finer cells than proposals along a path do.
    fewest = _FEWEST_CELLS if len(extras) > 1 else 3 * _FEWEST_CELLS
    most, cheap = (2048, price) if len(extras) > 1 else (32768, 0.1 * price)
    goal = Goal(fewest, max(most, n // 32), cheap, _longest(series, model))
    cells = first_cells(series, units, goal)
    while True:
        size, points = len(cells.ends), as_points(cells, series, units)
        fewer = max(size // _THINNING, fewest)
        cells = merged(cells, goal._replace(fewest=fewer, most=fewer))
        last = 2 * len(cells.ends) > size
        window = max(2**19 // size, _WINDOW) if last else _WINDOW
        problem = Problem(backend, points, _on_points(model, points, window))
        for ends in to_host(problem.free_ends((extras if last else extras[:5:2])[None]))[0]:
            yield points.edges[0, ends[ends > 0]]
        if last:
            return


def _longest(series: Samples, model: Model) -> int:
    """Curves need several cells, so none may span much of a segment."""
    return max(min(model.max_size // 8, int(series.lengths[0]) // 64), 1)


def _on_points(model: Model, points: Samples, window: int) -> Model:
    limited = model.min_size > 1 or model.max_size < points.edges[0, -1]
    sizes = (model.min_size, model.max_size) if limited else ()
    return model._replace(
        min_size=1, max_size=min(window, points.values.shape[2]), sample_sizes=sizes
    )
