"""Fits the dear shapes only to the segments that an optimal partition could use.

They are first fitted at a few lengths. Each such fit bounds the longer segments around it from
below. A segment is then dropped if the least partition through it, by those bounds, costs more
than one that is already known. docs/search.md has the proofs.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import numpy as np

from gpufx.backend import Backend, Band
from gpufx.backend.constants import TRIANGULAR
from gpufx.backend.limits import chunk_budget
from gpufx.backend.protocol import Totals
from gpufx.backend.scheduler import map_chunks
from gpufx.inputs.arrays import Array
from gpufx.structure.costs.bands import Batch, complete_band, fill_band
from gpufx.structure.model import Model

_SHORTEST = 384  # samples; below that the bounds cost what they save
# A length over its distance to the next fitted one, up to and past _LIKELY times the mean length.
# More gives tighter bounds, and takes longer.
_SPACINGS, _LIKELY = (16, 4), 2.0
_TABLE_ERROR = 3e-5  # of the SST, for a bound and the cost above it
_WHITE = 1.5  # the squared moves over the SST; white noise has 2, and no bound holds it back


def pays(backend: Backend, batch: Batch, model: Model) -> bool:
    """Whether the bounds apply, fit into memory and are likely to save time."""
    (count, channels, n), xp, y = batch.samples.values.shape, backend.xp, batch.centred
    longest = min(n, model.max_size)
    if channels > 1 or batch.spacing or model.sequence or model.sample_sizes:
        return False
    if max(model.shapes) < TRIANGULAR or longest < _SHORTEST:
        return False
    if 16 * count * longest * (n - longest / 2) > chunk_budget(backend):
        return False
    moves = xp.sum((y[:, 1:n] - y[:, : n - 1]) ** 2, axis=1)
    return 2 * int(xp.count_nonzero(moves < _WHITE * xp.sum(y * y, axis=1))) >= count


def bounded_bands(
    backend: Backend,
    batch: Batch,
    model: Model,
    prices: Array,
    solve: Callable[[Iterable[Band]], tuple[Array, Array]],
    segments: int = 1,
) -> Iterator[Band]:
    """From the last starts to the first, bands that are exact wherever an optimal partition goes.

    `solve` runs `Backend.partition` on such bands with those `prices`, and gives its two tables.
    `segments` is their count, if that is fixed.
    """
    xp, device, (count, n) = backend.xp, backend.device, batch.scaled.shape
    size, width = model.band_starts(backend, n), 2 * (n + backend.lanes)
    rows, places, shifts = _sampled_rows(
        min(n, model.max_size), model.min_size, int(_LIKELY * n / segments)
    )
    sampled, sources = map(
        backend.asarray, ((shifts == 0).astype(np.int32), places * width + shifts)
    )
    known = xp.full((count, len(rows), width), math.inf, dtype=xp.float64, device=device)

    def sample(_: Backend, firsts: range) -> Band:
        starts = range(firsts[0], min(firsts[0] + size, n))
        band = fill_band(backend, batch, model, starts, sampled=sampled)
        _, groups, height, lanes = band.cost.shape
        some = backend.asarray(rows[rows < height])
        part = xp.permute_dims(xp.take(band.cost, some, axis=2), (0, 2, 1, 3))
        columns = slice(starts.start, starts.start + groups * lanes)
        known[:, : some.shape[0], columns] = xp.reshape(part, (count, some.shape[0], -1))
        return band._replace(sst=None, mean=None, tilt=None)

    def bounds(band: Band) -> Band:
        out = backend.empty_table(band.cost.shape)
        backend.lower_bounds(band.cost, band.first, xp.reshape(known, (count, -1)), sources, out)
        return band._replace(cost=out)

    def each(function: Callable[..., Band], items: range) -> Iterator[Band]:
        parts = map_chunks(backend, function, [items], size=1, label="segmenting", local=True)
        return (band for _, band in parts)

    bands = list(each(sample, range(0, n, size)))
    (upper, _), (lower, _) = solve(bands[::-1]), solve(map(bounds, bands[::-1]))
    totals = _start(backend, batch, prices, upper, lower)
    for k, band in enumerate(bands):
        wanted = xp.zeros(band.cost.shape[:3], dtype=xp.int32, device=device)
        backend.mark_wanted(bounds(band).cost, band.first, totals, wanted)
        bands[k] = band._replace(wanted=wanted * (1 - band.wanted))
    return each(
        lambda _, k: complete_band(backend, batch, model, bands[k[0]]), range(len(bands))[::-1]
    )


def _start(backend: Backend, batch: Batch, prices: Array, upper: Array, lower: Array) -> Totals:
    xp, free = backend.xp, prices.shape[1] > 0
    before = xp.full(lower.shape, math.inf, dtype=xp.float64, device=backend.device)
    before[:, 0 if free else lower.shape[1] - 1 :, 0] = 0.0
    reached = upper[:, :, 0] if free else upper[:, -1:, 0] + xp.zeros_like(upper[:, :, 0])
    squares = xp.sum(batch.centred * batch.centred, axis=1, keepdims=True)
    return Totals(before, lower, prices, reached * (1 + 1e-6) + _TABLE_ERROR * squares)


@lru_cache(maxsize=16)
def _sampled_rows(
    longest: int, min_size: int, likely: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows to fit first; and for every row, which of them bounds it, and how far in it starts.

    They come in pairs, since a trapezoid must shrink by as much at each end.
    """
    firsts = [0]
    while firsts[-1] < longest:
        step = (
            max(firsts[-1] // (2 * _SPACINGS[firsts[-1] > likely]), 2)
            if firsts[-1] >= min_size + 4
            else 1
        )
        firsts.append(firsts[-1] + 2 * step)
    rows = np.arange(longest)
    pairs = np.searchsorted(firsts, rows, side="right") - 1
    return (
        np.add.outer(firsts[:-1], [0, 1]).ravel(),
        2 * pairs + rows % 2,
        (rows - np.take(firsts, pairs)) // 2,
    )
