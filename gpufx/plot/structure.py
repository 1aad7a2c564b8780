"""A segmentation, and its error curve."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from gpufx._inputs import one_series, to_host
from gpufx.plot.common import COLOURS, axes, time_axis
from gpufx.structure.segmentation import Segmentation
from gpufx.structure.shapes import SHAPES


def plot_segmentation(result: Segmentation, ax: Axes | None, series: int) -> Axes:
    arrays = result.series, result.reconstruct(), result.starts, result.ends, result.shapes
    values, fitted, starts, ends, codes = (one_series(array, series, 1) for array in arrays)
    ax = axes(ax)
    time = time_axis(ax, result.index, len(values))
    ax.plot(time, values, color="0.65", linewidth=0.8, marker="." if len(values) < 60 else "")
    for start, end, code in zip(starts, ends, codes, strict=True):
        marker = "o" if end - start == 1 else ""
        ax.plot(
            time[start:end],
            fitted[start:end],
            color=COLOURS[code - 1],
            linewidth=2,
            marker=marker,
            markersize=3,
        )
    breaks = (time[starts[1:]] + time[starts[1:] - 1]) / 2
    ax.vlines(
        breaks, 0, 1, transform=ax.get_xaxis_transform(), colors="0.85", linewidths=0.6, zorder=0
    )
    keys = [
        Line2D([], [], color=COLOURS[code - 1], label=SHAPES[code - 1]) for code in np.unique(codes)
    ]
    ax.legend(handles=keys, ncols=3, fontsize="small", framealpha=0.8)
    return ax


def plot_error_curve(result: Segmentation, ax: Axes | None) -> Axes:
    curves = to_host(result.error_curve)
    total, chosen = curves.reshape(-1, curves.shape[-1]).sum(axis=0), result.n_segments
    ax = axes(ax, (5, 3.6))
    ax.plot(np.arange(1, len(total) + 1), total, ".-", color=COLOURS[0])
    ax.plot(
        chosen, total[chosen - 1], "o", color=COLOURS[4], markersize=8, label=f"chosen: {chosen}"
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="segments", ylabel="least sum of squared errors")
    ax.legend()
    return ax
