"""What the plots share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")


def axes(ax: Axes | None, size: tuple[float, float] = (9, 3.6)) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def literal(text: Any) -> str:
    """Users' text, kept from Matplotlib's mathematics."""
    return str(text).replace("$", r"\$")


def time_axis(ax: Axes, time: Any, n: int, dt: float = 1.0) -> np.ndarray:
    """Label the x axis for `time`, a pandas index or any sequence, and return the positions."""
    from matplotlib import dates, ticker

    if time is None:
        ax.set_xlabel("sample" if dt == 1 else "time")
        return np.arange(n) * dt
    if len(time) != n:
        raise ValueError(f"time must have {n} values, got {len(time)}")
    ax.set_xlabel(literal(getattr(time, "name", None) or "time"))
    time = time.to_timestamp() if type(time).__name__ == "PeriodIndex" else time
    values = np.asarray(time.tz_localize(None) if getattr(time, "tz", None) else time)
    if values.dtype.kind in "iuf":
        return values.astype(np.float64)
    if values.dtype.kind == "m":
        ax.set_xlabel(f"{ax.get_xlabel()} (seconds)")
        return values / np.timedelta64(1, "s")
    if values.dtype.kind == "M":
        locator = dates.AutoDateLocator()
        ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
        return dates.date2num(values)
    ax.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))
    ax.xaxis.set_major_formatter(lambda x, _: literal(time[int(x)]) if 0 <= x < n else "")
    return np.arange(n, dtype=np.float64)
