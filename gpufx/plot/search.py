"""The error map of a scale search."""

import numpy as np
from matplotlib.axes import Axes

from gpufx.inputs.arrays import to_host
from gpufx.plot.common import axes
from gpufx.wavelet.search import ScaleSearch


def plot_search(result: ScaleSearch, ax: Axes | None) -> Axes:
    ranges, periods, ax = to_host(result.ranges), to_host(result.periods), axes(ax, (6, 5))
    image = ax.imshow(to_host(result.cws), origin="lower", cmap="viridis_r", aspect="auto")
    # Ranges with one start lie side by side, growing towards longer periods.
    firsts = np.flatnonzero(ranges[:, 1] - ranges[:, 0] == 1)
    ticks = firsts[np.unique(np.searchsorted(firsts, np.linspace(0, 0.9 * firsts[-1], 7)))]
    labels = [f"{period:.3g}" for period in periods[ranges[ticks, 0]]]
    ax.set_xticks(ticks, labels)
    ax.set_yticks(ticks, labels)
    row, column = (ranges.tolist().index(list(span or ())) for span in result.best[:2])
    ax.plot(column, row, "r*", markersize=12, clip_on=False)
    phase, amplitude = (
        f"{periods[start]:.3g} to {periods[end - 1]:.3g}" for start, end in ranges[[row, column]]
    )
    ax.set_title(f"best {result.best.error:.3f}: CWPV {phase}, CWED {amplitude}", fontsize="medium")
    ax.set(xlabel="CWED ranges, by shortest period", ylabel="CWPV ranges, by shortest period")
    ax.figure.colorbar(image, ax=ax, label="cross-validation error", pad=0.02)
    return ax
