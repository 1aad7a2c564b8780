"""A collection of series to segment with one shared count, and the ways to choose that count."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpufx._config import config_context
from gpufx._inputs import Array, to_host
from gpufx._parameters import check_integer
from gpufx.backend import Backend
from gpufx.backend.constants import CONSTANT, SHAPE_COUNT, SHAPE_TIE
from gpufx.backend.limits import memory_limit
from gpufx.backend.scheduler import map_rows
from gpufx.backend.selection import cpu_backend
from gpufx.structure import partition
from gpufx.structure.model import Model, check_model
from gpufx.structure.partition import Fits

KNEE_COUNTS = 128


def check_count(n_segments: Any, max_segments: Any = None) -> None:
    if max_segments is not None:
        check_integer("max_segments", max_segments)
    if isinstance(n_segments, str):
        if n_segments not in ("auto", "knee"):
            raise ValueError(f"n_segments must be an integer, 'auto' or 'knee', got {n_segments!r}")
    elif check_integer("n_segments", n_segments) > (max_segments or n_segments):
        raise ValueError(f"n_segments={n_segments} is above max_segments={max_segments}")


def knee(curve: np.ndarray) -> int:
    """The index at which the second of two straight segments through `curve` starts."""
    if len(curve) < 2:
        return 0
    model = check_model("straight", len(curve))
    scaled = curve / (np.abs(curve).max() or 1.0)
    with config_context(client=None, progress=False):
        problem = Problem(cpu_backend(), scaled[None], np.array([len(curve)]), model)
        return int(problem.fit(2)[0].ends[0, 0])


@dataclass(frozen=True)
class Problem:
    backend: Backend
    rows: Array  # (B, n) on the backend, zero past each length
    lengths: np.ndarray  # (B,) int64
    model: Model

    def solve(self, n_segments: int | str, max_segments: int | None) -> tuple[Fits, Array | None]:
        """The fits, and the error curves if they came about on the way."""
        if n_segments == "knee":
            return self._solve_at_knee(max_segments)
        if n_segments == "auto":
            return self._solve_by_criterion(max_segments), None
        return self.fit(int(n_segments))

    def count(self, n_segments: int | str, max_segments: int | None) -> int:
        """The count alone, which needs no series to be long enough for it."""
        if n_segments == "knee":
            counts = self.knee_counts(max_segments)
            return count_at_knee(to_host(self.error_curves(counts[-1])[0]), counts)
        if n_segments == "auto":
            return self._solve_by_criterion(max_segments).ends.shape[1]
        return int(n_segments)

    def best_sequence(self, ends: Array) -> tuple[int, ...]:
        """For each segment in turn, the shape with the least error summed over all series."""
        totals = []
        for shape in range(SHAPE_COUNT):
            single = replace(self, model=self.model._replace(shapes=(shape,), charged=False))
            totals.append(to_host(single._map(partition.fit_ends, 1, [ends])[-1]).sum(axis=0))
        tied = totals <= np.min(totals, axis=0) + SHAPE_TIE * totals[CONSTANT]
        return tuple(tied.argmax(axis=0).tolist())

    def fit(self, count: int) -> tuple[Fits, Array | None]:
        self.require_count(count)
        curves, *fits = self._map(partition.fit_fixed, count, arguments=[count])
        return Fits(*fits), None if self.model.charged else curves

    def error_curves(self, top: int, keep_choices: bool = False) -> tuple[Array, ...]:
        plain = replace(self, model=self.model._replace(charged=False))
        return plain._map(partition.error_curves, top, arguments=[top, keep_choices])

    def knee_counts(self, max_segments: int | None) -> range:
        """The counts whose errors the knee rule looks at."""
        counts = self._possible_counts(max_segments)
        top = min(int(self.lengths.max()) // 2 + 1, max_segments or counts[0] + KNEE_COUNTS - 1)
        return range(counts[0], max(min(top, counts[-1]), counts[0]) + 1)

    def require_count(self, count: int) -> None:
        model, shortest, longest = self.model, self.lengths.argmin(), self.lengths.argmax()
        for index, wrong, rule in (
            (shortest, count * model.min_size > self.lengths[shortest], "min_size"),
            (longest, count * model.max_size < self.lengths[longest], "max_size"),
        ):
            if wrong:
                series = "the series" if len(self.lengths) == 1 else f"series {index}"
                raise ValueError(
                    f"{series} of {self.lengths[index]} samples cannot be split into "
                    f"n_segments={count} with {rule}={getattr(model, rule)}"
                )

    def _possible_counts(self, max_segments: int | None) -> range:
        n, model = int(self.lengths.max()), self.model
        fewest, most = -(-n // model.max_size), n // model.min_size
        if fewest > most:
            rule = f" and max_size={model.max_size}" if most else ""
            raise ValueError(f"{n} samples cannot be split with min_size={model.min_size}{rule}")
        if max_segments is not None and max_segments < fewest:
            raise ValueError(
                f"{n} samples need {fewest} segments with max_size={model.max_size}, "
                f"but max_segments={max_segments}"
            )
        return range(fewest, min(most, max_segments or most) + 1)

    def _solve_at_knee(self, max_segments: int | None) -> tuple[Fits, Array]:
        counts = self.knee_counts(max_segments)
        # Keeping the choices of every count saves a second pass, where memory is plentiful.
        size = 4 * self.rows.shape[0] * (self.rows.shape[1] + self.backend.lanes) * counts.stop
        keep = size < min(memory_limit(self.backend) / 8, 2**28) and not self.model.charged
        curves, *choices = self.error_curves(counts[-1], keep)
        count = count_at_knee(to_host(curves), counts)
        if not keep:
            return self.fit(count)[0], curves
        self.require_count(count)
        return Fits(*self._map(partition.fit_chosen, count, choices, [count])), curves

    def _solve_by_criterion(self, max_segments: int | None) -> Fits:
        possible = self._possible_counts(max_segments)
        self.require_count(possible[0])
        charged = replace(self, model=self.model._replace(charged=True))
        (ends,) = charged._map(partition.free_ends, 1)
        counts = np.sort(to_host(self.backend.xp.count_nonzero(ends, axis=1)))
        most = min(possible[-1], int(self.lengths.min()) // self.model.min_size)
        count = min(max(int(counts[(len(counts) - 1) // 2]), possible[0]), most)
        if counts[0] == counts[-1] == count:
            return Fits(*charged._map(partition.fit_ends, 1, [ends[:, :count]]))
        return charged.fit(count)[0]

    def _map(
        self,
        function: Callable[..., Any],
        levels: int,
        more_rows: Sequence[Array] = (),
        arguments: Sequence[Any] = (),
    ) -> tuple[Array, ...]:
        backend, model = self.backend, self.model
        size = model.series_per_chunk(backend, len(self.lengths), self.rows.shape[1], levels)
        rows = [self.rows, backend.asarray(self.lengths), *more_rows]
        return map_rows(backend, function, rows, model, *arguments, size=size, label="segmenting")


def count_at_knee(curves: np.ndarray, counts: range) -> int:
    """Apply the knee rule to error curves (B, Q); a series too short for a count adds 0."""
    curves = curves[:, counts[0] - 1 : counts[-1]]
    return counts[knee(np.where(np.isfinite(curves), curves, 0.0).sum(axis=0))]
