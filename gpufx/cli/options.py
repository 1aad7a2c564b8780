"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gpufx._config import BACKENDS, config_context
from gpufx.cli.output import FORMATS, Report

Command = Callable[..., Any]
SOURCE = click.Path(exists=True, dir_okay=False, path_type=Path)
TARGET = click.Path(dir_okay=False, path_type=Path)
_READING = (
    "sep",
    "decimal",
    "header",
    "encoding",
    "sheet",
    "time",
    "dayfirst",
    "date_format",
    "label",
)


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(
        lambda f, decorate: decorate(f), decorators[::-1], command
    )


def _none_by_name(_context: Any, _option: Any, value: str) -> str | None:
    return None if value.lower() == "none" else value


def number_or_rule(_context: Any, _option: Any, value: str) -> int | str:
    return int(value) if value.lstrip("-").isdecimal() else value.lower()


def _separator(_context: Any, _option: Any, value: str | None) -> str | None:
    return "\t" if value in ("tab", r"\t") else value


def _configured(command: Command) -> Command:
    @functools.wraps(command)
    def run(backend: str | None, jobs: int | None, memory: float | None, **others: Any) -> None:
        given = {"backend": backend, "n_jobs": jobs, "memory_limit": memory and memory * 1e9}
        settings: Any = {name: value for name, value in given.items() if value is not None}
        with config_context(**settings):
            command(**others)

    return run


def _gathering(command: Command) -> Command:
    @functools.wraps(command)
    def run(**others: Any) -> None:
        reading = {name: others.pop(name) for name in _READING if name in others}
        command(reading=reading, **others)

    return run


def _reporting(command: Command) -> Command:
    @functools.wraps(command)
    def run(format: str | None, output: Path | None, plot: Path | None, **others: Any) -> None:
        sources = [value for value in others.values() if isinstance(value, Path)]
        command(Report.checked(format, output, plot, sources), **others)

    return run


computing = stacked(
    click.option("--backend", type=click.Choice(BACKENDS, False), help="Where to compute."),
    click.option("--jobs", type=int, help="CPU threads.  [default: all]"),
    click.option("--memory", type=float, metavar="GB", help="Memory limit.  [default: half]"),
    _configured,
)
_text = stacked(
    click.option("--fill-gaps", is_flag=True, help="Interpolate missing values."),
    click.option("--sep", callback=_separator, help="The separator, if the file leaves it open."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, likewise."),
    click.option("--header/--no-header", default=None, help="Whether names come first, likewise."),
    click.option("--encoding", help="Of the text, likewise."),
    click.option("--sheet", help="Of a workbook, likewise."),
)
_files = stacked(
    _text,
    click.option(
        "--format", type=click.Choice(FORMATS, False), help="[default: by --output, or table]"
    ),
    click.option("-o", "--output", type=TARGET, help="Write the result to this file."),
    click.option("--plot", type=TARGET, help="Save a picture: .png, .svg or .pdf."),
    computing,
    _gathering,
    _reporting,
)
series_files = stacked(
    click.option(
        "--time", default="auto", callback=_none_by_name, help="The time column, or none."
    ),
    click.option("--dayfirst/--monthfirst", default=None, help="How to read 01/02/2024."),
    click.option("--date-format", help="Or the dates' format, like %y-%m-%d."),
    _files,
)
_label = click.option(
    "--label", default="auto", callback=_none_by_name, help="The label column, or none."
)
dataset_files = stacked(_label, _files)
training_files = stacked(_label, _text, computing, _gathering)
