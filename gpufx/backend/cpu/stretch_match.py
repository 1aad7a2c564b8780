"""The best matches of stretches among sliding windows. Lanes are 16 stretches."""

import numpy as np

from gpufx.backend.constants import STRETCH_TAPS
from gpufx.backend.cpu.jit import loop, routine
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
)
from gpufx.backend.cpu.window_math import four_products
from gpufx.inputs.arrays import Array

_VARIANCE, _PER_DEVIATION = STRETCH_TAPS, STRETCH_TAPS + 1  # rows below a window's points
_RUN = 11 * FLOATS  # windows that stay in the first-level cache; an odd multiple spreads the rows


@loop
def stretch_match(means: Array, banks: Array, stretches: Array, floor: float, out: Array) -> None:
    windows = empty_aligned((STRETCH_TAPS + 2) * _RUN, np.float32).reshape(-1, _RUN)
    padded = np.zeros(means.shape[2] + FLOATS, np.float32)  # vectors run past the last window
    for b in range(len(means)):
        for channel in range(means.shape[1]):
            padded[:-FLOATS] = means[b, channel]
            for bank in range(len(banks)):
                first, count, gap = banks[bank, 0], banks[bank, 1], banks[bank, 2]
                templates, best = stretches[channel, bank], out[b, channel, bank]
                best[0], best[1] = -np.inf, np.inf
                for begin in range(0, count, _RUN):
                    run = min(_RUN, count - begin)
                    _centre(padded, first + begin, run, gap, floor, windows)
                    _compare(windows, run, templates, best)
                _finish(templates, best)


@routine
def _centre(series: Array, first: int, run: int, gap: int, floor: float, windows: Array) -> None:
    for j in range(0, run, FLOATS):
        level = variance = splat(np.float32(0))
        for k in range(STRETCH_TAPS):
            level += load(series, first + j + k * gap)
        level = level / STRETCH_TAPS
        for k in range(STRETCH_TAPS):
            value = load(series, first + j + k * gap) - level
            store(windows, (k, j), value)
            variance += value * value
        store(windows, (_VARIANCE, j), variance / STRETCH_TAPS)
        store(windows, (_PER_DEVIATION, j), 1 / (square_root(variance / STRETCH_TAPS) + floor))
    for j in range(run, run + -run % 4):  # the last window again, up to a whole four
        for k in range(len(windows)):
            windows[k, j] = windows[k, run - 1]


@routine
def _compare(windows: Array, run: int, templates: Array, best: Array) -> None:
    for left in range(0, templates.shape[1], FLOATS):
        match, miss = load(best, (0, left)), load(best, (1, left))
        for j in range(0, run, 4):
            a, b, c, d = four_products(templates, left, STRETCH_TAPS, windows, 0, j)
            twice = load(templates, (STRETCH_TAPS, left)) * 2
            for k, product in (j, a), (j + 1, b), (j + 2, c), (j + 3, d):
                match = maximum(match, product * peek(windows, (_PER_DEVIATION, k)))
                miss = minimum(miss, peek(windows, (_VARIANCE, k)) - product * twice)
        store(best, (0, left), match)
        store(best, (1, left), miss)


@routine
def _finish(templates: Array, best: Array) -> None:
    for left in range(0, templates.shape[1], FLOATS):
        size = load(templates, (STRETCH_TAPS, left))
        store(best, (0, left), square_root(maximum(1 - load(best, (0, left)), 0)))
        store(best, (1, left), square_root(maximum(load(best, (1, left)) + size * size, 0)))
