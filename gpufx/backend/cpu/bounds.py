"""Lower bounds on a band's costs, and the segments that they leave in the running."""

import numpy as np

from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.simd import DOUBLES, any_lane, load, minimum, peek, store, where
from gpufx.backend.protocol import Totals
from gpufx.inputs.arrays import Array


@loop
def lower_bounds(cost: Array, first: int, known: Array, sources: Array, out: Array) -> None:
    count, groups, rows, _ = cost.shape
    for b in range(count):
        for g in range(groups):
            for row in range(rows):
                inner = load(known, (b, peek(sources, row) + first + g * DOUBLES))
                store(out, (b, g, row, 0), minimum(inner, load(cost, (b, g, row, 0))))


@loop
def mark_wanted(cost: Array, first: int, totals: Totals, wanted: Array) -> None:
    before, after, prices, limits = totals
    count, groups, rows, _ = cost.shape
    below = 0 if prices.shape[1] else 1
    for b in range(count):
        for g in range(groups):
            start = first + g * DOUBLES
            longest = min(rows, after.shape[2] - DOUBLES - start)
            for q in range(after.shape[1] - 1, below - 1, -1):
                at = (b, q, start)
                if not any_lane(load(before, at) + load(after, at) <= limits[b, q]):
                    continue
                # With a free count, lanes build on each other; each pass settles one.
                for _ in range(0 if below else DOUBLES - 1):
                    _extend(cost, totals, wanted, b, g, q, below, start, min(longest, DOUBLES))
                _extend(cost, totals, wanted, b, g, q, below, start, longest)


@helper
def _extend(
    cost: Array, totals: Totals, wanted: Array, b: int, g: int, q: int, below: int, start: int,
    rows: int,
) -> None:  # fmt: skip
    before, after, prices, limits = totals
    here, limit = load(before, (b, q, start)) + (0.0 if below else prices[b, q]), limits[b, q]
    for row in range(rows):
        total, end = here + load(cost, (b, g, row, 0)), (b, q - below, start + row + 1)
        hopeful = total + load(after, end) <= limit
        if any_lane(hopeful):
            wanted[b, g, row] = 1
            store(before, end, minimum(where(hopeful, total, np.inf), load(before, end)))
