"""The range search: a (min, x) matrix product for each query, in register tiles of 4 x 16 cells."""

from typing import Any

import numpy as np

from gpufx._inputs import Array
from gpufx.backend.constants import EXCLUDED, OTHER_CLASS, SAME_CLASS
from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.simd import FLOATS, any_lane, empty_aligned, load, splat, store, where
from gpufx.backend.cpu.simd import minimum_of_positives as least

_INF = np.float32(np.inf)


@loop
def range_search(
    cwpv: Array, cwed: Array, roles: Array, offset: float, joint: Array, alone: Array
) -> None:
    queries, candidates, ranges = cwpv.shape
    # Candidates are packed with the query's class first; `order` lists their slots by index.
    rows = np.empty((ranges // 4, candidates, 4), np.float32)
    panel = empty_aligned(candidates * FLOATS, np.float32).reshape(candidates, FLOATS)
    ones = np.ones((1, candidates, 4), np.float32)
    sources, order = np.empty(candidates, np.uintp), np.empty(candidates, np.uintp)
    shift = np.float32(offset)
    for query in range(queries):
        split = 0
        for j in range(candidates):
            split += roles[query, j] == SAME_CLASS
        same, count = 0, split
        for j in range(candidates):
            if roles[query, j] != EXCLUDED:
                slot = count if roles[query, j] == OTHER_CLASS else same
                sources[slot], order[same + count - split] = j, slot
                count, same = (count + 1, same) if slot >= split else (count, same + 1)
        for term in range(2):
            table = cwed if term else cwpv
            for k in range(0, ranges, FLOATS):
                for slot in range(count):
                    store(panel, (slot, 0), load(table, (query, sources[slot], k)))
                missed = _scan(ones, 0, panel, order, split, count)
                store(alone, (term, k), load(alone, (term, k)) + missed)
                for slot in range(count):
                    store(panel, (slot, 0), load(panel, (slot, 0)) + shift)
                if term:
                    _count_panel(rows, panel, order, split, count, joint, k // FLOATS)
                    continue
                for part in range(FLOATS // 4):
                    for slot in range(count):
                        for lane in range(4):
                            rows[k // 4 + part, slot, lane] = panel[slot, 4 * part + lane]


@helper
def _count_panel(
    rows: Array, panel: Array, order: Array, split: int, count: int, joint: Array, column: int
) -> None:
    for tile in range(len(rows)):
        own, other = (
            _nearest(rows, tile, panel, 0, split),
            _nearest(rows, tile, panel, split, count),
        )
        for i in range(4):
            row = 4 * tile + i
            missed = where(other[i] < own[i], 1.0, 0.0)
            if any_lane(other[i] == own[i]):
                missed = _scan(rows, row, panel, order, split, count)
            store(joint, (column, row, 0), load(joint, (column, row, 0)) + missed)


@helper
def _nearest(rows: Array, tile: int, panel: Array, begin: int, end: int) -> Any:
    d0 = d1 = d2 = d3 = splat(_INF)
    for slot in range(np.uintp(begin), np.uintp(end)):
        column = load(panel, (slot, 0))
        d0, d1 = least(column * rows[tile, slot, 0], d0), least(column * rows[tile, slot, 1], d1)
        d2, d3 = least(column * rows[tile, slot, 2], d2), least(column * rows[tile, slot, 3], d3)
    return d0, d1, d2, d3


@helper
def _scan(rows: Array, row: int, panel: Array, order: Array, split: int, count: int) -> Any:
    """1 where the nearest candidate is of another class; among equals the lowest index counts."""
    nearest, missed = splat(_INF), splat(np.float32(1))
    for j in range(count):
        slot = order[j]
        distance = load(panel, (slot, 0)) * rows[row >> 2, slot, row & 3]
        missed = where(distance < nearest, np.float32(slot >= split), missed)
        nearest = least(distance, nearest)
    return missed
