"""Wrapped phase variance. Lanes are 16 rows, against two columns at a time."""

from typing import Any

import numpy as np

from gpufx._inputs import Array
from gpufx.backend.constants import PHASE_RUN, RADIANS_PER_UNIT
from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.simd import (
    DOUBLES,
    FLOATS,
    add_widened,
    empty_aligned,
    load,
    maximum,
    splat,
    store,
    to_float32,
)

_SAMPLES = 4 * PHASE_RUN  # a panel of rows stays in the first-level cache
_COLUMNS = 256


@loop
def phase_variance(rows: Array, columns: Array, out: Array) -> None:
    row_count, scales, n = rows.shape
    panel = empty_aligned(_SAMPLES * FLOATS, np.int32).reshape(_SAMPLES, FLOATS)
    sums = np.empty((_COLUMNS + 1, 2, FLOATS))
    factor = RADIANS_PER_UNIT**2 / (n - 1)
    for top in range(0, row_count, FLOATS):
        height = min(FLOATS, row_count - top)
        for left in range(0, len(columns), _COLUMNS):
            width = min(_COLUMNS, len(columns) - left)
            for s in range(scales):
                sums[: width + 1] = 0.0
                for begin in range(0, n, _SAMPLES):
                    span = min(_SAMPLES, n - begin)
                    for i in range(height):
                        source = rows[top + i, s, begin:]
                        for t in range(span):
                            panel[t, i] = source[t]
                    for j in range(0, width, 2):
                        one = columns[left + j, s, begin:]
                        two = columns[left + min(j + 1, width - 1), s, begin:]
                        sum1 = sum2 = squares1 = squares2 = splat(np.float32(0))
                        for run in range(0, span, PHASE_RUN):
                            more = _run_sums(panel, one, two, run, min(run + PHASE_RUN, span))
                            sum1, squares1 = sum1 + more[0], squares1 + more[1]
                            sum2, squares2 = sum2 + more[2], squares2 + more[3]
                        add_widened(sums, (j, 0, 0), sum1)
                        add_widened(sums, (j, 1, 0), squares1)
                        add_widened(sums, (j + 1, 0, 0), sum2)
                        add_widened(sums, (j + 1, 1, 0), squares2)
                for j in range(width):
                    for lane in 0, DOUBLES:
                        total = load(sums, (j, 0, lane))
                        spread = load(sums, (j, 1, lane)) - total * total * (1.0 / n)
                        store(sums, (j, 0, lane), maximum(spread, 0.0) * factor)
                for i in range(height):
                    target = out[top + i, left:]
                    for j in range(width):
                        target[j, s] = sums[j, 0, i]


@helper
def _run_sums(panel: Array, one: Array, two: Array, begin: int, end: int) -> Any:
    sum1 = sum2 = squares1 = squares2 = splat(np.float32(0))
    for t in range(np.uintp(begin), np.uintp(end)):
        phases = load(panel, (t, 0))
        d1, d2 = to_float32(phases - one[t]), to_float32(phases - two[t])
        sum1, squares1 = sum1 + d1, squares1 + d1 * d1
        sum2, squares2 = sum2 + d2, squares2 + d2 * d2
    return sum1, squares1, sum2, squares2
