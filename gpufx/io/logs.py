"""From a table to series: which columns and rows count, and the layouts that need reshaping."""

import calendar
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from gpufx.inputs.clock import clock_changes
from gpufx.io import dates, names
from gpufx.io.table import Table, find_column
from gpufx.io.text import FileError
from gpufx.io.times import find_clock, read_index

_COUNTS_FROM = 5  # rows, from which steps of exactly 1 show a counter


def to_series(table: Table, wanted: Any, time: Any, dayfirst: Any, date_format: Any) -> Any:
    """A frame of the `wanted` series, by default all. The table's notes say what was done."""
    _require_full_rows(table)
    if time == "auto" and wanted is None and (monthly := _months_across(table)) is not None:
        return monthly
    try:
        chosen = None if wanted is None else [table.find(name, "column") for name in wanted]
    except FileError as unknown:  # they may be the names that a long table holds in its cells
        return _among_keys(to_series(table, None, time, dayfirst, date_format), wanted, unknown)
    filled = table.without_empty_rows()
    clock = find_clock(filled, time, chosen or [])
    table = filled if clock.columns else table
    index = read_index(table, clock.columns, dayfirst, date_format) if clock.columns else None
    rest = [c for c in range(table.width) if c not in clock.columns and c not in (chosen or ())]
    key = None if index is None or _is_strict(index) else _key_column(table, index, rest)
    if chosen is None:
        chosen = _series_columns(table, [c for c in rest if c != key], clock.spare, index)
    titles = [table.name(c) or c for c in chosen]
    if repeated := [name for name, count in Counter(titles).items() if count > 1]:
        raise FileError(f"several columns are named {repeated[0]!r}; choose one by its position")
    frame = pd.DataFrame(table.numbers(chosen), index, titles, copy=False)
    if key is not None:
        return _by_key(table, frame, key)
    if index is not None and index.dtype.kind in "ifMm":
        samples = ~_event_rows(table, frame, rest)
        frame = _oldest_first(table.rows(samples), frame if samples.all() else frame[samples])
    if table.units:
        units = (table.units[c].strip("[]()") for c in chosen)
        frame.attrs["units"] = {n: u for n, u in zip(titles, units, strict=True) if _is_unit(u)}
    return frame


def _require_full_rows(table: Table) -> None:
    """Rows may lack only cells that are remarks, or that are empty in all the others."""
    for row in np.flatnonzero(table.widths == table.widths.min())[:1]:
        lost = range(table.widths[row], table.width)
        if any(table.filled(c).any() and not table.holds_remarks(c) for c in lost):
            odd = table.widths != np.bincount(table.widths).argmax()
            raise table.refuse_odd_row(int(odd.argmax() if len(odd) > 2 else row))


def _is_strict(index: pd.Index) -> bool:
    return index.is_monotonic_increasing and index.is_unique


def _is_unit(text: str) -> bool:
    return text not in ("", "-") and not (
        text[0].isdigit() and text[-1].isalpha() and "/" not in text
    )


def _series_columns(table: Table, columns: list[int], clocks: list[int], index: Any) -> list[int]:
    chosen: list[int] = []
    for column in columns:
        last = column == columns[-1] and not chosen
        reason = (
            "a time" if column in clocks else _why_no_series(table, column, index, chosen, last)
        )
        if reason is None:
            chosen.append(column)
        else:
            table.notes.append(f"left out {table.title(column)} ({reason})")
    if not chosen:
        raise FileError("it holds no series beside its time; set time to none, or name the columns")
    return chosen


def _why_no_series(table: Table, column: int, index: Any, before: list[int], last: bool) -> Any:
    if table.holds_remarks(column):
        return "text"
    values, name = table.numbers([column])[:, 0], table.name(column)
    if np.isnan(values).all():
        return "empty"
    if last or len(values) < 2:
        return None
    if values[0] == values[-1] and values[0] % 1 == 0 and (values == values[0]).all():
        written = table.first_row[column] if table.first_row else ""
        padded = written.startswith("0") and written.isdigit() and values[0] > 0
        return "a code" if padded or (name and names.is_named(name, names.CODES)) else None
    if table.names and names.is_named(name, names.COUNTERS) and values[0] % 1 == 0:
        steps = np.abs(np.diff(values))
        return "a counter" if np.median(steps) == 1 and len(set(values)) == len(values) else None
    if index is None or before:
        return None
    if len(values) >= _COUNTS_FROM and values[1] - values[0] == 1 and (np.diff(values) == 1).all():
        return "a counter"
    if index.dtype.kind == "M" and abs(values[0] - index[0].year - 0.5) <= 0.5:
        years = index.year + index.day_of_year / 366
        return "a time" if np.abs(values - years).max() < 0.1 else None
    return None


