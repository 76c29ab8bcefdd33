"""The command line, with Airflow's commands and flags. Each command imports what it needs only when it runs."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from tradewind.model.errors import Invalid, TradewindError

# The modules of this package. Each has an `app`, named as the module: a group of commands, or a single one.
COMMANDS = (
    "standalone",
    "dags",
    "tasks",
    "backfill",
    "why",
    "forecast",
    "assets",
    "variables",
    "connections",
    "pools",
    "version",
)


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    app = typer.Typer(
        help="Run Airflow DAG files, and manage their runs.",
        callback=lambda: None,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # They would print local variables, secrets among them.
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        app.add_typer(import_module(f"{__name__}.{name}").app)
    try:
        _check(arguments)
        try:
            app(arguments, prog_name="tradewind")
        finally:
            sys.stdout.flush()
    except TradewindError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except BrokenPipeError:  # As after `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


def _check(arguments: list[str]) -> None:
    for position, argument in enumerate(arguments, 1):
        try:
            argument.encode()
        except UnicodeEncodeError:
            raise Invalid(f"argument {position} is not UTF-8: set the terminal's encoding to UTF-8") from None
