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
    # A relation is drawn on the first channel of its pair.
    owners = [own[0] if isinstance(own, tuple) else own for own in placed["channel"]]
    channel = owners[0] if owners else channels[0]
    marked = placed[np.array([own == channel for own in owners], bool)].head(_MARKED)
    classes = dict.fromkeys(marked[["highest", "lowest"]].to_numpy().ravel()) or None
    ax = plot_classes(X[:, channels.index(channel)], y, axes(ax, (9, 4.6)), classes)
    low, high = ax.get_ylim()
    step = 0.13 * (high - low)
    for level, row in enumerate(marked.itertuples()):
        height = high + step * (len(marked) - 1 - level)
        style = {"linewidth": 3} if row.place == "fixed" else {"linestyle": ":"}
        ax.plot([row.start, row.end - 1], [height] * 2, color="0.2", solid_capstyle="butt", **style)
        caption = literal(f"{row.feature}: highest in {row.highest}")
        where = ax.get_yaxis_transform()
        ax.text(0.01, height + step / 5, caption, transform=where, fontsize="small", clip_on=True)
        if level == 0 and row.place == "fixed":
            ax.axvspan(row.start, row.end - 1, color="0.93", zorder=0)
    ax.set_ylim(low, high + step * len(marked))
    ax.set_ylabel(literal(channel) if len(channels) > 1 else "")
    if len(marked):
        best = marked.iloc[0]
        place = f"samples {best.start} to {best.end - 1}" if best.place == "fixed" else "anywhere"
        ax.set_title(f"{best['shape']}, size {best['size']:.3g}, {place}")
    elif table.empty:
        ax.set_title("no feature beats chance")
    return ax


def plot_prediction(
    table: "pd.DataFrame",
    series: np.ndarray,
    nearest: dict[int, np.ndarray],
    channels: list[Any],
    ax: Axes | None,
) -> Axes:
    """One case's rows on the channel of the first, over the nearest training series."""
    ax, best = axes(ax), table.iloc[0]
    channel, n = channels.index(best["channel"]), series.shape[1]
    for (row, other), colour in zip(nearest.items(), COLOURS[1:], strict=False):
        times, label = np.linspace(0, n - 1, other.shape[1]), f"training series {row}"
        ax.plot(times, other[channel], color=colour, alpha=0.5, linewidth=0.7, label=label)
    ax.plot(series[channel], color=COLOURS[0], linewidth=1.5, label="this case")
    for row in table[table["channel"] == best["channel"]].itertuples():
        strength = max(row.weight, 0) / max(best["weight"], 1e-300)
        ax.axvspan(row.start, row.end - 1, color="0.5", alpha=0.3 * strength, zorder=0)
        caption, where = f" {row.shape}, {row.weight:.3g}", ax.get_xaxis_transform()
        ax.text(row.start, 0.98, caption, transform=where, va="top", fontsize="small")
    predicted = f"{best.predicted:.4g}" if isinstance(best.predicted, float) else best.predicted
    ax.legend(loc="lower right", fontsize="small", ncols=4)
    ax.set(xlabel="sample", title=literal(f"predicted: {predicted}"))
    ax.set_ylabel(literal(best["channel"]) if len(channels) > 1 else "")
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
