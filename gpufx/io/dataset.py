"""Files with one labelled series a row."""

import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

from gpufx.io.archive_formats import Cases, parse_arff, parse_ts
from gpufx.io.header import LABEL_NAMES, ROW_NUMBER_NAMES, key_word
from gpufx.io.table import Table, parse_table
from gpufx.io.text import FileError, FilePath, is_number, naming, read_text, to_numbers

Dataset = tuple[Any, Any]
_NO_LABEL = ("", "?", "nan")


def read_dataset(
    path: FilePath,
    label: str | int | None = "auto",
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8-sig",
) -> Dataset:
    """Read labelled series: UCR text, CSV, ``.ts`` or ``.arff``, gzipped or not, or ``.npz``.

    Parameters
    ----------
    path : str or path
    label : name, position, "auto" or None
        The label's column in delimited text. "auto" takes the one named label, class, target or
        the like, else the only one with words, else the first. None reads series without labels.
    sep, decimal, header, encoding
        As in `read_series`.

    Returns
    -------
    X : (cases, time) or (cases, channels, time); a list of arrays if lengths differ
        Trailing NaN is padding and is dropped. Other missing values are NaN.
    y : (cases,) integers where all labels are whole numbers, or None

    Examples
    --------
    >>> _ = Path("beats.tsv").write_text("1.0e+00\\t4\\t5\\t6\\n2.0e+00\\t7\\t8\\tNaN\\n")
    >>> gpufx.read_dataset("beats.tsv")
    ([array([4., 5., 6.]), array([7., 8.])], array([1, 2]))
    """
    with naming(path):
        if Path(path).suffix.lower() == ".npz":
            return _from_arrays(path)
        return parse_dataset(read_text(path, encoding), label, sep, decimal, header)


def parse_dataset(
    text: str, label: Any = "auto", sep: Any = None, decimal: Any = None, header: Any = None
) -> Dataset:
    tags = {tag.lower() for tag in re.findall(r"\n[ \t]*@(\w+)", "\n" + text[:1_000_000])}
    if tags & {"relation", "problemname", "data"}:
        cases, labels = parse_arff(text) if "relation" in tags else parse_ts(text)
    else:
        cases, labels = _from_table(parse_table(text, sep, decimal, header), label)
    return _collect(cases), None if labels is None else _as_labels(labels)


def _from_arrays(path: FilePath) -> Dataset:
    with np.load(path, allow_pickle=False) as archive:
        names = {name.lower(): name for name in archive.files}
        if "x" not in names:
            raise FileError(f"it needs arrays named X and y, but has {archive.files}")
        X, y = archive[names["x"]], archive[names["y"]] if "y" in names else None
    if X.ndim not in (2, 3) or X.dtype.kind not in "biuf" or not X.size:
        raise FileError(
            f"X is {X.dtype} {X.shape}, not real (cases, time) or (cases, channels, time)"
        )
    if y is not None and y.size != len(X):
        raise FileError(f"it has {len(X)} series and {y.size} labels")
    cases = list(X.astype(np.float64).reshape(len(X), -1, X.shape[-1]))
    return _collect(cases), None if y is None else _as_labels(y.ravel().astype(str).astype(object))


def _from_table(table: Table, label: Any) -> Cases:
    columns = list(range(table.cells.shape[1]))
    if (
        table.names
        and table.names[0].lower().split(":")[0] in ROW_NUMBER_NAMES
        and label not in (0, table.names[0])
    ):
        columns.pop(0)
    target = (
        _label_column(table, columns)
        if label == "auto"
        else None
        if label is None
        else table.find(label, "label")
    )
    # Rows may differ in length, but a single odd one has lost cells.
    widths, counts = np.unique(table.widths, return_counts=True)
    if (len(widths) == 2 and counts.min() == 1) or (
        len(widths) > 1 and target not in (None, *columns[:1])
    ):
        odd = widths[counts.argmin()]
        raise table.refuse_short_row(int(np.argmax(table.widths == odd)))
    # Only the last named column can be remarks: one among the samples would be a damaged time step.
    if table.names and columns[-1] != target and table.holds_remarks(columns[-1]):
        columns.pop()
    values = table.numbers([c for c in columns if c != target])
    if target is None:
        return list(values[:, None]), None
    _check_typed_labels(table, list(map(_label, table.cells[:, target])))
    return list(values[:, None]), table.cells[:, target]


def _label(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())  # an accent may be stored in two ways


def _check_typed_labels(table: Table, labels: list[str]) -> None:
    if labels[-1].lower() in ("total", "sum", "mean", "average") and labels[-1] not in labels[:-1]:
        raise FileError(
            f"line {table.lines[-1]} looks like a row of totals, not a series; remove it"
        )
    spellings: dict[str, str] = {}
    for line, label in zip(table.lines, labels, strict=True):
        first = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold(), label)
        if first != label and len(label) > 1 and not is_number(label):
            raise FileError(
                f"line {line}: {label!r} and {first!r} may be one label or two; respell one"
            )


def _label_column(table: Table, columns: list[int]) -> int:
    names = table.names or [""] * table.cells.shape[1]
    named = [c for c in columns if key_word(names[c]) in LABEL_NAMES and not names[c][-1].isdigit()]
    worded = [c for c in columns if table.holds_text(c)]
    for found in named, worded:
        if len(found) == 1:
            return found[0]
    if table.names or worded:
        raise FileError(
            "no single column is named label or class; set label to its name, or to none"
        )
    first = table.numbers(columns[:1])
    if np.any(first % 1 > 0) and len(np.unique(first)) > len(first) / 2:
        raise FileError(
            "the first column holds measurements, not labels; set label to -1, or to none"
        )
    return columns[0]


def _as_labels(cells: np.ndarray) -> np.ndarray:
    labels = np.array(list(map(_label, cells)), dtype=object)
    for index, label in enumerate(labels):
        if label.lower() in _NO_LABEL:
            raise FileError(f"series {index} has no label")
    if all(re.fullmatch(r"-?\d{1,18}", label) for label in labels):
        return labels.astype(np.int64)
    if not all(map(is_number, set(labels))):
        return labels.astype(str)
    numbers = to_numbers(labels, lambda index: f"the label of series {index}", None)
    whole = np.all(np.abs(numbers) < 2**53) and np.all(numbers % 1 == 0)
    return numbers.astype(np.int64) if whole else labels.astype(str)


def _collect(cases: list[np.ndarray]) -> Any:
    if not cases:
        raise FileError("it holds no series")
    trimmed = []
    for index, case in enumerate(cases):
        present = np.flatnonzero(~np.isnan(case).all(axis=0))
        if not present.size:
            raise FileError(f"series {index} has no values")
        trimmed.append((case[0] if len(case) == 1 else case)[..., : present[-1] + 1])
    return np.stack(trimmed) if len({case.shape for case in trimmed}) == 1 else trimmed
