"""Takes the labels off a user's series, knows how their axes lie, and puts the labels back on.

An array function reads a DataFrame by columns, and a function of a collection reads it by rows. A
DataArray's time is the dimension called so. `axis` overrides all of these.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpufx._parameters import check_axis
from gpufx.inputs.arrays import Array, LateCheck, as_series, has_gaps, namespace, to_host


@dataclass(frozen=True, eq=False)
class Layout:
    axis: int = -1  # of time, in the input
    joint: bool = False
    names: Any = None  # of the series or channels along the last of the other axes
    name: Any = None  # of a pandas Series or a DataArray
    attrs: Any = None  # of a labelled input, with its "units"
    dims: tuple[Any, ...] = ()  # of a DataArray, with time last
    coords: Any = None  # of a DataArray, apart from those along time

    def unit(self, name: Any) -> str | None:
        """That of the named series, if it is known."""
        units = (self.attrs or {}).get("units")
        return units.get(name) if isinstance(units, dict) else units

    def position(self, series: Any) -> Any:
        """The place in the batch of a series that is given by its name or its place."""
        if not isinstance(series, str):
            return series
        names = [self.name] if self.names is None else list(self.names)
        if series not in names:
            raise ValueError(f"series must be a position or one of {names}, got {series!r}")
        return names.index(series)

    def title(self, series: int) -> str | None:
        """The name and the unit of one series of the batch."""
        name = self.name if self.names is None else self.names[series % len(self.names)]
        unit = self.unit(name)
        return unit if name is None else f"{name} ({unit})" if unit else str(name)

    def restore(self, values: Array, index: Any) -> Any:
        """`values` (..., n) as the input came, with `index` along time."""
        if self.attrs is None:
            return namespace(values).moveaxis(values, -1, self.axis) if self.axis != -1 else values
        if self.dims:
            import xarray as xr

            coords = self.coords | ({} if index is None else {self.dims[-1]: index})
            order = list(self.dims[:-1])
            order.insert(self.axis % len(self.dims), self.dims[-1])
            return xr.DataArray(values, coords, self.dims, self.name, self.attrs).transpose(*order)
        import pandas as pd

        if values.ndim == 1:
            result = pd.Series(values, index, name=self.name)
        else:
            result = pd.DataFrame(values, self.names, index)
            result = result if self.axis == -1 else result.T
        result.attrs = self.attrs
        return result


def unlabelled(
    X: Any, axis: int | str | None, *, frame_axis: int = 0, name: str = "X"
) -> tuple[Any, Layout, Any]:
    """The bare values as they lie; their layout; and the index along time, if any."""
    if hasattr(X, "dims") and hasattr(X, "indexes"):
        return _from_xarray(X.to_dataarray("series") if hasattr(X, "data_vars") else X, axis)
    if isinstance(axis, str) and not hasattr(X, "iloc"):
        raise ValueError(f"axis={axis!r} names a dimension, but {name} is no DataArray")
    X = X.to_pandas() if hasattr(X, "to_pandas") and hasattr(X, "columns") else X
    if hasattr(X, "iloc"):
        axis = {None: frame_axis, "index": 0, "columns": 1}.get(axis, axis)  # type: ignore[arg-type]
        return _from_pandas(X, check_axis(axis, X.ndim), name)
    return X, Layout(-1 if axis is None else axis), None  # type: ignore[arg-type]


def take_apart(
    X: Any,
    axis: int | str | None = None,
    name: str = "X",
    *,
    joint: bool = False,
    gaps: bool = False,
    keep_float32: bool = False,
    late: LateCheck | None = None,
) -> tuple[Array, Layout, Any]:
    """The checked values (..., n) of an array function's input, its layout, and its index.

    With `gaps` and `late`, it is for the caller to `require_values`.
    """
    X, layout, index = unlabelled(X, axis, name=name)
    values = as_series(X, name, keep_float32=keep_float32, gaps=gaps, axis=layout.axis, late=late)
    if joint or layout.axis != -1:
        joint = joint and values.ndim > 1
        layout = replace(layout, axis=check_axis(layout.axis, values.ndim), joint=joint)
    *leading, n = values.shape
    if n == 1 and leading and leading[-1] > 1:
        other = len(leading) - 1
        raise ValueError(
            f"{name} holds {leading[-1]} series of one sample, as time is its "
            + (f"last axis; pass axis={other}" if layout.axis == -1 else "rows; pass axis=-1")
            + " if time runs along the other"
        )
    if gaps and not late and has_gaps(values):
        require_values(values, layout)
    return values, layout, index


def _from_xarray(X: Any, axis: Any) -> tuple[Any, Layout, Any]:
    dims = list(X.dims)
    if axis is None:
        named = [dim for dim in dims if str(dim).lower() == "time"]
        dated = [dim for dim in dims if dim in X.indexes and X[dim].dtype.kind in "Mm"]
        axis = (named or dated or [-1])[0]
    if isinstance(axis, str) and axis not in dims:
        raise ValueError(f"axis must be one of {X.dims}, got {axis!r}")
    axis = check_axis(dims.index(axis) if isinstance(axis, str) else axis, X.ndim)
    time = dims.pop(axis)
    coords = {key: coord.variable for key, coord in X.coords.items() if time not in coord.dims}
    names = X.indexes.get(dims[-1]) if dims else None
    layout = Layout(axis, False, names, X.name, dict(X.attrs), (*dims, time), coords)
    return X.to_numpy(), layout, X.indexes.get(time)


def _from_pandas(X: Any, axis: int, name: str) -> tuple[Any, Layout, Any]:
    if X.ndim == 2 and axis == -2:
        X = _dated_by_column(X, name)
    axes, values = list(X.axes), X.to_numpy()
    index = axes.pop(axis)
    names, own = (axes[0], None) if axes else (None, X.name)
    values = X.to_numpy(na_value=np.nan) if values.dtype == object else values
    return values, Layout(axis, False, names, own, dict(X.attrs)), index


def _dated_by_column(frame: Any, name: str) -> Any:
    """The frame with its one column of dates as the index."""
    from pandas.api.types import infer_dtype

    dates = [column for column, dtype in frame.dtypes.items() if dtype.kind == "M"]
    frame = frame.set_index(dates) if len(dates) == 1 and frame.index.dtype.kind == "i" else frame
    for place, (column, dtype) in enumerate(frame.dtypes.items()):
        if dtype.kind == "O" and infer_dtype(frame.iloc[:, place]) in ("string", "categorical"):
            raise ValueError(
                f"column {column!r} of {name} holds text; drop it, or make it the index"
            )
    return frame


def as_channels(values: Array, layout: Layout) -> Array:
    """(B, C, n), where only joint channels make C more than 1."""
    *leading, n = values.shape
    channels = leading[-1] if layout.joint else 1
    return namespace(values).reshape(values, (math.prod(leading) // channels, channels, n))


def require_values(values: Array, layout: Layout) -> None:
    empty = np.isnan(to_host(values)).all(axis=-1)
    if empty.any():
        place = tuple(map(int, np.argwhere(empty)[0])) if empty.ndim else ()
        name = place[0] if len(place) == 1 else place
        name = layout.names[name] if len(place) == 1 and layout.names is not None else name
        raise ValueError(
            f"all values are missing in {f'series {name}' if place else 'X'}, so it has no value"
            " to work from"
        )
