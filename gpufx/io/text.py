"""Opens files, and names them in errors."""

import csv
import gzip
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TypeAlias

import charset_normalizer

FilePath: TypeAlias = str | PathLike[str]

# By preference: tables hold too few letters for statistics to rank encodings.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class FileError(ValueError):
    """A file cannot be read as asked. The message names the cause, and the line if there is one."""


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name in front of what is wrong with it."""
    try:
        yield
    except (ValueError, csv.Error, zipfile.BadZipFile) as error:
        raise FileError(f"{fspath(path)}: {error}") from None


@contextmanager
def opening_as(kind: str) -> Iterator[None]:
    """Around a library that reads a binary format; each has many errors for a damaged file."""
    try:
        yield
    except (FileNotFoundError, PermissionError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise FileError(f"it is damaged, cut short or not {kind} ({error})") from None


def suffix(path: FilePath) -> str:
    return Path(path).suffix.lower()


def read_text(path: FilePath, encoding: str | None) -> str:
    data = Path(path).read_bytes()
    with opening_as("gzip data"):
        data = gzip.decompress(data) if suffix(path) == ".gz" else data
    return decode(data, encoding)


def decode(data: bytes, encoding: str | None = None) -> str:
    if encoding is not None:
        return data.decode(encoding)
    matches = charset_normalizer.from_bytes(data, threshold=10, cp_isolation=_ENCODINGS)
    if not matches:
        raise FileError("it is not text in UTF-8, UTF-16 or Windows-1252; set encoding")
    return str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding)))
