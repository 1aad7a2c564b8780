"""Writes results: a table in some format, and a picture. Files appear whole or not at all."""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gpufx._files import whole_file

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FORMATS = ("table", "csv", "tsv", "json", "xlsx", "parquet")
_BINARY = ("xlsx", "parquet")
_PLAIN = ("", "txt", "dat", "out", "log")  # suffixes that name no format
_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


@dataclass(frozen=True)
class Report:
    format: str
    output: Path | None
    plot: Path | None
    read: list[str] = field(default_factory=list)  # what each file held

    @classmethod
    def checked(
        cls, format: str | None, output: Path | None, plot: Path | None, sources: list[Path]
    ) -> "Report":
        """Refuse bad targets before the work, not after it."""
        for target, other in (output, []), (plot, [output] if output else []):
            if target is not None:
                require_free(target, [*sources, *other])
        if plot is not None and plot.suffix.lower() not in _PICTURES:
            raise click.UsageError(f"--plot must end in one of {', '.join(_PICTURES)}, got {plot}")
        return cls(_format_of(output, format), output, plot)

    def write(self, frame: "pd.DataFrame", summary: str = "", **facts: Any) -> None:
        """A table ends with `summary`; JSON holds `facts` beside its rows."""
        if self.output is None:
            click.echo(_as_text(frame, self.format, summary, facts), nl=False)
        else:
            with whole_file(self.output) as path:
                if self.format in _BINARY:
                    path.write_bytes(_as_bytes(frame, self.format))
                else:
                    path.write_text(_as_text(frame, self.format, summary, facts), encoding="utf-8")
        say(f"read {'. Read '.join(self.read)}")

    @contextmanager
    def figure(self, width: float, height: float) -> Iterator["Figure"]:
        from matplotlib.figure import Figure

        assert self.plot is not None
        figure = Figure((width, height), dpi=120, layout="constrained")
        yield figure
        with whole_file(self.plot) as path:
            figure.savefig(path, format=self.plot.suffix.lower()[1:])


def require_free(target: Path, taken: list[Path]) -> None:
    if target.resolve() in [path.resolve() for path in taken]:
        raise click.UsageError(f"{target} is already read or written by this command")
    if not target.resolve().parent.is_dir():
        raise click.UsageError(f"there is no folder {target.parent}")


def say(message: str) -> None:
    """One line on stderr."""
    click.echo(f"gpufx: {printable(' '.join(message.split()))}", err=True)


def _format_of(output: Path | None, wanted: str | None) -> str:
    suffix = output.suffix.lower()[1:] if output else ""
    if suffix in _PLAIN and wanted not in _BINARY:
        return wanted or "table"
    if suffix not in FORMATS[1:]:
        named = ", ".join(f".{name}" for name in ([wanted] if wanted in _BINARY else FORMATS[1:]))
        raise click.UsageError(f"--output must end in {named}{' or .txt' * (not wanted)}")
    if wanted not in (None, suffix):
        raise click.UsageError(f"--format {wanted} does not go with the name {output}")
    return suffix


def _as_text(frame: "pd.DataFrame", format: str, summary: str, facts: dict[str, Any]) -> str:
    if format == "json":
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
        return json.dumps({**facts, "rows": rows}, default=str, indent=1) + "\n"
    if format != "table":
        sep = "," if format == "csv" else "\t"
        return _with_text(frame, _inert).to_csv(sep=sep, index=False, lineterminator="\n")
    if frame.empty:
        return f"{summary}\n"
    table = _with_text(frame, printable).to_string(
        index=False, na_rep="", float_format="{:.6g}".format
    )
    return f"{table}\n\n{summary}\n" if summary else f"{table}\n"


def _as_bytes(frame: "pd.DataFrame", format: str) -> bytes:
    import pandas as pd

    if format == "parquet":
        mixed = [name for name, dtype in frame.dtypes.items() if dtype.name == "object"]
        return frame.astype(dict.fromkeys(mixed, "string")).to_parquet(index=False)
    # A workbook has no type for durations or zoned times.
    odd = [n for n, dtype in frame.dtypes.items() if dtype.kind == "m" or hasattr(dtype, "tz")]
    frame, data = _with_text(frame.astype(dict.fromkeys(odd, "string")), printable), io.BytesIO()
    with pd.ExcelWriter(data, engine="openpyxl") as writer:
        frame.to_excel(writer, index=False)
        for row in writer.book.active.iter_rows():
            for cell in row:
                if cell.data_type in "fe":  # users' text is no formula, and no error
                    cell.data_type = "s"
    return data.getvalue()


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
