"""From features to coordinates. Lanes are 16 features."""

from typing import Any

import numpy as np

from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.simd import FLOATS, load, maximum, minimum, peek, store
from gpufx.inputs.arrays import Array

_SATURATED = 4.6  # half of where tanh is 1 in float32


@loop
def squash(table: Array, columns: Array, numbers: Array, out: Array) -> None:
    width = len(columns)
    padded = np.ones((4, width + FLOATS), np.float32)
    padded[:, :width] = numbers
    row = np.zeros(width + FLOATS, np.float32)
    for b in range(len(table)):
        for k in range(width):
            row[np.uintp(k)] = peek(table, (b, peek(columns, k)))
        for k in range(0, width, FLOATS):
            value = _tanh((load(row, k) - load(padded, (0, k))) * load(padded, (1, k)))
            store(row, k, (value - load(padded, (2, k))) * load(padded, (3, k)))
        for k in range(width):
            out[np.uintp(b), np.uintp(k)] = peek(row, k)


@helper
def _tanh(x: Any) -> Any:
    """Lambert's continued fraction p / q for half the angle, doubled: exact to float32."""
    half = maximum(minimum(x * 0.5, _SATURATED), -_SATURATED)
    square = half * half
    p = half * (((square + 378) * square + 17325) * square + 135135)
    q = ((square * 28 + 3150) * square + 62370) * square + 135135
    return p * q * 2 / (p * p + q * q)
