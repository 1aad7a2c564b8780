"""A segmentation, and its error curve."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gpufx.inputs.arrays import one_series, to_host
from gpufx.plot.common import COLOURS, axes, literal, time_axis
from gpufx.structure.segmentation import Segmentation
from gpufx.structure.shapes import SHAPES

_COLUMNS = 2000  # more than a screen has; a longer series shows the extremes of each
_LONG_GAP = 5  # typical steps without a value
_OFF_SCALE = 30  # ranges of the other values; farther outliers are marked at the edge


def plot_segmentation(result: Segmentation, ax: Axes | None, series: int) -> Axes:
    layout = result._layout
    trailing = 2 if layout.joint else 1
    arrays = (
        np.moveaxis(to_host(a), layout.axis, -1) for a in (result.reconstruct(), result.outliers)
    )
    values, fitted, outliers, codes = (
        np.atleast_2d(one_series(a, series, trailing))
        for a in (result._values(), *arrays, result.shapes)
    )
    ends, (channels, n) = np.unique(one_series(result.ends, series, 1)), values.shape
    ax = axes(ax, (9, max(3.6, 1.2 * channels)))
    time, steps = time_axis(ax, result.index, n), result._timeline.steps
    panels = (
        _stacked(ax, [layout.title(c) if layout.names is not None else c for c in range(channels)])
        if layout.joint
        else [ax]
    )
    if not layout.joint:
        ax.set_ylabel(literal(layout.title(series) or ""))
    for c, panel in enumerate(panels):
        rows = _visible_rows(values[c], ends)
        _draw_data(panel, time, np.arange(n) if steps is None else steps, values[c], rows)
        _draw_fits(panel, time, fitted[c], rows, ends, codes[c])
        _draw_outliers(panel, time, values[c], outliers[c], rows)
    keys = {line.get_label(): line for panel in panels for line in panel.lines}
    keys = {name: keys[name] for name in (*SHAPES, "outlier") if name in keys}
    above: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
    ax.legend(handles=keys.values(), ncols=len(keys), fontsize="small", frameon=False, **above)
    return ax


def _stacked(ax: Axes, names: Any) -> list[Axes]:
    """A panel for each channel inside `ax`, which keeps the time axis."""
    ax.set(yticks=[], frame_on=False)
    panels, height = [], 1 / len(names)
    for c, name in enumerate(names):
        panels.append(ax.inset_axes((0, 1 - (c + 1) * height, 1, 0.93 * height), sharex=ax))
        panels[-1].tick_params(labelbottom=False, labelsize="small")
        panels[-1].xaxis.get_offset_text().set_visible(False)
        panels[-1].set_ylabel(literal(name), rotation=0, ha="right", va="center")
    return panels


def _visible_rows(values: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Each column's least and greatest sample, and the samples on both sides of each break."""
    n = len(values)
    if n <= 4 * _COLUMNS:
        return np.arange(n)
    width = -(-n // _COLUMNS)
    columns = np.pad(values, (0, -n % width), mode="edge").reshape(-1, width)
    missing, firsts = np.isnan(columns), np.arange(0, n, width)
    least, greatest = (
        np.where(missing, np.inf, side).argmin(axis=1) for side in (columns, -columns)
    )
    rows = np.concatenate([[0], firsts + least, firsts + greatest, ends - 1, ends])
    return np.unique(np.minimum(rows, n - 1))


def _draw_data(
    ax: Axes, time: np.ndarray, steps: np.ndarray, values: np.ndarray, rows: np.ndarray
) -> None:
    present = np.flatnonzero(~np.isnan(values))
    gaps = np.diff(steps[present])
    long = np.flatnonzero(gaps > _LONG_GAP * np.median(gaps)) if len(gaps) else present[:0]
    long = long[gaps[long] > (steps[-1] - steps[0]) / _COLUMNS]
    rows = rows[~np.isnan(values[rows])]
    x, y = _broken(time[rows], values[rows], np.searchsorted(rows, present[long + 1]))
    ax.plot(x, y, color="0.65", linewidth=0.8, marker="." if len(present) < 60 else "")
    left, right = time[present[long]], time[present[long + 1]]
    spans = list(zip(left, right - left, strict=True))
    ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), color="0.95", zorder=0)


def _draw_fits(
    ax: Axes,
    time: np.ndarray,
    fitted: np.ndarray,
    rows: np.ndarray,
    ends: np.ndarray,
    codes: np.ndarray,
) -> None:
    owners, codes = np.searchsorted(ends, rows, side="right"), codes[: len(ends)]
    lone = np.diff(ends, prepend=0)[owners] == 1
    for code in dict.fromkeys(codes[codes > 0].tolist()):
        own = codes[owners] == code
        cuts = np.flatnonzero(np.diff(owners[own])) + 1
        x, y, dots = (
            *_broken(time[rows[own]], fitted[rows[own]], cuts),
            np.insert(lone[own], cuts, False),
        )
        style: dict[str, Any] = (
            {"marker": "o", "markersize": 3, "markevery": dots} if dots.any() else {}
        )
        ax.plot(x, y, color=COLOURS[code - 1], linewidth=2, label=SHAPES[code - 1], **style)
    breaks = (time[ends[:-1]] + time[ends[:-1] - 1]) / 2
    ax.vlines(
        breaks, 0, 1, transform=ax.get_xaxis_transform(), colors="0.8", linewidths=0.6, zorder=0
    )


def _draw_outliers(
    ax: Axes, time: np.ndarray, values: np.ndarray, outliers: np.ndarray, rows: np.ndarray
) -> None:
    marked = rows[outliers[rows]]
    if not len(marked):
        return
    low, high = np.nanmin(values[~outliers]), np.nanmax(values[~outliers])
    heights, reach = values[marked], _OFF_SCALE * (high - low)
    near = (low - reach <= heights) & (heights <= high + reach)
    if reach and not near.all():
        low, high = heights[near].min(initial=low), heights[near].max(initial=high)
        heights = heights.clip(*ax.set_ylim(low - 0.1 * (high - low), high + 0.1 * (high - low)))
    ax.plot(time[marked], heights, "x", color="0.1", markersize=5, label="outlier", clip_on=False)


def _broken(x: np.ndarray, y: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A line that is not drawn into the points at `cuts`."""
    return np.insert(x, cuts, np.nan), np.insert(y, cuts, np.nan)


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
