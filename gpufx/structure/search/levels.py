"""The exact search for level changes under a price, in about linear time.

A local test first rules out most positions as breaks. Functional pruning (Maidstone and others)
then searches the rest: it keeps a segment's end only while that is the best for some level.
docs/search.md has the proofs.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpufx.backend import Backend
from gpufx.backend.constants import CONSTANT, TOTAL_TIE
from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.simd import (
    DOUBLES,
    lane_bits,
    load,
    lowest_bit,
    maximum,
    minimum,
    peek,
    splat,
)
from gpufx.backend.limits import chunk_size
from gpufx.backend.scheduler import map_chunks, progress_of
from gpufx.inputs.arrays import Array
from gpufx.structure.samples import Samples, padded
from gpufx.structure.search.problem import Problem

_WINDOW = 16  # samples to each side of a position; more leave fewer positions, and take longer
_TURN = 20_000_000  # pieces to update before Python gets to see an interrupt
# A piece is the levels up to _HIGH, for which one end is the best; it has that segment's moments.
_HIGH, _END, _COUNT, _MEAN, _TOTAL, _FIELDS = range(6)


def level_ends(problem: Problem) -> np.ndarray:
    """Ends (B, p), filled up with each length. The problem must be on the host, with prices."""
    backend, (count, _, n) = problem.backend, problem.samples.values.shape
    charge, size = problem.model.charges(1)[CONSTANT], chunk_size(backend, count, 40 * n, 1e3 * n)
    parts = map_chunks(backend, _search_all, [problem.samples], charge, size=size)
    return padded([ends for _, ends in parts])


def _search_all(backend: Backend, samples: Samples, charge: float) -> np.ndarray:
    values, lengths = backend.asarray(samples.values[:, 0]), backend.asarray(samples.lengths)
    roots = samples.prices[:, 0] * math.sqrt(charge)  # a segment costs their square
    largest = np.maximum(values.max(axis=1), -values.min(axis=1))
    units = np.maximum(np.maximum(roots, 1e-120 * largest), 1e-300)  # so that no square overflows
    count, n = values.shape
    edges, counts = np.empty((count, n + 1), np.int64), np.zeros(count, np.int64)
    tables = values, lengths, roots, units, edges, counts, np.empty(n + 1, np.int64)

    def turns() -> Iterator[None]:
        b, k, pieces = 0, -1, np.empty((0, _FIELDS))
        while b < count:
            b, k, pieces = _take_turn(*tables, b, k, pieces, _TURN)
            yield

    deque(progress_of(turns(), "segmenting"), maxlen=0)
    return np.take_along_axis(edges, np.minimum(np.arange(counts.max()), counts[:, None] - 1), 1)


@loop
def _take_turn(
    values: Array, lengths: Array, roots: Array, units: Array, edges: Array, counts: Array,
    following: Array, b: int, k: int, pieces: Array, turn: int,
) -> tuple[int, int, Array]:  # fmt: skip
    """Go on from edge k of series b. A finished series' first `counts` edges are its ends."""
    while b < len(lengths) and turn > 0:
        y, own, price = values[b, : lengths[b]], edges[b], max((roots[b] / units[b]) ** 2, 1e-300)
        if k < 0:
            counts[b] = _possible_edges(y, roots[b], own)
            k, pieces = counts[b] - 2, np.zeros((1, _FIELDS))
            pieces[0, _HIGH], pieces[0, _END] = np.inf, k + 1
        pieces, k, turn = _advance(y, 1 / units[b], price, own, k, pieces, following, turn)
        if k < 0:
            counts[b], b = _trace(own, counts[b] - 1, following), b + 1
    return b, k, pieces


@loop
def _possible_edges(y: Array, root: float, edges: Array) -> int:
    """List 0, the positions that an optimal partition can break at, and n; give their count."""
    n, count, shares = len(y), 0, 1.0 / np.arange(1, _WINDOW + 1)
    margins = 0.5 * root * np.sqrt(shares)
    margins[-1] = 0.0  # a segment may be longer than the window
    first = min(_WINDOW, n)
    stop = first + max(n - 2 * _WINDOW, 0) // DOUBLES * DOUBLES
    for at in range(first):
        edges[count], count = at, count + 1
    for at in range(first, stop, DOUBLES):
        above_left, below_left = _middle_bounds(y, at - 1, -1, shares, margins)
        above_right, below_right = _middle_bounds(y, at, 1, shares, margins)
        slack = maximum(load(y, at), 0.0 - load(y, at)) * 1e-14 + 1e-4 * root
        bits = lane_bits((above_left <= below_right + slack) | (above_right <= below_left + slack))
        while bits:
            edges[count], count, bits = at + lowest_bit(bits), count + 1, bits & (bits - 1)
    for at in range(stop, n + 1):
        edges[count], count = at, count + 1
    return count


