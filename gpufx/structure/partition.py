"""Optimal partitions of one chunk of series. The scheduler runs these functions."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from gpufx._inputs import Array
from gpufx.backend import Backend, Band
from gpufx.backend.scheduler import map_chunks, pieces
from gpufx.structure.bands import Batch, charges_for, fill_band, prepare
from gpufx.structure.horizon import Horizon
from gpufx.structure.model import Model
from gpufx.structure.shapes import IN_DATA_UNITS

_FLAT_STARTS = 384


class Fits(NamedTuple):
    ends: Array  # (B, p)
    shapes: Array  # (B, p)
    params: Array  # (B, p, 3)
    errors: Array  # (B, p)


def fit_fixed(
    backend: Backend, rows: Array, lengths: Array, model: Model, count: int
) -> tuple[Array, ...]:
    """The error curve up to `count`, then the `Fits` of that many segments."""
    batch = prepare(backend, rows, lengths, model)
    curve, choice = _solve(backend, batch, model, count)
    return curve, *_refit(backend, batch, model, _trace(backend, choice, batch.lengths, count))


def error_curves(
    backend: Backend, rows: Array, lengths: Array, model: Model, top: int, keep_choices: bool
) -> tuple[Array, ...]:
    """The least totals for 1..`top` segments, and on request what `fit_chosen` needs."""
    curve, choice = _solve(backend, prepare(backend, rows, lengths, model), model, top)
    return (curve, choice) if keep_choices else (curve,)


def fit_chosen(
    backend: Backend, rows: Array, lengths: Array, choice: Array, model: Model, count: int
) -> Fits:
    batch = prepare(backend, rows, lengths, model)
    return _refit(backend, batch, model, _trace(backend, choice, batch.lengths, count))


def free_ends(backend: Backend, rows: Array, lengths: Array, model: Model) -> tuple[Array]:
    """The ends of the least charged total over all counts: (B, n), filled up with 0."""
    batch = prepare(backend, rows, lengths, model)
    _, choice = _solve(backend, batch, model, 0)
    return (_trace(backend, choice, batch.lengths, rows.shape[1]),)


def fit_ends(backend: Backend, rows: Array, lengths: Array, ends: Array, model: Model) -> Fits:
    return _refit(backend, prepare(backend, rows, lengths, model), model, backend.asarray(ends))


def _solve(backend: Backend, batch: Batch, model: Model, top: int) -> tuple[Array, Array]:
    """Run the partition from the series' ends to their starts, consuming bands as they come."""
    xp, device = backend.xp, backend.device
    count, n = batch.scaled.shape
    shape = (count, top + 1, n + backend.lanes)
    best = xp.full(shape, math.inf, dtype=xp.float64, device=device)
    choice = xp.zeros(shape, dtype=xp.int32, device=device)
    at_end = xp.arange(shape[2], device=device) == batch.lengths[:, None]
    best[:, 0, :] = xp.where(at_end, 0.0, best[:, 0, :])
    prunes = top == 0 and n > model.band_starts(backend, n)
    horizon = Horizon(backend, batch.centred, model, n) if prunes else None
    for bands in _stream_bands(backend, batch, model, horizon):
        if not model.sequence:
            backend.partition(bands[0], best, choice, range(min(top, 1), top + 1), model.max_size)
        for level, kind in enumerate(reversed(model.sequence), start=1):
            band = bands[model.shapes.index(kind)]
            backend.partition(band, best, choice, range(level, level + 1), model.max_size)
        if horizon is not None:
            horizon.observe(bands[0], best[:, 0, :])
        del bands  # so that the next band reuses its memory
    unit = batch.unit[:, None]
    return best[:, min(top, 1) :, 0] * unit * unit, choice


def _stream_bands(
    backend: Backend, batch: Batch, model: Model, horizon: Horizon | None
) -> Iterator[list[Band]]:
    """From the last starts to the first: a band, or with a fixed sequence one for each shape."""
    n, size = batch.scaled.shape[1], model.band_starts(backend, batch.scaled.shape[1])
    models = [model._replace(shapes=(s,)) for s in model.shapes] if model.sequence else [model]

    def bands(firsts: range) -> list[Band]:
        longest = horizon.longest(firsts.start) if horizon else None
        return [fill_band(backend, batch, each, firsts, longest) for each in models]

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
        size = model.band_starts(backend, max(rows, len(result)))
        for some in list(pieces(len(result), size))[::-1]:
            yield bands(result[some])


def _trace(backend: Backend, choice: Array, lengths: Array, count: int) -> Array:
    ends = backend.xp.zeros((choice.shape[0], count), dtype=backend.xp.int64, device=backend.device)
    backend.trace_ends(backend.asarray(choice), lengths, ends)
    return ends


def _refit(backend: Backend, batch: Batch, model: Model, ends: Array) -> Fits:
    xp, device = backend.xp, backend.device
    count, segments = ends.shape
    if model.sequence:
        charges = xp.stack([charges_for(backend, batch, (s,)) for s in model.sequence], axis=1)
    else:
        charges = xp.empty((count, segments, len(IN_DATA_UNITS)), dtype=xp.float64, device=device)
        charges[...] = charges_for(backend, batch, model.shapes)[:, None, :]
    shapes = xp.empty((count, segments), dtype=xp.int64, device=device)
    fits = xp.empty((count, segments, 4), dtype=xp.float64, device=device)
    backend.refit(batch.scaled, ends, backend.asarray(charges), shapes, fits)
    table = xp.asarray(IN_DATA_UNITS, dtype=xp.bool, device=device)
    has_unit = xp.reshape(xp.take(table, xp.reshape(shapes, (-1,)) - 1, axis=0), (count, -1, 3))
    unit = batch.unit[:, None]
    params = fits[..., :3] * xp.where(has_unit, unit[..., None], 1.0)
    return Fits(ends, shapes, params, fits[..., 3] * unit * unit)
