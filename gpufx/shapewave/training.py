"""Fits the model: features, experts, their calibration, and the series beyond the landmarks."""

from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend, blas, place
from gpufx.backend.limits import chunk_size, require_memory
from gpufx.backend.scheduler import map_chunks, moved
from gpufx.inputs.arrays import Array, to_host
from gpufx.inputs.collection import Collection
from gpufx.profiles.catalogue import catalogue
from gpufx.profiles.definition import lean_profile
from gpufx.profiles.extraction import Standard, require_room
from gpufx.shapewave import ridge, sampling
from gpufx.shapewave.embedding import Embedding, Scaling, embed, embedding_work, squash_in_place
from gpufx.shapewave.model import Cases, Comparer, Model, map_kernels
from gpufx.shapewave.tasks import Task
from gpufx.shapewave.weighting import Design, Emphasis, design_of, feature_weights

_LENGTH_SHARE = 0.05  # of an expert's features, for which the length counts
_SUMMED_ROWS = 512  # at a time: each chunk of them returns a square of the landmarks


class _Experts(NamedTuple):
    columns: Array  # of the embedding's table, expert by expert
    borders: tuple[int, ...]
    emphasis: Emphasis


def train(
    series: Collection, task: Task, weights: np.ndarray, most: int, rng: np.random.RandomState
) -> Model:
    """Fit a model of at `most` so many landmarks."""
    rows, weights = sampling.distinct_rows(series, task.labels, weights)
    task = task.of_rows(rows, weights)
    chosen = sampling.choose_landmarks(task.strata, most, rng)
    kept, weights = series.take(rows[chosen]), task.case_weights(chosen)
    standard = Standard.of(kept)
    profile = lean_profile(standard.length)
    work = embedding_work(profile, len(rows), series.channels, len(chosen))
    with place(None, series.source, work) as placement, blas.one_thread:
        backend, xp = placement.backend, placement.backend.xp
        require_room(backend, profile)
        values = standard.apply(to_host(kept.resampled(standard.length)))
        cases = Cases(values, kept.lengths, task.labels[chosen], rows[chosen])
        embedding = Embedding.of(values, cases.rows, rng)
        experts, host_plan = _experts_of(embedding, series.unequal), embedding.plan()
        size = 12 * len(experts.columns) + 32 * len(experts.borders) * len(chosen)
        size += 8 * len(experts.borders) * len(task.penalties) * len(chosen)
        what = f"a model of {len(chosen):,} landmarks"
        require_memory(backend, size * len(chosen), what, "lower max_landmarks")

        plan, experts, penalties = moved(backend.asarray, (host_plan, experts, task.penalties))
        table = embed(
            backend, backend.asarray(values), backend.asarray(cases.lengths), plan, experts.columns
        )
        statistics = squash_in_place(backend, table)
        factors, roots, bias = _calibrate(backend, table, experts, task, chosen, weights)

        kernels = ridge.kernels_among(backend, table, roots, experts.borders)
        table *= roots
        mean, spread, shift = xp.unstack(statistics)
        scaling = Scaling(experts.columns, mean, spread, shift, roots[0, :])
        landmarks = ridge.landmarks_of(backend, table, experts.borders, kernels.widths[0, ...])
        if len(chosen) == len(rows):
            own, targets = map(backend.asarray, (weights[None, chosen], task.targets[chosen]))
            duals = ridge.solve(backend, kernels.values, own, penalties, targets)[0, ...]
        else:
            comparer = Comparer(moved(backend.asarray, standard), plan, scaling, landmarks)
            sums = _sums(backend, series.take(rows), comparer, weights, task.targets)
            duals = ridge.solve_for_all(backend, kernels.values[0, ...], *sums, penalties)
        scaling, landmarks, duals = moved(to_host, (scaling, landmarks, duals))
    duals, say = task.in_units(np.einsum("ep,epmt->emt", factors, duals)), factors.sum(1) + 1e-9
    model = Model(
        standard, embedding, scaling, experts.borders, landmarks.widths, duals, bias,
        say / say.sum(), cases,
    )  # fmt: skip
    vars(model)["comparer"] = Comparer(standard, host_plan, scaling, landmarks)
    return model


