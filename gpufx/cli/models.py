"""Commands that learn from one file and predict another."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import gpufx
from gpufx.cli import options
from gpufx.cli.output import Report, printable, require_free, say
from gpufx.cli.reading import read_collection

if TYPE_CHECKING:
    import pandas as pd

    from gpufx.io.cases import Cases

_CLASSIFIERS = {
    "shapewave": ("ShapeWaveClassifier", {}),
    "structure": ("StructureClassifier", {}),
    "tree": ("StructureClassifier", {"estimator": "tree"}),
    "cws": ("CWSClassifier", {}),
    "dtw": ("NearestNeighborClassifier", {"metric": "dtw"}),
    "euclidean": ("NearestNeighborClassifier", {"metric": "euclidean"}),
}
_FEW_KINDS = 10  # of fractional labels, which may still be classes
_method = click.option(
    "--method", type=click.Choice(list(_CLASSIFIERS), False), default="shapewave", show_default=True
)


@click.command()
@click.argument("train", type=options.SOURCE)
@click.argument("test", type=options.SOURCE)
@_method
@click.option("--unlabelled", is_flag=True, help="TEST has no label column.")
@options.dataset_files
def classify(
    report: Report, reading: Any, train: Path, test: Path, method: str, unlabelled: bool,
    fill_gaps: bool,
) -> None:  # fmt: skip
    """Learn from the labelled series in TRAIN, and classify those in TEST."""
    X, y, names, *_ = _read_labelled(report, train, fill_gaps, reading)
    reading = reading | {"like": names} | ({"label": None} if unlabelled else {})
    queries, truth, *_ = read_collection(report, test, fill_gaps, reading)
    model = _classifier(method).fit(X, y)
    frame, summary, facts = _labels(model, queries, truth, f"{test} and {train}")
    if report.plot:
        from gpufx.plot.classes import plot_classes

        with report.figure(9, 4.6) as figure:
            if method == "shapewave":
                model.explain(plot=True, ax=figure.add_subplot())
            else:
                plot_classes(queries, frame["predicted"].to_numpy(), figure.add_subplot())
    if report.format == "table":
        summary += _reasons(method, model)
        if truth is not None:
            by_class = frame.groupby("label")["right"]
            frame = by_class.agg(series="size", right="sum", accuracy="mean").reset_index()
    report.write(frame, "\n".join(map(printable, summary)), **facts)


@click.command()
@click.argument("train", type=options.SOURCE)
@click.option("-o", "--output", type=options.TARGET, required=True, help="The model file to write.")
@_method
@click.option(
    "--task",
    type=click.Choice(["auto", "classify", "regress"], False),
    default="auto",
    help="[default: regress if the labels look like measurements]",
)
@options.training_files
def fit(reading: Any, train: Path, output: Path, method: str, task: str, fill_gaps: bool) -> None:
    """Learn the labels or numeric targets of the series in TRAIN, and save the model."""
    from gpufx.io.labels import as_targets
    from gpufx.io.text import naming
    from gpufx.storage.files import write_model

    report = Report("table", None, None)
    require_free(output, [train])
    X, y, names, *_ = _read_labelled(report, train, fill_gaps, reading)
    if task == "regress" or (task == "auto" and _are_measurements(y)):
        if method != "shapewave":
            raise click.UsageError(f"--method {method} predicts no numbers; add --task classify")
        with naming(train):
            model = gpufx.ShapeWaveRegressor().fit(X, y := as_targets(y.astype(str)))
        learned, other = f"numbers from {y.min():.6g} to {y.max():.6g}", "classify"
    else:
        model = _classifier(method).fit(X, y.astype(str) if y.dtype.kind == "f" else y)
        learned, other = f"{len(model.classes_)} classes", "regress" * (y.dtype.kind != "U")
    write_model(model, output, {"columns": names, "label": reading["label"]})
    hint = f" For the other reading, add --task {other}." * bool(other and task == "auto")
    lines = [f"Saved {output}: {learned}, from {len(y):,} series.{hint}", *_reasons(method, model)]
    click.echo("\n".join(map(printable, lines)))
    say(f"read {report.read[0]}")


@click.command()
@click.argument("model_file", metavar="MODEL", type=options.SOURCE)
@click.argument("file", type=options.SOURCE)
@options.dataset_files
def predict(report: Report, reading: Any, model_file: Path, file: Path, fill_gaps: bool) -> None:
    """Apply a saved MODEL to the series in FILE, and score it if they have labels."""
    from gpufx.storage.files import read_model

    model, notes = read_model(model_file)
    if not hasattr(model, "predict"):
        raise ValueError(f"{model_file} holds a {type(model).__name__}, which predicts nothing")
    if report.plot and not hasattr(model, "explain_prediction"):
        raise click.UsageError("--plot needs a ShapeWave model")
    X, truth, *_ = _read_for(model, notes, report, file, fill_gaps, reading)
    if hasattr(model, "classes_"):
        frame, summary, facts = _labels(model, X, truth, f"{file} and {model_file}")
    else:
        frame, summary, facts = _numbers(model, X, truth, file)
    if report.plot:
        with report.figure(9, 3.6) as figure:
            model.explain_prediction(X[:1], ax=figure.add_subplot())
    report.write(frame, "\n".join(summary), **facts)


def _classifier(method: str) -> Any:
    name, parameters = _CLASSIFIERS[method]
    return getattr(gpufx, name)(**parameters)


def _read_labelled(report: Report, path: Path, fill_gaps: bool, reading: Any) -> Any:
    cases = read_collection(report, path, fill_gaps, reading)
    if cases.y is None:
        raise ValueError(f"{path} has no labels to learn from")
    return cases


def _are_measurements(y: Any) -> bool:
    from gpufx.io.cells import is_number

    # A stray word among measurements is a mistake to report, and does not make them classes.
    kinds = set(map(str, y))
    numbers = set(filter(is_number, kinds))
    fractions = not all(number.lstrip("-").isdecimal() for number in numbers)
    varied = len(numbers) > max(len(kinds) / 2 if fractions else len(y) / 2, _FEW_KINDS)
    return y.dtype.kind == "f" or varied


def _read_for(
    model: Any, notes: dict[str, Any], report: Report, path: Path, fill_gaps: bool, reading: Any
) -> "Cases":
    """With labels where the training file had them, or else without: the lengths decide."""
    reading = reading | {"like": notes.get("columns")}
    if reading["label"] != "auto":
        return read_collection(report, path, fill_gaps, reading)
    found, errors, trained = [], [], notes.get("label", "auto")
    for label in trained, None:
        trial = Report("table", None, None)
        try:
            found.append(
                (read_collection(trial, path, fill_gaps, reading | {"label": label}), trial)
            )
        except ValueError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    n = None if getattr(model, "unequal_", False) else getattr(model, "n_features_in_", None)
    fitting = [pair for pair in found if all(case.shape[-1] == n for case in pair[0].X)]
    cases, trial = (fitting or found)[0]
    two_ways = len({len(own.X[0].T) for own, _ in found}) > 1 and cases.names is None
    if two_ways and not fitting and trained != "auto":
        raise click.UsageError(f"say whether {path} has labels: --label {trained}, or --label none")
    report.read.extend(trial.read)
    return cases


def _labels(
    model: Any, X: Any, truth: Any, sources: str
) -> tuple["pd.DataFrame", list[str], dict[str, float]]:
    """The predictions, a summary, and its figures."""
    import pandas as pd

    from gpufx.io.labels import require_one_spelling

    if truth is not None:
        require_one_spelling(map(str, [*model.classes_, *truth]), lambda _: sources)
    if hasattr(model, "predict_proba"):
        shares = model.predict_proba(X)
        found = {
            "predicted": model.classes_[shares.argmax(axis=1)],
            "probability": shares.max(axis=1),
        }
    else:
        found = {"predicted": model.predict(X)}
    frame = pd.DataFrame(found).reset_index(names="series")
    if truth is None:
        return frame, [], {}
    frame["label"] = truth
    frame["right"] = frame["label"].astype(str) == frame["predicted"].astype(str)
    accuracy = float(frame["right"].mean())
    summary = f"Accuracy {accuracy:.4f}: {frame['right'].sum()} of {len(frame)}."
    return frame, [summary], {"accuracy": accuracy}


def _numbers(
    model: Any, X: Any, truth: Any, path: Path
) -> tuple["pd.DataFrame", list[str], dict[str, float]]:
    import pandas as pd

    from gpufx.io.labels import as_targets
    from gpufx.io.text import naming

    found = model.predict(X).reshape(len(X), -1)
    several = found.shape[1] > 1
    names = [f"predicted {k}" if several else "predicted" for k in range(found.shape[1])]
    frame = pd.DataFrame(found, columns=names).reset_index(names="series")
    if truth is None or several:
        return frame, [], {}
    with naming(path):
        frame["target"] = as_targets(truth.astype(str))
    error = float(((frame["predicted"] - frame["target"]) ** 2).mean() ** 0.5)
    return frame, [f"Root mean square error {error:.6g}."], {"rmse": error}


def _reasons(method: str, model: Any) -> list[str]:
    if method in ("tree", "cws"):
        text = model.rules() if method == "tree" else str(model.characterize())
        return ["", *text.splitlines()]
    if method != "shapewave":
        return []
    classes, table = hasattr(model, "classes_"), model.explain(5)
    lines = ["", "What separates the classes:" if classes else "What goes with the target:"]
    for row in table.itertuples():
        own = model.n_channels_ > 1 and row.shape not in ("relation", "length")
        highest = f"highest in {row.highest}" if classes else f"highest where it is {row.highest}"
        place = f"samples {row.start} to {row.end - 1}" if row.place == "fixed" else "anywhere"
        lines.append(f"  {f'channel {row.channel}, ' * own}{row.feature}: {highest}; {place}")
    return lines + ["  nothing that beats chance"] * table.empty
