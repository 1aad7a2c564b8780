"""Runs profiles over a collection."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend, Work
from gpufx.backend.limits import chunk_size, require_memory
from gpufx.backend.scheduler import map_rows, worker_count
from gpufx.backend.selection import cpu_backend
from gpufx.inputs.arrays import Array, namespace, to_host
from gpufx.inputs.collection import Collection
from gpufx.profiles.pooling import Feature, Responder, Response, describe, pooled

SAMPLE_OPERATIONS = 5e4  # for one view
_SAMPLE_BYTES = 1500
# Samples in a chunk. With fewer, threads spend their time waiting for the interpreter.
_CHUNK_SAMPLES = 40_000
_MOST_SIDE_BY_SIDE = 512
_VIEW_LAUNCHES = 400  # for each octave of the length
_FAR = 1e9  # deviations; float32 must hold the squares


class Standard(NamedTuple):
    """The length, and each channel's mean and deviation (C, 1), of a training set."""

    length: int
    center: np.ndarray
    unit: np.ndarray

    @classmethod
    def of(cls, series: Collection) -> "Standard":
        length, step = int(np.median(series.lengths)), max(len(series.lengths) // 1000, 1)
        some = to_host(series.take(np.arange(0, len(series.lengths), step)).resampled(length))
        center = some[0, :, :1] + (some - some[0, :, :1]).mean(axis=(0, 2))[:, None]
        largest = np.abs(some - center).max(axis=(0, 2))[:, None]
        largest = np.where(largest > 0, largest, 1.0)
        spread = ((some - center) / largest).std(axis=(0, 2))[:, None]
        return cls(length, center, largest * np.where(spread > 0, spread, 1.0))

    def apply(self, backend: Backend, values: Array) -> Array:
        """Standardise (cases, channels, length) on the backend."""
        values = backend.asarray(values)
        values = (values - backend.asarray(self.center)) / backend.asarray(self.unit)
        return namespace(values).minimum(namespace(values).maximum(values, -_FAR), _FAR)


def responses(backend: Backend, rows: Array, views: tuple[Responder, ...]) -> Iterator[Response]:
    return (response for view in views for response in view(backend, rows))


@lru_cache(maxsize=4)
def catalogue(n: int, views: tuple[Responder, ...]) -> list[Feature]:
    """The features of one channel of `n` samples."""
    return describe(responses(cpu_backend(), np.zeros((1, n)), views))


def side_by_side(backend: Backend, count: int, n: int) -> int:
    """How many of `count` series of `n` samples to take at once, memory permitting."""
    # Many threads get no smaller chunks than two do.
    share = count if 2 * count * n < _CHUNK_SAMPLES else -(-count // min(worker_count(backend), 2))
    return min(max(_CHUNK_SAMPLES // n, 16), _MOST_SIDE_BY_SIDE, share)


def profile_work(rows: int, n: int, views: int) -> Work:
    """The profiles are many small array operations, which the interpreter's lock keeps apart."""
    launches = _VIEW_LAUNCHES * views * math.log2(n + 1) * -(-rows // _MOST_SIDE_BY_SIDE)
    return Work(SAMPLE_OPERATIONS * views * rows * n, launches, single=True, cores=1)


def extract(backend: Backend, rows: Array, views: tuple[Responder, ...]) -> Array:
    """Float32 features (B, F) of standardised series (B, n)."""
    count, n = rows.shape
    what = f"the profile of a series of {n:,} samples"
    require_memory(backend, _SAMPLE_BYTES * n, what, "average the series down")
    work = SAMPLE_OPERATIONS * n * len(views)
    size = chunk_size(
        backend, count, _SAMPLE_BYTES * n + 200_000, work, multiple=side_by_side(backend, count, n)
    )
    return map_rows(backend, _extract, [rows], views, size=size, label="profiles")[0]


def _extract(backend: Backend, rows: Array, views: tuple[Responder, ...]) -> tuple[Array]:
    return (pooled(backend, responses(backend, rows, views)),)
