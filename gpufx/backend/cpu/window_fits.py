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
from gpufx.backend.cpu.jit import helper, loop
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
from gpufx.backend.cpu.window_math import centre, four_products
from gpufx.backend.protocol import Windows
from gpufx.inputs.arrays import Array


@loop
def window_fits(sources: Array, means: Array, floor: Array, windows: Windows, out: Array) -> None:
    banks, edges, templates, families, tie, faint = windows
    longest, tried = 0, templates.shape[1]
    for bank in range(len(banks)):
        longest = max(longest, banks[bank, 1])
    window = empty_aligned(longest * FLOATS, np.float32).reshape(-1, FLOATS)
    signed = empty_aligned(tried * FLOATS, np.float32).reshape(-1, FLOATS)
    sizes = empty_aligned(DIRECTIONS * FLOATS, np.float32).reshape(-1, FLOATS)
    slots = empty_aligned(WINDOW_SLOTS * FLOATS, np.float32).reshape(-1, FLOATS)
    for left in range(0, len(floor), FLOATS):
        least = load(floor, left)
        least_winner = square_root(least * faint)
        for bank in range(len(banks)):
            source, size, stride, first, top = banks[bank]
            series = sources[source]
            for cell in range(edges.shape[1] - 1):
                _clear(slots)
                for j in range(edges[bank, cell], edges[bank, cell + 1]):
                    level, variance = centre(series, left, first + j * stride, 1, size, window)
                    for column in range(0, tried, TEMPLATE_BLOCK):
                        four = four_products(window, size, templates, top, column)
                        for k in range(TEMPLATE_BLOCK):
                            store(signed, (column + k, 0), four[k])
                    bar = maximum(_sizes(signed, families, sizes) * (1 - tie), least_winner)
                    _note_fits(slots, sizes, 1 / (variance + least), bar)
                    _note(slots, LEVEL, level + load(means, (source, left)))
                    _note(slots, SPREAD, square_root(variance))
                for slot in range(WINDOW_SLOTS):
                    store(out, (bank, slot, cell, left), load(slots, (slot, 0)))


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
