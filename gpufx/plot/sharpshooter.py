"""The Texas sharpshooter plot."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gpufx.plot.common import COLOURS, axes, literal


def plot_sharpshooter(gains: Mapping[Any, tuple[float, float]], ax: Axes | None = None) -> Axes:
    """Draw `sharpshooter_gains` by data set. In the shaded quarters, training foretold the winner.

    Parameters
    ----------
    gains : a mapping from each set's name to its (expected, actual) gain
    ax : Matplotlib axes, optional

    Examples
    --------
    >>> gpufx.plot_sharpshooter({"Beef": (1.3, 1.4), "Trace": (0.98, 0.99)}).get_xlabel()
    'expected gain (training)'
    """
    points = np.array(list(gains.values()), dtype=np.float64).reshape(-1, 2)
    if not points.size or not np.isfinite(points).all():
        raise ValueError("gains must hold at least one pair of finite numbers, and no other kind")
    ax, margin = axes(ax, (5, 5)), 0.15 * np.ptp(np.r_[points.ravel(), 1]) + 0.01
    low, high = min(points.min(), 1) - margin, max(points.max(), 1) + margin
    ax.fill_between([low, 1, 1, high], [low, low, high, high], 1, color="0.92", linewidth=0)
    ax.scatter(*points.T, color=COLOURS[0], zorder=2)
    for name, point in zip(gains, points, strict=True):
        ax.annotate(
            literal(name), tuple(point), (4, 3), textcoords="offset points", fontsize="x-small"
        )
    ax.set(xlim=(low, high), ylim=(low, high), aspect="equal")
    ax.set(xlabel="expected gain (training)", ylabel="actual gain (test)")
    return ax
