"""Files with one labelled series a row."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpufx.io.archive_formats import parse_arff, parse_ts
from gpufx.io.cases import Cases, to_cases
from gpufx.io.delimited import parse_table
from gpufx.io.labels import as_labels
from gpufx.io.sources import NOT_TEXT, read_table
from gpufx.io.text import FileError, FilePath, naming, opening_as, read_text, suffix


def read_dataset(
    path: FilePath,
    label: str | int | None = "auto",
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> tuple[Any, Any]:
    """Read labelled series: the tables that `read_series` reads, ``.ts``, ``.arff`` or ``.npz``.

    Parameters
    ----------
    path : str or path
    label : name, position, "auto" or None
        The label's column in a table. "auto" takes the one named label, class, target or the like,
        else the only one with words, else the first or the last, whichever holds a few whole
        numbers. None reads series without labels.
    sep, decimal, header, encoding, sheet
        As in `read_series`.

    Returns
    -------
    X : (cases, time) or (cases, channels, time); a list of arrays if lengths differ
        Trailing NaN is padding and is dropped. Other missing values are NaN.
    y : (cases,) or None
        Integers where all labels are whole numbers, and floats for regression targets.

    Examples
    --------
    >>> _ = Path("beats.tsv").write_text("1.0e+00\\t4\\t5\\t6\\n2.0e+00\\t7\\t8\\tNaN\\n")
    >>> gpufx.read_dataset("beats.tsv")
    ([array([4., 5., 6.]), array([7., 8.])], array([1, 2]))
    """
    return read_cases(path, label, None, sep, decimal, header, encoding, sheet)[:2]


def read_cases(
    path: FilePath,
    label: Any = "auto",
    like: Sequence[str] | None = None,
    sep: Any = None,
    decimal: Any = None,
    header: Any = None,
    encoding: Any = None,
    sheet: Any = None,
) -> Cases:
    """`read_dataset`, with what else the file showed. Its columns are matched to those `like`."""
    with naming(path):
        if suffix(path) == ".npz":
            return _trimmed(_from_arrays(path))
        if suffix(path) in NOT_TEXT:
            table = read_table(path, sep, decimal, header, encoding, sheet)
            return _trimmed(to_cases(table, label, like))
        return parse_cases(read_text(path, encoding), label, like, sep, decimal, header)


def parse_cases(
    text: str, label: Any = "auto", like: Any = None, sep: Any = None, decimal: Any = None,
    header: Any = None,
) -> Cases:  # fmt: skip
    head = "\n" + text[:1_000_000].lstrip("\ufeff")
    tags = {tag.lower() for tag in re.findall(r"\n[ \t]*@(\w+)", head)} if "@" in head else set()
    if tags & {"relation", "problemname", "data"}:
        return _trimmed((parse_arff if "relation" in tags else parse_ts)(text.lstrip("\ufeff")))
    return _trimmed(to_cases(parse_table(text, sep, decimal, header), label, like))


def _from_arrays(path: FilePath) -> Cases:
    with opening_as("a .npz file"), np.load(path, allow_pickle=False) as archive:
        files = archive.files
        arrays = {name.lower(): archive[name] for name in files if name.lower() in ("x", "y")}
    if "x" not in arrays:
        raise FileError(f"it needs arrays named X and y, but has {files}")
    X, y = arrays["x"], arrays.get("y")
    if X.ndim not in (2, 3) or X.dtype.kind not in "biuf" or not X.size:
        raise FileError(
            f"X is {X.dtype} {X.shape}, not real (cases, time) or (cases, channels, time)"
        )
    if y is not None and y.size != len(X):
        raise FileError(f"it has {len(X)} series and {y.size} labels")
    X = X.astype(np.float64).reshape(len(X), -1, X.shape[-1] if X.shape[-1] > 1 else X.shape[1])
    return Cases(X, None) if y is None else Cases(X, as_labels(y.ravel().astype(str)), None, "y")


def _trimmed(cases: Cases) -> Cases:
    """Without padding, and without the axis of a single channel."""
    X = cases.X
    if not len(X):
        raise FileError("it holds no series")
    if isinstance(X, np.ndarray) and not np.isnan(X[..., -1]).all(axis=1).any():
        return cases._replace(X=X[:, 0] if X.shape[1] == 1 else X)
    trimmed = []
    for index, case in enumerate(X):
        present = np.flatnonzero(~np.isnan(case).all(axis=0))
        if not present.size:
            raise FileError(f"series {index} has no values")
        trimmed.append((case[0] if len(case) == 1 else case)[..., : present[-1] + 1])
    equal = len({case.shape for case in trimmed}) == 1
    return cases._replace(X=np.stack(trimmed) if equal else trimmed)
