"""Features from runs of cells. Lanes are 16 series."""

import numpy as np

from gpufx.backend.constants import POOL_MAX, POOL_MEAN
from gpufx.backend.cpu.jit import loop
from gpufx.backend.cpu.simd import FLOATS, empty_aligned, load, maximum, minimum, peek, store
from gpufx.inputs.arrays import Array

_FEATURES = 64  # turned at once, so that each series gets whole cache lines


@loop
def pool(cells: Array, recipes: Array, out: Array) -> None:
    tile = empty_aligned(_FEATURES * FLOATS, np.float32).reshape(-1, FLOATS)
    for left in range(0, len(out), FLOATS):
        for top in range(0, len(recipes), _FEATURES):
            height = min(_FEATURES, len(recipes) - top)
            for k in range(height):
                way, first = peek(recipes, (top + k, 0)), peek(recipes, (top + k, 1))
                value = load(cells, (first, left))
                for row in range(first + 1, first + peek(recipes, (top + k, 2))):
                    other = load(cells, (row, left))
                    if way == POOL_MEAN:
                        value += other
                    else:
                        value = maximum(value, other) if way == POOL_MAX else minimum(value, other)
                store(tile, (k, 0), value / peek(recipes, (top + k, 3)))
            for series in range(left, min(left + FLOATS, len(out))):
                for k in range(height):
                    out[np.uintp(series), np.uintp(top + k)] = peek(tile, (k, series - left))
