"""Local times that repeat an hour, because the clocks went back."""

import warnings
from typing import Any

import numpy as np

HOUR = 3600.0


def clock_changes(dates: Any) -> np.ndarray:
    """For each step of a pandas index, whether it starts an hour anew. Warns of those that do."""
    changes = np.zeros(len(dates) - 1, bool)
    if dates.dtype.kind != "M" or dates.tz is not None or len(dates) < 3:
        return changes
    steps = np.asarray((dates[1:] - dates[:-1]).total_seconds())
    usual = np.median(steps)
    if not 0 < usual <= HOUR:
        return changes
    # In an hourly log the change looks like any doubled row, so only its usual night counts.
    night = (dates.day_of_week[1:] == 6) & np.isin(dates.hour[1:], (1, 2, 3))
    changes = (np.abs(steps + HOUR - usual) < usual / 2) & ((steps < 0) | night)
    if changes.any():
        warnings.warn(
            f"the hour from {dates[changes.argmax() + 1]} repeats, as when clocks go back; "
            "the rows are taken in the order given",
            stacklevel=2,
        )
    return changes