def _experts_of(embedding: Embedding, unequal: bool) -> _Experts:
    """The whole series, its parts, the stretches and the relations.

    In one kernel, the many features of fixed parts would drown those of events that move about.
    """
    length, *ends = embedding.borders()
    whole = np.tile(catalogue(embedding.profile).parts == 1, embedding.channels)
    profiles = [np.r_[np.flatnonzero(own), [length] * unequal] for own in (whole, ~whole)]
    sets = [*profiles, np.arange(*ends[:2]), np.arange(*ends[1:])][: 3 + bool(embedding.relations)]
    sizes = np.array([len(own) for own in sets])
    columns, expert = np.concatenate(sets).astype(np.int64), np.repeat(range(len(sets)), sizes)
    sharp = np.array([1, 0, 0, 1], np.float32)[expert]
    boost = np.where(columns == length, _LENGTH_SHARE * sizes[expert], 1).astype(np.float32)
    return _Experts(columns, tuple(np.cumsum(sizes).tolist()), Emphasis(sharp, boost))


def _calibrate(
    backend: Backend, table: Array, experts: _Experts, task: Task, chosen: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, Array, np.ndarray]:  # fmt: skip
    """The factors (E, P) on the experts' scores and (1, F) on the features, and the bias.

    Each fold weighs the features and fits the ridge anew, without the cases that it holds out.
    """
    xp, some = backend.xp, chosen[: sampling.CALIBRATED]
    held, count = sampling.held_out(task.strata[some]), len(some)
    subsets = np.pad(weights[some] * ~held, ((0, 0), (0, len(chosen) - count)))
    design = design_of(task.targets[chosen], np.vstack([subsets, weights[chosen]]), task.floor)
    roots = _roots(backend, table, moved(backend.asarray, design), experts.emphasis)

    rows = [roots[: len(held), :], backend.asarray(subsets[:, :count])]
    shared = (
        table[:count, :],
        experts.borders,
        *map(backend.asarray, (task.penalties, task.targets[some])),
    )
    item_bytes = 4 * table.shape[1] * count + 128 * len(task.penalties) * count**2
    size = chunk_size(backend, len(held), item_bytes, (count + 50) * count * table.shape[1])
    parts = map_chunks(backend, _scores, rows, *shared, size=size, local=True)
    fold, case = np.nonzero(held)
    scores = to_host(xp.concat([part for _, part in parts]))[fold, :, :, case]
    factors, bias = task.join(np.moveaxis(scores, 0, 2), some[case], weights[some[case]], chosen)
    return factors, roots[len(held) :, :], bias


def _roots(backend: Backend, table: Array, design: Design, emphasis: Emphasis) -> Array:
    def of_columns(_: Backend, columns: range, own: Emphasis) -> Array:
        part = table[:, columns.start : columns.stop]
        return backend.xp.sqrt(feature_weights(backend, part, design, own))

    (count, width), (subsets, rows, _) = table.shape, design.projections.shape
    size = chunk_size(
        backend, width, 8 * (count + subsets * rows), 10 * count * subsets * rows, 256
    )
    parts = map_chunks(backend, of_columns, [range(width), emphasis], size=size, local=True)
    return backend.xp.concat([part for _, part in parts], axis=1)


def _scores(
    backend: Backend, roots: Array, weights: Array, table: Array, borders: tuple[int, ...],
    penalties: Array, targets: Array,
) -> Array:  # fmt: skip
    """(K, E, P, M, T)."""
    kernels = ridge.kernels_among(backend, table, roots, borders).values
    duals = ridge.solve(backend, kernels, weights, penalties, targets)
    return backend.matmul(kernels[:, :, None, ...], duals)


def _sums(
    backend: Backend, series: Collection, comparer: Comparer, weights: np.ndarray,
    targets: np.ndarray,
) -> tuple[Array, Array]:  # fmt: skip
    """Over all series: their kernel rows' products with themselves, and with their targets."""
    root = np.sqrt(weights)[:, None]
    rows = [series.resampled(comparer.standard.length), series.lengths, root, root * targets]
    parts = map_kernels(backend, rows, comparer, _products, least=_SUMMED_ROWS)
    moments, products = map(backend.asarray, next(parts))
    for more in parts:
        moments += backend.asarray(more[0])
        products += backend.asarray(more[1])
    return moments, products


def _products(backend: Backend, kernels: Array, root: Array, targets: Array) -> tuple[Array, Array]:
    kernels *= root
    return backend.matmul(kernels.mT, kernels), backend.matmul(kernels.mT, targets)
