"""Ridge regression with a Gaussian kernel, for each expert on its own run of features."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend
from gpufx.backend.scheduler import pieces
from gpufx.inputs.arrays import Array

_WIDTH = 1.5  # of a kernel, in mean squared distances; wider is closer to a linear model
_LEFT_OUT = 1e-12  # the weight of a case that a fit is not to see
_THREADED_ROWS = 100  # with fewer, a product is done before a thread has woken


class Kernels(NamedTuple):
    """Among M cases, for K weightings of the features and E experts."""

    values: Array  # (K, E, M, M)
    widths: Array  # (K, E, 1, 1)


class Landmarks(NamedTuple):
    points: tuple[Array, ...]  # for each expert (M, its features)
    norms: Array  # (E, 1, M) their squares
    widths: Array  # (E, 1, 1)


def _spans(borders: tuple[int, ...]) -> list[slice]:
    return [slice(*pair) for pair in pairwise((0, *borders))]


def expert_groups(backend: Backend, experts: int, landmarks: int) -> list[slice]:
    """Experts that are worked on together: threads take one each, and a device all at once."""
    alone = backend.threaded and landmarks >= _THREADED_ROWS
    return list(pieces(experts, 1 if alone else experts))


def kernels_among(
    backend: Backend, table: Array, factors: Array, borders: tuple[int, ...], experts: slice
) -> Kernels:
    """Of some `experts`, among the rows of `table` (M, F) times each row of `factors` (K, F)."""
    xp, count = backend.xp, table.shape[0]
    points = (table[:, own] * factors[:, None, own] for own in _spans(borders)[experts])
    grams = [backend.matmul(own, own.mT) for own in points]
    logs = xp.astype(xp.stack(grams, axis=1), xp.float64)
    halves = xp.reshape(logs, (*logs.shape[:2], 1, -1))[..., :: count + 1] / 2
    logs -= halves
    logs -= halves.mT  # minus half the squared distance
    widths = xp.maximum(-2 * _WIDTH * xp.mean(logs, axis=(2, 3), keepdims=True), 1e-30)
    logs *= 2 / widths
    return Kernels(xp.exp(xp.minimum(logs, 0.0)), widths)


def solve(
    backend: Backend, kernels: Array, weights: Array, penalties: Array, targets: Array
) -> Array:
    """The duals (K, E, P, M, T) of `kernels`, for cases' `weights` (K, M) and `penalties` (P,)."""
    xp, (subsets, experts, count, _) = backend.xp, kernels.shape
    shape = subsets, experts, penalties.shape[0]
    systems = xp.empty((*shape, count**2), dtype=xp.float64, device=backend.device)
    systems[...] = xp.reshape(kernels, (subsets, experts, 1, -1))
    systems[..., :: count + 1] += penalties[:, None] / (weights[:, None, None, :] + _LEFT_OUT)
    systems = xp.reshape(systems, (-1, count, count))
    right = xp.broadcast_to(targets, (systems.shape[0], *targets.shape))
    return xp.reshape(backend.solve(systems, right), (*shape, *targets.shape))


def solve_for_all(
    backend: Backend, kernels: Array, moments: Array, products: Array, penalties: Array
) -> Array:
    """Nystroem's duals (E, P, M, T).

    `moments` (E, M, M) and `products` (E, M, T) sum each case's kernel row times itself, and times
    its targets.
    """
    xp, (experts, count, _) = backend.xp, kernels.shape
    systems = xp.reshape(penalties, (-1, 1)) * xp.reshape(kernels, (experts, 1, -1))
    systems += xp.reshape(moments, (experts, 1, -1))
    # Landmarks that are nearly alike would leave them singular.
    systems[..., :: count + 1] *= 1 + 1e-9
    right = xp.repeat(products, penalties.shape[0], axis=0)
    duals = backend.solve(xp.reshape(systems, (-1, count, count)), right)
    return xp.reshape(duals, (experts, -1, *products.shape[1:]))


def landmarks_of(
    backend: Backend, table: Array, borders: tuple[int, ...], widths: Array, factors: Array
) -> Landmarks:
    """At the rows of `table` times the `factors` (1, F)."""
    blocks = tuple(table[:, own] * factors[:, own] for own in _spans(borders))
    return Landmarks(blocks, _squared_norms(backend, blocks).mT, widths)


def _squared_norms(backend: Backend, blocks: tuple[Array, ...]) -> Array:
    """(E, N, 1)."""
    xp = backend.xp
    products = [backend.matmul(own[:, None, :], own[:, :, None])[:, 0, :] for own in blocks]
    return xp.astype(xp.stack(products), xp.float64)


def kernels_with(backend: Backend, points: Array, landmarks: Landmarks) -> Array:
    """(E, N, M) between coordinates (N, F) and the landmarks."""
    xp, borders = backend.xp, np.cumsum([own.shape[1] for own in landmarks.points]).tolist()
    blocks = tuple(points[:, own] for own in _spans(borders))
    products = [backend.matmul(a, b.T) for a, b in zip(blocks, landmarks.points, strict=True)]
    logs = xp.astype(xp.stack(products), xp.float64)
    logs *= 2
    logs -= _squared_norms(backend, blocks)
    logs -= landmarks.norms
    logs /= landmarks.widths
    return xp.exp(xp.minimum(logs, 0.0))
