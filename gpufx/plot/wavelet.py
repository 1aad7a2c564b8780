"""The maps of power, cross-wavelet power and coherence."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from gpufx.inputs.arrays import one_series, to_host
from gpufx.plot.common import COLOURS, axes, literal, time_axis
from gpufx.wavelet.coherence import Coherence
from gpufx.wavelet.cross import CrossWavelet
from gpufx.wavelet.result import WaveletResult
from gpufx.wavelet.transform import WaveletTransform

_COLUMNS = 2000  # more than a screen has; longer series are averaged down for drawing
_ARROWS_FROM = 0.5  # coherence; below it the phase means little
_SIZE = (9, 4.2)


class _Map(NamedTuple):
    mesh: Any
    x: np.ndarray  # of each column
    y: np.ndarray  # of each scale


def plot_scalogram(
    result: WaveletTransform, ax: Axes | None, series: int, time: Any, contours: bool
) -> Axes:
    kept = result.coefficients
    power = (
        one_series(result.power, series, 2)
        if kept is None
        else abs(one_series(kept, series, 2)) ** 2
    )
    ax, level = axes(ax, _SIZE), one_series(result.significance(), series, 1) if contours else None
    drawn = _draw_map(ax, result, series, time, power, level, norm=_decades(power))
    side, order = ax.inset_axes((1.02, 0, 0.16, 1), sharey=ax), np.argsort(drawn.y)
    side.plot(power.mean(axis=1)[order], drawn.y[order], color=COLOURS[0])
    if contours:
        overall = one_series(result.global_significance(), series, 1)
        side.plot(overall[order], drawn.y[order], "--", color="0.4", linewidth=1)
    side.set(xlabel="mean power", xlim=(0, 1.3 * power.mean(axis=1).max() or 1))
    side.tick_params(labelleft=False)
    ax.figure.colorbar(drawn.mesh, cax=ax.inset_axes((1.21, 0, 0.025, 1)), label="power")
    return ax


def plot_cross_wavelet(
    result: CrossWavelet, ax: Axes | None, series: int, time: Any, contours: bool
) -> Axes:
    product, level = (
        one_series(result.coefficients, series, 2),
        one_series(result.significance(), series, 1),
    )
    ax, power = axes(ax, _SIZE), np.abs(product)
    drawn = _draw_map(
        ax, result, series, time, power, level if contours else None, norm=_decades(power)
    )
    _draw_arrows(ax, drawn, np.angle(product), power > level[:, None])
    ax.figure.colorbar(drawn.mesh, ax=ax, label="cross-wavelet power", pad=0.02)
    return ax


def plot_coherence(result: Coherence, ax: Axes | None, series: int, time: Any, level: Any) -> Axes:
    squared, phase = one_series(result.coherence, series, 2), one_series(result.phase, series, 2)
    ax, level = axes(ax, _SIZE), None if level is None else one_series(level, series, 1)
    drawn = _draw_map(ax, result, series, time, squared, level, vmin=0, vmax=1)
    _draw_arrows(ax, drawn, phase, squared >= _ARROWS_FROM)
    ax.figure.colorbar(drawn.mesh, ax=ax, label="squared coherence", pad=0.02)
    return ax


def _decades(power: np.ndarray) -> LogNorm:
    top = power.max() or 1.0
    return LogNorm(top * 1e-3, top, clip=True)


def _draw_arrows(ax: Axes, drawn: _Map, phase: np.ndarray, wanted: np.ndarray) -> None:
    """Right: in phase. Up: the first series leads by a quarter cycle."""
    rows, columns = (
        np.arange(size)[size // (2 * count) :: max(size // count, 1)]
        for size, count in zip(phase.shape, (14, 28), strict=True)
    )
    row, column = np.meshgrid(rows, columns)
    row, column = (index[wanted[row, column]] for index in (row, column))
    if row.size:
        x, y, turn = drawn.x[column], drawn.y[row], phase[row, column]
        ax.quiver(x, y, np.cos(turn), np.sin(turn), pivot="middle", scale=42, width=0.0022)


def _draw_map(
    ax: Axes,
    result: WaveletResult,
    series: int,
    time: Any,
    values: np.ndarray,
    level: np.ndarray | None,
    **colours: Any,
) -> _Map:
    """Draw values by time and period, a contour where they pass `level`, and the cone."""
    periods, n, labels = to_host(result.periods), values.shape[1], result._labels
    if len(np.unique(periods)) < 2 or n < 2:
        raise ValueError("a map needs at least two scales and two times")
    times, order = _times(ax, result, time), np.argsort(periods)
    firsts = np.arange(0, n, -(-n // _COLUMNS))
    sizes = np.diff([*firsts, n])
    x, cone, shown = (
        np.add.reduceat(a, firsts, axis=-1) / sizes
        for a in (times, to_host(result.coi), values[order])
    )
    power = -1 if labels.by_frequency else 1
    y, cone = periods**power, np.clip(cone, periods.min(), periods.max()) ** power
    top, bottom = y[order[[0, -1]]]
    ax.set_yscale("log", base=2)
    mesh = ax.pcolormesh(x, y[order], shown, shading="gouraud", rasterized=True, **colours)
    if level is not None and level.all():
        ratio = shown / level[order, None]
        if ratio.min() < 1 < ratio.max():
            ax.contour(x, y[order], ratio, [1], colors="black", linewidths=0.9)
    ax.fill_between(x, cone, bottom, color="white", alpha=0.55, linewidth=0, zorder=3)
    ax.yaxis.set_major_formatter("{x:.4g}")
    ax.set(ylim=(bottom, top), xlim=(x[0], x[-1]), ylabel=_axis_title(labels.unit, power))
    ax.set_title(literal(labels.layout.title(series) or ""))
    return _Map(mesh, times, y)


def _times(ax: Axes, result: WaveletResult, time: Any) -> np.ndarray:
    bank, labels = result._bank, result._labels
    index = labels.along_time if time is None else time
    if time is None and bank.dt != 1 and type(index).__name__ == "RangeIndex":
        index = None
    times = time_axis(ax, index, bank.n, bank.dt)[:: labels.step]
    if index is None and labels.unit not in (None, "samples"):
        ax.set_xlabel(f"time ({labels.unit})")
    return times


def _axis_title(unit: str | None, power: int) -> str:
    if unit is None:
        return "period" if power == 1 else "frequency"
    if power == 1:
        return f"period ({unit})"
    return "frequency (Hz)" if unit == "seconds" else f"frequency (1/{unit.removesuffix('s')})"
