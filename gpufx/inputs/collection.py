"""Collections of series that may differ in length."""

from typing import Any, NamedTuple

import array_api_compat as compat
import numpy as np

from gpufx.inputs.arrays import Array, as_cases, as_real_array, check_finite, namespace, to_host


class Collection(NamedTuple):
    values: Array  # (cases, channels, longest) float64, zero past each length
    lengths: np.ndarray  # (cases,) int64

    @property
    def channels(self) -> int:
        return self.values.shape[1]

    @property
    def longest(self) -> int:
        return self.values.shape[2]

    @property
    def unequal(self) -> bool:
        return bool(self.lengths.min() < self.longest)

    def resampled(self, n: int) -> Array:
        """(cases, channels, n): every series stretched linearly to n samples."""
        if np.all(self.lengths == n):
            return self.values
        xp, device = namespace(self.values), compat.device(self.values)
        last = self.lengths[:, None, None] - 1
        position = np.arange(n) * last / max(n - 1, 1)
        below = position.astype(np.int64)
        shape = (*self.values.shape[:2], n)
        low, high = (
            xp.take_along_axis(
                self.values, xp.broadcast_to(xp.asarray(i, device=device), shape), axis=2
            )
            for i in (below, np.minimum(below + 1, last))
        )
        return low + (high - low) * xp.asarray(position - below, device=device)


def as_collection(X: Any, name: str = "X") -> Collection:
    """Check (cases, time), (cases, channels, time), or a list of cases of any lengths."""
    if not is_list_of_cases(X):
        values = as_cases(X, name)
        return Collection(values, np.full(values.shape[0], values.shape[2], dtype=np.int64))
    cases = [np.atleast_2d(to_host(as_real_array(x, f"{name}[{i}]"))) for i, x in enumerate(X)]
    lengths = np.array([case.shape[-1] for case in cases], dtype=np.int64)
    values = np.zeros((len(cases), len(cases[0]), lengths.max()))
    for index, case in enumerate(cases):
        if case.ndim > 2 or len(case) != len(cases[0]) or not case.size:
            raise ValueError(
                f"series {index} of {name} has shape {case.shape}; each must be (channels, time), "
                f"not empty, with the {len(cases[0])} channel(s) of series 0"
            )
        values[index, :, : case.shape[1]] = case
    check_finite(values[:, 0] if values.shape[1] == 1 else values, name)
    return Collection(values, lengths)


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
