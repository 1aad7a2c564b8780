"""The command `gpufx coherence`."""

import re
from pathlib import Path
from typing import Any

import click

import gpufx
from gpufx.cli import options
from gpufx.cli.output import Report
from gpufx.cli.reading import read_log


def _read(
    report: Report, path: Path, columns: Any, reading: Any, fill: bool, even: bool
) -> list[Any]:
    """The file's series; those that count as `even` keep their order and lose their times."""
    frame = read_log(report, path, columns, reading)
    if fill:
        frame = gpufx.fill_gaps(frame, even=not even)
    for name, column in frame.items():
        if column.hasnans:
            place = f"{frame.index.name or 'sample'} {column.isna().idxmax()}"
            raise ValueError(f"{path}: column {name!r} has no value at {place}; use --fill-gaps")
    return [column for _, column in frame.items()]


@click.command()
@click.argument("file", type=options.SOURCE)
@click.argument("other", type=options.SOURCE, required=False)
@click.option("-c", "--column", multiple=True, help="Twice: the series x and y.")
@click.option("--dt", type=float, help="Time between samples.  [default: from the time column]")
@click.option("--fs", type=float, help="Or the samples a second.")
@click.option("--wavelet", type=click.Choice(["morlet", "paul", "dog"], False), default="morlet")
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
    fs: float | None,
    wavelet: str,
    voices: int,
    surrogates: int,
    fill_gaps: bool,
) -> None:
    """Wavelet coherence of two series, in FILE or one each in FILE and OTHER."""
    sides = (
        [(file, column)] if other is None else [(file, column[:1]), (other, column[1:] or column)]
    )
    even = dt is not None or fs is not None
    pair = [series for side in sides for series in _read(report, *side, reading, fill_gaps, even)]
    if len(pair) != 2:
        raise click.UsageError(f"coherence needs two series, got {len(pair)}; choose with --column")
    x, y = pair
    if even and x.index.equals(y.index):  # the step given stands for the times
        x, y = (series.reset_index(drop=True) for series in pair)
    elif None in (x.index.name, y.index.name) and len(x) != len(y):
        raise ValueError(f"{file} has {len(x)} rows and {other} {len(y)}, with no times to match")
    try:
        result = gpufx.coherence(x, y, voices, dt=dt, fs=fs, wavelet=wavelet)
    except ValueError as error:
        message = re.sub(r"gpufx\.fill_gaps.*", "--fill-gaps", str(error))
        raise ValueError(re.sub(r"pass \w\.to_numpy.*", "set --dt", message)) from None
    unit = result.unit or ("the unit of --dt" if even else result.times.name)
    level = result.significance(n_surrogates=surrogates) if surrogates else None
    if report.plot:
        with report.figure(9, 4.4) as figure:
            time = pair[0].index if even and pair[0].index.equals(pair[1].index) else None
            result.plot(figure.add_subplot(), time=time, significance=level)
    summary = f"Means outside the cone of influence. Periods and lags in {unit}; positive: x leads."
    report.write(result.to_frame(level), summary, x=x.name, y=y.name, unit=unit)
