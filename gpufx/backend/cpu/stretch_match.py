"""The best matches of stretches among sliding windows. Lanes are 16 series."""

import numpy as np

from gpufx.backend.constants import STRETCH_TAPS, TEMPLATE_BLOCK
from gpufx.backend.cpu.jit import loop
from gpufx.backend.cpu.simd import (
    FLOATS,
    empty_aligned,
    load,
    maximum,
    minimum,
    peek,
    square_root,
    store,
)
from gpufx.backend.cpu.window_math import centre, four_products
from gpufx.inputs.arrays import Array


@loop
def stretch_match(means: Array, banks: Array, stretches: Array, floor: float, out: Array) -> None:
    count = stretches.shape[3]
    window = empty_aligned(STRETCH_TAPS * FLOATS, np.float32).reshape(-1, FLOATS)
    best = empty_aligned(count * 2 * FLOATS, np.float32).reshape(count, 2, FLOATS)
    for channel in range(len(means)):
        series = means[channel]
        for left in range(0, means.shape[2], FLOATS):
            for bank in range(len(banks)):
                first, windows, gap = banks[bank]
                templates = stretches[channel, bank]
                for k in range(count):
                    store(best, (k, 0, 0), -np.inf)
                    store(best, (k, 1, 0), np.inf)
                for j in range(first, first + windows):
                    variance = centre(series, left, j, gap, STRETCH_TAPS, window)[1]
                    per_deviation = 1 / (square_root(variance) + floor)
                    for column in range(0, count, TEMPLATE_BLOCK):
                        four = four_products(window, STRETCH_TAPS, templates, 0, column)
                        for i in range(TEMPLATE_BLOCK):
                            k = column + i
                            size = peek(templates, (STRETCH_TAPS, k))
                            match = four[i] * per_deviation
                            miss = variance - four[i] * (size + size)
                            store(best, (k, 0, 0), maximum(load(best, (k, 0, 0)), match))
                            store(best, (k, 1, 0), minimum(load(best, (k, 1, 0)), miss))
                for k in range(count):
                    size = peek(templates, (STRETCH_TAPS, k))
                    two = 1 - load(best, (k, 0, 0)), load(best, (k, 1, 0)) + size * size
                    for i in range(2):
                        store(out, (channel, bank, k, i, left), square_root(maximum(two[i], 0)))
