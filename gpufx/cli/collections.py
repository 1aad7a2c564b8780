"""The command that turns a collection into features."""

from pathlib import Path
from typing import Any

import click

import gpufx
from gpufx.cli import options
from gpufx.cli.output import Report
from gpufx.cli.reading import read_collection

_EXTRACTORS = {
    "structure": "StructureFeatures",
    "shape-profile": "ShapeProfile",
    "wavelet-profile": "WaveletProfile",
    "fourier": "FourierFeatures",
    "wavelet": "WaveletFeatures",
    "identity": "IdentityFeatures",
}


@click.command()
@click.argument("file", type=options.SOURCE)
@click.option(
    "--kind", type=click.Choice(list(_EXTRACTORS), False), default="structure", show_default=True
)
@click.option(
    "-n",
    "--n-segments",
    default="knee",
    callback=options.number_or_rule,
    help="For structure: a number, knee or auto.",
)
@click.option(
    "--shape",
    multiple=True,
    type=str.lower,
    metavar="NAME",
    help="For structure.  [default: composite]",
)
@click.option("--max-size", type=int, help="For structure: the most samples in a segment.")
@options.dataset_files
def features(
    report: Report, reading: Any, file: Path, kind: str, fill_gaps: bool, shape: Any, **fit: Any
) -> None:
    """One row of named features for each series in FILE."""
    extractor = getattr(gpufx, _EXTRACTORS[kind])().set_output(transform="pandas")
    if kind == "structure":
        extractor.set_params(shape=list(shape) or "composite", **fit)
    elif shape or fit != {"n_segments": "knee", "max_size": None}:
        raise click.UsageError("--n-segments, --shape and --max-size go with --kind structure")
    X, y, *_ = read_collection(report, file, fill_gaps, reading)
    frame = extractor.fit_transform(X)
    if report.plot:
        from gpufx.plot.classes import plot_features

        with report.figure(10, 5) as figure:
            plot_features(frame, y, figure.add_subplot())
    if report.format == "table":  # too wide to read, so summarised
        table = frame.agg(["mean", "std", "min", "max"]).T.reset_index(names="feature")
        summary = f"{len(frame)} series, {frame.shape[1]} features. --format csv gives every value."
        return report.write(table, summary)
    report.write(frame if y is None else frame.assign(label=y)[["label", *frame.columns]])
