"""Olszewski's structural feature vector."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from gpufx.backend import Backend, Work, place
from gpufx.features.base import SeriesTransformer, whole_or_unfitted
from gpufx.inputs.arrays import Array
from gpufx.inputs.collection import Collection
from gpufx.structure.choice.knee import count_at_knee, fit_at_knee, knee_counts
from gpufx.structure.choice.white_noise import fit_median_count, with_estimated_prices
from gpufx.structure.model import Model, check_count, check_model
from gpufx.structure.samples import complete
from gpufx.structure.search.fits import Fits
from gpufx.structure.search.problem import Problem
from gpufx.structure.shapes import PARAMETER_COUNTS, SHAPES

# A segment's 15 parameter slots, as (position in SHAPES, position among a, b, c).
_SLOTS = [(shape, slot) for shape, count in enumerate(PARAMETER_COUNTS) for slot in range(count)]
_FIELDS = [
    "shape",
    *(f"{SHAPES[shape]} {'abc'[slot]}" for shape, slot in _SLOTS),
    *("onset", "offset", "length", "jump to next"),
]


class StructureFeatures(SeriesTransformer):
    """The 20 p - 1 numbers that describe a series' best split into p shapes.

    Each segment gives its shape code, 15 parameter slots (0 for the shapes not chosen), its first
    and last sample (from 1), its length, and the jump to the next. Series may have any length.

    Parameters
    ----------
    shape : str or sequence of str
        As in `segment`. Several give their features side by side.
    n_segments : int, "knee" or "auto"
        A rule learns p from the training series, for each channel and shape. "auto" takes their
        median count, with the noise taken as independent and of one size.
    min_size, max_size, max_segments
        As in `segment`.
    fixed_sequence : bool
        Learn one shape for each of the composite's segments, and hold it for every series.
    channel_names : sequence of str, optional
        For the feature names.

    Attributes
    ----------
    n_segments_ : int array, one for each channel and shape in the features' order.
    sequences_ : list with the same order, of the learned shape names or None.

    Examples
    --------
    >>> features = gpufx.StructureFeatures(n_segments=2).set_output(transform="pandas")
    >>> table = features.fit_transform([[1, 2, 3, 6, 12, 24, 5, 5, 5, 5]])
    >>> table.shape, float(table["segment 1 jump to next"][0])
    ((1, 39), -19.0)
    """

    _takes_any_length = True

    def __init__(
        self,
        shape: str | Sequence[str] = "composite",
        n_segments: int | str = "knee",
        *,
        min_size: int = 1,
        max_size: int | None = None,
        max_segments: int | None = None,
        fixed_sequence: bool = False,
        channel_names: Sequence[str] | None = None,
    ) -> None:
        self.shape = shape
        self.n_segments = n_segments
        self.min_size = min_size
        self.max_size = max_size
        self.max_segments = max_segments
        self.fixed_sequence = fixed_sequence
        self.channel_names = channel_names

    @whole_or_unfitted
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the number of segments, and with `fixed_sequence` their shapes."""
        series = self._fit_input(X)
        with place(X, series.source, self._work(series)) as placement:
            self._learn(placement.backend, series, extract=False)
        return self

    @whole_or_unfitted
    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """`fit` and `transform` in one pass over the segments' costs."""
        series = self._fit_input(X)
        with place(X, series.source, self._work(series)) as placement:
            return placement.export(self._learn(placement.backend, series, extract=True))

    def _transform(self, X: Any, series: Collection) -> Array:
        with place(X, series.source, self._work(series)) as placement:
            return placement.export(self._extract(placement.backend, series))

    def _learn(self, backend: Backend, series: Collection, extract: bool) -> Array:
        check_count(self.n_segments, self.max_segments, ("knee", "auto"))
        counts, sequences, blocks = [], [], []
        for problem in self._problems(backend, series):
            fixed, sequence = self.fixed_sequence and len(problem.model.shapes) > 1, None
            if not (extract or fixed):
                counts.append(self._count(problem))
            else:
                fits = self._solve(problem)
                counts.append(fits.ends.shape[1])
                if fixed:
                    sequence = [SHAPES[shape] for shape in problem.best_sequence(fits.ends)]
                    fits, _ = _held_to(problem, sequence).fit(counts[-1])
                blocks.append(_vector(problem, fits))
            sequences.append(sequence)
        self.n_segments_, self.sequences_ = np.array(counts), sequences
        return backend.xp.concat(blocks, axis=1) if extract else None

    def _solve(self, problem: Problem) -> Fits:
        if self.n_segments == "knee":
            return fit_at_knee(problem, self.max_segments)[0]
        if self.n_segments == "auto":
            return fit_median_count(problem, self.max_segments)
        return problem.fit(int(self.n_segments))[0]

    def _count(self, problem: Problem) -> int:
        """The count alone, which needs no series to be long enough for it."""
        if self.n_segments == "knee":
            counts = knee_counts(problem, self.max_segments)
            return count_at_knee(problem.error_curves(counts[-1])[0], counts)
        if self.n_segments == "auto":
            return self._solve(problem).ends.shape[1]
        return int(self.n_segments)

    def _extract(self, backend: Backend, series: Collection) -> Array:
        rows, groups = zip(*series.groups(), strict=True)
        tables = [self._extract_group(backend, group) for group in groups]
        if len(tables) == 1:
            return tables[0]
        order = backend.asarray(np.argsort(np.concatenate(rows)))
        return backend.xp.take(backend.xp.concat(tables), order, axis=0)

    def _extract_group(self, backend: Backend, series: Collection) -> Array:
        learned = zip(
            self._problems(backend, series), self.n_segments_, self.sequences_, strict=True
        )
        blocks = [
            _vector(problem, _held_to(problem, sequence).fit(int(count))[0])
            for problem, count, sequence in learned
        ]
        return backend.xp.concat(blocks, axis=1)

    def _shapes(self) -> list[Any]:
        shapes = list(self.shape) if isinstance(self.shape, list | tuple) else [self.shape]
        if not shapes or any(shapes.count(shape) > 1 for shape in shapes):
            raise ValueError(
                f"shape must be one name or several different ones, got {self.shape!r}"
            )
        return shapes

    def _models(self, n: int) -> list[Model]:
        return [check_model(shape, n, self.min_size, self.max_size) for shape in self._shapes()]

    def _work(self, series: Collection) -> Work:
        count, n = len(series.lengths), series.longest
        parts = [model.work(count, n) for model in self._models(n)] * series.channels
        return Work(sum(part.operations for part in parts), sum(part.launches for part in parts))

    def _problems(self, backend: Backend, series: Collection) -> Iterator[Problem]:
        for channel in range(series.channels):
            values = backend.asarray(series.values[:, channel : channel + 1, :])
            for model in self._models(series.longest):
                problem = Problem(backend, complete(values, series.lengths), model)
                yield with_estimated_prices(problem) if self.n_segments == "auto" else problem

    def _channel_features(self, channel: int) -> list[str]:
        shapes, names = self._shapes(), []
        for shape, count in zip(
            shapes, self.n_segments_.reshape(-1, len(shapes))[channel], strict=True
        ):
            prefix = f"{shape} fit, " if len(shapes) > 1 else ""
            names += [f"{prefix}segment {k + 1} {f}" for k in range(count) for f in _FIELDS][:-1]
        return names


