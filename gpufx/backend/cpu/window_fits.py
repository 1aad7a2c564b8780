"""Fits of curves to sliding windows, pooled over cells. Lanes are 16 series."""

from typing import Any

import numpy as np

from gpufx.backend.constants import (
    DIRECTIONS,
    FAMILY_COUNT,
    FIT_MAX,
    FIT_SUM,
    LEVEL,
    SIZE_MAX,
    SPREAD,
    TEMPLATE_BLOCK,
    WIN_SUM,
    WINDOW_SLOTS,
)
from gpufx.backend.cpu.jit import helper, loop, routine
from gpufx.backend.cpu.simd import (
    FLOATS,
    empty_aligned,
    load,
    maximum,
    minimum,
    peek,
    splat,
    square_root,
    store,
    where,
)
from gpufx.backend.cpu.window_math import four_products
from gpufx.backend.protocol import Windows
from gpufx.inputs.arrays import Array

_FEW = 5  # series, for which a lane for each cell is faster than a lane for each series


@loop
def window_fits(
    sources: Array, means: Array, floor: Array, count: int, windows: Windows, out: Array
) -> None:
    banks, edges, cells = windows.banks, windows.edges, out.shape[2]
    # A window's points, its products with the templates, its sizes, and a cell's slots.
    ends = np.cumsum(np.array([banks[:, 1].max(), windows.templates.shape[1], DIRECTIONS]))
    rows = empty_aligned((ends[2] + WINDOW_SLOTS) * FLOATS, np.float32).reshape(-1, FLOATS)
    slots = rows[ends[2] :]
    scratch = rows[: ends[0]], rows[ends[0] : ends[1]], rows[ends[1] : ends[2]], slots
    for left in range(0, count, FLOATS):
        for bank in range(len(banks)):
            source, stride, first = banks[bank, 0], banks[bank, 2], banks[bank, 3]
            if count - left <= _FEW and cells <= FLOATS:
                for b in range(left, count):
                    numbers = floor[b], means[source, b]
                    _fit_alone(sources[source], b, numbers, windows, bank, scratch, out[bank])
                continue
            series, least, mean = sources[source], load(floor, left), load(means, (source, left))
            for cell in range(cells):
                start, run = (
                    first + edges[bank, cell] * stride,
                    edges[bank, cell + 1] - edges[bank, cell],
                )
                _clear(slots)
                _fit_run(series, left, start, run, (least, mean), windows, bank, scratch)
                for slot in range(WINDOW_SLOTS):
                    store(out, (bank, slot, cell, left), load(slots, (slot, 0)))


@loop
def _fit_alone(
    series: Array, b: int, numbers: Any, windows: Windows, bank: int, scratch: Any, out: Array
) -> None:
    """One series, with a cell in each lane. Cells differ by one window at most."""
    size, stride, first = windows.banks[bank, 1], windows.banks[bank, 2], windows.banks[bank, 3]
    edges, slots = windows.edges[bank], scratch[3]
    shorter = edges[-1] // (len(edges) - 1)
    shifted = np.zeros((shorter * stride + size, FLOATS), np.float32)
    for cell in range(len(edges) - 1):
        for t in range(len(shifted)):
            shifted[t, cell] = series[
                min(max(first + edges[cell] * stride + t, 0), len(series) - 1), b
            ]
    _clear(slots)
    lanes = splat(numbers[0]), splat(numbers[1])
    for done, run in (0, shorter), (shorter, 1):
        _fit_run(shifted, np.intp(0), done * stride, run, lanes, windows, bank, scratch)
        for cell in range(len(edges) - 1):
            if edges[cell + 1] - edges[cell] == done + run:
                for slot in range(WINDOW_SLOTS):
                    out[slot, cell, b] = slots[slot, cell]


@routine
def _fit_run(
    series: Array, left: int, start: int, run: int, numbers: Any, windows: Windows, bank: int,
    scratch: Any,
) -> None:  # fmt: skip
    """Add `run` windows from sample `start` to the slots. `numbers` are the floor and the mean."""
    (banks, _, templates, families, tie, faint), (window, signed, sizes, slots) = windows, scratch
    size, stride, top, (least, mean) = banks[bank, 1], banks[bank, 2], banks[bank, 4], numbers
    least_winner = square_root(least * faint)
    for j in range(run):
        level, variance = _centre(series, left, start + j * stride, size, window)
        for column in range(0, len(signed), TEMPLATE_BLOCK):
            a, b, c, d = four_products(window, 0, size, templates, top, column)
            for k, product in (0, a), (1, b), (2, c), (3, d):
                store(signed, (column + k, 0), product)
        bar = maximum(_sizes(signed, families, sizes) * (1 - tie), least_winner)
        _note_fits(slots, sizes, 1 / (variance + least), bar)
        _note(slots, LEVEL, level + mean)
        _note(slots, SPREAD, square_root(variance))


@helper
def _centre(series: Array, left: int, first: int, size: int, window: Array) -> Any:
    """Fill `window` from `series` (n, W), whose ends repeat; return its level and its variance."""
    total = squares = splat(np.float32(0))
    for k in range(size):
        value = load(series, (min(max(first + k, 0), len(series) - 1), left))
        store(window, (k, 0), value)
        total += value
    level = total / size
    for k in range(size):
        value = load(window, (k, 0)) - level
        store(window, (k, 0), value)
        squares += value * value
    return level, squares / size


@helper
def _clear(slots: Array) -> None:
    for slot in range(WINDOW_SLOTS):
        store(slots, (slot, 0), 0)
    for slot in LEVEL, SPREAD:
        store(slots, (slot + 1, 0), -np.inf)
        store(slots, (slot + 2, 0), np.inf)


@helper
def _sizes(signed: Array, families: Array, sizes: Array) -> Any:
    """Each family's best fit upwards and downwards; returns the greatest."""
    best = zero = splat(np.float32(0))
    for family in range(FAMILY_COUNT):
        high = low = zero
        for column in range(peek(families, family), peek(families, family + 1)):
            value = load(signed, (column, 0))
            high, low = maximum(high, value), minimum(low, value)
        store(sizes, (2 * family, 0), high)
        store(sizes, (2 * family + 1, 0), zero - low)
        best = maximum(best, maximum(high, zero - low))
    return best


@helper
def _note_fits(slots: Array, sizes: Array, per_variance: Any, bar: Any) -> None:
    for k in range(DIRECTIONS):
        size = load(sizes, (k, 0))
        fit = size * size * per_variance
        store(slots, (FIT_SUM + k, 0), load(slots, (FIT_SUM + k, 0)) + fit)
        store(slots, (FIT_MAX + k, 0), maximum(load(slots, (FIT_MAX + k, 0)), fit))
        store(slots, (SIZE_MAX + k, 0), maximum(load(slots, (SIZE_MAX + k, 0)), size))
        store(slots, (WIN_SUM + k, 0), load(slots, (WIN_SUM + k, 0)) + where(bar < size, 1, 0))


@helper
def _note(slots: Array, slot: int, value: Any) -> None:
    store(slots, (slot, 0), load(slots, (slot, 0)) + value)
    store(slots, (slot + 1, 0), maximum(load(slots, (slot + 1, 0)), value))
    store(slots, (slot + 2, 0), minimum(load(slots, (slot + 2, 0)), value))
