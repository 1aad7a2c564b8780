"""What the loops over sliding windows share. A window is (points, 16): lanes are series."""

from typing import Any

import numpy as np

from gpufx.backend.cpu.jit import helper
from gpufx.backend.cpu.simd import load, peek, splat, store
from gpufx.inputs.arrays import Array


@helper
def centre(series: Array, left: int, first: int, gap: int, size: int, window: Array) -> Any:
    """Fill `window` from `series` (n, W), whose ends repeat; return its level and its variance."""
    total = squares = splat(np.float32(0))
    for k in range(size):
        value = load(series, (min(max(first + k * gap, 0), len(series) - 1), left))
        store(window, (k, 0), value)
        total += value
    level = total / size
    for k in range(size):
        value = load(window, (k, 0)) - level
        store(window, (k, 0), value)
        squares += value * value
    return level, squares / size


@helper
def four_products(window: Array, size: int, templates: Array, top: int, column: int) -> Any:
    """With four columns of `templates`, from row `top`."""
    a = b = c = d = splat(np.float32(0))
    for k in range(size):
        value = load(window, (k, 0))
        a += value * peek(templates, (top + k, column))
        b += value * peek(templates, (top + k, column + 1))
        c += value * peek(templates, (top + k, column + 2))
        d += value * peek(templates, (top + k, column + 3))
    return a, b, c, d
