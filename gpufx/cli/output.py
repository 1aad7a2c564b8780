"""Writes results: a table, CSV or JSON, and a picture. Files appear whole or not at all."""

import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FORMATS = ("table", "csv", "json")
_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


@dataclass(frozen=True)
class Report:
    format: str
    output: Path | None
    plot: Path | None

    @classmethod
    def checked(
        cls, format: str | None, output: Path | None, plot: Path | None, sources: list[Path]
    ) -> "Report":
        """Refuse bad targets before the work, not after it."""
        taken = [source.resolve() for source in sources]
        for target in filter(None, (output, plot)):
            if target.resolve() in taken:
                raise click.UsageError(f"{target} is already read or written by this command")
            if not target.resolve().parent.is_dir():
                raise click.UsageError(f"there is no folder {target.parent}")
            taken.append(target.resolve())
        if plot is not None and plot.suffix.lower() not in _PICTURES:
            raise click.UsageError(f"--plot must end in one of {', '.join(_PICTURES)}, got {plot}")
        suffix = output.suffix.lower()[1:] if output else ""
        return cls(format or (suffix if suffix in FORMATS else "table"), output, plot)

    def write(self, frame: "pd.DataFrame", summary: str = "", **facts: Any) -> None:
        """A table ends with `summary`; JSON holds `facts` beside its rows."""
        if self.format == "json":
            rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
            text = json.dumps({**facts, "rows": rows}, default=str, indent=1) + "\n"
        elif self.format == "csv":
            text = _with_text(frame, _inert).to_csv(index=False, lineterminator="\n")
        else:
            table = _with_text(frame, printable).to_string(
                index=False, na_rep="", float_format="{:.6g}".format
            )
            text = f"{table}\n\n{summary}\n" if summary else f"{table}\n"
        if self.output is None:
            click.echo(text, nl=False)
        else:
            with whole_file(self.output) as path:
                path.write_text(text, encoding="utf-8")

    @contextmanager
    def figure(self, width: float, height: float) -> Iterator["Figure"]:
        from matplotlib.figure import Figure

        assert self.plot is not None
        figure = Figure((width, height), dpi=120, layout="constrained")
        yield figure
        with whole_file(self.plot) as path:
            figure.savefig(path, format=self.plot.suffix.lower()[1:])


@contextmanager
def whole_file(target: Path) -> Iterator[Path]:
    if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
        yield target
        return
    target = target.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666)
        yield draft
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def printable(text: str) -> str:
    """Users' text, with the characters that would steer a terminal spelled out."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)


def _inert(text: str) -> str:
    """Users' text, kept from being a spreadsheet's formula."""
    return f"'{text}" if re.match(r"\s*[=+\-@]|[\t\r]", text) else text


def _with_text(frame: "pd.DataFrame", guard: Callable[[str], str]) -> "pd.DataFrame":
    def safe(value: Any) -> Any:
        return guard(value) if isinstance(value, str) else value

    words = [name for name, dtype in frame.dtypes.items() if dtype.kind == "O"]
    frame = frame.copy()
    for name in words:
        frame[name] = frame[name].map(safe)
    return frame.rename(columns=safe)
