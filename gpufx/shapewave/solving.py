"""The ridge's duals, and its scores for cases that were held out of it."""

import math
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from gpufx._config import config_context
from gpufx.backend import Backend
from gpufx.backend.limits import chunk_size, memory_limit
from gpufx.backend.scheduler import for_tiles, pieces, thread_count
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
    widths: np.ndarray  # (E, 1, 1) of the kernels
    held: np.ndarray  # (H,) cases
    scores: np.ndarray  # (E, P, H, T)
    weights: np.ndarray  # (H,), by which they stand for all


class _Reserve(NamedTuple):
    kernels: Array  # (E, H, landmarks)
    root: Array  # (H, 1) of the weights
    targets: Array  # (H, T), times that


def with_folds(
    backend: Backend, lesson: Lesson, sample: Sample, table: Array, factors: Array,
    borders: tuple[int, ...],
) -> Solution:  # fmt: skip
    """Where all cases are landmarks. `factors` (folds + 1, F) are each fold's, then the final."""
    (count, width), weights = table.shape, lesson.weights[sample.landmarks]
    penalties, targets, subsets = map(
        backend.asarray,
        (lesson.penalties, lesson.targets[sample.landmarks], sample.weights_in_fits(weights)),
    )
    fits, experts = subsets.shape[0], len(borders)
    duals, scores = np.empty((2, fits, experts, len(lesson.penalties), *targets.shape))
    widths = np.empty((fits, experts, 1, 1))

    def fit(some: slice, group: slice) -> None:
        kernels = ridge.kernels_among(backend, table, factors[some, :], borders, group)
        solved = ridge.solve(backend, kernels.values, subsets[some, :], penalties, targets)
        scores[some, group] = to_host(backend.matmul(kernels.values[:, :, None, ...], solved))
        duals[some, group], widths[some, group] = to_host(solved), to_host(kernels.widths)

    item_bytes = 4 * width * count + 128 * len(lesson.penalties) * count**2
    size = chunk_size(backend, fits, item_bytes, (count + 50) * count * width)
    groups = ridge.expert_groups(backend, experts, count)
    for_tiles(backend, fit, [(some, group) for group in groups for some in pieces(fits, size)])
    fold, case = np.nonzero(sample.folds)
    held = np.moveaxis(scores[fold, :, :, case], 0, 2)
    return Solution(duals[-1], widths[-1], sample.landmarks[case], held, weights[case])


def final_kernels(
    backend: Backend, table: Array, factors: Array, borders: tuple[int, ...]
) -> ridge.Kernels:
    """Of all experts, for one row of `factors`, and without that axis."""
    count, experts = table.shape[0], len(borders)
    blank = partial(backend.xp.empty, dtype=backend.xp.float64, device=backend.device)
    kernels = ridge.Kernels(blank((experts, count, count)), blank((experts, 1, 1)))

    def fill(group: slice) -> None:
        found = ridge.kernels_among(backend, table, factors, borders, group)
        for whole, part in zip(kernels, found, strict=True):
            whole[group, ...] = part[0, ...]

    for_tiles(backend, fill, [(group,) for group in ridge.expert_groups(backend, experts, count)])
    return kernels


def with_reserve(
    backend: Backend, kernels: Array, lesson: Lesson, sample: Sample, series: Collection,
    rows: np.ndarray, comparer: Comparer,
) -> Solution:  # fmt: skip
    """For more cases than landmarks, which are `rows` of `series`. The reserve joins in last."""
    held = sample.reserve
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
        reserve, weights = None, lesson.weights[held] * sample.represents
        if len(held):
            given, weights = inputs(held), weights / weights.mean()
            parts = map_kernels(backend, given[:2], comparer, _same)
            own = backend.xp.concat(list(map(backend.asarray, parts)), axis=1)
            reserve = _Reserve(own, *map(backend.asarray, given[2:]))
        duals, scores = _solve_sums(backend, kernels, sums, reserve, lesson.penalties)
    return Solution(duals, to_host(comparer.landmarks.widths), held, scores, weights)


def _solve_sums(
    backend: Backend, kernels: Array, sums: list[Array], reserve: _Reserve | None,
    penalties: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """The duals with the `reserve`, and its scores without it."""
    (experts, count, targets), amounts = sums[1].shape, backend.asarray(penalties)
    duals = np.empty((experts, len(penalties), count, targets))
    scores = np.empty((*duals.shape[:2], reserve.root.shape[0] if reserve else 0, targets))

    def solve(stage: slice, group: slice) -> None:
        moments, products = (total[group, ...] for total in sums)
        if reserve and not stage.start:
            own = backend.xp.asarray(reserve.kernels[group, ...], copy=True)
            more = _products(backend, own, reserve.root, reserve.targets)
            moments, products = moments + more[0], products + more[1]
        solved = ridge.solve_for_all(backend, kernels[group, ...], moments, products, amounts)
        if reserve and stage.start:
            scores[group] = to_host(backend.matmul(reserve.kernels[group, None, ...], solved))
        else:
            duals[group] = to_host(solved)

    stages = pieces(2 if reserve else 1, 1)
    for_tiles(backend, solve, list(product(stages, ridge.expert_groups(backend, experts, count))))
    return duals, scores


def _same(backend: Backend, kernels: Array) -> Array:
    return kernels


def _products(backend: Backend, kernels: Array, root: Array, targets: Array) -> tuple[Array, Array]:
    """The sums of the weighted kernel rows times themselves, and times their targets."""
    kernels *= root
    return backend.matmul(kernels.mT, kernels), backend.matmul(kernels.mT, targets)
