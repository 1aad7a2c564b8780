"""Files with one series a column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpufx.io.logs import to_series
from gpufx.io.sources import read_table
from gpufx.io.text import FileError, FilePath, naming, opening_as, suffix


def read_series(
    path: FilePath,
    columns: Sequence[str | int] | str | int | None = None,
    *,
    time: str | int | None = "auto",
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Read series from delimited text, gzipped or not, ``.xlsx``, Parquet or ``.npy``.

    Parameters
    ----------
    path : str or path
    columns : name, position or a sequence of them, optional
        The series to read; by default all.
    time : name, position, "auto" or None
        The column that becomes the index. Rows with the newest first are turned round.
    sep, decimal, header, dayfirst, date_format, encoding, sheet : optional
        The separator, the decimal mark, whether names come first, the order in dates or their
        ``strptime`` format, the text's encoding, and a workbook's sheet. Each is read from the
        file; where the file leaves it open, the error asks for it.

    Returns
    -------
    pandas.DataFrame of float64, with NaN for missing values
        ``attrs["units"]`` has the units by name, and ``attrs["notes"]`` what was left out or
        rearranged, where there are any.

    Examples
    --------
    >>> _ = Path("flow.csv").write_text("Year;Flow\\n1871;11,2\\n1872;11,6\\n")
    >>> gpufx.read_series("flow.csv")["Flow"].to_dict()
    {1871: 11.2, 1872: 11.6}
    """
    wanted = [columns] if isinstance(columns, str | int) else columns
    with naming(path):
        if suffix(path) == ".npy":
            frame = _from_array(path, wanted)
        else:
            table = read_table(path, sep, decimal, header, encoding, sheet)
            frame = to_series(table, wanted, time, dayfirst, date_format)
            frame.attrs |= {"notes": table.notes} if table.notes else {}
    frame.columns.name = "series"
    return frame


def _from_array(path: FilePath, wanted: Any) -> pd.DataFrame:
    with opening_as("a .npy file"), open(path, "rb") as file:
        values = np.lib.format.read_array(file, allow_pickle=False)
    if values.ndim not in (1, 2) or values.dtype.kind not in "biuf" or not values.size:
        raise FileError(f"it holds {values.dtype} {values.shape}, not real (time, series)")
    frame = pd.DataFrame(values.astype(np.float64))
    if wanted is not None and not set(map(str, wanted)) <= set(map(str, frame.columns)):
        raise FileError(f"columns {wanted} are not among 0 to {frame.shape[1] - 1}")
    return frame if wanted is None else frame[list(map(int, wanted))]
