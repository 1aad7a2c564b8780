"""Collections of series that may differ in length."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpufx._limits import require_host_memory
from gpufx.inputs.arrays import (
    Array,
    LateCheck,
    as_real_array,
    as_series,
    check_finite,
    namespace,
    to_host,
)
from gpufx.inputs.layout import unlabelled

_PADDING = 2**18  # samples of it that are not worth another group


@dataclass(frozen=True, eq=False)
class Collection:
    """Where lengths differ, the cases stay as they are until some part is asked for as an array."""

    cases: Any  # (cases, channels, longest), zero past each length; or a list of (channels, n)
    lengths: np.ndarray  # (cases,) int64

    @classmethod
    def of(cls, values: Array) -> "Collection":
        return cls(values, np.full(values.shape[0], values.shape[2], dtype=np.int64))

    @property
    def source(self) -> Array:
        """An array that lies where the cases do."""
        return self.cases[0] if isinstance(self.cases, list) else self.cases

    @property
    def channels(self) -> int:
        return self.source.shape[-2]

    @property
    def longest(self) -> int:
        return int(self.lengths.max())

    @property
    def unequal(self) -> bool:
        return bool(self.lengths.min() < self.longest)

    @cached_property
    def values(self) -> Array:
        """(cases, channels, longest) float64, zero past each length."""
        return self.padded(self.longest) if isinstance(self.cases, list) else self.cases

    def padded(self, n: int) -> np.ndarray:
        """(cases, channels, n) on the host: every series cut to n samples, or filled with zeros."""
        values = self._blank(n, "padded")
        if not isinstance(self.cases, list):
            values[..., : self.cases.shape[2]] = to_host(self.cases)[..., :n]
            return values
        for row, case in zip(values, self.cases, strict=True):
            row[:, : case.shape[1]] = case[:, :n]
        return values

    def resampled(self, n: int) -> Array:
        """(cases, channels, n): every series stretched linearly to n samples."""
        if np.all(self.lengths == n):
            return self.values
        values = self._blank(n, "resampled")
        cases = self.cases if isinstance(self.cases, list) else to_host(self.cases)
        for row, case, length in zip(values, cases, self.lengths, strict=True):
            position = np.arange(n) * (length - 1) / max(n - 1, 1)
            below = position.astype(np.int64)
            low, high = case[:, below], case[:, np.minimum(below + 1, length - 1)]
            row[:] = low + (high - low) * (position - below)
        return values

    def take(self, rows: np.ndarray) -> "Collection":
        if isinstance(self.cases, list):
            return Collection([self.cases[row] for row in rows], self.lengths[rows])
        xp, lengths = namespace(self.cases), self.lengths[rows]
        chosen = xp.take(self.cases, xp.asarray(rows, device=self.cases.device), axis=0)
        return Collection(chosen[..., : int(lengths.max())], lengths)

    def part(self, rows: range) -> "Collection":
        """A run of the cases, which must be on the host."""
        some = slice(rows.start, rows.stop)
        return Collection(self.cases[some], self.lengths[some])

    def groups(self) -> Iterator[tuple[Any, "Collection"]]:
        """Rows, with their cases, whose padding takes no more room than their samples."""
        if len(self.lengths) * self.longest <= 2 * self.lengths.sum() + _PADDING:
            yield slice(None), self
            return
        octaves = np.frexp(self.lengths)[1]
        for octave in np.unique(octaves):
            rows = np.flatnonzero(octaves == octave)
            yield rows, self.take(rows)

    def require_room(self, n: int, how: str) -> None:
        shape = len(self.lengths), self.channels, n
        what = f"a collection of {shape[0]:,} series {how} to {n:,} samples"
        require_host_memory(
            16 * math.prod(shape), what, "shorten the longest series, or pass fewer"
        )

    def _blank(self, n: int, how: str) -> np.ndarray:
        self.require_room(n, how)
        return np.zeros((len(self.lengths), self.channels, n))


def as_collection(
    X: Any, name: str = "X", axis: int | str | None = None, late: LateCheck | None = None
) -> Collection:
    """Check (cases, time), (cases, channels, time), or a list of cases of any lengths."""
    if _is_nested(X):
        X = [as_real_array(list(cells), f"{name}[{i}]") for i, cells in enumerate(X.to_numpy())]
    if not is_list_of_cases(X):
        return Collection.of(_as_one_array(X, name, axis, late))
    cases = [_as_case(x, f"{name}[{i}]", axis) for i, x in enumerate(X)]
    if all(case.shape[1:] == (1,) for case in cases):  # (time, 1), as Keras lays a case out
        cases = [case.T for case in cases]
    for index, case in enumerate(cases):
        if case.ndim > 2 or len(case) != len(cases[0]) or not case.size:
            raise ValueError(
                f"series {index} of {name} has shape {case.shape}; each must be (channels, time), "
                f"not empty, with the {len(cases[0])} channel(s) of series 0"
            )
    if len({case.shape for case in cases}) == 1:
        stacked = np.stack(cases)
        return Collection.of(
            _as_one_array(stacked[:, 0] if len(cases[0]) == 1 else stacked, name, -1, late)
        )
    for index, case in enumerate(cases):
        check_finite(case[0] if len(case) == 1 else case, name, first=(index,))
    return Collection(cases, np.array([case.shape[1] for case in cases], dtype=np.int64))


def as_cases(
    X: Any, name: str = "X", axis: int | str | None = None, late: LateCheck | None = None
) -> Array:
    """A collection of one length as (cases, channels, n); a single series is one case."""
    series = as_collection(X, name, axis, late)
    if series.unequal:
        raise ValueError(f"{name} has rows of unequal length, but one length is needed")
    return series.values


def _as_one_array(X: Any, name: str, axis: int | str | None, late: LateCheck | None) -> Array:
    if axis is None and getattr(getattr(X, "columns", None), "name", None) == "series":
        raise ValueError(
            f"{name} has one series a column, but one case a row is needed; pass {name}.T"
        )
    X, layout, _ = unlabelled(X, axis, frame_axis=-1, name=name)
    array = as_series(X, name, axis=layout.axis, late=late)
    if array.ndim > 3:
        raise ValueError(
            f"{name} must be (cases, time) or (cases, channels, time), got {tuple(array.shape)}"
        )
    if array.ndim == 3 and array.shape[2] == 1:  # (cases, time, 1), as Keras lays it out
        array = array[..., 0]
    cases = array.shape[0] if array.ndim > 1 else 1
    return namespace(array).reshape(array, (cases, -1, array.shape[-1]))


def _as_case(x: Any, name: str, axis: int | str | None) -> np.ndarray:
    """(channels, time). A frame here is one case, and so has a channel in each column."""
    x, layout, _ = unlabelled(x, axis, name=name)
    case = np.moveaxis(to_host(as_real_array(x, name)), layout.axis, -1)
    return np.atleast_2d(case).astype(np.float64, copy=False)


def _is_nested(X: Any) -> bool:
    """Whether it is a frame with a series in each cell, as sktime makes."""
    return hasattr(X, "iloc") and X.ndim == 2 and X.size > 0 and np.ndim(X.iat[0, 0]) == 1


def is_one_series(X: Any) -> bool:
    """Whether a checked input has no axis of cases."""
    return not is_list_of_cases(X) and (X.ndim if hasattr(X, "ndim") else np.asarray(X).ndim) == 1


def is_list_of_cases(X: Any) -> bool:
    if isinstance(X, np.ndarray) or hasattr(X, "iloc"):
        if X.ndim != 1 or X.dtype != object:
            return False
    elif not isinstance(X, list | tuple):
        return False
    return len(X) > 0 and all(isinstance(x, list | tuple) or getattr(x, "ndim", 0) for x in X)
