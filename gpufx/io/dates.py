"""Dates from text. The first cell gives the possible formats, and the column decides among them."""

import calendar
import re
from typing import Any

import numpy as np
import pandas as pd

from gpufx.io.names import MONTHS
from gpufx.io.text import FileError

_CLOCK = re.compile(
    r"(?<![\d:])\d\d?:\d\d(?P<seconds>:\d\d(?P<part>[.,]\d+)?)?(?P<half> ?[ap]m)?"
    r"(?P<zone> ?(z|utc|gmt|[+-]\d\d(:?\d\d)?))?",
    re.IGNORECASE,
)
_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_PACKED = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_FOUND = {"%m": "%[mbB]", "%d": "%d", "%y": "%Y"}
_DAY_OR_MONTH = "day or month first; set dayfirst"
_CENTURY = pd.DateOffset(years=100)
_QUARTER = re.compile(r"(\d{4})[- ]?q([1-4])", re.IGNORECASE)


def is_clock(cell: str) -> bool:
    return bool(_CLOCK.fullmatch(cell.strip()))


def has_clock(cell: str) -> bool:
    return bool(_CLOCK.search(cell))


def formats_of(cell: str) -> list[str]:
    """Month first before day first; one that starts with a year of two digits comes last."""
    cell, clock = cell.strip(), ""
    if _QUARTER.fullmatch(cell):
        return ["quarters"]
    if found := _CLOCK.search(cell):
        clock = "%I:%M" if found["half"] else "%H:%M"
        clock += ":%S" * bool(found["seconds"]) + (found["part"][0] + "%f" if found["part"] else "")
        for group, code in ("half", "%p"), ("zone", "%Z" if cell[-1] in "CTct" else "%z"):
            clock += " " * found[group].count(" ") + code if found[group] else ""
        cell = cell.replace(found[0], "\0")
    pattern = re.sub(r"\d+|[^\W\d_]+|%", _directive, cell).replace("\0", clock)
    missing = [code for code in ("%m", "%d", "%y") if not re.search(_FOUND[code], pattern)]
    count = pattern.count("{}")
    if count < len(missing) and "%d" in missing:  # a month as a whole
        missing.remove("%d")
    if count != len(missing) or not re.search("%[YbB]|{}.*{}.*{}", pattern):
        return []
    orders = [missing]
    if pattern.startswith("%Y"):
        return [pattern.format(*missing)]
    if missing[:2] == ["%m", "%d"]:
        orders.append(["%d", "%m", *missing[2:]])
    if count > 1 and missing[-1] == "%y" and pattern.startswith("{}"):
        orders.append(["%y", *missing[:-1]])
    return [pattern.format(*order) for order in orders]


def _directive(found: re.Match[str]) -> str:
    token = found[0].lower()
    if token.isdigit():
        return "{}" if len(token) < 3 else "%Y" if len(token) == 4 else _PACKED.get(len(token), "?")
    for names, code in (MONTHS, "%b"), (_DAYS, "%a"):
        if token in names:
            return code
    for spelled, code in (calendar.month_name, "%B"), (calendar.day_name, "%A"):
        if token.title() in spelled:
            return code
    return found[0].replace("%", "%%")


def to_dates(cells: pd.Index, lines: np.ndarray, dayfirst: bool | None, given: str | None) -> Any:
    """Dates; durations for times of day; or the cells themselves where they are neither."""
    if given is None and is_clock(cells[0]):
        return _times_of_day(cells)
    formats = [given] if given else _preferred(formats_of(cells[0]), dayfirst)
    readings = {form: _read(cells, form) for form in formats}
    complete = {form: dates for form, dates in readings.items() if not dates.hasnans}
    if readings and not complete:
        failed = min((dates.isna() for dates in readings.values()), key=np.sum)
        if given or failed.mean() < 0.5:
            row = int(failed.argmax())
            like = given or cells[int(failed.argmin())]
            raise FileError(f"line {lines[row]}: {cells[row]!r} is not a date like {like!r}")
    # A wrong order of day and month makes time jump about.
    least = min(map(_turns, complete.values()), default=0)
    best = [(form, dates) for form, dates in complete.items() if _turns(dates) == least]
    if not best:
        return cells
    first = best[0][1]
    for form, other in best[1:]:
        year_first = form.startswith("%y")
        if not other.equals(first) and not (year_first and _span(other) > _span(first)):
            row = int((first != other).argmax())
            doubt = "year first or last; set date_format" if year_first else _DAY_OR_MONTH
            raise FileError(f"line {lines[row]}: {cells[row]!r} may be {doubt}")
    return first


