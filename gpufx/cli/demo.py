"""Commands that show the installation at work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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


def _oven_log() -> Any:
    """Off, heating, holding and cooling, read to a tenth of a degree by a logger that drops out."""
    import numpy as np
    import pandas as pd

    rng, u = np.random.default_rng(0), np.linspace(0, 1, 150)
    curve = np.concatenate([20 + 0 * u, 20 + 160 * u, 180 + 0 * u, 20 + 150 * np.exp(-4 * u)])
    readings = curve + np.repeat([0.5, 2, 5, 1.5], 150) * rng.normal(size=600)
    readings[[70, 390, 520]] += 60, -90, 80
    readings[rng.random(600) < 0.05] = np.nan
    times = pd.date_range("2024-05-06 06:00", periods=600, freq="min")
    return pd.Series(readings.round(1), times, name="oven").drop(times[200:245])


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
    log = _oven_log()
    with _timed("Compile or load the loops"):
        gpufx.segment(X[0])
        gpufx.segment(log)
        classifier.fit(X[:3], y[:3])
    with _timed("Segment a noisy log with gaps") as outcome:
        oven = gpufx.segment(log)
        outcome.append(f"{', '.join(oven.shape_names)}; {oven.outliers.sum()} outliers")
    with _timed(f"Segment {len(X)} series of {X.shape[1]}") as outcome:
        shapes = gpufx.segment(X)
        outcome.append(f"a bell is {', '.join(shapes.shape_names[1, : shapes.counts[1]])}")
    with _timed("Search the scales on 60 series") as outcome:
        search = gpufx.scale_search(X[:60], y[:60])
        outcome.append(f"best of {search.cws.size:,} cells: error {search.best.error:.3f}")
    with _timed("Classify 300 held-out series") as outcome:
        outcome.append(f"accuracy {classifier.fit(X[:60], y[:60]).score(X[60:], y[60:]):.3f}")
    with report.figure(11, 8) as figure:
        rows: Any = [["log", "log"], *([f"{row}", "search"] for row in range(3))]
        panels = figure.subplot_mosaic(rows, height_ratios=[1.6, 1, 1, 1])
        oven.plot(panels["log"]).set_ylabel(log.name)
        for row in range(3):
            shapes.plot(panels[f"{row}"], series=row).set_ylabel(y[row])
        search.plot(panels["search"])
    click.echo(f"Saved {plot}")
