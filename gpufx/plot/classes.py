"""Labelled collections: their series, their features, and what separates them."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from gpufx.plot.common import COLOURS, axes, literal

if TYPE_CHECKING:
    import pandas as pd

_SERIES_DRAWN = 8  # of each class
_MARKED = 3


def plot_classes(X: Any, y: np.ndarray, ax: Axes | None, classes: Any = None) -> Axes:
    """A few series of up to six classes, one of each in full colour. It draws the first channel."""
    ax, keys = axes(ax), {}
    for label, colour in zip(np.unique(y) if classes is None else classes, COLOURS, strict=False):
        members = [np.atleast_2d(X[i])[0] for i in np.flatnonzero(y == label)[:_SERIES_DRAWN]]
        for values in members[1:]:
            ax.plot(values, color=colour, alpha=0.18, linewidth=0.7)
        (keys[literal(label)],) = ax.plot(members[0], color=colour, linewidth=1.5)
    ax.legend(keys.values(), keys, loc="lower right", fontsize="small", ncols=3)
    ax.set_xlabel("sample")
    return ax


def plot_explanation(
    table: "pd.DataFrame", X: np.ndarray, y: np.ndarray, channels: list[Any], ax: Axes | None
) -> Axes:
    """Mark the first rows of `table` that share a channel on the classes that they separate."""
    placed = table[table["shape"] != "length"]
    channel = placed["channel"].iloc[0] if len(placed) else channels[0]
    marked = placed[placed["channel"] == channel].head(_MARKED)
    classes = dict.fromkeys(marked[["highest", "lowest"]].to_numpy().ravel()) or None
    ax = plot_classes(X[:, channels.index(channel)], y, axes(ax, (9, 4.6)), classes)
    low, high = ax.get_ylim()
    step = 0.13 * (high - low)
    for level, row in enumerate(marked.itertuples()):
        height = high + step * (len(marked) - 1 - level)
        ax.plot(
            [row.start, row.end - 1], [height] * 2, color="0.2", linewidth=3, solid_capstyle="butt"
        )
        caption = literal(f"{row.feature}: highest in {row.highest}")
        where = ax.get_yaxis_transform()
        ax.text(0.01, height + step / 5, caption, transform=where, fontsize="small", clip_on=True)
        if level == 0:
            ax.axvspan(row.start, row.end - 1, color="0.93", zorder=0)
    ax.set_ylim(low, high + step * len(marked))
    ax.set_ylabel(literal(channel) if len(channels) > 1 else "")
    if len(marked):
        best = marked.iloc[0]
        ax.set_title(
            f"{best['shape']}, size {best['size']:.3g}, samples {best.start} to {best.end - 1}"
        )
    return ax


def plot_features(table: "pd.DataFrame", y: np.ndarray | None, ax: Axes) -> Axes:
    """Standardised features, with the series sorted by label."""
    values = table.to_numpy(np.float64)[slice(None) if y is None else np.argsort(y, kind="stable")]
    spread = values.std(axis=0)
    values = (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)
    image = ax.imshow(
        values, aspect="auto", cmap="RdBu_r", vmin=-3, vmax=3, interpolation="nearest"
    )
    if y is not None:
        labels, firsts = np.unique(np.sort(y), return_index=True)
        ax.set_yticks(firsts, list(map(literal, labels)))
    ax.set(xlabel="feature", ylabel="series")
    ax.figure.colorbar(image, ax=ax, label="deviations from the mean", pad=0.02)
    return ax
