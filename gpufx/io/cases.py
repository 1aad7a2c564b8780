"""From a table to cases: which column is the label, and which only name the rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpufx.io import names
from gpufx.io.labels import as_labels, require_one_spelling, tidy_label
from gpufx.io.table import Table
from gpufx.io.text import FileError

_ENOUGH = 4  # rows, from which their values show what a column is


class Cases(NamedTuple):
    X: Any  # (cases, channels, time), or a list of (channels, time)
    y: np.ndarray | None
    names: list[str] | None = None  # of the samples' columns
    label: str | None = None  # where the labels stood
    notes: Sequence[str] = ()


def to_cases(table: Table, label: Any, like: Sequence[str] | None = None) -> Cases:
    """With the columns' names in another file, `like`, these are matched to them."""
    table = table.without_empty_rows()
    columns = list(range(table.width))
    matched = _match(table, like) if like and _has_names(table) else None
    target = None if label in ("auto", None) else table.find(label, "label")
    if matched is None:
        columns = [c for c in columns if c == target or not _names_rows(table, c, target)]
    if label == "auto":
        target = _label_column(table, sorted(set(columns) - set(matched or ())), matched is None)
    # Rows may differ in length, but a single odd one has lost cells.
    widths, counts = np.unique(table.widths, return_counts=True)
    if len(widths) > 1 and (
        (len(widths) == 2 and counts.min() == 1) or target not in (None, *columns[:1])
    ):
        raise table.refuse_odd_row(int(np.argmax(table.widths == widths[counts.argmin()])))
    samples = matched or _without_remarks(table, [c for c in columns if c != target])
    unused = sorted(set(range(table.width)) - {*samples, target})
    notes = [*table.notes, *(f"left out column {table.title(c)}" for c in unused)]
    own = [table.name(c) for c in samples] if _has_names(table) else None
    X = table.numbers(samples)[:, None]
    if target is None:
        return Cases(X, None, own, None, notes)
    return Cases(X, _labels(table, target), own, f"column {table.title(target)}", notes)


def _has_names(table: Table) -> bool:
    """Whether the header does more than count the columns."""
    return bool(table.names) and table.names != list(map(str, range(table.width)))


def _match(table: Table, like: Sequence[str]) -> list[int] | None:
    places = {table.name(c).casefold(): c for c in range(table.width)}
    if len(places) < table.width or len({name.casefold() for name in like}) < len(like):
        return None
    found = [places.get(name.casefold()) for name in like]
    if None not in found:
        extra = set(range(table.width)) - set(found)
        # Further numbered columns are further samples, of longer series.
        longer = sorted(c for c in extra if table.name(c)[-1:].isdigit() and c > 0)
        return [*found, *longer]  # type: ignore[list-item]
    shared = found[: found.index(None)]
    numbered = [c for name, c in places.items() if name[-1:].isdigit() and c not in shared]
    if shared and not numbered and set(found[len(shared) :]) == {None}:  # shorter series
        return shared  # type: ignore[return-value]
    raise FileError(f"it lacks the training set's column {like[found.index(None)]!r}")


def _names_rows(table: Table, column: int, target: int | None) -> bool:
    """Whether it numbers or names the cases. As a sample it could give their labels away."""
    if 2 < column < table.width - 3:
        return False
    name, values = table.name(column), table.values[:, column]
    if _has_names(table) and names.is_named(name, names.LABELS):
        return False
    if table.holds_text(column):
        return len(values) >= _ENOUGH and len(set(table.text(column))) == len(values)
    distinct = np.all(values % 1 == 0) and len(set(values)) == len(values)
    if _has_names(table):
        if names.is_named(name, names.CASE_NAMES) and (name or column == 0):
            return bool(np.all(values % 1 == 0))
        if name[-1:].isdigit():
            return False
    elif column or (target is None and not _is_like_labels(table, -1, -2)):
        return False
    if not distinct or len(values) < _ENOUGH or column > 1:
        return False
    return bool(
        np.ptp(np.diff(values)) == 0 or (table.names and np.any(table.values[:, -2] % 1 > 0))
    )


def _without_remarks(table: Table, columns: list[int]) -> list[int]:
    """Words before or after the samples are left out; among them they are a damaged time step."""
    for end in (-1, 0) if table.names else ():
        while columns and table.holds_remarks(columns[end]):
            columns.pop(end)
    if not columns:
        raise FileError("it holds no samples beside its labels")
    return columns


def _label_column(table: Table, columns: list[int], needed: bool) -> int | None:
    named = [c for c in columns if table.names and names.is_named(table.name(c), names.LABELS)]
    worded = [c for c in columns if table.holds_text(c)]
    for found in named, worded:
        if len(found) == 1:
            return found[0]
    if not (needed or named or worded):
        return None
    if _has_names(table) or worded:
        odd = [c for c in columns if not table.name(c)[-1:].isdigit()]
        if len(odd) == 1 and len(columns) > 3 and _is_like_labels(table, odd[0], columns[2]):
            return odd[0]
        raise FileError(
            "no single column is named label or class; set label to its name, or to none"
        )
    first, last = columns[0], columns[-1]
    ends = _is_like_labels(table, first, first + 1), _is_like_labels(table, last, last - 1)
    values = table.numbers([first])[:, 0]
    many = 2 * len(set(values)) > len(values)
    if ends[1] and len(columns) > 2 and not ends[0]:
        return last
    if ends[1] and len(columns) > 2:
        raise FileError("the first or the last column may hold the labels; set label to 0 or -1")
    if many and not ends[0] and (np.any(values % 1 > 0) or len(values) >= 2 * _ENOUGH):
        raise FileError(
            "the first column holds measurements, not labels; set label to -1, or to none, "
            "or to 0 if they are the targets"
        )
    return first


def _is_like_labels(table: Table, column: int, neighbour: int) -> bool:
    """Whether it holds a few whole numbers, unlike its neighbour, which holds samples."""
    if table.width < 2 or len(table.lines) < _ENOUGH:
        return False
    values, samples = table.values[:, column], table.values[:, neighbour]
    kinds = len(set(values))
    if not np.all(values % 1 == 0) or kinds == 1:
        return False
    unlike = (
        np.any(samples % 1 > 0) or values.max() < samples.min() or 2 * kinds < len(set(samples))
    )
    return bool(unlike and (column == 0 or 2 * kinds <= len(values)))


def _labels(table: Table, column: int) -> np.ndarray:
    values = table.values[:, column]
    if np.all(values % 1 == 0) and np.abs(values).max() < 2**53:
        return values.astype(np.int64)
    labels = list(map(tidy_label, table.text(column)))
    if labels[-1].lower() in ("total", "sum", "mean", "average") and labels[-1] not in labels[:-1]:
        raise FileError(
            f"line {table.lines[-1]} looks like a row of totals, not a series; remove it"
        )
    require_one_spelling(labels, lambda row: f"line {table.lines[row]}")
    return as_labels(labels)
