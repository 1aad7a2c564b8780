"""Finds the table in delimited text: its separator, its header, and the titles to skip."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from gpufx._parameters import check_choice
from gpufx.io.header import SAMPLE, find_header
from gpufx.io.text import FileError, is_number, is_text, to_numbers

_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class Table:
    names: list[str] | None
    cells: np.ndarray  # (rows, columns) strings; short rows are filled up with ""
    lines: np.ndarray  # each row's line in the file
    widths: np.ndarray  # each row's own number of cells
    decimal: str | None
    european: bool

    @property
    def usual_width(self) -> int:
        return Counter(self.widths.tolist()).most_common(1)[0][0]

    def numbers(self, columns: list[int]) -> np.ndarray:
        def describe(index: int) -> str:
            row, column = divmod(index, len(columns))
            return f"line {self.lines[row]}, column {self.title(columns[column])}"

        return to_numbers(self.cells[:, columns], describe, self.decimal, self.european)

    def title(self, column: int) -> str:
        return repr(self.names[column]) if self.names else str(column)

    def holds_text(self, column: int) -> bool:
        """Whether the column is of words or dates, and not of numbers with a slip among them."""
        sample = self.cells[:: max(len(self.cells) // SAMPLE, 1), column]
        others = [cell for cell in sample if not is_number(cell)]
        return sum(map(is_text, others)) > len(sample) - len(others)

    def holds_remarks(self, column: int) -> bool:
        """Whether it is of plain words. One with digits, such as "12 kg", must get its error."""
        return self.holds_text(column) and not re.search(r"\d", "".join(self.cells[:, column]))

    def find(self, wanted: Any, parameter: str) -> int:
        """A column by its name, in any letter case, or by its position."""
        names, width = self.names or [], self.cells.shape[1]
        for same in (str, str.casefold):
            found = [i for i, name in enumerate(names) if same(name) == same(str(wanted).strip())]
            if isinstance(wanted, str) and len(found) == 1:
                return found[0]
        if re.fullmatch(r"-?\d+", str(wanted)) and -width <= int(wanted) < width:
            return int(wanted) % width
        known = (
            ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12) or f"0 to {width - 1}"
        )
        raise FileError(f"{parameter} {wanted!r} is not one of the columns: {known}")

    def refuse_short_row(self, row: int) -> FileError:
        usual = self.usual_width
        cause = "; is the file cut short?" if row == len(self.lines) - 1 else ""
        return FileError(f"line {self.lines[row]} has {self.widths[row]} cells, not {usual}{cause}")


def parse_table(text: str, sep: str | None, decimal: str | None, header: bool | None) -> Table:
    check_choice("decimal", decimal, (None, ".", ","))
    check_choice("header", header, (None, True, False))
    if sep is not None and (not isinstance(sep, str) or len(sep) != 1):
        raise ValueError(f"sep must be one character, got {sep!r}")
    if "\0" in text:
        raise FileError("it is not UTF-8 text; save it as UTF-8 CSV, or set encoding")
    lines, texts, remark = _content(text)
    sep = sep or _separator(remark + texts, decimal)
    sampled = sorted({*range(len(texts))[:SAMPLE], *range(len(texts))[-SAMPLE:]})
    rows = [_split(lines[k], texts[k], sep) for k in sampled]
    width = Counter(map(len, rows[-SAMPLE:][::-1])).most_common(1)[0][0]
    start, names = find_header(rows, width, header, spaced=sep == " ")
    if names is None and header is not False and remark:
        words = _split(lines[0] - 1, remark[0].lstrip("# "), sep)
        names = words if len(words) == width and all(map(is_text, words)) else None
    if start == len(texts):
        raise FileError("it holds no numbers")
    lines = lines[start:]
    cells, widths = _cells(lines, texts[start:], sep, len(names or ()))
    most = cells.shape[1]
    if names is not None:
        names = [name.strip() for name in names] + [""] * (most - len(names))
    # Spreadsheets save the empty columns around a table.
    used = [c for c in range(most) if (names and names[c]) or any(map(str.strip, cells[:, c]))]
    widths = np.searchsorted(used, widths)
    return Table(
        names and [names[c] for c in used], cells[:, used], lines, widths, decimal, sep == ";"
    )


def _content(text: str) -> tuple[np.ndarray, list[str], list[str]]:
    """The numbers and texts of the lines that hold data, and the comment above them if any.

    That comment is often the header.
    """
    texts = text.split("\n")
    filled = np.array([bool(line.strip(" \t,;|\x1a")) for line in texts])
    comments = np.zeros_like(filled)
    if "# " in text:
        comments[:] = [line.lstrip().startswith("# ") for line in texts]
    kept = filled & ~comments
    if not kept.any():
        raise FileError("it holds no data")
    remark = [texts[k] for k in np.flatnonzero(comments[: kept.argmax()])[-1:]]
    return np.flatnonzero(kept) + 1, list(compress(texts, kept.tolist())), remark


def _cells(
    lines: np.ndarray, texts: list[str], sep: str, least: int
) -> tuple[np.ndarray, np.ndarray]:
    """A table of at `least` so many columns, and each row's own width."""
    flat: list[str] = []  # a list for each row would keep the garbage collector busy
    ends = [0]
    for number, line in zip(lines.tolist(), texts, strict=True):
        flat += _split(number, line, sep)
        ends.append(len(flat))
    widths = np.diff(ends)
    cells = np.full((len(texts), max(int(widths.max()), least)), "", dtype=object)
    cells[np.arange(cells.shape[1]) < widths[:, None]] = np.array(flat, dtype=object)
    return cells, widths


def _split(number: int, line: str, sep: str) -> list[str]:
    if '"' not in line:
        return line.split() if sep == " " else line.split(sep)
    # The reader takes the second line only if a quote is left open.
    row = next(csv.reader([line.strip(" "), "\n"], delimiter=sep, skipinitialspace=True))
    if row[-1].endswith("\n"):
        raise FileError(f"line {number} has a quote that does not close on that line")
    return row


def _separator(lines: list[str], decimal: str | None) -> str:
    body = [_QUOTED.sub("x", line).strip(" ") for line in lines[len(lines) // 2 :][-SAMPLE:]]
    for mark in "\t;|":
        if sum(mark in line for line in body) > len(body) / 2:
            return mark
    if sum("," in line for line in body) <= len(body) / 2 or decimal == ",":
        return " "
    if all(re.fullmatch(r"[+-]?\d+(,\d+)?(e[+-]?\d+)?", line, re.IGNORECASE) for line in body):
        words = [line for line in lines[:SAMPLE] if is_text(line.split(",")[-1])]
        if words and "," not in _QUOTED.sub("x", words[-1]):
            return ";"  # one column, as its header shows
        if not words and decimal is None:
            raise FileError(
                f"{body[0]!r} may be two columns or a decimal comma; set sep or decimal to ','"
            )
    spaced = all(len(line.split()) > 1 and all(map(is_number, line.split())) for line in body)
    return " " if spaced else ","
