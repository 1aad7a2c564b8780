"""The range search: a (min, x) matrix product for each query, in blocks of 16 x 16 cells.

Neighbouring ranges rank the candidates alike, so in one block few of them can be the nearest.
Bounds on their products over the block find those, and only they are multiplied out.
"""

from typing import Any

import numpy as np

from gpufx.backend.constants import OTHER_CLASS, SAME_CLASS
from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.simd import (
    FLOATS,
    any_lane,
    empty_aligned,
    greatest_lane,
    lane_bits,
    least_lane,
    load,
    lowest_bit,
    maximum,
    peek,
    splat,
    store,
    where,
)
from gpufx.backend.cpu.simd import minimum_of_positives as least
from gpufx.inputs.arrays import Array

_INF = np.float32(np.inf)
# A candidate is dropped only if it loses by more than rounding, with a product far from underflow.
_MARGIN, _TINY = np.float32(1 + 1e-5), np.float32(1e-9)
_LOWER, _UPPER = 0, 1


@loop
def range_search(
    cwpv: Array, cwed: Array, roles: Array, offset: float, joint: Array, alone: Array
) -> None:
    queries, candidates, ranges = cwpv.shape
    blocks, slots = ranges // FLOATS, -(-candidates // FLOATS) * FLOATS
    # All blocks of CWPV ranges, then the current block of CWED ranges, then ones.
    column, ones = blocks, blocks + 1
    panels = empty_aligned((blocks + 2) * slots * FLOATS, np.float32).reshape(-1, slots, FLOATS)
    panels[ones] = 1
    bounds = empty_aligned((blocks + 1) * 2 * slots, np.float32).reshape(-1, 2, slots)
    # Slots hold the candidates of the query's class, up to `split`, and then the others.
    sources, kept = np.empty(slots, np.intp), np.empty(slots, np.intp)
    every = np.arange(slots)
    for query in range(queries):
        split = _append(roles[query], SAME_CLASS, sources, 0)
        count = _append(roles[query], OTHER_CLASS, sources, split)
        bounds[:, _LOWER, count:], bounds[:, _UPPER, count:] = np.nan, np.inf  # never kept
        for term in range(2):
            table = cwed if term else cwpv
            for block in range(blocks):
                k, panel = block * FLOATS, column if term else block
                for slot in range(count):
                    store(panels, (panel, slot, 0), load(table, (query, sources[slot], k)))
                own = _nearest(panels, ones, 0, panel, every, 0, split)[0]
                other = _nearest(panels, ones, 0, panel, every, split, count)[0]
                missed = _missed(own, other, panels, ones, 0, panel, every, split, count, sources)
                store(alone, (term, k), load(alone, (term, k)) + missed)
                _shift_and_bound(panels, bounds, panel, count, least(own, other), offset)
                if term:
                    _count_column(panels, bounds, kept, split, count, sources, joint[block])


@helper
def _append(roles: Array, role: int, sources: Array, count: int) -> int:
    for j in range(len(roles)):
        if roles[j] == role:
            sources[count] = j
            count += 1
    return count


@helper
def _shift_and_bound(
    panels: Array, bounds: Array, panel: int, count: int, nearest: Any, offset: float
) -> None:
    """Add the offset. Bounds are in units of each range's least value, which keeps them tight."""
    shift = np.float32(offset)
    unit = 1.0 / maximum(nearest + shift, _TINY)
    for slot in range(count):
        values = load(panels, (panel, slot, 0)) + shift
        store(panels, (panel, slot, 0), values)
        bounds[panel, _LOWER, slot] = least_lane(values * unit)
        bounds[panel, _UPPER, slot] = greatest_lane(maximum(values, _TINY) * unit)


@helper
def _count_column(
    panels: Array, bounds: Array, kept: Array, split: int, count: int, sources: Array, errors: Array
) -> None:
    column = len(bounds) - 1
    for block in range(column):
        same, total = _contenders(bounds, block, column, split, count, kept)
        if same == total and same:
            continue
        for first in range(0, FLOATS, 4):
            own = _nearest(panels, block, first, column, kept, 0, same)
            other = _nearest(panels, block, first, column, kept, same, total if same else 0)
            for i in range(4):
                missed = splat(np.float32(1))
                if same:
                    missed = _missed(
                        own[i],
                        other[i],
                        panels,
                        block,
                        first + i,
                        column,
                        kept,
                        same,
                        total,
                        sources,
                    )
                cells = (block * FLOATS + first + i, 0)
                store(errors, cells, load(errors, cells) + missed)


@helper
def _contenders(bounds: Array, block: int, column: int, split: int, count: int, kept: Array) -> Any:
    """List the slots that may be nearest in a block: how many of the query's class, and of all."""
    limits = splat(_INF)
    for slot in range(0, count, FLOATS):
        uppers = load(bounds, (block, _UPPER, slot)) * load(bounds, (column, _UPPER, slot))
        limits = least(uppers, limits)
    limit, same, total = least_lane(limits) * _MARGIN, 0, 0
    for first in range(0, count, 4 * FLOATS):
        bits = 0
        for slot in range(first, min(first + 4 * FLOATS, count), FLOATS):
            lowers = load(bounds, (block, _LOWER, slot)) * load(bounds, (column, _LOWER, slot))
            bits |= lane_bits(lowers <= limit) << (slot - first)
        while bits:
            slot = first + lowest_bit(bits)
            kept[np.uintp(total)] = slot
            same, total, bits = same + (slot < split), total + 1, bits & (bits - 1)
    return same, total


@helper
def _nearest(
    panels: Array, block: int, lane: int, column: int, slots: Array, begin: int, end: int
) -> Any:
    """The least products of four lanes of the panel `block` with all of the panel `column`."""
    d0 = d1 = d2 = d3 = splat(_INF)
    for position in range(begin, end):
        slot = peek(slots, position)
        across = load(panels, (column, slot, 0))
        d0 = least(across * peek(panels, (block, slot, lane)), d0)
        d1 = least(across * peek(panels, (block, slot, lane + 1)), d1)
        d2 = least(across * peek(panels, (block, slot, lane + 2)), d2)
        d3 = least(across * peek(panels, (block, slot, lane + 3)), d3)
    return d0, d1, d2, d3


@helper
def _missed(
    own: Any,
    other: Any,
    panels: Array,
    block: int,
    lane: int,
    column: int,
    slots: Array,
    same: int,
    total: int,
    sources: Array,
) -> Any:
    """1 where the nearest candidate is of another class; among equals the lowest index counts."""
    if not any_lane(other == own):
        return where(other < own, 1.0, 0.0)
    nearest, first, missed = least(own, other), splat(_INF), splat(np.float32(1))
    for position in range(total):
        slot = peek(slots, position)
        products = load(panels, (column, slot, 0)) * peek(panels, (block, slot, lane))
        index = where(products == nearest, np.float32(peek(sources, slot)), _INF)
        missed = where(index < first, np.float32(position >= same), missed)
        first = least(index, first)
    return missed
