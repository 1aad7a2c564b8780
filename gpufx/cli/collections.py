"""Commands for files with one labelled series a row."""

from pathlib import Path
from typing import Any

import click

import gpufx
from gpufx.cli import options
from gpufx.cli.output import Report, printable
from gpufx.cli.reading import read_collection

_EXTRACTORS = {
    "structure": "StructureFeatures",
    "shape-profile": "ShapeProfile",
    "wavelet-profile": "WaveletProfile",
    "fourier": "FourierFeatures",
    "wavelet": "WaveletFeatures",
    "identity": "IdentityFeatures",
}
_CLASSIFIERS = {
    "shapewave": ("ShapeWaveClassifier", {}),
    "structure": ("StructureClassifier", {}),
    "tree": ("StructureClassifier", {"estimator": "tree"}),
    "cws": ("CWSClassifier", {}),
    "dtw": ("NearestNeighborClassifier", {"metric": "dtw"}),
    "euclidean": ("NearestNeighborClassifier", {"metric": "euclidean"}),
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


@click.command()
@click.argument("train", type=options.SOURCE)
@click.argument("test", type=options.SOURCE)
@click.option(
    "--method", type=click.Choice(list(_CLASSIFIERS), False), default="shapewave", show_default=True
)
@click.option("--unlabelled", is_flag=True, help="TEST has no label column.")
@options.dataset_files
def classify(
    report: Report,
    reading: Any,
    train: Path,
    test: Path,
    method: str,
    unlabelled: bool,
    fill_gaps: bool,
) -> None:
    """Learn from the labelled series in TRAIN, and classify those in TEST."""
    import pandas as pd

    from gpufx.io.labels import require_one_spelling

    X, y, names, *_ = read_collection(report, train, fill_gaps, reading)
    reading = reading | {"like": names} | ({"label": None} if unlabelled else {})
    queries, truth, *_ = read_collection(report, test, fill_gaps, reading)
    if y is None:
        raise ValueError(f"{train} has no labels to learn from")
    if truth is not None:
        require_one_spelling(map(str, [*y, *truth]), lambda _: f"{test} and {train}")
    name, parameters = _CLASSIFIERS[method]
    model = getattr(gpufx, name)(**parameters).fit(X, y)
    shares = model.predict_proba(queries)
    frame = pd.DataFrame(
        {"predicted": model.classes_[shares.argmax(axis=1)], "probability": shares.max(axis=1)}
    )
    frame, summary, facts = frame.reset_index(names="series"), [], {}
    if truth is not None:
        frame["label"] = truth
        frame["right"] = frame["label"].astype(str) == frame["predicted"].astype(str)
        facts["accuracy"] = float(frame["right"].mean())
        summary.append(f"Accuracy {facts['accuracy']:.4f}: {frame['right'].sum()} of {len(frame)}.")
    if report.format == "table":
        summary += _reasons(method, model)
        if truth is not None:
            by_class = frame.groupby("label")["right"]
            frame = by_class.agg(series="size", right="sum", accuracy="mean").reset_index()
    if report.plot:
        from gpufx.plot.classes import plot_classes

        with report.figure(9, 4.6) as figure:
            if method == "shapewave":
                model.explain(plot=True, ax=figure.add_subplot())
            else:
                plot_classes(queries, model.classes_[shares.argmax(axis=1)], figure.add_subplot())
    report.write(frame, "\n".join(map(printable, summary)), **facts)


def _reasons(method: str, model: Any) -> list[str]:
    if method == "shapewave":
        rows = model.explain(5).itertuples()
        return [
            "",
            "What separates the classes:",
            *(f"  {r.feature}: highest in {r.highest}" for r in rows),
        ]
    if method in ("tree", "cws"):
        return [
            "",
            *(model.rules() if method == "tree" else str(model.characterize())).splitlines(),
        ]
    return []
