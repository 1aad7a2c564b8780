"""CWPV and CWED over ranges of scales, for the search, the distances and the classifier."""

from typing import Any

import numpy as np

from gpufx.backend import Backend
from gpufx.inputs.arrays import Array, namespace, to_host

DEFAULT_OFFSET = 2.0
VARIANCE_FLOOR = 1e-4  # under it, phase variance is rounding and counts as 0
# Amplitudes at the largest scales are so small that their float32 squares would underflow.
_MAGNIFY = 2.0**36


def all_ranges(scales: int) -> np.ndarray:
    """(K, 2) half-open ranges of scale indices, ordered by start and then by end."""
    return np.stack(np.triu_indices(scales + 1, 1), axis=1)


def check_range(name: str, span: Any, scales: int) -> tuple[int, int]:
    """The user's half-open range of scale indices; None is all of them."""
    if span is None:
        return 0, scales
    values = to_host(span)
    if (
        values.shape != (2,)
        or values.dtype.kind not in "iu"
        or not 0 <= values[0] < values[1] <= scales
    ):
        raise ValueError(
            f"{name} must be (start, end) with 0 <= start < end <= {scales}, got {span!r}"
        )
    return int(values[0]), int(values[1])


def membership(ranges: np.ndarray, scales: int) -> np.ndarray:
    """(S, K) float32, 1 where a scale lies in a range, so that range sums are a matrix product."""
    index = np.arange(scales)[:, None]
    return ((ranges[:, 0] <= index) & (index < ranges[:, 1])).astype(np.float32)


def amplitude_unit(series: Array) -> Array:
    """(C, 1): the root of the mean variance of each channel of (N, C, n) training series."""
    xp = namespace(series)
    largest = xp.max(xp.abs(series), axis=(0, 2))[:, None]
    largest = xp.where(largest > 0, largest, 1.0)
    spread = xp.sqrt(xp.mean(xp.var(series / largest, axis=2), axis=0))[:, None]
    return largest * xp.where(spread > 0, spread, 1.0)


def floored(backend: Backend, variances: Array) -> Array:
    return backend.xp.where(variances < VARIANCE_FLOOR, 0.0, variances)


def squared_gaps(backend: Backend, rows: Array, columns: Array) -> Array:
    """Magnified float32 (N, M, S) from amplitudes (N, C, S) and (M, C, S) in units near 1."""
    xp, squares = backend.xp, 0.0
    for channel in range(rows.shape[1]):
        gaps = rows[:, None, channel, :] * _MAGNIFY - columns[None, :, channel, :] * _MAGNIFY
        squares = gaps * gaps + squares
    # The cap is a gap of 10^7 units, far past any that could be the nearest.
    return xp.astype(xp.minimum(squares, 1e36), xp.float32)


def range_terms(
    backend: Backend, variances: Array, gaps: Array, members: tuple[Array, Array], axis: int
) -> tuple[Array, Array]:
    """CWPV and CWED from `floored` variances and `squared_gaps`, with ranges on `axis` 0 or -1."""
    xp, sums = backend.xp, []
    for values, ranges in zip((variances, gaps), members, strict=True):
        *pairs, scales = values.shape
        flat = xp.reshape(values, (-1, scales))
        if axis == 0:
            sums.append(xp.reshape(backend.matmul(ranges.T, flat.T), (-1, *pairs)))
        else:
            sums.append(xp.reshape(backend.matmul(flat, ranges), (*pairs, -1)))
    sums[1] **= 0.5
    sums[1] *= 1 / _MAGNIFY
    return sums[0], sums[1]
