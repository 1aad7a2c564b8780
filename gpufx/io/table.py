"""A file's table, with its columns as numbers, dates or text."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gpufx.io.cells import is_missing, is_number, to_numbers
from gpufx.io.text import FileError

_SAMPLE = 40  # cells from which a column is judged


@dataclass(frozen=True, eq=False)
class Table:
    names: list[str] | None
    values: np.ndarray  # (rows, columns) float64; NaN in the `others`
    others: dict[int, Any]  # by column: a DatetimeIndex, or an object array of strings
    lines: np.ndarray  # each row's line in the file
    widths: np.ndarray  # each row's own number of cells
    units: list[str] | None = None
    first_row: list[str] | None = None  # as it is written
    decimal: str | None = "."
    european: bool = False
    notes: list[str] = field(default_factory=list)  # what the user should know was done

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def title(self, column: int) -> str:
        return repr(self.name(column)) if self.name(column) else str(column)

    def rows(self, kept: np.ndarray) -> "Table":
        if kept.all():
            return self
        others = {c: cells[kept] for c, cells in self.others.items()}
        parts = {name: getattr(self, name)[kept] for name in ("values", "lines", "widths")}
        return replace(self, others=others, **parts)

    def columns(self, kept: list[int]) -> "Table":
        if len(kept) == self.width:
            return self
        rows: dict[str, Any] = {
            name: getattr(self, name) for name in ("names", "units", "first_row")
        }
        rows = {name: row and [row[c] for c in kept] for name, row in rows.items()}
        return replace(
            self,
            values=self.values[:, kept],
            others={k: self.others[c] for k, c in enumerate(kept) if c in self.others},
            widths=np.searchsorted(kept, self.widths),
            **rows,
        )

    def filled(self, column: int) -> np.ndarray:
        """Which of a column's cells hold anything."""
        cells = self.others.get(column, self.values[:, column])
        return cells != "" if cells.dtype == object else np.asarray(pd.notna(cells))

    def without_empty_rows(self) -> "Table":
        filled = self.filled(0)
        if not filled.all():
            filled = ~np.isnan(self.values).all(axis=1)
            filled |= np.any([self.filled(column) for column in self.others], axis=0)
        return self.rows(filled)

    def numbers(self, columns: list[int]) -> np.ndarray:
        def describe(index: int) -> str:
            row, column = divmod(index, len(spelled))
            return f"line {self.lines[row]}, column {self.title(columns[spelled[column]])}"

        values = self.values.take(columns, axis=1)
        if spelled := [k for k, column in enumerate(columns) if column in self.others]:
            cells = np.stack([self.text(columns[k]) for k in spelled], axis=1)
            values[:, spelled] = to_numbers(cells, describe, self.decimal, self.european)
        return values

    def text(self, column: int) -> np.ndarray:
        cells = self.others.get(column, self.values[:, column])
        if cells.dtype.kind == "f":
            cells = [
                repr(value).removesuffix(".0") if value == value else "" for value in cells.tolist()
            ]
        return np.asarray(cells.astype(str) if self.holds_dates(column) else cells, dtype=object)

    def holds_dates(self, column: int) -> bool:
        return isinstance(self.others.get(column), pd.DatetimeIndex)

    def sample(self, column: int) -> list[str]:
        """Some cells of a column of text that are not missing."""
        cells = self.others[column][self.filled(column)]
        return [cell for cell in cells[:: len(cells) // _SAMPLE + 1] if not is_missing(cell)]

    def holds_text(self, column: int) -> bool:
        """Whether the column is of words or dates, and not of numbers with a slip among them."""
        if column not in self.others or self.holds_dates(column):
            return column in self.others
        cells = self.sample(column)
        return 2 * sum(map(is_number, cells)) < len(cells)

    def holds_remarks(self, column: int) -> bool:
        """Whether it is of words. Amounts, such as "12 kg", must get their error."""
        if not self.holds_text(column) or self.holds_dates(column):
            return self.holds_text(column)
        cells = self.sample(column)
        amounts = [cell for cell in cells if re.fullmatch(r"\W*[\d.,]+ ?[^\d]{0,5}", cell)]
        return 3 * len(amounts) < len(cells)

    def find(self, wanted: Any, parameter: str) -> int:
        return find_column(self.names or [], self.width, wanted, parameter)

    def refuse_odd_row(self, row: int) -> FileError:
        usual = np.bincount(self.widths).argmax() if len(self.widths) > 2 else self.widths.max()
        cause = "; is the file cut short?" if row == len(self.lines) - 1 else ""
        return FileError(f"line {self.lines[row]} has {self.widths[row]} cells, not {usual}{cause}")


def find_column(names: list[str], width: int, wanted: Any, parameter: str) -> int:
    """A column by its name, in any letter case, or by its position."""
    for same in (str, str.casefold):
        found = [i for i, name in enumerate(names) if same(name) == same(str(wanted).strip())]
        if isinstance(wanted, str) and len(found) == 1:
            return found[0]
    if re.fullmatch(r"-?\d+", str(wanted)) and -width <= int(wanted) < width:
        return int(wanted) % width
    known = ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12) or f"0 to {width - 1}"
    raise FileError(f"{parameter} {wanted!r} is not one of the columns: {known}")


def typed_columns(frame: pd.DataFrame) -> tuple[np.ndarray, dict[int, Any]]:
    """A table's `values` and `others`."""
    numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    if numeric.all():
        return frame.to_numpy(np.float64, na_value=np.nan), {}
    values, others = np.full(frame.shape, np.nan, order="F"), {}
    for c, (_, column) in enumerate(frame.items()):
        if numeric[c]:
            values[:, c] = column.to_numpy(np.float64, na_value=np.nan)
        else:
            others[c] = _dates_or_text(column)
    return values, others


def _dates_or_text(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M" or pd.api.types.infer_dtype(column) == "date":
        dates = pd.DatetimeIndex(column)
        return dates if dates.unit == "ns" else dates.as_unit("us")
    return column.astype("string").to_numpy(object, na_value="")
