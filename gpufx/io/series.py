"""Files with one series a column."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpufx.inputs.clock import clock_changes
from gpufx.io.table import Table, parse_table
from gpufx.io.text import FileError, FilePath, naming, read_text
from gpufx.io.times import read_times, time_columns


def read_series(
    path: FilePath,
    columns: Sequence[str | int] | str | int | None = None,
    *,
    time: str | int | None = "auto",
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    dayfirst: bool | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Read CSV, TSV or plain text, gzipped or not, or ``.npy``, with one series a column.

    Parameters
    ----------
    path : str or path
    columns : name, position or a sequence of them, optional
        The series to read; by default all.
    time : name, position, "auto" or None
        The column that becomes the index. Rows with the newest first are turned round.
    sep, decimal, header, dayfirst : optional
        The separator, the decimal mark, whether names come first, and the order in dates. Each is
        read from the file; where the file leaves it open, the error asks for it.
    encoding : str

    Returns
    -------
    pandas.DataFrame of float64, with NaN for missing values

    Examples
    --------
    >>> _ = Path("flow.csv").write_text("Year;Flow\\n1871;11,2\\n1872;11,6\\n")
    >>> gpufx.read_series("flow.csv")["Flow"].to_dict()
    {1871: 11.2, 1872: 11.6}
    """
    wanted = [columns] if isinstance(columns, str | int) else columns
    with naming(path):
        if Path(path).suffix.lower() == ".npy":
            frame = _from_array(path, wanted)
        else:
            table = parse_table(read_text(path, encoding), sep, decimal, header)
            frame = _from_table(table, wanted, time, dayfirst)
    return frame.rename_axis(columns="series")


def _from_array(path: FilePath, wanted: Any) -> pd.DataFrame:
    values = np.load(path, allow_pickle=False)
    if values.ndim not in (1, 2) or values.dtype.kind not in "biuf" or not values.size:
        raise FileError(f"it holds {values.dtype} {values.shape}, not real (time, series)")
    frame = pd.DataFrame(values.astype(np.float64))
    if wanted is not None and not set(map(str, wanted)) <= set(map(str, frame.columns)):
        raise FileError(f"columns {wanted} are not among 0 to {frame.shape[1] - 1}")
    return frame if wanted is None else frame[list(map(int, wanted))]


def _from_table(table: Table, wanted: Any, time: Any, dayfirst: bool | None) -> pd.DataFrame:
    width = table.cells.shape[1]
    usual = table.usual_width
    if (odd := np.flatnonzero(table.widths != usual)).size:
        raise table.refuse_short_row(int(odd[0]))
    if table.names and usual < width:
        raise FileError(
            f"the header has {width} names, but line {table.lines[0]} has {usual} cells"
        )
    chosen = None if wanted is None else [table.find(name, "column") for name in wanted]
    times = time_columns(table, time, signals=chosen or [])
    if chosen is None:
        chosen = [c for c in range(width) if c not in times and not table.holds_remarks(c)]
    if not chosen:
        raise FileError("it holds only time columns; set time to none to read them as series")
    names = [table.names[c] or c if table.names else c for c in chosen]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise FileError(f"several columns are named {repeated[0]!r}; choose one by its position")
    index = read_times(table, times, dayfirst) if times else None
    frame = pd.DataFrame(table.numbers(chosen), index=index, columns=names)
    if index is None or index.dtype.kind not in "ifM" or index.is_monotonic_increasing:
        return frame
    if index.is_monotonic_decreasing:
        return frame.iloc[::-1]
    back = (index[1:] < index[:-1]) & ~clock_changes(index)
    if not back.any():
        return frame
    row = int(back.argmax()) + 1
    raise FileError(f"line {table.lines[row]}: time goes back to {index[row]}; sort the rows")
