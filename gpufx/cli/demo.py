"""Commands that show the installation at work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

import gpufx
from gpufx.cli import options
from gpufx.cli.output import Report


@click.command()
@options.computing
def info() -> None:
    """Show the backend, the device, and why the GPU is not in use."""
    from gpufx.backend import describe_backends

    for name, value in {"gpufx": gpufx.__version__, **describe_backends()}.items():
        click.echo(f"{name:8} {value}")


@contextmanager
def _timed(task: str) -> Iterator[list[str]]:
    click.echo(f"{task:34}", nl=False)
    began, outcome = time.perf_counter(), list[str]()
    yield outcome
    click.echo(f"{time.perf_counter() - began:6.2f} s   {' '.join(outcome)}")


@click.command()
@click.option("--plot", type=options.TARGET, default="gpufx-demo.png", show_default=True)
@options.computing
def demo(plot: Path) -> None:
    """Segment, search and classify generated series, and save a picture."""
    from gpufx.backend import describe_backends

    report, machine = Report.checked(None, None, plot, []), describe_backends()
    click.echo(
        f"Backend: {machine['backend']}, {machine['threads']} threads. GPU: {machine['gpu']}"
    )
    X, y = gpufx.datasets.make_cylinder_bell_funnel(360, random_state=0)
    classifier = gpufx.CWSClassifier()
    with _timed("Compile or load the loops"):
        gpufx.segment(X[0])
        classifier.fit(X[:3], y[:3])
    with _timed(f"Segment {len(X)} series of {X.shape[1]}") as outcome:
        shapes = gpufx.segment(X, "shared")
        outcome.append(f"a bell is {', '.join(shapes.shape_names[1])}")
    with _timed("Search the scales on 60 series") as outcome:
        search = gpufx.scale_search(X[:60], y[:60])
        outcome.append(f"best of {search.cws.size:,} cells: error {search.best.error:.3f}")
    with _timed("Classify 300 held-out series") as outcome:
        outcome.append(f"accuracy {classifier.fit(X[:60], y[:60]).score(X[60:], y[60:]):.3f}")
    with report.figure(11, 6) as figure:
        panels = figure.subplot_mosaic([[f"{row}", "search"] for row in range(3)])
        for row in range(3):
            shapes.plot(panels[f"{row}"], series=row).set_ylabel(y[row])
        search.plot(panels["search"])
    click.echo(f"Saved {plot}")
