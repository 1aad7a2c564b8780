"""Finds the table in delimited text, and has pandas parse it."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import compress, islice, repeat
from typing import Any

import numpy as np
import pandas as pd

from gpufx._parameters import check_choice
from gpufx.io.cells import decimal_mark, is_number, is_stamp, is_text
from gpufx.io.header import Header, Row, find_header, judged_columns, named
from gpufx.io.table import Table, typed_columns
from gpufx.io.text import FileError

_HEAD, _TAIL = 500, 8  # lines that may lie above the data; lines from which the layout is judged
_LARGE = 2**14  # cells, from which Arrow's threads repay their start
_WIDE = 16  # columns, from which pandas takes longer over them than over their cells
_QUOTED = re.compile(r'"[^"]*"')
_COMMENT = re.compile(r"\s*#([ #\d]|$)")
# Older pandas rounds the last digit of a number wrongly unless it is told.
_EXACT = {"float_precision": "round_trip"} if re.match(r"2|3\.0", pd.__version__) else {}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]|$)")


def parse_table(text: str, sep: str | None, decimal: str | None, header: bool | None) -> Table:
    check_choice("decimal", decimal, (None, ".", ","))
    check_choice("header", header, (None, True, False))
    if sep is not None and (not isinstance(sep, str) or len(sep) != 1):
        raise ValueError(f"sep must be one character, got {sep!r}")
    if "\0" in text:
        raise FileError("it is not text, or its encoding must be set")
    every = (re.sub("\r\n?", "\n", text) if "\r" in text else text).lstrip("\ufeff").split("\n")
    lines, texts = _content(every, "#" in text)
    comments = [line.lstrip("# ") for line in every[: lines[0] - 1] if _COMMENT.match(line)]
    last = [line for line in texts[len(texts) // 2 :][-4 * _TAIL :] if line.strip(" \t,;|")]
    sep = sep or _separator(last[-2 * _TAIL :], comments[-1:] + texts[:_TAIL], decimal)
    tail = [_split(line, sep) for line in last[-_TAIL:]]
    width = Counter(map(len, tail[::-1])).most_common(1)[0][0]
    body = [row for row in tail if len(row) == width]
    found = find_header((_split(line, sep) for line in islice(texts, _HEAD)), body, header)
    if found.names is None and header is None:
        found = _header_in(comments, sep, width)._replace(start=found.start)
    stop = _footer_start(texts, sep, body)
    notes = [f"left out the text from line {lines[stop]}"] if stop < len(texts) else []
    lines, texts = lines[found.start : stop], texts[found.start : stop]
    if not any(line.strip(" \t,;|") for line in texts):
        raise FileError("it holds no numbers")
    if width == 1:
        lines, texts = _with_blank_rows(every, lines, texts)
    names = found.names
    if names and width == 1 and sep == " ":
        names = [" ".join(names)]
    sample = [row[c] for row in body for c in judged_columns(width)]
    european = sep == ";"
    decimal = decimal or decimal_mark(sample[: _TAIL if sep == "," else None])
    texts, sep, widths = _regular(lines, texts, sep, '"' in text)
    written = _split(next(line for line in texts if line.strip(sep)), sep)
    most = int(widths.max())
    parsed = _parse(texts, sep, most, body, "text" if european and not decimal else decimal)
    # A name may have no cells under it.
    names, units, first = (
        row and [cell.strip() for cell in row[:most]] + [""] * (most - len(row))
        for row in (names, found.units, written)
    )
    if found.names and any(map(str.strip, found.names[most:])) and width > 1:
        notes.append(f"no cells lie under {', '.join(map(repr, found.names[most:]))}")
    if names and len(names[0]) > 1:
        names[0] = names[0].lstrip("#%")
    table = Table(names, *parsed, lines, widths, units, first, decimal, european, notes)
    # Spreadsheets save the empty columns around a table.
    empty = np.flatnonzero(np.isnan(table.values[0])).tolist()
    unused = {c for c in empty if not (table.name(c) or table.filled(c).any())}
    if not names:  # among unnamed samples, an empty column is a missing one
        used = [c for c in range(most) if c not in unused] or [0]
        unused -= set(range(used[0], used[-1] + 1))
    return table.columns([c for c in range(most) if c not in unused])


def _content(every: list[str], has_comments: bool) -> tuple[np.ndarray, list[str]]:
    """The numbers and the texts of the lines from the first cell to the last, without comments."""
    kept = np.fromiter(map(bool, map(str.strip, every, repeat(" "))), bool, len(every))
    if has_comments:
        kept &= [not _COMMENT.match(line) for line in every]
    for order in range(len(every)), range(len(every))[::-1]:
        for k in order:
            kept[k] &= bool(every[k].strip(" \t,;|\x1a"))
            if kept[k]:
                break
        else:
            raise FileError("it holds no data")
    return np.flatnonzero(kept) + 1, list(compress(every, kept.tolist()))


def _with_blank_rows(
    every: list[str], lines: np.ndarray, texts: list[str]
) -> tuple[np.ndarray, list[str]]:
    """In a single column a blank line is a missing value, unless one follows every row."""
    if lines[-1] - lines[0] < len(lines) or not (np.diff(lines) == 1).any():
        return lines, texts
    numbers = [k for k in range(lines[0], lines[-1] + 1) if not _COMMENT.match(every[k - 1])]
    return np.array(numbers), [every[k - 1].strip() or '""' for k in numbers]


def _header_in(comments: list[str], sep: str, width: int) -> Header:
    rows = [_split(line, sep) for line in comments[-4:]]
    return named([row for row in rows if len(row) == width and all(map(is_text, row))], width)


def _footer_start(texts: list[str], sep: str, body: list[Row]) -> int:
    """Sentences may follow a table whose first column is of numbers or times."""
    stop, starts = len(texts), [row[0] for row in body]
    if len(body[0]) == 1 or 2 * sum(is_number(c) or is_stamp(c) for c in starts) <= len(starts):
        return stop
    for k in range(len(texts))[:-_TAIL:-1]:
        first, *rest = _split(texts[k], sep) or [""]
        if is_number(first) or is_stamp(first) or (sep != " " and any(map(is_number, rest))):
            break
        stop = k
    return stop


def _split(line: str, sep: str) -> Row:
    if '"' not in line:
        return line.split() if sep == " " else line.split(sep)
    return next(csv.reader([line.strip(" ")], delimiter=sep, skipinitialspace=True))


def _separator(last: list[str], first: list[str], decimal: str | None) -> str:
    body = [_QUOTED.sub("x", line).strip(" ") if '"' in line else line.strip(" ") for line in last]
    for mark in "\t;|":
        if sum(mark in line for line in body) > len(body) / 2:
            return mark
    if sum("," in line for line in body) <= len(body) / 2 or decimal == ",":
        return " "
    if all(re.fullmatch(r"[+-]?\d+(,\d+)?(e[+-]?\d+)?", line, re.IGNORECASE) for line in body):
        words = [line for line in first if is_text(line.split(",")[-1])]
        if words and "," not in _QUOTED.sub("x", words[-1]):
            return ";"  # one column, as its header shows
        if not words and decimal is None:
            raise FileError(
                f"{body[0]!r} may be two columns or a decimal comma; set sep or decimal to ','"
            )
    spaced = all(" " in line and all(map(is_number, line.split())) for line in body)
    return " " if spaced else ","


def _regular(
    lines: np.ndarray, texts: list[str], sep: str, has_quotes: bool
) -> tuple[list[str], str, np.ndarray]:
    """The lines with one separator between cells, and equally many cells; and their own counts."""
    if sep == " ":
        texts, sep = ["\t".join(_split(line, sep)) or '""' for line in texts], "\t"
    widths = np.fromiter(map(str.count, texts, repeat(sep)), np.int64, len(texts)) + 1
    quoted = [k for k, line in enumerate(texts) if '"' in line] if has_quotes else []
    rows = csv.reader([*(texts[k] for k in quoted), ""], delimiter=sep, skipinitialspace=True)
    for count, (k, row) in enumerate(zip(quoted, rows, strict=False), 1):
        if rows.line_num > count:
            raise FileError(f"line {lines[k]} has a quote that does not close on that line")
        widths[k], texts[k] = len(row), texts[k].replace(f'{sep} "', f'{sep}"')
    most = widths.max()
    for k in np.flatnonzero(widths < most).tolist():
        texts[k] += sep * (most - widths[k])
    return texts, sep, widths


def _parse(
    texts: list[str], sep: str, width: int, body: list[Row], decimal: str | None
) -> tuple[np.ndarray, dict[int, Any]]:
    """A table's `values` and `others`. The `decimal` "text" leaves all numbers to the table."""
    judged = judged_columns(len(body[0]))
    words = [c for c in judged if any(is_text(row[c]) for row in body[-2:])]
    mark = "," if decimal == "," != sep else "."
    how: dict[str, Any] = {"header": None, "decimal": mark, "keep_default_na": False}
    how |= {"sep": sep, "na_values": ["", "NaN", "nan"], "skip_blank_lines": False}
    # Arrow's parser is the quickest, but reads words as what they look like.
    plain = decimal != "text" and all(_ISO_DATE.match(body[-1][c]) for c in words)
    quick: dict[str, Any] = (
        {"engine": "pyarrow"}
        if words or width * len(texts) > _LARGE
        else {**_EXACT, "low_memory": False}
    )
    data = "\n".join([*texts, ""]).encode()
    with suppress(pd.errors.ParserError, pd.errors.EmptyDataError):
        if plain and (width < _WIDE or words or b'"' in data):
            return typed_columns(pd.read_csv(io.BytesIO(data), **how, **quick))
        if plain:  # as one column
            flat = pd.read_csv(io.BytesIO(data.replace(sep.encode(), b"\n")), **how, **quick)[0]
            if flat.dtype.kind in "if":
                return flat.to_numpy(np.float64).reshape(-1, width), {}
    kinds: Any = str if decimal == "text" else dict.fromkeys(words, str)
    how |= {"dtype": kinds, "low_memory": False, "names": range(width), **_EXACT}
    return typed_columns(pd.read_csv(io.BytesIO(data), **how))
