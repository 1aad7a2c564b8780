"""Series that must be evenly spaced, as wavelets need them: their step, and their common times."""

from typing import Any, NamedTuple

import numpy as np

from gpufx._parameters import check_number
from gpufx.inputs.timeline import Timeline, as_dates, read_timeline

_JITTER = 0.1  # of a step; a logger's stamps may stray this far from an even grid
_LONGEST_HOLIDAY, _HOLIDAY_SHARE = 8, 0.1  # working days; the share of steps that may span one
SECONDS = {"seconds": 1, "hours": 3600, "days": 86400}
SECONDS |= {"working days": 86400, "months": 2_629_800, "years": 31_557_600}


class Step(NamedTuple):
    size: float
    unit: str | None  # None where the user's own number gives it


def even_step(index: Any, n: int, dt: Any = None, fs: Any = None, name: str = "X") -> Step:
    """The time between samples: the user's `dt` or 1 / `fs`, else that of an even `index`."""
    if dt is not None and fs is not None:
        raise ValueError("give dt or fs, not both")
    found = Step(1.0, "samples") if index is None else _step_of(index, n, name)
    if fs is not None:
        return Step(1 / check_number("fs", fs), "seconds")
    if dt is None:
        return found
    seconds = as_seconds(dt)
    return Step(check_number("dt", dt), None) if seconds is None else _in_unit("dt", seconds)


def as_seconds(length: Any) -> float | None:
    """A Timedelta, or text like "1h", in seconds; None for anything else."""
    if not (isinstance(length, str | np.timedelta64) or hasattr(length, "total_seconds")):
        return None
    import pandas as pd

    return pd.Timedelta(length) / pd.Timedelta(seconds=1)


def _in_unit(name: str, seconds: float) -> Step:
    unit = "days" if check_number(name, seconds) > 3500 else "hours" if seconds > 58 else "seconds"
    return Step(seconds / SECONDS[unit], unit)


def _step_of(index: Any, n: int, name: str) -> Step:
    timeline = read_timeline(None, index, n, f", or pass {name}.to_numpy() to ignore the index")
    if timeline.steps is not None and not _is_nearly_even(timeline):
        gaps = np.diff(timeline.steps)
        at = int(np.abs(gaps - 1).argmax())
        fault = "has a hole" if gaps[at] > 1.9 else "has uneven times"
        raise ValueError(
            f"{name} {fault} between {index[at]} and {index[at + 1]}, but must be evenly spaced; "
            f"interpolate with gpufx.fill_gaps({name}, even=True)"
        )
    if timeline.calendar is not None:
        count, unit = timeline.calendar
        return (
            Step(count / 12, "years") if (unit, count % 12) == ("months", 0) else Step(count, unit)
        )
    size = timeline.step * (1 if timeline.steps is None else timeline.steps[-1] / (n - 1))
    if timeline.dated:
        return _in_unit("the step of the index", size)
    return Step(size, "samples" if size == 1 and index.name is None else None)


def _is_nearly_even(timeline: Timeline) -> bool:
    assert timeline.steps is not None
    steps, gaps = timeline.steps, np.diff(timeline.steps)
    if timeline.calendar == (1, "working days"):
        few = np.count_nonzero(gaps > 1) <= max(_HOLIDAY_SHARE * len(gaps), 1)
        return bool(few and gaps.max() <= _LONGEST_HOLIDAY)
    return bool(np.ptp(steps - np.linspace(0, steps[-1], len(steps))) <= 2 * _JITTER)


def even_grid(timeline: Timeline) -> tuple[np.ndarray, Any]:
    """Evenly spaced times that span an uneven timeline: in its steps, and as an index."""
    import pandas as pd

    assert timeline.steps is not None
    index, steps = timeline.labels, np.arange(int(timeline.steps[-1] + _JITTER) + 1)
    if not timeline.dated:
        whole = index.dtype.kind in "iu" and timeline.step % 1 == 0
        step = int(timeline.step) if whole else timeline.step
        return steps, pd.Index(index[0] + step * steps, name=index.name)
    dates, freq = as_dates(index), pd.Timedelta(seconds=timeline.step)
    if timeline.calendar is not None:
        count, unit = int(timeline.calendar[0]), timeline.calendar[1]
        if unit == "working days":
            freq = pd.offsets.BDay(count)
        elif unit == "months" and dates.is_month_end.all():
            freq = pd.offsets.MonthEnd(count)
        else:
            freq = pd.DateOffset(**{unit: count})
    make = pd.date_range if dates.dtype.kind == "M" else pd.timedelta_range
    grid = make(dates[0], periods=len(steps), freq=freq, name=index.name)
    return steps, grid.to_period(index.freq) if isinstance(index, pd.PeriodIndex) else grid


def common_rows(indexes: dict[str, Any]) -> tuple[list[slice], Any]:
    """Of each named series, the rows in the time that all indexes cover; and those times."""
    timed = {name: _comparable(index) for name, index in indexes.items() if index is not None}
    timed = {name: index for name, index in timed.items() if index is not None}
    if any(index.dtype.kind in "Mm" for index in timed.values()):
        timed = {name: index for name, index in timed.items() if not _only_counts(index)}
    given = [indexes[name] for name in timed] or [i for i in indexes.values() if i is not None]
    if all(index.equals(next(iter(timed.values()))) for index in timed.values()):
        return [slice(None)] * len(indexes), given[0] if given else None
    both, origin = " and ".join(timed), next(iter(timed.values()))[0]
    try:
        times = {name: _since(origin, index) for name, index in timed.items()}
    except TypeError as error:
        raise ValueError(f"the indexes of {both} cannot be compared: {error}") from None
    for name, own in times.items():
        if (np.diff(own) <= 0).any():
            read_timeline(None, timed[name].rename(name), len(own), "")
    slack = _JITTER * min(np.median(np.diff(own)) if len(own) > 1 else 0 for own in times.values())
    low, high = max(own[0] for own in times.values()), min(own[-1] for own in times.values())
    if low >= high:
        spans = ", ".join(f"{name} from {i[0]} to {i[-1]}" for name, i in timed.items())
        raise ValueError(f"{both} do not overlap in time: {spans}")
    rows = {
        n: slice(*np.searchsorted(own, [low - slack, high + slack])) for n, own in times.items()
    }
    first, *others = (own[rows[name]] for name, own in times.items())
    if any(len(own) != len(first) or np.abs(own - first).max() > 2 * slack for own in others):
        for name, index in timed.items():
            _step_of(index[rows[name]], len(index[rows[name]]), name)
        raise ValueError(f"{both} are sampled at different times; resample one to the other's")
    if len(timed) < len(indexes):
        raise ValueError(f"{both} cover different times, so the others need an index too")
    return list(rows.values()), given[0][next(iter(rows.values()))]


def _comparable(index: Any) -> Any:
    return index if index.dtype.kind in "iuf" else as_dates(index)


def _only_counts(index: Any) -> bool:
    return index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))


def _since(origin: Any, index: Any) -> np.ndarray:
    elapsed = (index.astype(np.int64) if index.dtype.kind == "u" else index) - origin
    if elapsed.dtype.kind == "M":
        raise TypeError("one holds dates, and another does not")
    return np.asarray(elapsed.total_seconds() if elapsed.dtype.kind == "m" else elapsed, float)
