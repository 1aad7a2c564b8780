"""A collection of series and a model: runs the exact searches on it, a chunk at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpufx.backend import Backend
from gpufx.backend.constants import CONSTANT, SHAPE_COUNT, SHAPE_TIE
from gpufx.backend.limits import chunk_size
from gpufx.backend.scheduler import map_rows
from gpufx.inputs.arrays import Array, has_gaps, to_host
from gpufx.structure.model import Model
from gpufx.structure.samples import Samples
from gpufx.structure.search import fits, partition
from gpufx.structure.search.fits import Fits

_REFIT_OPERATIONS = 3000  # for one sample and all shapes, weighted as the vector loops' are


@dataclass(frozen=True)
class Problem:
    backend: Backend
    samples: Samples  # with `lengths` on the host
    model: Model

    @property
    def lengths(self) -> np.ndarray:
        return self.samples.lengths

    @property
    def charged(self) -> bool:
        """Whether each segment pays for its break and its parameters."""
        return self.samples.prices.shape[1] > 0

    def with_samples(self, **fields: Array) -> "Problem":
        return replace(self, samples=self.samples._replace(**fields))

    def uncharged(self) -> "Problem":
        return self.with_samples(prices=np.empty((len(self.lengths), 0)))

    def fit(self, count: int) -> tuple[Fits, Array | None]:
        """The best `count` segments, and the error curves if the search gave them."""
        self.require_count(count)
        curves, *found = self._search(partition.fit_fixed, count, arguments=[count])
        return Fits(*found), None if self.charged or has_gaps(curves) else curves

    def error_curves(self, top: int, keep_choices: bool = False) -> tuple[Array, ...]:
        """The least totals for 1..`top` segments, and on request what `fit_chosen` needs."""
        return self.uncharged()._search(partition.error_curves, top, arguments=[top, keep_choices])

    def fit_chosen(self, choices: Array, count: int) -> Fits:
        self.require_count(count)
        return Fits(*self._search(partition.fit_chosen, count, [choices], [count]))

    def free_ends(self, extras: np.ndarray | None = None) -> Array:
        """The best partition of any count for each of the `extras` (B, L) to a segment's charge.

        They are deviations, to be squared. Returns ends (B, L, n), filled up with 0.
        """
        extras = np.zeros((len(self.lengths), 1)) if extras is None else extras
        return self._search(partition.free_ends, extras.shape[1], [extras])[0]

    def fit_ends(self, ends: Array, shapes: Array | None = None) -> Fits:
        """Fit the segments with the given `shapes` (B, C, p), or else with the cheapest."""
        count, channels, n = self.samples.values.shape
        size = chunk_size(self.backend, count, 100 * channels * n, _REFIT_OPERATIONS * channels * n)
        if shapes is None:
            return Fits(*self._map(fits.fit_ends, size, [ends]))
        return Fits(*self._map(fits.fit_shapes, size, [ends, shapes]))

    def best_sequence(self, ends: Array) -> tuple[int, ...]:
        """For each segment in turn, the shape with the least error summed over all series."""
        totals = []
        for shape in range(SHAPE_COUNT):
            single = replace(self.uncharged(), model=self.model._replace(shapes=(shape,)))
            totals.append(to_host(single.fit_ends(ends).errors).sum(axis=(0, 1)))
        tied = totals <= np.min(totals, axis=0) + SHAPE_TIE * totals[CONSTANT]
        return tuple(tied.argmax(axis=0).tolist())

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

    def _search(
        self,
        function: Callable[..., Any],
        levels: int,
        more_rows: Sequence[Array] = (),
        arguments: Sequence[Any] = (),
    ) -> tuple[Array, ...]:
        count, channels, n = self.samples.values.shape
        size = self.model.series_per_chunk(self.backend, count, n, levels, channels)
        return self._map(function, size, more_rows, arguments)

    def _map(
        self,
        function: Callable[..., Any],
        size: int,
        more_rows: Sequence[Array] = (),
        arguments: Sequence[Any] = (),
    ) -> tuple[Array, ...]:
        backend = self.backend
        rows = [self.samples.on(backend), *map(backend.asarray, more_rows)]
        return map_rows(
            backend, function, rows, self.model, *arguments, size=size, label="segmenting"
        )
