"""The ``gpufx`` command. Each subcommand imports what it needs, so that all start quickly."""

import functools
import sys
import warnings
from typing import Any

import click

from gpufx import __version__
from gpufx.cli import coherence, collections, demo, models, segment
from gpufx.cli.output import say


class _OneLineErrors(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        if hasattr(sys.stdout, "reconfigure"):  # a pipe's encoding may lack a name's letters
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                say_once = functools.cache(say)
                warnings.showwarning = lambda warning, *_, **__: say_once(str(warning))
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
        say(message)
        sys.exit(code)


@click.group(cls=_OneLineErrors, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="gpufx")
def main() -> None:
    """Readable features and classifications of time series."""


for _command in (
    segment.segment,
    coherence.coherence,
    collections.features,
    models.classify,
    models.fit,
    models.predict,
    demo.demo,
    demo.info,
):
    main.add_command(_command)
