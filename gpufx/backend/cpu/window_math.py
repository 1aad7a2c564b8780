"""The product that the loops over sliding windows share."""

from typing import Any

import numpy as np

from gpufx.backend.cpu.jit import helper
from gpufx.backend.cpu.simd import load, peek, splat
from gpufx.inputs.arrays import Array


@helper
def four_products(lanes: Array, left: int, size: int, others: Array, top: int, column: int) -> Any:
    """Of 16 columns of `lanes` with each of four of `others`, over `size` rows from 0 and `top`."""
    a = b = c = d = splat(np.float32(0))
    for k in range(size):
        value = load(lanes, (k, left))
        a += value * peek(others, (top + k, column))
        b += value * peek(others, (top + k, column + 1))
        c += value * peek(others, (top + k, column + 2))
        d += value * peek(others, (top + k, column + 3))
    return a, b, c, d
