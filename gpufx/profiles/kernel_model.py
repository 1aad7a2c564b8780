"""Kernel ridge regression on profile features, each weighted by how well it separates classes."""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend, blas
from gpufx.backend.limits import chunk_size
from gpufx.backend.scheduler import map_chunks, map_symmetric
from gpufx.inputs.arrays import Array, to_host

_PENALTIES = np.geomspace(1e-3, 1, 4)  # times the kernel's variance
# Below this many landmarks BLAS gains little from threads, and on a busy machine loses tenfold.
_THREADED_LANDMARKS = 1000
_CONSTANT = 1e-6  # a feature that varies less is rounding


class Scaling(NamedTuple):
    """Turns some columns of a table into coordinates. All are float32 but `columns`."""

    columns: Array
    mean: Array
    spread: Array
    shift: Array
    weight: Array  # the root of the share of its variance that lies between the classes

    def apply(self, backend: Backend, table: Array) -> Array:
        xp = backend.xp
        if self.columns.shape[0] < table.shape[1]:
            table = xp.take(table, self.columns, axis=1)
        values = _squash(backend, table, self.mean, self.spread)
        values -= self.shift
        values *= self.weight
        return values


def _squash(backend: Backend, table: Array, mean: Array, spread: Array) -> Array:
    """Standardise, and let no outlier count for more than two deviations."""
    values = table - mean
    values *= 0.5 / spread
    return backend.xp.tanh(values)


def learn_scaling(backend: Backend, table: Array, codes: np.ndarray, most: int) -> Scaling:
    """Keep the `most` columns that separate best. The result is on the host."""
    count, width = table.shape
    members = np.equal.outer(np.unique(codes), codes)
    members = backend.asarray(
        (members / np.sqrt(members.sum(axis=1, keepdims=True))).astype(np.float32)
    )
    size = chunk_size(backend, width, 16 * count, 100 * count, multiple=256)
    parts = map_chunks(
        backend, _column_statistics, [range(width)], table, members, size=size, local=True
    )
    statistics = np.concatenate([to_host(part) for _, part in parts], axis=1)
    columns = np.sort(np.argsort(-statistics[3], kind="stable")[:most])
    return Scaling(columns, *np.ascontiguousarray(statistics[:, columns]))


def _column_statistics(backend: Backend, columns: range, table: Array, members: Array) -> Array:
    xp, part = backend.xp, table[:, columns.start : columns.stop]
    offsets = part - part[:1, :]  # so that equal values have no spread at all
    mean, spread = xp.mean(offsets, axis=0) + part[0, :], xp.std(offsets, axis=0)
    spread = xp.where(spread > _CONSTANT * (1 + xp.abs(mean)), spread, np.inf)
    values = _squash(backend, part, mean, spread)
    shift = xp.mean(values, axis=0)
    values -= shift
    between = xp.sum(backend.matmul(members, values) ** 2, axis=0)
    return xp.stack(
        [mean, spread, shift, xp.sqrt(between / (xp.sum(values * values, axis=0) + 1e-20))]
    )


def squared_distances(backend: Backend, points: Array, landmarks: Array, norms: Array) -> Array:
    """Float64 (N, M), given the landmarks' squared `norms`."""
    xp = backend.xp
    products = xp.astype(backend.matmul(points, landmarks.T), xp.float64)
    return xp.maximum(squared_norms(backend, points)[:, None] + norms - 2 * products, 0.0)


def squared_norms(backend: Backend, points: Array) -> Array:
    products = backend.matmul(points[:, None, :], points[:, :, None])
    return backend.xp.astype(products[:, 0, 0], backend.xp.float64)


def mutual_distances(backend: Backend, points: Array, norms: Array) -> np.ndarray:
    count, width = points.shape
    size = chunk_size(backend, count, 32 * count, count * width, multiple=64)
    return to_host(
        map_symmetric(backend, _triangle, count, points, norms, size=size, label="kernel")
    )


def _triangle(backend: Backend, rows: range, points: Array, norms: Array) -> Array:
    own = points[rows.start : rows.stop, :]
    return squared_distances(backend, own, points[: rows.stop, :], norms[: rows.stop])


class Ridge:
    """Scores for each class from a kernel against the landmarks; leave-one-out sets the rest.

    It has no intercept, so far from all training series no class is favoured for being common.
    """

    def __init__(self, kernel: np.ndarray, codes: np.ndarray, classes: int) -> None:
        self._targets = np.eye(classes) - 1 / classes
        self._moments = self._products = np.zeros(())
        with blas.one_thread if len(kernel) < _THREADED_LANDMARKS else nullcontext():
            self._solve(kernel, codes)

    def _solve(self, kernel: np.ndarray, codes: np.ndarray) -> None:
        targets = self._targets[codes]
        values, vectors = np.linalg.eigh(kernel)
        values, turned, least = np.maximum(values, 0), vectors.T @ targets, np.inf
        for penalty in _PENALTIES * max(1 - kernel.mean(), 1e-3):
            weights = vectors @ (turned / (values + penalty)[:, None])
            misses = weights / (vectors**2 @ (1 / (values + penalty)))[:, None]
            if (error := np.sum(misses**2)) < least:
                least, left_out = error, targets - misses
                self.weights, self._penalty = weights, penalty
        self.sharpness = _sharpness(left_out, codes)
        kept = values > 1e-6 * values[-1]
        self._basis = vectors[:, kept] / np.sqrt(values[kept])

    def observe(self, kernel: np.ndarray, codes: np.ndarray) -> None:
        """Take in training series by their kernel rows, when there are more than the landmarks."""
        rows = kernel @ self._basis
        self._moments = self._moments + rows.T @ rows
        self._products = self._products + rows.T @ self._targets[codes]

    def refit(self) -> None:
        """Use all the observed series: Nystroem's approximation."""
        system = self._moments + self._penalty * np.eye(len(self._moments))
        self.weights = self._basis @ np.linalg.solve(system, self._products)


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _sharpness(scores: np.ndarray, codes: np.ndarray) -> float:
    """The factor on left-out scores whose softmax has the least log loss, on smoothed labels."""
    count, classes = scores.shape
    labels = (count * np.eye(classes)[codes] + 1 / classes) / (count + 1)
    factors = np.geomspace(0.5, 64, 29)
    losses = [-np.sum(labels * np.log(softmax(f * scores) + 1e-300)) for f in factors]
    return float(factors[np.argmin(losses)])