def _held_to(problem: Problem, names: list[str] | None) -> Problem:
    if names is None:
        return problem
    sequence = tuple(map(SHAPES.index, names))
    model = problem.model._replace(shapes=tuple(sorted(set(sequence))), sequence=sequence)
    return Problem(problem.backend, problem.samples, model)


def _vector(problem: Problem, fits: Fits) -> Array:
    xp, (count, p) = problem.backend.xp, fits.ends.shape
    rows, shapes = problem.samples.values[:, 0, :], fits.shapes[:, 0, :]
    after = xp.take_along_axis(rows, xp.minimum(fits.ends, rows.shape[1] - 1), axis=1)
    jumps = after - xp.take_along_axis(rows, fits.ends - 1, axis=1)
    ends = xp.astype(fits.ends, xp.float64)
    starts = xp.concat([xp.zeros_like(ends[:, :1]), ends[:, : p - 1]], axis=1)
    slots = [
        xp.where(shapes == shape + 1, fits.params[:, 0, :, slot], 0.0) for shape, slot in _SLOTS
    ]
    fields = [xp.astype(shapes, xp.float64), *slots, starts + 1, ends, ends - starts, jumps]
    return xp.reshape(xp.stack(fields, axis=2), (count, -1))[:, : len(_FIELDS) * p - 1]
