"""When a series' samples were taken: as steps for the fit, and in the user's own terms."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpufx.inputs.arrays import as_real_array, to_host
from gpufx.inputs.clock import HOUR, clock_changes

_EVEN = 1e-6  # of a step; nearer than this to whole steps is the times' own rounding
_IN_ORDER = ", or pass times=False to take them in order as evenly spaced"


@dataclass(frozen=True)
class Timeline:
    labels: Any = None  # a pandas index or an array, to report in
    steps: np.ndarray | None = None  # from 0, with a typical step of 1; None: evenly spaced
    step: float = 1.0  # that step, in the labels' unit; for dates and durations, in seconds
    dated: bool = False
    calendar: tuple[float, str] | None = None  # the step in months, working days or days


def read_timeline(times: Any, index: Any, n: int, way_out: str = _IN_ORDER) -> Timeline:
    """From the user's `times`, else from the `index` of their pandas or xarray object."""
    if times is False:
        return _in_order(index)
    labels, name = (index, "the index") if times is None else (_as_labels(times), "times")
    if labels is None:
        return Timeline()
    if labels.ndim != 1 or len(labels) != n:
        raise ValueError(f"times must hold one time for each of {n} samples, got {labels.shape}")
    elapsed, dated = _elapsed(labels)
    if elapsed is None:
        if times is None:
            return Timeline(labels)
        raise ValueError(f"times must be numbers or dates, got values like {labels[0]!r}")
    gaps = np.diff(elapsed)
    if not np.isfinite(elapsed).all():
        raise ValueError(f"{name} has no time at position {np.isfinite(elapsed).argmin()}")
    if dated and (gaps <= 0).any():
        gaps += HOUR * clock_changes(as_dates(labels))
        elapsed = np.concatenate([[0.0], gaps.cumsum()])
    if (gaps <= 0).any():
        at = int((gaps <= 0).argmax()) + 1
        fault = "repeats" if gaps[at - 1] == 0 else "goes back to"
        raise ValueError(
            f"time {fault} {labels[at]} at position {at} of {name}, but must rise; sort the rows "
            f"and merge repeats{way_out}"
        )
    if n == 1:
        return Timeline(labels, dated=dated)
    steps, calendar = _in_steps(elapsed), None
    if dated and (steps is not None or gaps[0] > 27 * 86400) and (found := _calendar_times(labels)):
        steps = _in_steps(found[0])
        calendar = float(np.ptp(found[0]) / (n - 1 if steps is None else steps[-1])), found[1]
    step = float(elapsed[-1] / (n - 1 if steps is None else steps[-1]))
    return Timeline(labels, steps, step, dated, calendar)


def _in_order(index: Any) -> Timeline:
    elapsed, dated = (None, False) if index is None else _elapsed(index)
    step = np.median(np.diff(elapsed)) if elapsed is not None and len(elapsed) > 1 else 0
    return Timeline(index, None, float(step), dated) if step > 0 else Timeline(index)


def _as_labels(times: Any) -> Any:
    if hasattr(times, "__dlpack__") and not isinstance(times, np.ndarray):
        return to_host(as_real_array(times, "times"))
    labels = times if hasattr(times, "iloc") or hasattr(times, "get_loc") else np.array(times)
    if isinstance(labels, np.ndarray) and (labels.dtype.kind in "iuf" or labels.ndim != 1):
        return labels
    import pandas as pd

    return pd.Index(labels, copy=True)


def _elapsed(labels: Any) -> tuple[np.ndarray | None, bool]:
    """The time since the first label, and whether that is in seconds; None for text."""
    if labels.dtype.kind in "iuf":
        values = np.asarray(labels)
        whole = values.dtype.kind in "iu"  # nanoseconds since 1970 do not fit a float
        values = values.astype(np.int64 if whole else np.float64)
        first = values[0] if np.isfinite(values[0]) else 0
        return (values - first).astype(np.float64), False
    dates = as_dates(labels)
    if dates is None:
        return None, False
    return np.asarray((dates - dates[dates.notna().argmax()]).total_seconds()), True


def as_dates(labels: Any) -> Any:
    """The labels as dates or durations, else None."""
    import pandas as pd

    if isinstance(labels, pd.PeriodIndex):
        return labels.to_timestamp()
    if labels.inferred_type in ("date", "datetime"):
        return pd.to_datetime(labels, utc=labels.inferred_type == "datetime")
    if labels.inferred_type == "string" and re.match(r"\d{4}-\d\d", str(labels[0])):
        dates = pd.to_datetime(labels, format="ISO8601", utc=True, errors="coerce")
        return None if dates.hasnans else dates.tz_localize(None)
    return labels if labels.dtype.kind in "Mm" else None


def _in_steps(elapsed: np.ndarray) -> np.ndarray | None:
    gaps = np.diff(elapsed)
    step = np.partition(gaps, (len(gaps) - 1) // 2)[(len(gaps) - 1) // 2]
    steps = gaps / step
    whole = np.rint(steps)
    if np.abs(steps - whole).max() > _EVEN or whole.min() < 1:
        return (elapsed - elapsed[0]) / step
    return None if whole.max() == 1 else np.concatenate([[0.0], whole.cumsum()])


def _calendar_times(labels: Any) -> tuple[np.ndarray, str] | None:
    """Months, working days or local days, where the dates keep to one of those."""
    dates = as_dates(labels)
    if dates.dtype.kind != "M":
        return None
    dates = dates.tz_localize(None)
    days = dates.normalize()
    if (dates - days != dates[0] - days[0]).any() or not days.is_unique:
        return None
    if dates.is_month_end.all() or (dates.day == dates.day[0]).all():
        return np.asarray(dates.year * 12 + dates.month, dtype=np.float64), "months"
    numbers = days.to_numpy().astype("datetime64[D]")
    if len(dates) > 5 and (dates.day_of_week < 5).all() and dates.day_of_week.nunique() > 1:
        return np.busday_count(numbers[0], numbers).astype(np.float64), "working days"
    return (numbers - numbers[0]).astype(np.float64), "days"
