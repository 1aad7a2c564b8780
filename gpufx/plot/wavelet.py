"""The scalogram and the coherence map."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from gpufx.inputs.arrays import one_series, to_host
from gpufx.plot.common import COLOURS, axes, time_axis
from gpufx.wavelet.coherence import Coherence
from gpufx.wavelet.transform import WaveletTransform

_COLUMNS = 2000  # more than a screen has; longer series are averaged down for drawing
_ARROWS_FROM = 0.5  # coherence; below it the phase means little


def plot_scalogram(result: WaveletTransform, ax: Axes | None, series: int, time: Any) -> Axes:
    power = np.abs(one_series(result.coefficients, series, 2)) ** 2
    ax, top = axes(ax, (9, 4.2)), power.max() or 1.0
    level = one_series(result.significance(), series, 1)
    mesh, _, periods = _draw_map(
        ax, result, time, power, level, norm=LogNorm(top * 1e-3, top, clip=True)
    )
    side = ax.inset_axes((1.02, 0, 0.16, 1), sharey=ax)
    side.plot(power.mean(axis=1), periods, color=COLOURS[0])
    side.plot(
        one_series(result.global_significance(), series, 1), periods, "--", color="0.4", linewidth=1
    )
    side.set(xlabel="mean power", xlim=(0, 1.3 * power.mean(axis=1).max() or 1))
    side.tick_params(labelleft=False)
    ax.figure.colorbar(mesh, cax=ax.inset_axes((1.21, 0, 0.025, 1)), label="power")
    return ax


def plot_coherence(result: Coherence, ax: Axes | None, series: int, time: Any, level: Any) -> Axes:
    squared, phase = one_series(result.coherence, series, 2), one_series(result.phase, series, 2)
    ax = axes(ax, (9, 4.2))
    level = None if level is None else one_series(level, series, 1)
    mesh, times, periods = _draw_map(ax, result, time, squared, level, vmin=0, vmax=1)
    rows, columns = (
        np.arange(size)[size // (2 * count) :: max(size // count, 1)]
        for size, count in zip(squared.shape, (14, 28), strict=True)
    )
    row, column = np.meshgrid(rows, columns)
    row, column = (index[squared[row, column] >= _ARROWS_FROM] for index in (row, column))
    if row.size:  # right: in phase; up: x leads by a quarter cycle
        turn = phase[row, column]
        ax.quiver(
            times[column],
            periods[row],
            np.cos(turn),
            np.sin(turn),
            pivot="middle",
            scale=42,
            width=0.0022,
        )
    ax.figure.colorbar(mesh, ax=ax, label="squared coherence", pad=0.02)
    return ax


def _draw_map(
    ax: Axes, result: Any, time: Any, values: np.ndarray, level: np.ndarray | None, **colours: Any
) -> tuple[Any, np.ndarray, np.ndarray]:
    """Draw values by time and period, a contour where they pass `level`, and the cone."""
    periods, n = to_host(result.periods), values.shape[1]
    if len(np.unique(periods)) < 2:
        raise ValueError("a map needs at least two scales")
    times, order = time_axis(ax, time, n, result._bank.dt), np.argsort(periods)
    firsts = np.arange(0, n, -(-n // _COLUMNS))
    sizes = np.diff([*firsts, n])
    x, cone, shown = (
        np.add.reduceat(a, firsts, axis=-1) / sizes
        for a in (times, to_host(result.coi), values[order])
    )
    ax.set_yscale("log", base=2)
    mesh = ax.pcolormesh(x, periods[order], shown, shading="gouraud", rasterized=True, **colours)
    if level is not None and level.all():
        ratio = shown / level[order, None]
        if ratio.min() < 1 < ratio.max():
            ax.contour(x, periods[order], ratio, [1], colors="black", linewidths=0.9)
    low, high = periods.min(), periods.max()
    ax.fill_between(
        x, np.clip(cone, low, high), high, color="white", alpha=0.55, linewidth=0, zorder=3
    )
    ax.yaxis.set_major_formatter("{x:.4g}")
    ax.set(ylim=(high, low), xlim=(x[0], x[-1]), ylabel="period")
    return mesh, times, periods
