"""A segmentation as a table: of its parameters, or in the user's terms."""

from typing import Any

import numpy as np
import pandas as pd

from gpufx._parameters import check_number
from gpufx.backend.constants import EXPONENTIAL, SINUSOIDAL, STRAIGHT, TRAPEZOIDAL, TRIANGULAR
from gpufx.inputs.arrays import to_host
from gpufx.structure.segmentation import Segmentation
from gpufx.structure.shapes import PARAMETER_COUNTS, SHAPES, curve

# Each unit's seconds, and the step from which it suits.
_UNITS = {
    "year": (365.25 * 86400, 28 * 86400),
    "day": (86400, 80000),
    "hour": (3600, 3500),
    "minute": (60, 58),
    "second": (1, 0),
}


class _Rows:
    """The segments that exist, one after another."""

    def __init__(self, result: Segmentation) -> None:
        self.result, self.used = result, to_host(result.shapes) > 0
        self.shapes = self.own(result.shapes) - 1
        self.first, self.last = map(self.shared, result._spans())

    def own(self, array: Any) -> np.ndarray:
        return to_host(array)[self.used]

    def shared(self, array: Any) -> np.ndarray:
        """Values of the kind that joint channels have in common."""
        array = to_host(array)[..., None, :] if self.result._layout.joint else to_host(array)
        return np.broadcast_to(array, self.used.shape)[self.used]

    def keys(self) -> dict[str, Any]:
        *positions, segment = np.nonzero(self.used)
        layout = self.result._layout
        titles = ["series" if axis == 0 else f"series_{axis}" for axis in range(len(positions))]
        if layout.joint:
            titles[-1] = "channel"
        if layout.names is not None:
            positions[-1] = np.asarray(layout.names)[positions[-1]]
        return {**dict(zip(titles, positions, strict=True)), "segment": segment}

    def times(self) -> dict[str, Any]:
        index = self.result.index
        rows = {"first": self.first, "last": self.last}
        return rows if index is None else {name: index[at] for name, at in rows.items()}

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Add up values shaped like the data, with time last."""
        *positions, _ = np.nonzero(self.used)
        starts = np.ravel_multi_index((*positions, self.shared(self.result.starts)), values.shape)
        return np.add.reduceat(values.ravel(), starts, dtype=np.float64)


def parameter_table(result: Segmentation) -> pd.DataFrame:
    rows = _Rows(result)
    columns = rows.keys() | {"start": rows.shared(result.starts), "end": rows.shared(result.ends)}
    if result.index is not None:
        columns |= rows.times()
    has = np.arange(3) < np.take(PARAMETER_COUNTS, rows.shapes)[:, None]
    params = np.where(has, rows.own(result.params), np.nan)
    columns |= {"shape": np.take(SHAPES, rows.shapes), **dict(zip("abc", params.T, strict=True))}
    return pd.DataFrame({**columns, "error": rows.own(result.errors)})


def description(result: Segmentation, per: Any) -> pd.DataFrame:
    rows, timeline, values = _Rows(result), result._timeline, result._values()
    shapes, (a, b, c), keys = rows.shapes, rows.own(result.params).T, rows.keys()
    outliers = np.zeros(values.shape, bool) if result._outliers is None else result._outliers
    fitted = ~np.isnan(values) & ~outliers
    samples = rows.sums(fitted)
    steps = np.arange(values.shape[-1]) if timeline.steps is None else timeline.steps
    duration = (steps[rows.last] - steps[rows.first]) * timeline.step
    duration = np.where(duration > 0, duration, np.nan)
    per, unit = _slope_unit(result, per)
    # A triangle whose apex is its first sample only falls.
    rise = np.where((shapes == TRIANGULAR) & (c == 0), -b, b)
    sloped = np.isin(shapes, (STRAIGHT, TRIANGULAR, TRAPEZOIDAL))
    rates = np.log(np.where(shapes == EXPONENTIAL, b, np.nan))
    opening, closing = (curve(shapes + 1, a, b, c, np.full(len(a), u)) for u in (0.0, 1.0))
    closing = np.where(np.isnan(duration), opening, closing)
    series = np.nonzero(rows.used.reshape(-1, result.n_segments))[0]
    follows = np.diff(series, prepend=-1) == 0
    free = samples - np.take(PARAMETER_COUNTS, shapes)

    def as_time(spans: np.ndarray) -> Any:
        if not timeline.dated:
            return spans
        return pd.to_timedelta(np.where(np.abs(spans) < 9e9, spans, np.nan), unit="s")

    columns = keys | rows.times()
    columns |= {
        "samples": samples.astype(np.int64),
        "shape": np.take(SHAPES, shapes),
        "level": rows.sums(np.where(fitted, values, 0.0)) / samples,
        "slope": np.where(sloped, rise / duration * unit, np.nan),
        **({"per": per} if timeline.dated else {}),
        "time_constant": as_time(-duration / rates),
        "period": as_time(np.where(shapes == SINUSOIDAL, duration, np.nan)),
        "jump": np.where(follows, opening - np.roll(closing, 1), np.nan),
        "noise": np.sqrt(rows.own(result.errors) / np.where(free > 0, free, np.nan)),
        "outliers": rows.sums(outliers).astype(np.int64),
    }
    layout = result._layout
    names = [layout.name] * len(a) if layout.names is None else [*keys.values()][-2]
    if any(units := list(map(layout.unit, names))):
        columns["unit"] = units
    return pd.DataFrame(columns)


def _slope_unit(result: Segmentation, per: Any) -> tuple[Any, float]:
    """Its name, and its size in the timeline's unit."""
    timeline = result._timeline
    if not timeline.dated:
        return per, 1.0 if per is None else check_number("per", per)
    if per is None:
        per = next(name for name, (_, least) in _UNITS.items() if timeline.step >= least)
    if per in _UNITS:
        return per, _UNITS[per][0]
    try:
        seconds = np.nan if isinstance(per, int | float) else pd.Timedelta(per).total_seconds()
    except ValueError:
        seconds = np.nan
    if not seconds > 0:
        raise ValueError(f"per must be a length of time like 'hour' or '15min', got {per!r}")
    return str(per), seconds
