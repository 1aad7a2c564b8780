"""Tells a table's titles, names and units from its data.

The last rows show which columns hold numbers or times. The data starts below the last row that has
words in all of those. Of the full rows just above it, the lowest not of units has the names.
"""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

from gpufx.io import names as usual
from gpufx.io.cells import is_missing, is_number, is_stamp, is_text
from gpufx.io.text import FileError

_JUDGED = 8  # columns at each side of a wide table

Row = list[str]


class Header(NamedTuple):
    start: int  # the first row of data
    names: Row | None = None
    units: Row | None = None


def judged_columns(width: int) -> list[int]:
    return sorted({*range(width)[:_JUDGED], *range(width)[-_JUDGED:]})


def find_header(rows: Iterable[Row], body: list[Row], header: bool | None) -> Header:
    """`rows` are the first of the file, and `body` some of its last, of one width."""
    width = len(body[0])
    tests = {c: _value_test([row[c] for row in body]) for c in judged_columns(width)}
    if is_number not in tests.values():
        raise FileError(f"it holds no column of numbers; its last row starts with {body[-1][:3]}")
    start, seen = 0, []
    for row in () if header is False else rows:
        seen.append(row)
        judged = [(row[c], test) for c, test in tests.items() if test and c < len(row)]
        words = [cell for cell, test in judged if not (test(cell) or is_missing(cell))]
        if not any(test(cell) for cell, test in judged):
            dashes = start == len(seen) - 1 > 0 and width > 1 and {*row, ""} == {"-", ""}
            if not (words or dashes) and any(cell.strip() or row == [""] for cell, _ in judged):
                break  # a row of missing values
            start = len(seen) if dashes or any(map(is_text, row)) else start
        elif _numbers_the_columns(row, body, words) and not named(seen[:start], width).names:
            start = len(seen)
        # A setting such as "Rate, 100" is skipped only if a row without values follows.
        elif words[:1] != row[:1] and width <= 2 * sum(map(bool, row)) and len(row) == width:
            break
    found = named(seen[:start], width)
    return Header(start + 1, seen[start]) if header and not found.names else found


def named(rows: list[Row], width: int) -> Header:
    """The names and the units among the `rows` above the data."""
    block: list[Row] = []
    for row in reversed(rows):
        is_title = len(row) < width - 1 or (width > 1 and not any(map(str.strip, row[1:])))
        if block and (is_title or not _is_units(block[-1], row)):
            break
        block += [] if is_title else [row]
    # R gives the row names' column no name.
    names, units, *_ = [[""] * (width - len(row)) + row for row in block[::-1]] + [None, None]
    return Header(len(rows), names, units)


def _value_test(cells: list[str]) -> Callable[[str], bool] | None:
    """What a column's values pass and its name does not; None for a column of words."""
    if all(map(is_number, cells[-3:])):
        return is_number
    cells = [cell for cell in cells if is_number(cell) or not is_missing(cell)]
    return next((t for t in (is_number, is_stamp) if 2 * sum(map(t, cells)) > len(cells)), None)


def _is_units(row: Row, above: Row) -> bool:
    cells = [cell.strip() for cell in row]
    symbols = [c for c in cells if c.lower() in usual.UNITS or re.match(r"[\W\d]|\S*/|$", c)]
    if 2 * len(symbols) > len(cells) or (len(cells) > 2 and len(set(cells[1:])) == 1):
        return True
    short = all(len(cell) < 5 or cell in symbols for cell in cells)
    timed = [usual.key_word(each[0]) in usual.TIMES for each in (row, above)]
    return short and timed[1] and not any(map(is_number, above))


def _numbers_the_columns(row: Row, body: list[Row], words: list[str]) -> bool:
    """Whether a row is a header like "time,1,2", or the "0,1,2" that pandas writes.

    `words` are its cells that stand above numbers or times.
    """
    known = usual.LABELS | usual.COUNTERS | usual.TIMES
    if words and all(usual.key_word(word) in known - {""} for word in words):
        return len(row) == len(body[0]) and all(map(str.strip, row[1:]))
    numbers = [cell for cell in row[: 4 * _JUDGED] if re.fullmatch(r" *-?\d+(\.\d+)?", cell)]
    steps = [b - a for a, b in pairwise(map(float, numbers))]
    if not steps or min(steps) <= 0 or max(steps) > 1.01 * min(steps):
        return False
    others = [cell for cell in row if not is_number(cell)]
    if not others:
        whole = all(cell.strip().lstrip("-").isdigit() for other in body for cell in other)
        counts = row == [str(c) for c in range(len(row))]
        return counts and (not whole or (len(row) > 3 and row not in body[1:]))
    texts = list(filter(is_text, others))
    in_data = any(text in other for text in texts for other in body if other != row)
    familiar = all(word.strip().lower() in known for word in others)
    return (
        (familiar or others == words in (row[:1], row[-1:]))
        and not in_data
        and (bool(texts) or row[:2] == ["", "0"])
    )
