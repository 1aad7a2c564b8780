"""Which of a table's columns give the time.

In this order: a column of dates, with a column of times of day; a year with finer parts of the
calendar; a column named like time; a first column that rises evenly.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpufx.io import dates, names
from gpufx.io.table import Table
from gpufx.io.text import FileError

_TOO_ORDERLY = 8  # rows; a signal seldom rises this often in a row by chance
_RANGES = {"year": (1, 9999), "quarter": (1, 4), "month": (1, 12), "day": (1, 31)}
_RANGES |= {"doy": (1, 366), "hour": (0, 24), "minute": (0, 59), "second": (0, 60)}


class Clock(NamedTuple):
    columns: list[int]  # that make the index
    spare: list[int]  # that tell the time too


def find_clock(table: Table, time: Any, signals: list[int]) -> Clock:
    """`signals` are known not to hold time. The table must have no empty rows."""
    if time is None or (time == "auto" and table.width == 1):
        return Clock([], [])
    if time != "auto":
        return Clock([table.find(time, "time")], [])
    free = [c for c in range(table.width) if c not in signals]
    texts = [c for c in free if table.holds_text(c)]
    stamps = [c for c in texts if table.holds_dates(c) or dates.formats_of(_first(table, c))]
    clocks = [c for c in texts if c not in stamps and dates.is_clock(_first(table, c))]
    parts = _calendar_parts(table, free)
    named = [c for c in free if _is_named_time(table, c)]
    if not stamps:
        stamps = [c for c in named if c not in texts and _is_packed_date(table, c)]
    if stamps:
        hours = [parts[name] for name in ("hour", "minute") if name in parts]
        columns = stamps[:1] + ([] if _has_time_of_day(table, stamps[0]) else clocks[:1] or hours)
    elif "year" in parts and len(parts) > 1:
        columns = list(parts.values()) + clocks[:1]
    else:
        usable = [c for c in named if c in texts or _direction(table, c)]
        columns = (clocks or usable or named or _rising_first(table, free))[:1]
    return Clock(columns, sorted({*stamps, *clocks, *parts.values(), *named} - set(columns)))


def read_index(table: Table, columns: list[int], dayfirst: Any, date_format: Any) -> pd.Index:
    """An index of numbers, of dates, or of the cells as they are."""
    for column in columns:
        if not (filled := table.filled(column)).all():
            raise FileError(f"line {table.lines[filled.argmin()]} has no time")
    name = " ".join(map(table.name, columns)).strip() or "time"
    first, parts = columns[0], _calendar_parts(table, columns) if len(columns) > 1 else {}
    numbers = {part: _part(table, column) for part, column in parts.items()}
    if "year" in parts:
        index = dates.from_parts(numbers)
        if index.hasnans:
            raise FileError(f"line {table.lines[index.isna().argmax()]}: {name} make no date")
    elif table.holds_dates(first):
        index = table.others[first]
    elif table.holds_text(first) or date_format or _is_packed_date(table, first):
        cells = pd.Index(table.text(first), dtype=object).str.strip()
        index = dates.to_dates(cells, table.lines, dayfirst, date_format)
    else:
        values = table.numbers([first])[:, 0]
        whole = np.all(values % 1 == 0) and np.abs(values).max() < 2**53
        index = pd.Index(values.astype(np.int64) if whole else values)
    if index.dtype.kind == "M" and len(columns) > 1:
        index = index + _time_of_day(table, columns[-1], {} if "year" in parts else numbers)
    return index.rename(name)


def _time_of_day(table: Table, column: int, numbers: dict[str, np.ndarray]) -> Any:
    if not (table.holds_text(column) and dates.is_clock(_first(table, column))):
        minutes = 60 * numbers.get("hour", 0) + numbers.get("minute", 0)
        return pd.to_timedelta(minutes, unit="min")
    cells = "2000-01-01 " + pd.Index(table.text(column), dtype=object).str.strip()
    late = cells.str.contains(" 24:00")
    found = dates.to_dates(cells.str.replace(" 24:", " 00:"), table.lines, None, None)
    return found.tz_localize(None) - pd.Timestamp(2000, 1, 1) + pd.to_timedelta(late * 1, unit="D")


def _first(table: Table, column: int) -> str:
    return table.others[column][table.filled(column).argmax()]


def _has_time_of_day(table: Table, column: int) -> bool:
    if table.holds_dates(column):
        return not table.others[column].dropna().is_normalized
    return column in table.others and dates.has_clock(_first(table, column))


def _calendar_parts(table: Table, columns: list[int]) -> dict[str, int]:
    parts: dict[str, int] = {}
    for column in columns:
        part = names.CALENDAR.get(table.name(column).lower())
        if part == "month" and "hour" in parts:  # "mm" after "hh"
            part = "minute"
        if part is None or part in parts or table.holds_dates(column):
            continue
        values = _part(table, column)
        values = values[~np.isnan(values)]
        low, high = _RANGES[part]
        whole = part == "second" or np.all(values % 1 == 0)
        if len(values) and whole and low <= values.min() and values.max() <= high:
            parts[part] = column
    # A short name like "mm" or "hr" is a part of the calendar only beside the coarser ones.
    sure = "year" in parts or {"month", "day"} <= set(parts)
    return {part: c for part, c in parts.items() if sure or table.name(c).lower() == part}


def _part(table: Table, column: int) -> np.ndarray:
    if not table.holds_text(column):
        return table.numbers([column])[:, 0]
    numbers = {name: k for k, name in enumerate(names.MONTHS, 1)}
    numbers |= {f"q{k}": k for k in range(1, 5)}
    return np.array([numbers.get(cell.strip().lower()[:3], -1.0) for cell in table.text(column)])


def _is_packed_date(table: Table, column: int) -> bool:
    """Whether it is called a date and holds numbers like 20240301."""
    values = table.values[:, column]
    if not (names.key_word(table.name(column)) in names.CLOCKS and 1e7 < values[0] < 3e13):
        return False
    forms = dates.formats_of(f"{values[0]:.0f}")
    cells = pd.Index(table.text(column), dtype=object)
    return any(pd.to_datetime(cells, format=f, errors="coerce").notna().all() for f in forms)


def _is_named_time(table: Table, column: int) -> bool:
    name = table.name(column)
    word = names.key_word(name)
    if word not in names.TIMES or (word == "t" and "t" not in name[:1]):  # "T" is a temperature
        return False
    if table.holds_text(column) or (word in names.CLOCKS and (column == 0 or word == name.lower())):
        return True
    rises = _direction(table, column)
    return name.lower() == "year" or rises > 0 or (rises < 0 and len(word) > 2)


def _direction(table: Table, column: int) -> int:
    """1 if it never falls, -1 if it never rises; else 0."""
    steps = np.diff(table.numbers([column])[:, 0])
    return int(np.all(steps >= 0)) - int(np.all(steps <= 0))


def _rising_first(table: Table, free: list[int]) -> list[int]:
    if free[:1] != [0] or table.holds_text(0) or len(table.lines) < 3:
        return []
    steps = np.diff(table.numbers([0])[:, 0])
    if table.names and names.is_named(table.name(0), names.COUNTERS):
        return [0] if (steps > 0).all() else []
    if not ((steps > 0).all() or (steps < 0).all()):
        return []
    if np.ptp(steps) <= 0.02 * np.abs(steps).min() and steps[0] > 0:
        return [0]
    if len(table.lines) < _TOO_ORDERLY:
        return []
    raise FileError(
        f"column {table.title(0)} only {'rises' if steps[0] > 0 else 'falls'}, so it may be time "
        "or a signal; set time to that column, or to none"
    )
