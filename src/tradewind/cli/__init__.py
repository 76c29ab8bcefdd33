"""The command line, with Airflow's commands and flags. Each command imports what it needs only when it runs."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from tradewind.model.errors import Invalid, TradewindError
from tradewind.model.marks import mark_of

# The modules of this package. Each has an `app`, named as the module: a group of commands, or a single one.
COMMANDS = (
    "init",
    "standalone",
    "check",
    "dags",
    "tasks",
    "spec",
    "backfill",
    "why",
    "forecast",
    "assets",
    "variables",
    "connections",
    "pools",
    "providers",
    "python",
    "version",
)


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if _is_in_a_task() and arguments[:1] not in (["check"], ["version"]):
        os.execv(sys.executable, [sys.executable, "-P", "-m", "tradewind.runtime.task_commands", *arguments])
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


def _is_in_a_task() -> bool:
    """A task is not told where its installation's database is, and would make a second one."""
    if "TRADEWIND_DOOR" in os.environ:  # A task of a local run, which must not write to the installation.
        return True
    if (mark := mark_of(os.getpid())) is None or "TRADEWIND__DATABASE__URL" in os.environ:
        return False
    from tradewind.config import Settings
    from tradewind.config.sources import home_folder
    from tradewind.executors.spawn import installation_mark

    return "TRADEWIND_HOME" not in os.environ or mark[0] == installation_mark(Settings(str(home_folder(os.environ))))


def _check(arguments: list[str]) -> None:
    for position, argument in enumerate(arguments, 1):
        try:
            argument.encode()
        except UnicodeEncodeError:
            raise Invalid(f"argument {position} is not UTF-8: set the terminal's encoding to UTF-8") from None
