"""The chain-code profile, by which the thesis compares kinds of data."""

from typing import Any

import numpy as np

from gpufx.backend import export_like
from gpufx.backend.host import map_parts
from gpufx.inputs.arrays import Array
from gpufx.inputs.collection import Collection, as_collection

UPPER_BOUNDS = (0.0001, 0.0005, 0.002, 0.0085, 0.034, 0.1365, 0.546)  # the last class ends at 1


def chain_code_profile(X: Any, *, axis: int | str | None = None) -> Array:
    """The share of a collection's absolute differences in each of 8 classes, from flat to steep.

    Each series' differences are first scaled to [0, 1], from their least to their largest.

    Parameters
    ----------
    X : (cases, time), (cases, channels, time), or a list of series of unequal length
    axis : int or str, optional
        The axis of time: by default the last, or a DataArray's "time".

    Returns
    -------
    array of shape (8,), or (channels, 8) for several channels

    Examples
    --------
    >>> gpufx.chain_code_profile([[0, 0, 0, 1, 5]])
    array([0.5 , 0.  , 0.  , 0.  , 0.  , 0.  , 0.25, 0.25])
    """
    series = as_collection(X, axis=axis)
    if series.lengths.min() < 2:
        raise ValueError(f"series {series.lengths.argmin()} has one sample, and so no differences")
    groups = (group for _, group in series.groups())
    counts = sum(sum(map_parts(_class_counts, group, group.longest)) for group in groups)
    profiles = counts / np.sum(series.lengths - 1)
    return export_like(X, profiles[0] if len(profiles) == 1 else profiles)


def _class_counts(series: Collection) -> np.ndarray:
    inside, counts = np.arange(1, series.longest) < series.lengths[:, None], []
    for values in series.values[..., : series.longest].swapaxes(0, 1):
        steps = np.abs(np.diff(values))
        steps -= steps.min(axis=1, keepdims=True, where=inside, initial=np.inf)
        span = steps.max(axis=1, keepdims=True, where=inside, initial=0)
        rounding = 1e-15 * np.abs(values).max(axis=1, keepdims=True)  # of an even ramp's steps
        classes = np.searchsorted(
            UPPER_BOUNDS, (steps / np.where(span > rounding, span, np.inf))[inside]
        )
        counts.append(np.bincount(classes, minlength=len(UPPER_BOUNDS) + 1))
    return np.array(counts)
