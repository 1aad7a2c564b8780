"""Opens text files, and turns their cells into numbers."""

import csv
import gzip
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TypeAlias

import numpy as np

FilePath: TypeAlias = str | PathLike[str]

MISSING = frozenset(["", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none"])
# Spaces and apostrophes group thousands, and typeset text has its own minus sign.
_GROUPING = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_NUMBER = {
    ".": re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?"),
    ",": re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[+-]?\d+)?"),
}


class FileError(ValueError):
    """A file cannot be read as asked. The message names the cause, and the line if there is one."""


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name in front of what is wrong with it."""
    try:
        yield
    except (ValueError, EOFError, csv.Error, zipfile.BadZipFile) as error:
        raise FileError(f"{fspath(path)}: {error}") from None


def read_text(path: FilePath, encoding: str) -> str:
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            return file.read()
    except UnicodeError:
        raise FileError(
            f"it is not {encoding.removesuffix('-sig')} text; save it as UTF-8 CSV, or set encoding"
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FileError(f"the gzip data is damaged or cut short ({error})") from None


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    if _NUMBER["."].fullmatch(cell):  # most need no tidying, which is slow
        return True
    cell = _tidy(cell)
    return cell.lstrip("+-") in ("inf", "infinity") or any(
        n.fullmatch(cell) for n in _NUMBER.values()
    )


def is_text(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell))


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

    if decimal is None:
        fits = {mark: {c for c, t in tidy.items() if _NUMBER[mark].fullmatch(t)} for mark in ".,"}
        decimal = "," if len(fits[","]) > len(fits["."]) else "."
        if fits[","] == fits["."]:
            plain = any(t.isdigit() for t in tidy.values())
            for cell in tidy:
                if cell in fits["."] and ("," in cell or ("." in cell and european and plain)):
                    raise fail(cell, "may be a fraction or thousands; set decimal to '.' or ','")
    values = {}
    for cell, text in tidy.items():
        if not (_NUMBER[decimal].fullmatch(text) or text.lstrip("+-") in ("inf", "infinity")):
            raise fail(
                cell,
                f"is not a number with the decimal mark {decimal!r}"
                if is_number(cell)
                else "is not a number",
            )
        values[cell] = float(text.replace("," if decimal == "." else ".", "").replace(",", "."))
    return np.array([values.get(cell, np.nan) for cell in flat]).reshape(cells.shape)


def _tidy(cell: str) -> str:
    return _GROUPING.sub("", unicodedata.normalize("NFKC", cell).strip().lower()).replace(
        "\u2212", "-"
    )
