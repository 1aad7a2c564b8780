"""A fitted model, and its scores for new series."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpufx.backend import Backend, Work, blas, place
from gpufx.backend.limits import chunk_size
from gpufx.backend.scheduler import map_chunks, moved, worker_count
from gpufx.inputs.arrays import Array, to_host
from gpufx.profiles.extraction import Standard, require_room, side_by_side
from gpufx.shapewave.embedding import Embedding, EmbeddingPlan, Scaling, embed, embedding_work
from gpufx.shapewave.ridge import Landmarks, kernels_with, landmarks_of

_PRODUCT_ROWS = 192  # from which a product with the landmarks runs at full speed


class Cases(NamedTuple):
    """The training series that a model keeps."""

    values: np.ndarray  # (cases, channels, n), standardised
    lengths: np.ndarray
    targets: np.ndarray  # (cases,) positions among the classes, or (cases, targets)
    rows: np.ndarray  # in the training set


class Comparer(NamedTuple):
    """All that it takes to get from series to kernels."""

    standard: Standard
    plan: EmbeddingPlan
    scaling: Scaling
    landmarks: Landmarks


@dataclass(frozen=True, eq=False)
class Model:
    standard: Standard
    embedding: Embedding
    scaling: Scaling
    borders: tuple[int, ...]  # the coordinates at which each expert's end
    widths: np.ndarray  # (E, 1, 1) of the kernels
    duals: np.ndarray  # (E, landmarks, T)
    bias: np.ndarray  # (T,)
    say: np.ndarray  # (E,), each expert's share in the scores
    cases: Cases
    # None where the landmarks are the `cases`, which take far less room than their coordinates.
    points: np.ndarray | None = None
    kept: np.ndarray | None = None  # else, which of the landmarks the `cases` are

    @cached_property
    def comparer(self) -> Comparer:
        """On the host."""
        plan, (values, lengths, *_) = self.embedding.plan(), self.cases
        with place(values, values, self.work(len(values)), local=True) as placement:
            backend = placement.backend
            if self.points is None:
                points = embed(
                    backend, *moved(backend.asarray, (values, lengths, plan, self.scaling))
                )
            else:
                points = backend.asarray(self.points)
            ones = backend.xp.ones_like(points[:1, :])
            landmarks = landmarks_of(backend, points, self.borders, self.widths, ones)
        return Comparer(self.standard, plan, self.scaling, moved(to_host, landmarks))

    @property
    def series(self) -> np.ndarray:
        """The `cases` in the data's units."""
        return self.cases.values * self.standard.unit + self.standard.center

    def work(self, count: int) -> Work:
        profile, channels, *_ = self.embedding
        return embedding_work(profile, count, channels, self.duals.shape[1])

    def scores(self, values: Array, lengths: np.ndarray) -> np.ndarray:
        """(cases, T) of series (cases, channels, n) that were resampled from `lengths`."""
        return self._each(values, lengths, _scores, self.duals) + self.bias

    def likeness(self, values: Array, lengths: np.ndarray) -> np.ndarray:
        """To each of the `cases`, from 0 to 1."""
        found = self._each(values, lengths, _likeness, self.say[:, None, None])
        return found if self.kept is None else found[:, self.kept]

    def _each(
        self, values: Array, lengths: np.ndarray, finish: Callable[..., Array], factors: np.ndarray
    ) -> np.ndarray:
        with place(None, values, self.work(len(lengths))) as placement, blas.one_thread:
            backend = placement.backend
            require_room(backend, self.embedding.profile)
            comparer, factors = moved(backend.asarray, (self.comparer, factors))
            parts = map_kernels(backend, [values, lengths], comparer, finish, factors)
            return np.concatenate([to_host(part) for part in parts])


def _scores(backend: Backend, kernels: Array, duals: Array) -> Array:
    return backend.xp.sum(backend.matmul(kernels, duals), axis=0)


def _likeness(backend: Backend, kernels: Array, say: Array) -> Array:
    return backend.xp.sum(kernels * say, axis=0)


def map_kernels(
    backend: Backend, rows: list[Array], comparer: Comparer, finish: Callable[..., Any],
    *shared: Any, least: int = _PRODUCT_ROWS,
) -> Iterator[Any]:  # fmt: skip
    """``finish(backend, kernels, *rows[2:], *shared)`` for each chunk of `least` series or more.

    `rows` starts with the series and their lengths.
    """
    (count, channels, n), points = rows[0].shape, comparer.landmarks.points
    landmarks, width = points[0].shape[0], sum(own.shape[1] for own in points)
    item_bytes = 8 * width + 32 * (len(points) * landmarks + channels * n)
    operations, block = comparer.plan.case_operations + landmarks * width, side_by_side(n, channels)
    multiple = block * -(-min(-(-count // worker_count(backend)), least) // block)
    size = chunk_size(backend, count, item_bytes, operations, multiple)
    rows = list(map(backend.asarray, rows))
    parts = map_chunks(backend, _chunk, rows, shared, comparer, finish, size=size, label="kernels")
    return (part for _, part in parts)


def _chunk(backend: Backend, values: Array, lengths: Array, *others: Any) -> Any:
    *rows, shared, (standard, plan, scaling, landmarks), finish = others
    points = embed(backend, standard.apply(values), lengths, plan, scaling)
    return finish(backend, kernels_with(backend, points, landmarks), *rows, *shared)
