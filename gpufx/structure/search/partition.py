"""Optimal partitions of one chunk of series. The scheduler runs these functions."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from gpufx.backend import Backend, Band
from gpufx.backend.scheduler import map_chunks, pieces
from gpufx.inputs.arrays import Array
from gpufx.structure.costs.bands import Batch, fill_band, per_channel, prepare, scale
from gpufx.structure.model import Model
from gpufx.structure.samples import Samples
from gpufx.structure.search import bounded
from gpufx.structure.search.fits import Fits, refit
from gpufx.structure.search.horizon import Horizon

_FLAT_STARTS = 384


def fit_fixed(backend: Backend, samples: Samples, model: Model, count: int) -> tuple[Array, ...]:
    """The error curve up to `count`, or NaN if it was spared; then the `Fits` of that count."""
    batch = prepare(backend, samples, model)
    curve, choice = _solve_counts(backend, batch, model, count, bounded.pays(backend, batch, model))
    return curve, *refit(backend, batch, model, _trace(backend, choice, samples.lengths, count))


def error_curves(
    backend: Backend, samples: Samples, model: Model, top: int, keep_choices: bool
) -> tuple[Array, ...]:
    curve, choice = _solve_counts(backend, prepare(backend, samples, model), model, top)
    return (curve, choice) if keep_choices else (curve,)


def fit_chosen(backend: Backend, samples: Samples, choice: Array, model: Model, count: int) -> Fits:
    ends = _trace(backend, choice, samples.lengths, count)
    return refit(backend, scale(backend, samples, model), model, ends)


def free_ends(backend: Backend, samples: Samples, extras: Array, model: Model) -> tuple[Array]:
    """One pass over the costs serves all the `extras`; see `Problem.free_ends`."""
    xp, batch = backend.xp, prepare(backend, samples, model)
    (count, levels), (_, channels, n) = extras.shape, samples.values.shape
    prices = backend.asarray((extras / batch.total_unit[:, None]) ** 2)

    def solve(bands: Iterable[Band], horizon: Horizon | None = None) -> tuple[Array, Array]:
        best, choice = _tables(backend, samples, levels, finished=levels)
        for band in bands:
            backend.partition(band, best, choice, prices, range(levels), model.max_size)
            if horizon is not None:
                horizon.observe(band, best[:, 0, :])
            del band  # so that the next one reuses its memory
        return best, choice

    if bounded.pays(backend, batch, model):
        _, choice = solve(bounded.bounded_bands(backend, batch, model, prices, solve))
    else:
        prunes = levels == channels == 1 and not model.sample_sizes
        prunes = prunes and n > model.band_starts(backend, n)
        horizon = Horizon(backend, batch, model, prices) if prunes else None
        _, choice = solve(_stream_bands(backend, batch, model, horizon), horizon)
    choice = xp.reshape(choice, (count * levels, 1, -1))
    ends = _trace(backend, choice, per_channel(backend, samples.lengths, levels), n)
    return (xp.reshape(ends, (count, levels, n)),)


def _tables(backend: Backend, samples: Samples, levels: int, finished: int) -> tuple[Array, Array]:
    """The totals and choices; the first `finished` levels need nothing at a series' end."""
    xp, device = backend.xp, backend.device
    count, _, n = samples.values.shape
    shape = (count, levels, n + backend.lanes)
    best = xp.full(shape, math.inf, dtype=xp.float64, device=device)
    at_end = xp.arange(shape[2], device=device) == samples.lengths[:, None, None]
    best[:, :finished, :] = xp.where(at_end, 0.0, best[:, :finished, :])
    return best, xp.zeros(shape, dtype=xp.int32, device=device)


def _solve_counts(
    backend: Backend, batch: Batch, model: Model, top: int, only_top: bool = False
) -> tuple[Array, Array]:
    """Run the partition from the series' ends to their starts, consuming bands as they come."""
    xp = backend.xp
    fixed = xp.empty((batch.total_unit.shape[0], 0), dtype=xp.float64, device=backend.device)

    def solve(stream: Iterable[Any]) -> tuple[Array, Array]:
        best, choice = _tables(backend, batch.samples, top + 1, finished=1)
        for bands in stream:
            if not model.sequence:
                backend.partition(bands, best, choice, fixed, range(1, top + 1), model.max_size)
            for level, kind in enumerate(reversed(model.sequence), start=1):
                band, own = bands[model.shapes.index(kind)], range(level, level + 1)
                backend.partition(band, best, choice, fixed, own, model.max_size)
            del bands  # so that the next band reuses its memory
        return best, choice

    if only_top:
        best, choice = solve(bounded.bounded_bands(backend, batch, model, fixed, solve, top))
        return xp.full_like(best[:, 1:, 0], math.nan), choice
    best, choice = solve(_stream_bands(backend, batch, model, None))
    unit = batch.total_unit[:, None]
    return best[:, 1:, 0] * unit * unit, choice


def _stream_bands(
    backend: Backend, batch: Batch, model: Model, horizon: Horizon | None
) -> Iterator[Any]:
    """From the last starts to the first: a band, or with a fixed sequence a list by shape."""
    count, channels, n = batch.samples.values.shape
    size = model.chunk_starts(backend, count, channels, n)
    models = [model._replace(shapes=(s,)) for s in model.shapes] if model.sequence else [model]

    def bands(firsts: range) -> Any:
        longest = horizon.longest(firsts.start) if horizon else None
        filled = [fill_band(backend, batch, each, firsts, longest) for each in models]
        return filled if model.sequence else filled[0]

    def run(_: Backend, block: range) -> Any:
        firsts = range(block[0], min(block[0] + step, n))
        return bands(firsts) if model.curved else firsts

    # Flat shapes cost less to compute than to move from one core's cache to another's, so they
    # are computed here, in bands that grow as pruning shortens them.
    step = size if model.curved else max(size, _FLAT_STARTS)
    how: dict[str, Any] = {"size": 1, "label": "segmenting", "local": True, "threads": model.curved}
    for _, result in map_chunks(backend, run, [range(0, n, step)[::-1]], **how):
        if model.curved:
            yield result
            del result
            continue
        rows = max(horizon.longest(result.start).values()) if horizon else n - result.start
        size = model.chunk_starts(backend, count, channels, max(rows, len(result)))
        for some in list(pieces(len(result), size))[::-1]:
            yield bands(result[some])


def _trace(backend: Backend, choice: Array, lengths: Array, count: int) -> Array:
    ends = backend.xp.zeros((choice.shape[0], count), dtype=backend.xp.int64, device=backend.device)
    backend.trace_ends(backend.asarray(choice), lengths, ends)
    return ends
