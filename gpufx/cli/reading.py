"""Reads a command's files, and notes for its one line what they held."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpufx
from gpufx.cli.output import Report

if TYPE_CHECKING:
    import pandas as pd

    from gpufx.io.cases import Cases

_NAMED = 8  # items of a list; the rest are counted


def read_log(report: Report, path: Path, columns: Sequence[str], reading: Any) -> "pd.DataFrame":
    frame = gpufx.read_series(path, list(columns) or None, **reading)
    parts = [
        f"{len(frame):,} rows",
        _time_of(frame.index),
        f"series {_some(map(repr, frame.columns))}",
    ]
    if missing := int(frame.isna().to_numpy().sum()):
        parts.append(f"{missing:,} missing")
    _note(report, path, parts, frame.attrs.get("notes", ()))
    return frame


def read_collection(report: Report, path: Path, fill: bool, reading: Any) -> "Cases":
    import numpy as np

    from gpufx.io.dataset import read_cases

    cases = read_cases(path, **reading)
    lengths = sorted({case.shape[-1] for case in cases.X})
    size = f"{lengths[0]:,}" + f" to {lengths[-1]:,}" * (len(lengths) > 1)
    channels = f" in {len(cases.X[0])} channels" * (cases.X[0].ndim > 1)
    label = "no labels" if cases.y is None else f"labels from {cases.label}"
    _note(report, path, [f"{len(cases.X):,} rows of {size} samples{channels}", label], cases.notes)
    if fill:
        return cases._replace(X=gpufx.fill_gaps(cases.X))
    for index, case in enumerate(cases.X):
        if np.isnan(case).any():
            position = np.argwhere(np.isnan(case))[0, -1]
            raise ValueError(f"{path}: series {index} has no value at {position}; use --fill-gaps")
    return cases


def _note(report: Report, path: Path, parts: list[str], notes: Sequence[str]) -> None:
    report.read.append(f"{path}: " + "; ".join(parts + [_some(notes)] * bool(notes)))


def _some(items: Any) -> str:
    items = list(items)
    return ", ".join(items[:_NAMED]) + f" and {len(items) - _NAMED} more" * (len(items) > _NAMED)


def _time_of(index: "pd.Index") -> str:
    from gpufx.inputs.timeline import read_timeline

    if index.name is None:
        return "no time column"
    if index.dtype.kind not in "ifMm" or len(index) < 2:
        return f"time {index.name!r}" + ", in file order" * (len(index) > 1)
    try:
        timeline = read_timeline(None, index, len(index))
    except ValueError:
        return f"time {index.name!r}, which repeats"
    if timeline.calendar is not None:
        count, unit = timeline.calendar
        step = f"{count:g} {unit.removesuffix('s') if count == 1 else unit}"
    else:
        step = duration(timeline.step) if timeline.dated else f"{timeline.step:.6g}"
    return f"time {index.name!r}, {'step' if timeline.steps is None else 'usual step'} {step}"


def duration(seconds: float) -> str:
    units = (("d", 86400), ("h", 3600), ("min", 60))
    unit, size = next((pair for pair in units if abs(seconds) >= pair[1]), ("s", 1))
    return "" if seconds != seconds else f"{seconds / size:.4g} {unit}"