def _preferred(formats: list[str], dayfirst: bool | None) -> list[str]:
    if len(formats) < 2 or "%m" not in formats[0]:
        return formats[:1] if dayfirst else formats
    if dayfirst is None and "%d." not in formats[1]:
        return formats
    return [formats[dayfirst is not False]]  # dotted dates are day first


def _read(cells: pd.Index, form: str) -> pd.DatetimeIndex:
    zoned = "%z" in form.lower()
    if form == "quarters":
        parts = cells.str.extract(_QUARTER).astype(float)
        return from_parts({"year": parts[0], "quarter": parts[1]})
    if form.startswith("%Y-%m") and not re.search("%[pZ]|,", form):
        form = "ISO8601"  # whose seconds and their fractions may come and go
    dates = pd.to_datetime(cells, format=form, errors="coerce", utc=zoned)
    for variant in _variants(form):
        if dates.hasnans:
            others = pd.to_datetime(cells, format=variant, errors="coerce", utc=zoned)
            dates = dates.where(dates.notna(), others)
    if "%y" in form and not dates.hasnans and _turns(dates) == 1:  # two digits wrap after 68
        earlier = dates.where(dates.year <= dates.year[[0, -1]].min() + 30, dates - _CENTURY)
        dates = earlier if not _turns(earlier) else dates
    return dates


def _variants(form: str) -> list[str]:
    """Writers drop a fraction of 0 or the time at midnight, and May is both short and long."""
    changes = ("%b", "%B"), (r"(%S)([.,]%f)", r"\1"), ("%S(?![.,])", "%S.%f"), (" %[HI].*", "")
    return [new for old, by in changes if (new := re.sub(old, by, form)) != form]


def _turns(dates: pd.DatetimeIndex) -> int:
    steps = np.diff(dates.asi8)
    return int(min(np.sum(steps < 0), np.sum(steps > 0)))


def _span(dates: pd.DatetimeIndex) -> pd.Timedelta:
    return dates.max() - dates.min()


def _times_of_day(cells: pd.Index) -> pd.Index:
    """As durations that go on past midnight. "9:30" may be minutes and seconds, so it stays."""
    times = pd.to_timedelta(cells.str.replace(",", "."), errors="coerce")
    if times.hasnans or not cells[0][-1].isdigit():
        return cells
    steps = np.diff(times.total_seconds(), prepend=np.nan) / 86400
    days = np.cumsum(np.where((abs(steps) > 0.5) & (abs(steps) < 1), -np.sign(steps), 0))
    return times + pd.to_timedelta(days, unit="D") if times.max().days == 0 else times


def from_parts(parts: dict[str, Any]) -> pd.DatetimeIndex:
    """Dates from columns named as in `names.CALENDAR`; NaT where they make none."""
    month = parts.get("month", 3 * parts.get("quarter", 1) - 2)
    frame = pd.DataFrame({"year": parts["year"], "month": month, "day": parts.get("day", 1)})
    dates = pd.DatetimeIndex(pd.to_datetime(frame, errors="coerce"))
    days = parts["doy"] - 1 if "doy" in parts and "month" not in parts else 0
    hours, minutes, seconds = (parts.get(name, 0) for name in ("hour", "minute", "second"))
    seconds = np.zeros(len(dates)) + ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    return (dates + pd.to_timedelta(seconds, unit="s")).as_unit("us")
