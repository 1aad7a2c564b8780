"""Recognises a table's time columns, and reads them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from gpufx.io.header import ROW_NUMBER_NAMES, key_word
from gpufx.io.table import Table
from gpufx.io.text import FileError

_CALENDAR_WORDS = frozenset(["year", "month", "day", "week", "quarter", "hour", "minute", "date"])
_TIME_WORDS = (
    _CALENDAR_WORDS
    | ROW_NUMBER_NAMES
    | {
        *(
            "t",
            "ts",
            "time",
            "timestamp",
            "datetime",
            "epoch",
            "elapsed",
            "sample",
            "step",
            "frame",
        ),
        *("s", "ms", "sec", "second", "seconds", "minutes", "hours", "days", "years", "yr"),
    }
)
_TOO_ORDERLY = 8  # rows; a signal seldom rises this often in a row by chance


def time_columns(table: Table, time: Any, signals: list[int]) -> list[int]:
    """The columns that hold time; `signals` are known not to."""
    if time is None:
        return []
    if time != "auto":
        return [table.find(time, "time")]
    width = table.cells.shape[1]
    found = (
        [c for c in range(width) if c not in signals and _is_time(table, c)] if width > 1 else []
    )
    if found or width == 1 or 0 in signals or table.holds_text(0) or len(table.cells) < 3:
        return found
    steps = np.diff(table.numbers([0])[:, 0])
    if not ((steps > 0).all() or (steps < 0).all()):
        return []
    if np.ptp(steps) <= 0.02 * np.abs(steps).min() and steps[0] > 0:
        return [0]
    if len(table.cells) < _TOO_ORDERLY:
        return []
    raise FileError(
        f"column {table.title(0)} only {'rises' if steps[0] > 0 else 'falls'}, so it may be time "
        "or a signal; set time to that column, or to none"
    )


def _is_time(table: Table, column: int) -> bool:
    name = table.names[column] if table.names else None
    if table.holds_text(column):
        first = table.cells[0, column].strip()
        return (
            (name is not None and key_word(name) in _TIME_WORDS)
            or ":" in first
            or bool(_formats(first))
        )
    if name is None or key_word(name) not in _TIME_WORDS or (not key_word(name) and column):
        return False
    if name.lower() in _CALENDAR_WORDS:
        return True
    steps = np.diff(table.numbers([column])[:, 0])
    # A "t" may be a temperature; only time keeps one direction.
    sure = key_word(name) in ("time", "timestamp") and column == 0
    return sure or bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def read_times(table: Table, columns: list[int], dayfirst: bool | None) -> pd.Index:
    """An index of numbers, of dates, or of the cells as they are."""
    named = [
        c for c in columns if not table.names or key_word(table.names[c]) not in ROW_NUMBER_NAMES
    ]
    columns = named or columns
    texts = [c for c in columns if table.holds_text(c)]
    if not texts:
        values = table.numbers(columns)
        if np.isnan(values).any():
            raise FileError(
                f"line {table.lines[np.isnan(values).any(axis=1).argmax()]} has no time"
            )
        whole = np.all(values == np.round(values)) and np.abs(values).max() < 2**53
        for column, times in zip(
            columns, (values.astype(np.int64) if whole else values).T, strict=True
        ):
            if len(columns) == 1 or np.all(np.diff(times) > 0):
                return pd.Index(times, name=table.names[column] if table.names else "time")
    columns = texts if len(texts) and not all(_is_calendar(table, c) for c in columns) else columns
    name = " ".join(table.names[c] for c in columns) if table.names else "time"
    parts = [map(str.strip, table.cells[:, c].tolist()) for c in columns]
    cells = pd.Index(list(map(" ".join, zip(*parts, strict=True))), name=name)
    return _dates(table, cells, dayfirst) if texts else cells


def _is_calendar(table: Table, column: int) -> bool:
    return table.names is not None and table.names[column].lower() in _CALENDAR_WORDS


def _formats(cell: str) -> list[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the very doubt that trying both orders settles
        guesses = [guess_datetime_format(cell, dayfirst=order) for order in (False, True)]
    # No one writes year, day, month.
    return [
        g
        for g in dict.fromkeys(guesses)
        if g and not (g.startswith("%Y") and 0 < g.find("%d") < g.find("%m"))
    ]


def _dates(table: Table, cells: pd.Index, dayfirst: bool | None) -> pd.Index:
    formats = _formats(cells[0])
    if len(formats) == 2 and (dayfirst is not None or formats[1].startswith("%d.")):
        formats = [formats[dayfirst is not False]]
    if formats and formats[0].startswith("%Y-%m"):
        formats = ["ISO8601"]  # whose seconds and their fractions may come and go
    zoned = any("%z" in guess for guess in _formats(cells[0]))
    readings = [pd.to_datetime(cells, format=f, errors="coerce", utc=zoned) for f in formats]
    complete = [dates for dates in readings if not dates.hasnans]
    if readings and not complete:
        failed = min((dates.isna() for dates in readings), key=np.sum)
        if failed.mean() < 0.5:
            row = int(failed.argmax())
            raise FileError(
                f"line {table.lines[row]}: {cells[row]!r} is not a date like {cells[0]!r}"
            )
    ordered = [
        d for d in complete if d.is_monotonic_increasing or d.is_monotonic_decreasing
    ] or complete
    if len(ordered) == 2 and not ordered[0].equals(ordered[1]):
        row = int((ordered[0] != ordered[1]).argmax())
        raise FileError(
            f"line {table.lines[row]}: {cells[row]!r} may be day or month first; set dayfirst"
        )
    return ordered[0] if ordered else cells