def _event_rows(table: Table, frame: pd.DataFrame, others: list[int]) -> np.ndarray:
    """Rows with a remark and no value, at a time that is not one of the samples' own."""
    events = np.isnan(frame.to_numpy()).all(axis=1)
    if not events.any() or np.count_nonzero(~events) < 2:
        return np.zeros(len(frame), bool)
    times = np.asarray(frame.index - frame.index[events.argmin()]).astype(np.float64)
    steps = times / (np.quantile(np.abs(np.diff(times[~events])), 0.5, method="lower") or 1.0)
    off = (np.abs(steps - np.rint(steps)) > 1e-4) | np.isin(times, times[~events])
    remarks = [table.filled(c) for c in others if table.holds_remarks(c)]
    events &= off & np.any(remarks, axis=0)
    if events.any():
        table.notes.append(f"left out {events.sum()} row(s) with only an event")
    return events


def _oldest_first(table: Table, frame: pd.DataFrame) -> pd.DataFrame:
    index = frame.index
    if index.is_monotonic_increasing:
        return frame
    if index.is_monotonic_decreasing:
        table.notes.append("turned round, as the newest came first")
        return frame.iloc[::-1]
    back = (index[1:] < index[:-1]) & ~clock_changes(index)
    if not back.any():
        return frame
    row = int(back.argmax()) + 1
    raise FileError(f"line {table.lines[row]}: time goes back to {index[row]}; sort the rows")


def _key_column(table: Table, index: pd.Index, columns: list[int]) -> int | None:
    """In a long table, the column that says to which series each row belongs."""
    if index.is_unique and index.is_monotonic_decreasing:
        return None
    keys = [c for c in columns if table.holds_remarks(c)]
    keys += [c for c in columns if table.name(c) and names.is_named(table.name(c), names.CODES)]
    for column in keys:
        codes, found = pd.factorize(table.text(column))
        if 1 < len(found) <= len(codes) / 2 and table.filled(column).all():
            pairs = pd.MultiIndex.from_arrays([codes, index])
            if pairs.duplicated().sum() <= index.duplicated().sum() / 4:
                return column
    return None


def _by_key(table: Table, frame: pd.DataFrame, key: int) -> pd.DataFrame:
    keys = np.array([cell.strip() for cell in table.text(key)], dtype=object)
    if (twice := pd.MultiIndex.from_arrays([keys, frame.index]).duplicated()).any():
        row = int(twice.argmax())
        raise FileError(f"line {table.lines[row]}: {keys[row]!r} has {frame.index[row]} twice")
    wide = frame.set_index(keys, append=True).unstack()
    pairs = [(value, name) for name in pd.unique(keys) for value in frame.columns]
    titles = [f"{name} {value}" if frame.shape[1] > 1 else name for value, name in pairs]
    table.notes.append(f"a series for each {table.title(key)}")
    wide = wide[pairs].set_axis(titles, axis=1)
    return wide if frame.index.dtype.kind in "ifMm" else wide.loc[frame.index.unique()]


def _among_keys(frame: pd.DataFrame, wanted: Any, unknown: FileError) -> pd.DataFrame:
    titles = list(map(str, frame.columns))
    try:
        return frame.iloc[:, [find_column(titles, 0, name, "column") for name in wanted]]
    except FileError:
        raise unknown from None


def _months_across(table: Table) -> pd.DataFrame | None:
    """A row for each year and a column for each month make one series."""
    spellings = {name.lower(): k for k, name in enumerate(calendar.month_name) if name}
    spellings |= {name: k for k, name in enumerate(names.MONTHS, 1)} | {"sept": 9}
    found = {c: spellings.get(table.name(c).lower().rstrip(".")) for c in range(table.width)}
    months = [c for c, month in found.items() if month]
    if [found[c] for c in months] != list(range(1, 13)) or months[0] == 0:
        return None
    table = table.without_empty_rows()
    year = next((c for c in range(months[0]) if table.name(c).lower() == "year"), months[0] - 1)
    if table.holds_text(year):
        return None
    years = table.numbers([year])
    if (faults := pd.Index(years[:, 0]).duplicated() | ~(years[:, 0] % 1 == 0)).any():
        raise FileError(f"line {table.lines[faults.argmax()]} has no year of its own")
    index = dates.from_parts({"year": years.repeat(12), "month": np.tile(range(1, 13), len(years))})
    series = pd.Series(table.numbers(months).ravel(), index.rename("month")).sort_index()
    others = [c for c in range(table.width) if c not in (year, *months)]
    table.notes.extend(
        ["the months' columns as one series"] + [f"left out {table.title(c)}" for c in others]
    )
    return series[series.first_valid_index() : series.last_valid_index()].to_frame("value")
