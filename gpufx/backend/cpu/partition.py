"""The partition step. Lanes are starts, and a block of costs serves every level while in cache."""

from typing import Any

import numpy as np

from gpufx.backend.constants import TOTAL_TIE
from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.simd import DOUBLES, any_lane, load, minimum, splat, store, where
from gpufx.backend.protocol import Band
from gpufx.inputs.arrays import Array

_BLOCK = 64
_LEVELS = 4  # that share each load of a cost


def partition(
    band: Band, best: Array, choice: Array, prices: Array, levels: range, max_size: int
) -> None:
    low, high = levels.start, levels.stop
    _partition(band.cost, band.lengths, band.first, best, choice, prices, low, high, max_size)


@loop
def _partition(
    cost: Array,
    lengths: Array,
    first: int,
    best: Array,
    choice: Array,
    prices: Array,
    low: int,
    high: int,
    max_size: int,
) -> None:
    count, groups, rows, _ = cost.shape
    top = 0 if prices.shape[1] else best.shape[1] - 1
    below = min(top, 1)  # how far down a level finds the totals of its rests
    minima = np.empty((high, rows // _BLOCK + 1, DOUBLES))
    spans = np.empty((high, 2), np.int64)
    sizes = np.empty(DOUBLES)
    for b in range(count):
        for g in range(min(groups - 1, (lengths[b] - first - 1) // DOUBLES), -1, -1):
            start = first + g * DOUBLES
            room = lengths[b] - start
            # A level's rows are those that leave a rest which its other segments can cover.
            for q in range(low, high):
                spans[q, 0] = max(room - DOUBLES - (q - 1) * max_size, 0) if top else 0
                spans[q, 1] = min(rows, room - below * (q - 1))
                if top and start > (top - q) * max_size:
                    spans[q, 1] = 0
            # Past the first block, totals depend on finished starts alone.
            for block in range(1, (min(rows, room) - 1) // _BLOCK + 1):
                q = low
                while q < high:
                    begin, end = _rows_in(block, spans[q, 0], spans[q, 1])
                    if q + _LEVELS <= high and _all_span(spans, q, block):
                        four = _least_of_four(cost, best, b, g, q - below, start, block)
                        for k in range(_LEVELS):
                            store(minima, (q + k, block, 0), four[k])
                        q += _LEVELS
                        continue
                    least = _least(cost, best, b, g, q - below, start, begin, end)
                    store(minima, (q, block, 0), least)
                    q += 1
            for q in range(low, high):
                if spans[q, 1] <= spans[q, 0]:
                    continue
                blocks = (spans[q, 1] - 1) // _BLOCK + 1
                begin, end = _rows_in(0, spans[q, 0], spans[q, 1])
                least = _least(cost, best, b, g, q - below, start, begin, end)
                store(minima, (q, 0, 0), least)
                for block in range(1, blocks):
                    least = minimum(load(minima, (q, block, 0)), least)
                price, known = 0.0 if top else prices[b, q], load(best, (b, q, start))
                if not top:  # with a free count, lanes build on each other; each pass settles one
                    for _ in range(DOUBLES):
                        store(best, (b, q, start), minimum(least + price, known))
                        near = _least(cost, best, b, g, q, start, 0, min(end, DOUBLES))
                        least = minimum(near, least)
                    store(minima, (q, 0, 0), minimum(near, load(minima, (q, 0, 0))))
                store(best, (b, q, start), minimum(least + price, known))
                limit = where(least < np.inf, least * (1.0 + TOTAL_TIE), -1.0)
                size = splat(np.inf)
                for block in range(blocks):
                    if any_lane((load(minima, (q, block, 0)) <= limit) & (size == np.inf)):
                        begin, end = _rows_in(block, spans[q, 0], spans[q, 1])
                        for row in range(begin, end):
                            total = _total(cost, best, b, g, q - below, start, row)
                            size = minimum(where(total <= limit, row + 1.0, np.inf), size)
                store(sizes, 0, where(size < np.inf, size, 0.0))
                for lane in range(DOUBLES):
                    choice[b, q, start + lane] = sizes[lane]


@helper
def _rows_in(block: int, begin: int, end: int) -> tuple[int, int]:
    return max(block * _BLOCK, begin), min((block + 1) * _BLOCK, end)


@helper
def _total(cost: Array, best: Array, b: int, g: int, q: int, start: int, row: int) -> Any:
    return load(cost, (b, g, row, 0)) + load(best, (b, q, start + row + 1))


@helper
def _least(
    cost: Array, best: Array, b: int, g: int, q: int, start: int, begin: int, end: int
) -> Any:
    even = odd = splat(np.inf)
    for row in range(begin, end - 1, 2):
        even = minimum(_total(cost, best, b, g, q, start, row), even)
        odd = minimum(_total(cost, best, b, g, q, start, row + 1), odd)
    if end > begin:
        even = minimum(_total(cost, best, b, g, q, start, end - 1), even)
    return minimum(even, odd)


@helper
def _all_span(spans: Array, first: int, block: int) -> bool:
    whole = True
    for q in range(first, first + _LEVELS):
        whole &= (spans[q, 0] <= block * _BLOCK) & ((block + 1) * _BLOCK <= spans[q, 1])
    return whole


@helper
def _least_of_four(cost: Array, best: Array, b: int, g: int, q: int, start: int, block: int) -> Any:
    """`_least` of a whole block, for the levels from `q`."""
    t0 = t1 = t2 = t3 = splat(np.inf)
    for row in range(block * _BLOCK, (block + 1) * _BLOCK):
        here, rest = load(cost, (b, g, row, 0)), start + row + 1
        t0 = minimum(here + load(best, (b, q, rest)), t0)
        t1 = minimum(here + load(best, (b, q + 1, rest)), t1)
        t2 = minimum(here + load(best, (b, q + 2, rest)), t2)
        t3 = minimum(here + load(best, (b, q + 3, rest)), t3)
    return t0, t1, t2, t3


@loop
def trace_ends(choice: Array, lengths: Array, ends: Array) -> None:
    count, segments = ends.shape
    for b in range(count):
        end = 0
        for k in range(segments):
            if end < lengths[b]:
                end += choice[b, min(segments - k, choice.shape[1] - 1), end]
                ends[b, k] = end
