"""The command `gpufx segment`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import gpufx
from gpufx.cli import options
from gpufx.cli.output import Report
from gpufx.cli.reading import duration, read_log

if TYPE_CHECKING:
    import pandas as pd

_MAX_PANELS = 12


def _names(_context: Any, _option: Any, values: tuple[str, ...]) -> list[str]:
    return [name.strip().lower() for value in values for name in value.split(",")]


@click.command()
@click.argument("file", type=options.SOURCE)
@click.option("-c", "--column", multiple=True, help="A series to read.  [default: all]")
@click.option(
    "-n",
    "--n-segments",
    default="auto",
    callback=options.number_or_rule,
    help="A number, auto, shared or knee.",
)
@click.option(
    "--shape",
    multiple=True,
    default=["composite"],
    callback=_names,
    metavar="NAMES",
    help="Some of the six, like constant,straight.  [default: all]",
)
@click.option("--joint", is_flag=True, help="Give the series common breaks.")
@click.option("--penalty", default=1.0, help="Scales the price of a break.  [default: 1]")
@click.option("--noise", type=float, multiple=True, help="A known deviation, or one a series.")
@click.option("--min-size", default=1, help="The fewest samples in a segment.")
@click.option("--max-size", type=int, help="The most.")
@click.option("--max-segments", type=int, help="The most segments for auto and knee.")
@click.option("--simple-shapes", is_flag=True, help="Prefer few parameters, as auto does.")
@click.option("--exact/--coarse", default=None, help="Try all segments.  [default: while quick]")
@click.option("--even", is_flag=True, help="Take the rows as evenly spaced, whatever their times.")
@click.option("--per", help="The time that slopes are given for, like 15min.")
@options.series_files
def segment(
    report: Report,
    reading: Any,
    file: Path,
    column: tuple[str, ...],
    fill_gaps: bool,
    noise: tuple[float, ...],
    even: bool,
    per: str | None,
    **fit: Any,
) -> None:
    """Split each series in FILE into shapes."""
    import pandas as pd

    frame = read_log(report, file, column, reading)
    frame, count = gpufx.fill_gaps(frame) if fill_gaps else frame, frame.shape[1]
    if report.plot and count > _MAX_PANELS:
        raise click.UsageError(f"--plot draws at most {_MAX_PANELS} series; choose with --column")
    if len(noise) not in (0, 1, count):
        raise click.UsageError(f"give --noise once, or once for each of the {count} series")
    together = fit["joint"] or fit["n_segments"] == "shared"
    parts = [slice(None)] if together else [slice(k, k + 1) for k in range(count)]
    noise, fit["times"] = noise * (count if len(noise) == 1 else 1), False if even else None
    try:
        results = [gpufx.segment(frame.iloc[:, p], noise=noise[p] or None, **fit) for p in parts]
    except ValueError as error:
        raise ValueError(str(error).replace("times=False", "--even")) from None
    table = pd.concat([_table(result, per) for result in results])
    if report.plot:
        _plot(report, results, frame.columns, fit["joint"])
    if report.format == "table":
        table = _for_reading(table)
    report.write(table)


def _table(result: "gpufx.Segmentation", per: str | None) -> "pd.DataFrame":
    """The parameters, then the same segments in the file's own terms."""
    table = result.to_frame().rename(columns={"channel": "series"})
    table.insert(6, "samples", table["end"] - table["start"])
    terms = result.describe(float(per) if per and per.replace(".", "", 1).isdecimal() else per)
    return table.drop(columns=["start", "end"]).join(terms.loc[:, "level":])


def _for_reading(table: "pd.DataFrame") -> "pd.DataFrame":
    """Without the parameters, and without the columns that say nothing."""
    dated = "per" in table
    unused = ["a", "b", "c", "error", *([] if table["outliers"].any() else ["outliers"])]
    table = table.drop(columns=unused).dropna(axis=1, how="all")
    if not dated:
        return table
    for name in {"time_constant", "period"} & set(table):
        table[name] = list(map(duration, table[name].dt.total_seconds()))
    return table.rename(columns={"slope": f"slope/{table['per'].iloc[0]}"}).drop(columns="per")


def _plot(report: Report, results: "list[gpufx.Segmentation]", names: Any, joint: bool) -> None:
    with report.figure(10, 1 + (1.3 if joint and len(names) > 2 else 3) * len(names)) as figure:
        if joint:
            results[0].plot(figure.add_subplot())
        for k in range(0 if joint else len(names)):
            ax = figure.add_subplot(len(names), 1, k + 1)
            result, series = (results[k], 0) if len(results) > 1 else (results[0], k)
            result.plot(ax, series=series)
