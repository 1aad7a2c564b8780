"""Tells a table's titles and header from its data."""

import re
from collections.abc import Callable
from itertools import pairwise

from gpufx.io.text import FileError, is_missing, is_number, is_text

SAMPLE = 40  # rows from which the layout is judged
ROW_NUMBER_NAMES = frozenset(["", "id", "index", "row", "no", "unnamed"])
LABEL_NAMES = frozenset(["label", "labels", "class", "target", "y", "category"])

Row = list[str]


def key_word(name: str) -> str:
    """The first word of a column's name, in lower case."""
    return "".join(re.findall(r"[^\W\d_]+", name.lower())[:1])


def find_header(
    rows: list[Row], width: int, header: bool | None, spaced: bool
) -> tuple[int, Row | None]:
    """The first row of data, and the column names above it. `spaced` rows were cut at spaces."""
    if header is False:
        return 0, None
    body = [row for row in rows[len(rows) // 2 :][-SAMPLE:] if len(row) == width]
    tests = [_value_test([row[c] for row in body]) for c in range(width)]
    if is_number not in tests:
        raise FileError(f"it holds no column of numbers; its last row starts with {rows[-1][:3]}")
    start, names = 0, None
    for index, row in enumerate(rows[:SAMPLE]):
        judged = [(cell, test) for cell, test in zip(row, tests, strict=False) if test]
        words = [cell for cell, test in judged if not (test(cell) or is_missing(cell))]
        has_value = any(
            test(cell) or cell.strip().lower() in ("nan", "na", "?") for cell, test in judged
        )
        if (not has_value and row != [""]) or (names is None and _numbers_the_columns(row, body)):
            start = index + 1
            is_title = len(row) < width - 1 or (width > 1 and not any(map(str.strip, row[1:])))
            if not is_title and not (names and _is_units(row)):
                names = row
        # A setting such as "Rate, 100" is skipped only if a row without values follows.
        elif not (words[:1] == row[:1] or 2 * sum(map(bool, row)) < width):
            break
    if header and names is None:
        return start + 1, rows[start]
    if names and width == 1 and len(names) > 1 and spaced:
        names = [" ".join(names)]
    if names and len(names) == width - 1:  # R gives the row names' column no name
        names = ["", *names]
    return start, names


def _is_stamp(cell: str) -> bool:
    return sum(map(str.isdigit, cell)) >= 3 and 3 * sum(map(str.isdigit, cell)) > len(cell.strip())


def _value_test(cells: list[str]) -> Callable[[str], bool] | None:
    """What a column's values pass and its name does not; None for a column of words."""
    for test in is_number, _is_stamp:
        if 2 * sum(map(test, cells)) > sum(not is_missing(cell) for cell in cells):
            return test
    return None


def _is_units(row: Row) -> bool:
    return all(len(cell.strip()) < 4 or cell.strip()[0] in "[(" for cell in row)


def _numbers_the_columns(row: Row, body: list[Row]) -> bool:
    """Whether a row is a header like "label,1,2,3", or the "0,1,2" that pandas writes."""
    words = [cell for cell in row if not is_number(cell)]
    try:
        steps = [b - a for a, b in pairwise(float(cell) for cell in row if is_number(cell))]
    except ValueError:
        return False
    if not steps or min(steps) <= 0 or max(steps) > 1.01 * min(steps):
        return False
    if not words:
        whole = all(cell.strip().lstrip("-").isdigit() for other in body for cell in other)
        return row == [str(c) for c in range(len(row))] and not whole
    names = [word for word in words if is_text(word)]
    in_data = any(name in other for name in names for other in body if other is not row)
    known = all(word.strip().lower() in LABEL_NAMES | ROW_NUMBER_NAMES for word in words)
    return known and not in_data and (bool(names) or row[:2] == ["", "0"])
