"""Filling missing values, which every computation otherwise refuses."""

from typing import Any

import numpy as np

from gpufx.backend import export_like
from gpufx.inputs.arrays import as_real_array, runs_down_rows, to_host
from gpufx.inputs.collection import is_list_of_cases


def fill_gaps(X: Any) -> Any:
    """Replace NaN and masked values by straight lines between their neighbours.

    Gaps at the ends repeat the nearest value. Time is the last axis, except in a frame from
    `read_series` or with a time index, where it runs down the rows. The input is not changed.

    Returns
    -------
    The same kind of object: an array, a list of arrays, or a pandas object.

    Examples
    --------
    >>> gpufx.fill_gaps([1, np.nan, 3, np.nan])
    array([1., 2., 3., 3.])
    """
    if is_list_of_cases(X):
        return [_filled(case, f"series {index}") for index, case in enumerate(X)]
    if not hasattr(X, "iloc"):
        return export_like(X, _filled(X, "X"))
    values = X.to_numpy(dtype=np.float64, na_value=np.nan)
    filled = _filled(values.T, "X").T if runs_down_rows(X) else _filled(values, "X")
    return type(X)(filled, *X.axes) if X.ndim == 2 else type(X)(filled, X.index, name=X.name)


def _filled(X: Any, name: str) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    values = np.array(to_host(as_real_array(X, name)), dtype=np.float64, ndmin=1)
    gaps = np.isnan(values)
    for index in map(tuple, np.argwhere(gaps.any(axis=-1))):
        row, missing = values[index], gaps[index]
        if missing.all():
            where = f" at {list(map(int, index))}" if index else ""
            raise ValueError(f"{name} has a series with no value to fill from{where}")
        row[missing] = np.interp(np.flatnonzero(missing), np.flatnonzero(~missing), row[~missing])
    return values
