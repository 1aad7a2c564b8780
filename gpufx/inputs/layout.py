"""Takes the labels off the input of `segment`, and knows how its axes lie."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpufx._parameters import check_axis
from gpufx.inputs.arrays import Array, as_series, has_gaps, namespace, runs_down_rows, to_host


@dataclass(frozen=True)
class Layout:
    axis: int = -1  # of time, in the input
    joint: bool = False
    names: Any = None  # of the series or channels along the last of the other axes


def take_apart(X: Any, axis: int | str | None, joint: bool) -> tuple[Array, Layout, Any]:
    """The values (..., n), which may hold NaN; their layout; and the index along time, if any."""
    index = names = None
    if hasattr(X, "dims") and hasattr(X, "indexes"):
        if axis is None:
            axis = "time" if "time" in X.dims else -1
        if isinstance(axis, str):
            if axis not in X.dims:
                raise ValueError(f"axis must be one of {X.dims}, got {axis!r}")
            axis = X.dims.index(axis)
        dims = list(X.dims)
        index = X.indexes.get(dims.pop(check_axis(axis, X.ndim)))
        X, names = X.to_numpy(), X.indexes.get(dims[-1]) if dims else None
    elif hasattr(X, "iloc"):
        if axis is None:
            axis = 0 if joint or runs_down_rows(X) else -1
        axes = list(X.axes)
        index = axes.pop(check_axis(axis, X.ndim))
        if axes and axis in (1, -1) and index.dtype.kind not in "Mm":
            index = None  # the columns of a table of cases are names, however they look
        names = axes[0] if axes else None
        X = X.to_numpy() if X.to_numpy().dtype != object else X.to_numpy(na_value=np.nan)
    axis = -1 if axis is None else axis
    values = as_series(X, gaps=True, axis=axis)
    layout = Layout(check_axis(axis, values.ndim), joint and values.ndim > 1, names)
    *leading, n = values.shape
    if n == 1 and leading and leading[-1] > 1:
        raise ValueError(
            f"X of shape {tuple(values.shape)} holds series of one sample, as time is the last "
            "axis; pass axis=0, or the column itself"
        )
    if has_gaps(values):
        _require_values(values, layout)
    return values, layout, index


def as_channels(values: Array, layout: Layout) -> Array:
    """(B, C, n), where only joint channels make C more than 1."""
    *leading, n = values.shape
    channels = leading[-1] if layout.joint else 1
    return namespace(values).reshape(values, (math.prod(leading) // channels, channels, n))


def _require_values(values: Array, layout: Layout) -> None:
    empty = np.isnan(to_host(values)).all(axis=-1)
    if empty.any():
        place = tuple(map(int, np.argwhere(empty)[0])) if empty.ndim else ()
        name = place[0] if len(place) == 1 else place
        name = layout.names[name] if len(place) == 1 and layout.names is not None else name
        raise ValueError(f"all values are missing in {f'series {name}' if place else 'X'}")
