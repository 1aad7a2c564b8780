"""The labels or targets of a file's cases."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np

from gpufx.io.cells import is_number, to_numbers
from gpufx.io.text import FileError

_NO_LABEL = ("", "?", "nan")
_ALPHABET = 3  # letters in both cases, from which they are taken for classes


def tidy_label(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())  # an accent may be stored in two ways


def as_labels(cells: Iterable[str], declared: Iterable[str] = ()) -> np.ndarray:
    """Integers if all are whole numbers, floats if they are measurements, and else text.

    Where `declared` labels spell one number in two ways, they stay text.
    """
    texts = np.array(list(map(tidy_label, cells)), dtype=object)
    kinds = set(texts)
    if missing := [label for label in kinds if label.lower() in _NO_LABEL]:
        raise FileError(f"series {np.isin(texts, missing).argmax()} has no label")
    declared = set(declared)
    if not all(map(is_number, kinds | declared)):
        return texts.astype(str)
    if declared and len(set(as_targets(kinds | declared))) < len(kinds | declared):
        return texts.astype(str)
    if all(re.fullmatch(r"-?\d{1,18}", label) for label in kinds):
        return texts.astype(np.int64)
    numbers = as_targets(texts)
    if np.all(np.abs(numbers) < 2**53) and np.all(numbers % 1 == 0):
        return numbers.astype(np.int64)
    return numbers if 2 * len(kinds) > len(texts) and not declared else texts.astype(str)


def as_targets(cells: Iterable[str]) -> np.ndarray:
    cells = np.array(list(cells), dtype=object)
    targets = to_numbers(cells, lambda index: f"the label of series {index}", None)
    if np.isnan(targets).any():
        raise FileError(f"series {np.isnan(targets).argmax()} has no label")
    return targets


def require_one_spelling(labels: Iterable[str], place: Callable[[int], str]) -> None:
    """Refuse labels that differ only in case. `place` says where one stands, given its position."""
    spellings: dict[str, str] = {}
    clashes: dict[str, tuple[int, str]] = {}
    for index, label in enumerate(labels):
        first = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold(), label)
        if first != label and not is_number(label):
            clashes.setdefault(first, (index, label))
    letters = sum(len(first) == 1 for first in clashes)
    for first, (index, label) in clashes.items():
        if len(first) > 1 or letters < _ALPHABET:
            raise FileError(
                f"{place(index)}: {label!r} and {first!r} may be one label or two; respell one"
            )
