"""The ``gpufx`` command. Each subcommand imports what it needs, so that all start quickly."""

import sys
from typing import Any

import click

from gpufx import __version__
from gpufx.cli import collections, demo, series
from gpufx.cli.output import printable


class _OneLineErrors(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        try:
            sys.exit(super().main(*args, **{**kwargs, "standalone_mode": False}))
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
            sys.exit(error.exit_code)
        except click.ClickException as error:
            message, code = error.format_message(), error.exit_code
        except click.Abort:
            message, code = "interrupted", 130
        except (
            ValueError,
            TypeError,
            LookupError,
            OSError,
            MemoryError,
            ImportError,
            RuntimeError,
        ) as error:
            message, code = str(error), 1
        click.echo(f"gpufx: {printable(' '.join(message.split()))}", err=True)
        sys.exit(code)


@click.group(cls=_OneLineErrors, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="gpufx")
def main() -> None:
    """Readable features and classifications of time series."""


for _command in (
    series.segment,
    series.coherence,
    collections.features,
    collections.classify,
    demo.demo,
    demo.info,
):
    main.add_command(_command)
