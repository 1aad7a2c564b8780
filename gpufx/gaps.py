"""Filling missing values and missing rows, which most computations refuse."""

from typing import Any

import numpy as np

from gpufx._limits import require_host_memory
from gpufx.backend import export_like
from gpufx.inputs.arrays import to_host
from gpufx.inputs.collection import is_list_of_cases
from gpufx.inputs.even_times import even_grid
from gpufx.inputs.layout import take_apart
from gpufx.inputs.timeline import Timeline, read_timeline


def fill_gaps(X: Any, *, axis: int | str | None = None, even: bool = False) -> Any:
    """Replace NaN and masked values by straight lines between their neighbours in time.

    Gaps at the ends repeat the nearest value. The input is not changed.

    Parameters
    ----------
    X : array-like of shape (..., n), or a list of series
        A DataFrame holds one series a column. An index gives the times.
    axis : int or str, optional
        The axis of time, as in `segment`.
    even : bool
        Also interpolate onto evenly spaced times, which puts missing rows back.

    Returns
    -------
    The same kind of object: an array, a list of arrays, or a pandas or xarray object.

    Examples
    --------
    >>> gpufx.fill_gaps([1, np.nan, 3, np.nan])
    array([1., 2., 3., 3.])
    """
    if is_list_of_cases(X):
        return [_filled(case, axis, even, f"series {index}") for index, case in enumerate(X)]
    return _filled(X, axis, even, "X")


def _filled(X: Any, axis: int | str | None, even: bool, name: str) -> Any:
    values, layout, index = take_apart(X, axis, name, gaps=True)
    values, n = to_host(values), values.shape[-1]
    timeline = read_timeline(None, index, n, "") if even else _order_of(index, n)
    times = np.arange(n) if timeline.steps is None else timeline.steps
    wanted = times
    if even and timeline.steps is not None:
        size = 16 * values.size / n * times[-1]
        require_host_memory(size, f"filling {times[-1]:,.0f} steps", "resample to a longer step")
        wanted, index = even_grid(timeline)
    filled = np.empty((*values.shape[:-1], len(wanted)))
    changed = np.isnan(values).any(axis=-1) | (wanted is not times)
    if wanted is times:
        filled[...] = values
    for place in map(tuple, np.argwhere(changed)):
        known = ~np.isnan(values[place])
        filled[place] = np.interp(wanted, times[known], values[place][known])
    return layout.restore(export_like(X, filled), index)


def _order_of(index: Any, n: int) -> Timeline:
    """Rows in order need no rising times: stamps may repeat, or put the newest first."""
    if index is None or (index.is_monotonic_increasing and not index.is_unique):
        return Timeline()
    if not index.is_monotonic_decreasing:
        return read_timeline(None, index, n, "")
    steps = _order_of(index[::-1], n).steps if n > 1 else None
    return Timeline(steps=None if steps is None else steps[-1] - steps[::-1])
