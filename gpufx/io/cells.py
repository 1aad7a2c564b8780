"""What a cell holds, and numbers in the spellings that pandas does not read."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np

from gpufx.io.text import FileError

_MISSING = re.compile(r"|\?|\.|-+|\*+|n/?a[nt]?|null|none|missing|#(n/a|div/0!|value!|num!)")
# Spaces and apostrophes group thousands. A currency or percent sign is the number's unit.
_DECORATION = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))|[$€£¥] ?(?=[-.\d])|(?<=\d) ?[$€£¥%]$")
_MONTH = re.compile(r"[A-Za-z]{3}[-/]\d\d")
_NUMBER = {
    ".": re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)([eE][+-]?\d+)?"),
}


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell.strip().lower()))


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    if _NUMBER["."].fullmatch(cell):  # most need no tidying, which is slow
        return True
    cell = _tidy(cell)
    return _is_endless(cell) or any(number.fullmatch(cell) for number in _NUMBER.values())


def is_text(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell))


def is_stamp(cell: str) -> bool:
    """Whether it has the digits of a date or a time of day."""
    digits = sum(map(str.isdigit, cell))
    return (digits >= 3 and 3 * digits > len(cell.strip())) or bool(_MONTH.fullmatch(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that more of the cells need; None if they leave it open."""
    tidy = list(map(_tidy, cells))
    points, commas = (sum(bool(_NUMBER[mark].fullmatch(cell)) for cell in tidy) for mark in ".,")
    return None if points == commas else "." if points > commas else ","


def to_numbers(
    cells: np.ndarray,
    describe: Callable[[int], str],
    decimal: str | None = ".",
    european: bool = False,
) -> np.ndarray:
    """Floats for an object array of strings. `describe` places a cell, given its flat index.

    With no `decimal` the cells decide. In a `european` file, 1.234 may also be a thousand.
    """
    flat = cells.ravel()
    if decimal == "." or (decimal is None and not european):
        try:
            return cells.astype(np.float64)
        except ValueError:
            pass
    # Each spelling is looked at once, in the order in which it first appears.
    tidy = {cell: _tidy(cell) for cell in dict.fromkeys(flat) if not is_missing(cell)}

    def fail(cell: str, problem: str) -> FileError:
        return FileError(f"{describe(int(np.argmax(flat == cell)))}: {cell.strip()!r} {problem}")

    if (decimal := decimal or decimal_mark(tidy)) is None:
        decimal, plain = ".", any(text.isdigit() for text in tidy.values())
        for cell in filter(is_number, tidy):
            if "," in cell or ("." in cell and european and plain):
                raise fail(cell, "may be a fraction or thousands; set decimal to '.' or ','")
    values = {}
    for cell, text in tidy.items():
        if not (_NUMBER[decimal].fullmatch(text) or _is_endless(text)):
            rule = f" with the decimal mark {decimal!r}" if is_number(cell) else ""
            raise fail(cell, f"is not a number{rule}")
        values[cell] = float(text.replace("," if decimal == "." else ".", "").replace(",", "."))
    return np.array([values.get(cell, np.nan) for cell in flat]).reshape(cells.shape)


def _is_endless(tidy: str) -> bool:
    return tidy.lstrip("+-") in ("inf", "infinity")


def _tidy(cell: str) -> str:
    cell = unicodedata.normalize("NFKC", cell).strip().lower().replace("\u2212", "-")
    return _DECORATION.sub("", cell)
