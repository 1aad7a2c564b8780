"""CWPV and CWED over ranges of scales, for the search, the distances and the classifier."""

import numpy as np

from gpufx._inputs import Array
from gpufx.backend import Backend

DEFAULT_OFFSET = 2.0
VARIANCE_FLOOR = 1e-4  # under it, phase variance is rounding and counts as 0
# Amplitudes at the largest scales are so small that their float32 squares would underflow.
_MAGNIFY = 2.0**36


def all_ranges(scales: int) -> np.ndarray:
    """(K, 2) half-open ranges of scale indices, ordered by start and then by end."""
    return np.stack(np.triu_indices(scales + 1, 1), axis=1)


def membership(ranges: np.ndarray, scales: int) -> np.ndarray:
    """(S, K) float32, 1 where a scale lies in a range, so that range sums are a matrix product."""
    index = np.arange(scales)[:, None]
    return ((ranges[:, 0] <= index) & (index < ranges[:, 1])).astype(np.float32)


def amplitude_unit(backend: Backend, series: Array) -> Array:
    """(C, 1): the root of the mean variance of each channel of (N, C, n) training series."""
    xp = backend.xp
    largest = xp.max(xp.abs(series), axis=(0, 2))[:, None]
    largest = xp.where(largest > 0, largest, 1.0)
    spread = xp.sqrt(xp.mean(xp.var(series / largest, axis=2), axis=0))[:, None]
    return largest * xp.where(spread > 0, spread, 1.0)


def phase_terms(backend: Backend, variances: Array, members: Array) -> Array:
    """CWPV (N, M, K) float32 from variances (N, M, S)."""
    kept = backend.xp.where(variances < VARIANCE_FLOOR, 0.0, variances)
    return _range_sums(backend, kept, members)


def amplitude_terms(backend: Backend, rows: Array, columns: Array, members: Array) -> Array:
    """CWED (N, M, K) float32 from amplitudes (N, C, S) and (M, C, S) in units near 1."""
    xp = backend.xp
    squares = None
    for channel in range(rows.shape[1]):
        gaps = rows[:, None, channel, :] * _MAGNIFY - columns[None, :, channel, :] * _MAGNIFY
        gaps *= gaps
        squares = gaps if squares is None else squares + gaps
    # The cap is a gap of 10^7 units, far past any that could be the nearest.
    sums = _range_sums(backend, xp.astype(xp.minimum(squares, 1e36), xp.float32), members)
    sums **= 0.5
    sums *= 1 / _MAGNIFY
    return sums


def _range_sums(backend: Backend, values: Array, members: Array) -> Array:
    xp = backend.xp
    count, others, scales = values.shape
    sums = backend.matmul(xp.reshape(values, (-1, scales)), members)
    return xp.reshape(sums, (count, others, -1))
