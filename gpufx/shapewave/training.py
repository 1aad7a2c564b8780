"""Fits the model: features, experts, and their calibration on cases that they have not seen."""

from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend, blas, place
from gpufx.backend.limits import require_memory
from gpufx.backend.scheduler import moved
from gpufx.inputs.arrays import Array, to_host
from gpufx.inputs.collection import Collection
from gpufx.profiles.catalogue import catalogue
from gpufx.profiles.definition import lean_profile
from gpufx.profiles.extraction import Standard, require_room
from gpufx.shapewave import ridge, sampling, solving
from gpufx.shapewave.embedding import Embedding, Scaling, embed, embedding_work, squash_in_place
from gpufx.shapewave.model import Cases, Comparer, Model
from gpufx.shapewave.tasks import Task
from gpufx.shapewave.weighting import Emphasis, design_of, feature_factors

_LENGTH_SHARE = 0.05  # of an expert's features, for which the length counts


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
    sample = sampling.draw(task.strata, most, rng)
    chosen, weights = sample.landmarks, task.case_weights(sample.landmarks)
    kept = series.take(rows[chosen])
    standard = Standard.of(kept)
    profile = lean_profile(standard.length)
    work = embedding_work(profile, len(rows), series.channels, len(chosen))
    with place(None, series.source, work) as placement, blas.one_thread:
        backend = placement.backend
        require_room(backend, profile)
        values = standard.apply(to_host(kept.resampled(standard.length)))
        cases = Cases(values, kept.lengths, task.labels[chosen], rows[chosen])
        embedding = Embedding.of(values, cases.rows, rng)
        experts, host_plan = _experts_of(embedding, series.unequal), embedding.plan()
        _require_room_for(backend, len(chosen), experts, len(task.penalties))

        plan, (columns, borders, emphasis) = moved(backend.asarray, (host_plan, experts))
        table = embed(
            backend, backend.asarray(values), backend.asarray(kept.lengths), plan, columns
        )
        mean, spread, shift = backend.xp.unstack(squash_in_place(backend, table))
        # Each fold weighs the features anew, without the cases that it holds out.
        design = design_of(
            task.targets[chosen], sample.weights_in_fits(weights[chosen]), task.floor
        )
        factors = feature_factors(backend, table, moved(backend.asarray, design), emphasis)
        final = factors[len(sample.folds) :, :]

        scaling = Scaling(columns, mean, spread, shift, final[0, :])
        lesson = solving.Lesson(weights, task.targets, task.penalties)
        if len(chosen) == len(rows):
            found = solving.with_folds(backend, lesson, sample, table, factors, borders)
            landmarks = ridge.landmarks_of(backend, table, borders, found.widths, final)
        else:
            kernels, widths = solving.final_kernels(backend, table, final, borders)
            landmarks = ridge.landmarks_of(backend, table, borders, widths, final)
            comparer = Comparer(moved(backend.asarray, standard), plan, scaling, landmarks)
            found = solving.with_reserve(backend, kernels, lesson, sample, series, rows, comparer)
        scaling, landmarks = moved(to_host, (scaling, landmarks))
    joining, bias = task.join(found.scores, found.held, found.weights, chosen)
    duals, say = task.in_units(np.einsum("ep,epmt->emt", joining, found.duals)), joining.sum(1)
    say = (say + 1e-9) / (say + 1e-9).sum()
    model = Model(standard, embedding, scaling, borders, landmarks.widths, duals, bias, say, cases)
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


def _require_room_for(backend: Backend, landmarks: int, experts: _Experts, penalties: int) -> None:
    """Three float32 copies of the table, and a few float64 squares for each expert."""
    each = 12 * len(experts.columns) + 8 * (4 + penalties) * len(experts.borders) * landmarks
    what = f"a model of {landmarks:,} landmarks"
    require_memory(backend, each * landmarks, what, "lower max_landmarks")
