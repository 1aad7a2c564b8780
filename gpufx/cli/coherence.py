"""The command `gpufx coherence`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import gpufx
from gpufx.cli import options
from gpufx.cli.output import Report

if TYPE_CHECKING:
    import pandas as pd


def _read(path: Path, columns: Any, fill: bool, reading: dict[str, Any]) -> "pd.DataFrame":
    frame = gpufx.read_series(path, list(columns) or None, **reading)
    if fill:
        return gpufx.fill_gaps(frame)
    for name, column in frame.items():
        if column.hasnans:
            place = f"{frame.index.name or 'sample'} {column.isna().idxmax()}"
            raise ValueError(f"{path}: column {name!r} has no value at {place}; use --fill-gaps")
    return frame


@click.command()
@click.argument("file", type=options.SOURCE)
@click.argument("other", type=options.SOURCE, required=False)
@click.option("-c", "--column", multiple=True, help="Twice: the series x and y.")
@click.option("--dt", type=float, help="Time between samples.  [default: from the time column]")
@click.option("--voices", default=8, show_default=True, help="Scales an octave.")
@click.option("--surrogates", default=300, show_default=True, help="For significance; 0 for none.")
@options.series_files
def coherence(
    report: Report,
    reading: Any,
    file: Path,
    other: Path | None,
    column: tuple[str, ...],
    dt: float | None,
    voices: int,
    surrogates: int,
    fill_gaps: bool,
) -> None:
    """Wavelet coherence of two series, in FILE or one each in FILE and OTHER."""
    if other is None:
        pair = [values for _, values in _read(file, column, fill_gaps, reading).items()]
    else:
        sides = (file, column[:1]), (other, column[1:] or column)
        pair = [values for side in sides for _, values in _read(*side, fill_gaps, reading).items()]
    if len(pair) != 2:
        raise click.UsageError(f"coherence needs two series, got {len(pair)}; choose with --column")
    x, y = pair
    timed = [values.index for values in pair if values.index.name is not None]
    if len(timed) == 2 and not timed[0].equals(timed[1]):
        raise ValueError(f"{file} and {other} have different times")
    time = timed[0] if timed else None
    step, unit = _step(time) if dt is None else (dt, "the unit of --dt")
    result = gpufx.coherence(x, y, voices, dt=step)
    level = result.significance(n_surrogates=surrogates) if surrogates else None
    if report.plot:
        from gpufx.plot.common import literal

        with report.figure(9, 4.4) as figure:
            ax = result.plot(figure.add_subplot(), time=time, significance=level)
            ax.set(title=literal(f"{x.name} and {y.name}"), ylabel=literal(f"period ({unit})"))
    summary = f"Means outside the cone of influence. Periods and lags in {unit}; positive: x leads."
    report.write(result.to_frame(level), summary, x=x.name, y=y.name, unit=unit)


def _step(time: Any) -> tuple[float, str]:
    import numpy as np

    if time is None or time.dtype.kind not in "ifM" or len(time) < 2:
        return 1.0, "samples"
    unit = time.name
    steps = np.asarray(
        (time[1:] - time[:-1]).total_seconds() if time.dtype.kind == "M" else np.diff(time)
    )
    if np.ptp(steps) >= 0.25 * np.median(steps):  # months and rounded stamps are even enough
        odd = int(np.abs(steps - np.median(steps)).argmax())
        raise ValueError(f"time steps are uneven after {time[odd]}; resample, or set --dt")
    if time.dtype.kind != "M":
        return float(steps.mean()), unit
    unit, seconds = ("days", 86400) if steps.mean() >= 3600 else ("seconds", 1)
    return float(steps.mean()) / seconds, unit
