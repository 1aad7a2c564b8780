"""Weighs each feature by how much more of its variance the targets explain than chance does."""

from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend
from gpufx.backend.limits import chunk_size
from gpufx.backend.scheduler import map_chunks
from gpufx.inputs.arrays import Array, namespace

_CEILING = 1.05  # a sharp weight is divided by this less the share explained
_LEAST_WEIGHT = 1e-7  # so that features still count when the targets say nothing about them
LEAST_VARIATION = 1e-3  # of a squashed feature that is not constant


class Design(NamedTuple):
    """What K subsets of the M landmarks say about the targets."""

    # (K, 1 + D, M): a weighted mean times the root of the total weight, then the `contrasts`
    projections: Array
    weights: Array  # (K, M)
    chance: Array  # (K, 1), the share of a feature's variance that they explain by chance
    least: Array  # (K, 1), the least weight


class Emphasis(NamedTuple):
    """For each feature."""

    sharp: Array  # 1 where the best features count for more, else 0
    boost: Array  # the number of features for which it counts


def contrasts(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(D, M) rows whose squared products with a feature sum to what `targets` (M, D) explain."""
    root = np.sqrt(weights)[:, None]
    centred = root * (targets - np.average(targets, axis=0, weights=weights))
    values, vectors = np.linalg.eigh(centred.T @ centred)
    kept = values > 1e-9 * max(values[-1], 1e-9)
    return (root * centred @ (vectors * kept / np.sqrt(np.where(kept, values, 1)))).T


def design_of(targets: np.ndarray, weights: np.ndarray, floor: float) -> Design:
    """`weights` is (K, M), and 0 for the cases that a subset leaves out.

    No feature weighs less than `floor` times the share that chance explains.
    """
    projections = np.array(
        [np.vstack([own / np.sqrt(own.sum()), contrasts(targets, own)]) for own in weights]
    )
    ranks = projections.any(axis=2).sum(axis=1) - 1
    counts = weights.sum(axis=1) ** 2 / np.sum(weights**2, axis=1)
    chance = (ranks / np.maximum(counts - 1, 1))[:, None]
    least = np.maximum(floor * chance, _LEAST_WEIGHT)
    return Design(*(x.astype(np.float32) for x in (projections, weights, chance, least)))


def feature_factors(backend: Backend, table: Array, design: Design, emphasis: Emphasis) -> Array:
    """(K, F) for the columns of a squashed `table` (M, F): the roots of their weights."""

    def of_columns(_: Backend, columns: range, own: Emphasis) -> Array:
        part = table[:, columns.start : columns.stop]
        return backend.xp.sqrt(_weights(backend, part, design, own))

    (count, width), (subsets, rows, _) = table.shape, design.projections.shape
    each = subsets * rows
    size = chunk_size(backend, width, 8 * (count + each), 10 * count * each, multiple=256)
    parts = map_chunks(backend, of_columns, [range(width), emphasis], size=size, local=True)
    return backend.xp.concat([part for _, part in parts], axis=1)


def _weights(backend: Backend, table: Array, design: Design, emphasis: Emphasis) -> Array:
    xp, (subsets, rows, count) = namespace(table), design.projections.shape
    projected = backend.matmul(xp.reshape(design.projections, (-1, count)), table)
    projected = xp.reshape(projected * projected, (subsets, rows, -1))
    total = backend.matmul(design.weights, table * table) - projected[:, 0, :]
    explained = xp.sum(projected[:, 1:, :], axis=1)
    shares = xp.minimum(explained / xp.maximum(total, LEAST_VARIATION), 1.0)
    weights = xp.maximum(shares - design.chance, design.least)
    return weights * emphasis.boost / (_CEILING - shares * emphasis.sharp)
