"""Wrapped phase variance. Lanes are 16 rows, against two columns: a third spills registers."""

from typing import Any

import numpy as np

from gpufx.backend.constants import PHASE_RUN, RADIANS_PER_UNIT
from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.simd import (
    FLOATS,
    add_widened,
    empty_aligned,
    load,
    peek,
    prefetch,
    splat,
    to_float32,
)
from gpufx.inputs.arrays import Array

_SAMPLES = 4 * PHASE_RUN  # a panel of rows stays in the first-level cache
_COLUMNS = 384


@loop
def phase_variance(rows: Array, columns: Array, out: Array) -> None:
    row_count, scales, n = rows.shape
    panel = empty_aligned(_SAMPLES * FLOATS, np.int32).reshape(_SAMPLES, FLOATS)
    sums = np.empty((_COLUMNS + 1, 2, FLOATS))
    results = np.empty((_COLUMNS, scales, FLOATS), np.float32)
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
                        for t in range(span):
                            panel[t, i] = peek(rows, (top + i, s, begin + t))
                    for j in range(0, width, 2):
                        two = left + j, left + min(j + 1, width - 1)
                        totals = _run_sums(panel, columns, two, s, begin, 0, min(PHASE_RUN, span))
                        for run in range(PHASE_RUN, span, PHASE_RUN):
                            end = min(run + PHASE_RUN, span)
                            more = _run_sums(panel, columns, two, s, begin, run, end)
                            totals = _add(totals, more)
                        for k in range(4):
                            add_widened(sums, (j + k // 2, k % 2, 0), totals[k])
                for j in range(width):
                    for i in range(FLOATS):
                        spread = peek(sums, (j, 1, i)) - peek(sums, (j, 0, i)) ** 2 * (1.0 / n)
                        results[j, s, i] = (spread if spread > 0 else 0.0) * factor
            for j in range(width):
                for i in range(height):
                    for s in range(scales):
                        out[np.uintp(top + i), np.uintp(left + j), s] = peek(results, (j, s, i))


@helper
def _run_sums(
    panel: Array, columns: Array, two: Any, s: int, begin: int, run: int, end: int
) -> Any:
    """The sum of the differences and of their squares, for each of `two` columns."""
    sum1 = sum2 = squares1 = squares2 = splat(np.float32(0))
    # The next columns lie too far off for the processor to guess.
    for t in range(begin + run, begin + run + PHASE_RUN, FLOATS):
        prefetch(columns, (two[0] + 2, s, t))
        prefetch(columns, (two[0] + 3, s, t))
    for t in range(run, end):
        phases = load(panel, (t, 0))
        d = to_float32(phases - peek(columns, (two[0], s, begin + t)))
        sum1, squares1 = sum1 + d, squares1 + d * d
        d = to_float32(phases - peek(columns, (two[1], s, begin + t)))
        sum2, squares2 = sum2 + d, squares2 + d * d
    return sum1, squares1, sum2, squares2


@helper
def _add(a: Any, b: Any) -> Any:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]
