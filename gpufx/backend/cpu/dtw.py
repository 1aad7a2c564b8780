"""Dynamic time warping. Lanes are 8 partners, or 16 in float32 and four rows advance together."""

from typing import Any

import numpy as np

from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.simd import (
    DOUBLES,
    empty_aligned,
    lanes_of,
    load,
    minimum,
    peek,
    splat,
    store,
    where,
)
from gpufx.backend.scheduler import pieces
from gpufx.inputs.arrays import Array

_STRIP = 4
_VECTORS_A_CALL = 10**8  # about a tenth of a second, after which an interrupt gets its turn


def dtw(
    rows: Array,
    row_lengths: Array,
    columns: Array,
    column_lengths: Array,
    partners: Array,
    window: int,
    out: Array,
) -> None:
    # None compiles a loop without the further channels.
    channels = rows.shape[1] if rows.shape[1] > 1 else None
    (count, depth, n), m, lanes = rows.shape, columns.shape[2], DOUBLES * 8 // rows.itemsize
    totals = empty_aligned((m + 1) * lanes, rows.dtype)
    spread = max(n, m) - int(min(row_lengths.min(), column_lengths.min()))
    strips, each = -(-n // _STRIP), _STRIP * depth * min(2 * window + _STRIP + 2 * spread, m)
    shared = columns, column_lengths, window, channels, totals
    if count * -(-out.shape[1] // lanes) * strips * each <= 10 * _VECTORS_A_CALL:
        _dtw(rows, row_lengths, partners, out, 0, out.shape[1], 0, strips, *shared)
        return
    for r in range(count):
        arrays = [side[r % len(side), None] for side in (rows, row_lengths, partners, out)]
        for some in pieces(out.shape[1], lanes):
            for part in pieces(strips, max(_VECTORS_A_CALL // each, 1)):
                _dtw(*arrays, some.start, some.stop, part.start, part.stop, *shared)


@loop
def _dtw(
    rows: Array,
    row_lengths: Array,
    partners: Array,
    out: Array,
    first_partner: int,
    partner_stop: int,
    first_strip: int,
    strip_stop: int,
    columns: Array,
    column_lengths: Array,
    window: int,
    channels: int | None,
    totals: Array,
) -> None:
    """Later strips go on from `totals`, so a call with only some takes one row and one vector."""
    _, depth, longest = columns.shape
    width = lanes_of(rows)
    panel = empty_aligned(longest * depth * width, rows.dtype)  # time, channel, lane
    sizes, results = np.empty(width, rows.dtype), np.empty(width, rows.dtype)
    shared, strips = len(partners) == 1, (first_strip, strip_stop)
    for first in range(first_partner, partner_stop, width):
        lanes, shortest, widest = min(width, partner_stop - first), 0, 0
        for r in range(len(rows)):
            if r == 0 or not shared:
                for lane in range(width):
                    partner = partners[r, first + min(lane, lanes - 1)]
                    sizes[lane] = column_lengths[partner]
                    for c in range(depth):
                        for t in range(longest):
                            panel[(t * depth + c) * width + lane] = peek(columns, (partner, c, t))
                shortest, widest = int(sizes.min()), int(sizes.max())
            n = row_lengths[r]
            if window == 0 and shortest == widest == n:
                store(results, 0, _diagonal(rows[r], n, panel))
            else:
                extent = load(sizes, 0), shortest, widest
                _warp(rows[r], n, strips, panel, extent, window, totals, channels)
                for lane in range(lanes):
                    results[lane] = totals[int(sizes[lane]) * width + lane]
            for lane in range(lanes):
                out[r, first + lane] = results[lane]


@helper
def _diagonal(x: Array, n: int, panel: Array) -> Any:
    depth = len(x)
    s0 = s1 = s2 = s3 = splat(x.dtype.type(0))
    for c in range(depth):
        for t in range(0, n - 3, 4):
            s0, s1 = (
                s0 + _square(x, c, t, panel, t, depth),
                s1 + _square(x, c, t + 1, panel, t + 1, depth),
            )
            s2 += _square(x, c, t + 2, panel, t + 2, depth)
            s3 += _square(x, c, t + 3, panel, t + 3, depth)
        for t in range(n - n % 4, n):
            s0 += _square(x, c, t, panel, t, depth)
    return (s0 + s1) + (s2 + s3)


@helper
def _square(x: Array, c: int, i: int, panel: Array, j: int, depth: int) -> Any:
    gap = load(panel, (j * depth + c) * lanes_of(x)) - peek(x, (c, i))
    return gap * gap


@helper
def _warp(
    x: Array,
    n: int,
    strips: tuple[int, int],
    panel: Array,
    extent: Any,
    window: int,
    totals: Array,
    channels: int | None,
) -> None:
    """Leave the table's last row in `totals`, whose entry j + 1 is column j."""
    real, width, (sizes, shortest, widest) = x.dtype.type, lanes_of(x), extent
    # The band is low <= j - i <= high, for each lane.
    gap = sizes - float(n)
    low = minimum(gap, 0.0) - float(window)
    band = low, gap - low
    for j in range(0 if strips[0] else widest + 1):
        store(totals, j * width, np.inf)
    # The first strip reaches above the table, so that the last ends on its last row.
    origin = -(-n % _STRIP)
    for top in range(origin + strips[0] * _STRIP, min(origin + strips[1] * _STRIP, n), _STRIP):
        begin = max(top + min(shortest - n, 0) - window, 0)
        end = min(top + _STRIP + max(widest - n, 0) + window, widest)
        inner_begin = min(max(top + _STRIP - 1 + min(widest - n, 0) - window, begin), end)
        inner_end = max(min(top + max(shortest - n, 0) + window + 1, end), inner_begin)
        if top < 0:
            inner_end = inner_begin
        state = (
            splat(real(0)) if top == 0 else load(totals, begin * width),
            splat(real(0.0 if top == -1 else np.inf)),
            splat(real(0.0 if top == -2 else np.inf)),
            splat(real(0.0 if top == -3 else np.inf)),
            splat(real(np.inf)),
        )
        store(totals, begin * width, np.inf)
        for j in range(begin, inner_begin):
            state = _column(x, top, j, panel, totals, state, band, channels)
        for j in range(inner_begin, inner_end):
            state = _column(x, top, j, panel, totals, state, None, channels)
        for j in range(inner_end, end):
            state = _column(x, top, j, panel, totals, state, band, channels)


@helper
def _column(
    x: Array, top: int, j: int, panel: Array, totals: Array, left: Any, band: Any, channels: Any
) -> Any:
    """Column j of a strip, with the row above it first, from the same for column j - 1."""
    above = load(totals, (j + 1) * lanes_of(x))
    d0 = _cell(x, top, j, panel, minimum(minimum(above, left[0]), left[1]), band, channels)
    d1 = _cell(x, top + 1, j, panel, minimum(minimum(left[1], left[2]), d0), band, channels)
    d2 = _cell(x, top + 2, j, panel, minimum(minimum(left[2], left[3]), d1), band, channels)
    d3 = _cell(x, top + 3, j, panel, minimum(minimum(left[3], left[4]), d2), band, channels)
    store(totals, (j + 1) * lanes_of(x), d3)
    return above, d0, d1, d2, d3


@helper
def _cell(x: Array, i: int, j: int, panel: Array, total: Any, band: Any, channels: Any) -> Any:
    if band is not None and i < 0:
        return splat(x.dtype.type(np.inf))
    if channels is None:
        total += _square(x, 0, i, panel, j, 1)
    else:
        for c in range(channels):
            total += _square(x, c, i, panel, j, channels)
    if band is None:
        return total
    return where((band[0] <= float(j - i)) & (float(j - i) <= band[1]), total, np.inf)
