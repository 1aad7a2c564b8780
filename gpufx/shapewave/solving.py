"""The ridge's duals, and its scores for cases that were held out of it."""

import math
from typing import NamedTuple

import numpy as np

from gpufx._config import config_context
from gpufx.backend import Backend
from gpufx.backend.limits import chunk_size, memory_limit
from gpufx.backend.scheduler import map_chunks, thread_count
from gpufx.inputs.arrays import Array, to_host
from gpufx.inputs.collection import Collection
from gpufx.shapewave import ridge
from gpufx.shapewave.model import Comparer, map_kernels
from gpufx.shapewave.sampling import Sample

_SUMMED_ROWS = 512  # at a time: each chunk of them returns a square of the landmarks


class Lesson(NamedTuple):
    weights: np.ndarray  # (cases,)
    targets: np.ndarray  # (cases, T)
    penalties: np.ndarray  # (P,)


class Solution(NamedTuple):
    duals: np.ndarray  # (E, P, landmarks, T)
    held: np.ndarray  # (H,) cases
    scores: np.ndarray  # (E, P, H, T)
    weights: np.ndarray  # (H,), by which they stand for all


def with_folds(
    backend: Backend, kernels: Array, lesson: Lesson, sample: Sample, table: Array, factors: Array,
    borders: tuple[int, ...],
) -> Solution:  # fmt: skip
    """Where all cases are landmarks. `factors` (folds, F) are each fold's on the `table`."""
    (count, width), weights = table.shape, lesson.weights[sample.landmarks]
    given = tuple(map(backend.asarray, (lesson.penalties, lesson.targets[sample.landmarks])))
    duals = ridge.solve(backend, kernels, backend.asarray(weights[None]), *given)

    rows = [factors, backend.asarray(weights * ~sample.folds)]
    item_bytes = 4 * width * count + 128 * len(lesson.penalties) * count**2
    size = chunk_size(backend, len(sample.folds), item_bytes, (count + 50) * count * width)
    parts = map_chunks(backend, _scores, rows, table, borders, *given, size=size, local=True)
    fold, case = np.nonzero(sample.folds)
    scores = np.concatenate([to_host(part) for _, part in parts])[fold, :, :, case]
    return Solution(
        to_host(duals)[0], sample.landmarks[case], np.moveaxis(scores, 0, 2), weights[case]
    )


def _scores(
    backend: Backend, factors: Array, weights: Array, table: Array, borders: tuple[int, ...],
    penalties: Array, targets: Array,
) -> Array:  # fmt: skip
    """(K, E, P, M, T)."""
    kernels = ridge.kernels_among(backend, table, factors, borders).values
    duals = ridge.solve(backend, kernels, weights, penalties, targets)
    return backend.matmul(kernels[:, :, None, ...], duals)


def with_reserve(
    backend: Backend, kernels: Array, lesson: Lesson, sample: Sample, series: Collection,
    rows: np.ndarray, comparer: Comparer,
) -> Solution:  # fmt: skip
    """For more cases than landmarks, which are `rows` of `series`. The reserve joins in last."""
    xp, held, penalties = backend.xp, sample.reserve, backend.asarray(lesson.penalties)
    others, root = np.setdiff1d(np.arange(len(rows)), held), np.sqrt(lesson.weights)[:, None]

    def inputs(cases: np.ndarray) -> list[Array]:
        own = series.take(rows[cases])
        values = own.resampled(comparer.standard.length)
        return [values, own.lengths, root[cases], root[cases] * lesson.targets[cases]]

    # Each thread has up to two squares for each expert in flight.
    room = int(memory_limit(backend) / (4 * 8 * math.prod(kernels.shape)))
    with config_context(n_jobs=max(min(thread_count(), room), 1)):
        parts = map_kernels(backend, inputs(others), comparer, _products, least=_SUMMED_ROWS)
        sums = list(map(backend.asarray, next(parts)))
        for part in parts:
            for total, more in zip(sums, part, strict=True):
                total += backend.asarray(more)
    duals = ridge.solve_for_all(backend, kernels[0, ...], sums[0], sums[1], penalties)
    if not len(held):
        return Solution(to_host(duals), held, to_host(duals)[:, :, :0], np.ones(0))

    reserve = inputs(held)
    own = xp.concat(
        list(map(backend.asarray, map_kernels(backend, reserve[:2], comparer, _same))), axis=1
    )
    scores = to_host(backend.matmul(own[:, None, ...], duals))
    moments, products = _products(backend, own, *map(backend.asarray, reserve[2:]))
    duals = ridge.solve_for_all(
        backend, kernels[0, ...], sums[0] + moments, sums[1] + products, penalties
    )
    weights = lesson.weights[held] * sample.represents
    return Solution(to_host(duals), held, scores, weights / weights.mean())


def _same(backend: Backend, kernels: Array) -> Array:
    return kernels


def _products(backend: Backend, kernels: Array, root: Array, targets: Array) -> tuple[Array, Array]:
    """The sums of the weighted kernel rows times themselves, and times their targets."""
    kernels *= root
    return backend.matmul(kernels.mT, kernels), backend.matmul(kernels.mT, targets)
