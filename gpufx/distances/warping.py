"""Dynamic time warping on top of the backends' primitive. With window 0 it is Euclidean."""

import math
from numbers import Integral
from typing import Any

from gpufx._parameters import check_integer, check_number
from gpufx.backend import Backend
from gpufx.backend.scheduler import pieces
from gpufx.inputs.arrays import Array

CELL_OPERATIONS = 5
PRECISIONS = ("float64", "float32")
_FLOAT32_SAMPLES = 2**24  # past it, float32 cannot count the band's columns
_FLOAT32_EXPONENT = 40  # of the largest sample: its squares can be summed, and small gaps survive


def window_samples(window: Any, longest: int) -> int:
    """None is no limit, an integer is in samples, and a float is a share of the length."""
    if window is None:
        return longest
    if isinstance(window, Integral):
        return min(check_integer("window", window, minimum=0), longest)
    if check_number("window", window, zero=True) > 1:
        raise ValueError(f"window must be an integer, or a share from 0 to 1, got {window}")
    return math.ceil(window * longest - 1e-9)


def warped_distances(
    backend: Backend,
    rows: tuple[Array, Array],
    columns: tuple[Array, Array],
    window: int,
    partners: Array | None = None,
    precision: str = "float64",
) -> Array:
    """Distances (N, M) between two (values, lengths), or (N, K) to each row's `partners`."""
    xp, device = backend.xp, backend.device
    if partners is None:
        partners = xp.arange(columns[1].shape[0], dtype=xp.int64, device=device)[None, :]
    (count, channels, n), m = rows[0].shape, columns[0].shape[2]
    work = CELL_OPERATIONS * count * channels * n * min(2 * window + 1 + abs(n - m), m)
    unit = 1.0
    if precision == "float32":
        rows, columns, unit = _as_float32(backend, rows, columns)
    sides, blocks = [backend.asarray(array) for array in (*rows, *columns)], []
    # In pieces, so that an interrupted call stops soon even on long series.
    lanes = 2 * backend.lanes
    size = lanes * math.ceil(backend.chunk_operations / work / lanes)
    for some in pieces(partners.shape[1], size):
        blocks.append(xp.empty((count, some.stop - some.start), dtype=xp.float64, device=device))
        backend.dtw(*sides, backend.asarray(partners[:, some]), window, blocks[-1])  # type: ignore[call-arg]
    out = blocks[0] if len(blocks) == 1 else xp.concat(blocks, axis=1)
    out **= 0.5
    return out if unit == 1 else out * unit


def _as_float32(
    backend: Backend, *sides: tuple[Array, Array]
) -> tuple[tuple[Array, Array], tuple[Array, Array], float]:
    """Both sides in float32, and their unit: a power of two, which changes no rounding."""
    xp, longest = backend.xp, max(values.shape[2] for values, _ in sides)
    if longest > _FLOAT32_SAMPLES:
        raise ValueError(f"precision 'float32' takes {_FLOAT32_SAMPLES:,} samples, got {longest:,}")
    largest = max(float(xp.max(xp.abs(values))) for values, _ in sides)
    unit = 2.0 ** max(math.frexp(largest)[1] - _FLOAT32_EXPONENT, -1000)
    rows, columns = ((xp.astype(values / unit, xp.float32), lengths) for values, lengths in sides)
    return rows, columns, unit


def euclidean(backend: Backend, rows: Array, columns: Array) -> Array:
    """Distances (N, M) between (N, C, n) and (M, C, n), from differences, so that none cancels."""
    xp = backend.xp
    sides = [
        (side, xp.full(side.shape[0], side.shape[2], dtype=xp.int64, device=backend.device))
        for side in (rows, columns)
    ]
    return warped_distances(backend, sides[0], sides[1], 0)
