"""The series that a search works on, and how missing values leave them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend
from gpufx.inputs.arrays import Array, has_gaps, to_host


class Samples(NamedTuple):
    """B series of C channels that share their breaks. A field not in use has a last axis of 0."""

    values: Array  # (B, C, n), finite, and zero past each length
    lengths: Array  # (B,) int64
    times: Array  # (B, n), rising throughout, with a typical step of 1; unused: even
    weights: Array  # (B, C, n), how much each sample counts; unused: 1
    scales: Array  # (B, C), what a channel's errors are measured in; unused: 1
    prices: Array  # (B, C), the deviation whose square a parameter costs; unused: nothing
    edges: Array  # (B, n + 1) int64, where each point starts if it stands for several samples

    def on(self, backend: Backend) -> "Samples":
        return Samples(*map(backend.asarray, self))

    def on_host(self) -> "Samples":
        return Samples(*map(to_host, self))

    def one(self, index: int) -> "Samples":
        """One of the series, which must be on the host, cut to its length."""
        row, n = slice(index, index + 1), self.lengths[index]
        values, times, weights = (a[row, ..., :n] for a in (self.values, self.times, self.weights))
        return Samples(values, self.lengths[row], times, weights, *(a[row] for a in self[4:]))

    def units(self) -> np.ndarray:
        """(C,) what brings the first series near 1, and keeps its channels' errors comparable."""
        scales = self.scales[0] if self.scales.size else np.ones(1)
        return scales * ((np.abs(self.values[0]).max(axis=1) / scales).max() or 1.0)


def complete(
    values: Array, lengths: np.ndarray | None = None, times: np.ndarray | None = None
) -> Samples:
    """`values` (B, C, n), none of them missing, at even or common `times`."""
    count, channels, n = values.shape
    lengths = np.full(count, n, dtype=np.int64) if lengths is None else lengths
    unused, weights = np.empty((count, 0)), np.empty((count, channels, 0))
    steps = unused if times is None else np.tile(times, (count, 1))
    return Samples(values, lengths, steps, weights, unused, unused, np.empty((count, 0), np.int64))


def gather(values: Array, times: np.ndarray | None) -> tuple[Samples, np.ndarray | None]:
    """Drop the rows in which every channel is NaN, and give other NaN the weight 0.

    If there is a NaN, also returns the position (B, n') that each remaining row had.
    """
    if not has_gaps(values):
        return complete(values, times=times), None
    values = to_host(values)
    present = ~np.isnan(values)
    kept = present.any(axis=1)
    lengths = kept.sum(axis=1)
    rows = np.argsort(~kept, axis=1, kind="stable")[:, : lengths.max()]
    past = np.arange(rows.shape[1]) - lengths[:, None] + 1
    rows = np.where(past > 0, np.take_along_axis(rows, lengths[:, None] - 1, axis=1), rows)
    steps = rows.astype(np.float64) if times is None else times[rows]
    steps = steps - steps[:, :1] + np.maximum(past, 0)
    values, present = (np.take_along_axis(a, rows[:, None], axis=2) for a in (values, present))
    weights = np.empty((*values.shape[:2], 0))
    if not present.all():
        values, weights = neighbours(values, present), present.astype(np.float64)
    samples = complete(np.where(past[:, None] > 0, 0.0, values), lengths)
    return samples._replace(times=steps, weights=weights), rows


def neighbours(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Put the next present value where one is absent: sums run from a segment's first sample."""
    n = values.shape[-1]
    last = n - 1 - present[..., ::-1].argmax(axis=-1, keepdims=True)
    following = np.where(present, np.arange(n), last)[..., ::-1]
    return np.take_along_axis(values, np.minimum.accumulate(following, axis=-1)[..., ::-1], axis=-1)


def padded(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Join arrays along their first axis, each with its last entry repeated up to one width."""
    width = max(part.shape[-1] for part in parts)
    columns = np.arange(width)
    return np.concatenate([part.take(columns, axis=-1, mode="clip") for part in parts])