@helper
def _middle_bounds(y: Array, start: int, step: int, shares: Array, margins: Array) -> Any:
    """What the middle of a break's two levels lies above if this side is the lower; else below."""
    total, highest, lowest = splat(0.0), splat(-np.inf), splat(np.inf)
    above, below = lowest, highest
    for k in range(_WINDOW):
        total += load(y, start + step * k)
        mean = total * peek(shares, k)
        highest, lowest = maximum(mean, highest), minimum(mean, lowest)
        above = minimum(maximum(mean + peek(margins, k), highest), above)
        below = maximum(minimum(mean - peek(margins, k), lowest), below)
    return above, below


@loop
def _advance(
    y: Array,
    scale: float,
    price: float,
    edges: Array,
    k: int,
    old: Array,
    following: Array,
    turn: int,
) -> tuple[Array, int, int]:
    """Find the best end for the starts from edge k down, while the turn lasts."""
    size = len(old)
    room = 4 * size + 256
    pieces = np.empty((2, room, _FIELDS))
    for p, field in np.ndindex(size, _FIELDS):
        pieces[k & 1, p, field] = old[p, field]
    while k >= 0 and turn > 0 and 2 * size < room:
        here, there, start, m = k & 1, 1 - (k & 1), edges[k], edges[k + 1] - edges[k]
        total = squares = 0.0
        for i in range(start + 1, start + m):
            rise = (y[i] - y[start]) * scale
            total, squares = total + rise, squares + rise * rise
        mean, error, least = y[start] * scale + total / m, squares - total * total / m, np.inf
        for p in range(size):
            count, gap = pieces[here, p, _COUNT], mean - pieces[here, p, _MEAN]
            pull = gap * (m / (count + m))
            pieces[here, p, _COUNT] = count + m
            pieces[here, p, _MEAN] += pull
            pieces[here, p, _TOTAL] += error + count * pull * gap
            least = min(least, pieces[here, p, _TOTAL])
        end, limit, low, kept, covered = np.inf, least + price, -np.inf, 0, -np.inf
        for p in range(size):
            lead, high = limit - pieces[here, p, _TOTAL], pieces[here, p, _HIGH]
            if pieces[here, p, _TOTAL] <= least + TOTAL_TIE * (least + price):
                end = min(end, pieces[here, p, _END])
            radius = math.sqrt(max(lead, 0.0) / pieces[here, p, _COUNT])
            left = max(pieces[here, p, _MEAN] - radius, low)
            right, low = min(pieces[here, p, _MEAN] + radius, high), high
            if lead >= 0 and left <= right:
                if covered < left:
                    kept = _add(pieces, there, kept, left, k, 0.0, 0.0, limit)
                kept, covered = _add(
                    pieces, there, kept, right, pieces[here, p, _END], pieces[here, p, _COUNT],
                    pieces[here, p, _MEAN], pieces[here, p, _TOTAL],
                ), right  # fmt: skip
        turn -= size + m
        size, following[k] = _add(pieces, there, kept, np.inf, k, 0.0, 0.0, limit), int(end)
        k -= 1
    return pieces[k & 1, :size], k, turn


@helper
def _add(
    pieces: Array, side: int, p: int, high: float, end: float, count: float, mean: float,
    total: float,
) -> int:  # fmt: skip
    pieces[side, p, _HIGH], pieces[side, p, _END], pieces[side, p, _COUNT] = high, end, count
    pieces[side, p, _MEAN], pieces[side, p, _TOTAL] = mean, total
    return p + 1


@loop
def _trace(edges: Array, last: int, following: Array) -> int:
    count = k = 0
    while k < last:
        k = following[k]
        edges[count], count = edges[k], count + 1
    return count
