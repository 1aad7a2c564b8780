"""The table of a file in any of the formats: delimited text, a workbook or Parquet."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from gpufx.io.delimited import parse_table
from gpufx.io.table import Table, find_column, typed_columns
from gpufx.io.text import FileError, FilePath, opening_as, read_text, suffix

WORKBOOKS, PARQUET, UNREAD = (".xlsx", ".xlsm"), (".parquet", ".pq"), (".xls", ".ods")
NOT_TEXT = WORKBOOKS + PARQUET + UNREAD


def read_table(
    path: FilePath, sep: Any, decimal: Any, header: Any, encoding: str | None, sheet: Any
) -> Table:
    if suffix(path) in WORKBOOKS:
        return parse_table(_sheet_as_text(path, sheet), "\t", decimal, header)
    if suffix(path) in PARQUET:
        return _from_parquet(path)
    if suffix(path) in UNREAD:
        raise FileError(f"{suffix(path)} files are not read; save it as .xlsx or CSV")
    return parse_table(read_text(path, encoding), sep, decimal, header)


def _sheet_as_text(path: FilePath, sheet: Any) -> str:
    """So that a sheet's titles, units and typed numbers follow the rules for text."""
    with opening_as("a workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False)
    names = list(sheets)
    if sheet is None:
        names = [name for name in names if _holds_numbers(sheets[name])] or names[:1]
        if len(names) > 1:
            raise FileError(f"the sheets {', '.join(map(repr, names))} hold numbers; set sheet")
    cells = sheets[names[0 if sheet is None else find_column(names, len(names), sheet, "sheet")]]
    cells = cells.map(lambda cell: " ".join(cell.split()) if isinstance(cell, str) else cell)
    return cells.to_csv(sep="\t", header=False, index=False)


def _holds_numbers(cells: pd.DataFrame) -> bool:
    return sum(isinstance(cell, int | float) for cell in cells.to_numpy().flat) > 1


def _from_parquet(path: FilePath) -> Table:
    with opening_as("Parquet"):
        frame = pd.read_parquet(path)
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name:
        frame = frame.reset_index(names=[name or "" for name in frame.index.names])
    if frame.empty:
        raise FileError("it holds no data")
    names, rows = list(map(str, frame.columns)), np.arange(len(frame))
    widths = np.full(len(frame), len(names))
    return Table(names, *typed_columns(frame), rows + 1, widths)
