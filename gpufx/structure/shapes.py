"""The six shapes: their names, parameters and curves."""

import math
from typing import Any

import numpy as np

from gpufx._parameters import check_choice
from gpufx.inputs.arrays import Array, namespace

# A shape's code is its position here, from 1.
SHAPES = ("constant", "straight", "exponential", "sinusoidal", "triangular", "trapezoidal")
PARAMETER_COUNTS = (1, 2, 3, 3, 3, 3)
# Which of a, b, c are in the data's unit; the others have none.
IN_DATA_UNITS = ((1, 1, 0), (1, 1, 0), (1, 0, 1), (1, 0, 1), (1, 1, 0), (1, 1, 0))


def allowed_shapes(shape: Any) -> tuple[int, ...]:
    """The positions in `SHAPES` that the user's `shape`, a name or several, stands for."""
    names = list(shape) if isinstance(shape, list | tuple | set | np.ndarray) else [shape]
    if not names:
        raise ValueError("shape must name at least one shape, got none")
    for name in names:
        check_choice("shape", name, (*SHAPES, "composite"))
    return tuple(i for i, name in enumerate(SHAPES) if name in names or "composite" in names)


def curve(codes: Array, a: Array, b: Array, c: Array, u: Array) -> Array:
    """Each shape's value at local time `u`, for arrays that broadcast."""
    xp = namespace(u)
    curves = (
        a + b * u,
        a * xp.where(codes == 3, b, 1.0) ** u + c,
        a * xp.sin(2 * math.pi * u + b) + c,
        a + b * (c - xp.abs(u - c)),
    )
    values = a + b * xp.minimum(xp.minimum(u, 1 - u), xp.where(codes == 6, (1 - c) / 2, 0.0))
    for code, candidate in enumerate(curves, start=2):
        values = xp.where(codes == code, candidate, values)
    return values
