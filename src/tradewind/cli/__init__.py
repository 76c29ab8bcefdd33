"""The command line, with Airflow's commands and flags. Each command imports what it needs only when it runs.

A command's module has an `app`, which is a group of commands or a single one, and is listed in `SECTIONS`.
"""

import errno
import functools
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Literal, get_args, get_origin, get_type_hints

import typer
from typer.core import TyperGroup

from tradewind.cli.common import idle_flags
from tradewind.model.errors import Invalid, TradewindError
from tradewind.model.marks import mark_of


def _in_folder(folder: str, commands: str) -> dict[str, str]:
    return {name: f"{folder}.{name.replace('-', '_')}" for name in commands.split()}


# The sections of `--help`, with each command's module.
SECTIONS = {
    "Write and test": _in_folder("write", "init check lint spec python providers"),
    "Operate": _in_folder("operate", "dags tasks backfill assets variables connections pools holds"),
    "Understand": _in_folder("understand", "why forecast report estate critical-path"),
    "Move from Airflow": {"airflow": "airflow"},
    "Serve": dict.fromkeys(
        ["standalone", "api-server", "scheduler", "dag-processor", "triggerer", "celery", "run-attempt"], "serve"
    ),
    "Administer": _in_folder(
        "administer", "users api-keys rotate-fernet-key rotate-jwt-key config db jobs info version"
    ),
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}
_CONTEXT: dict[str, Any] = {"help_option_names": ["-h", "--help"]}


class _InSections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _MODULES))
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names])


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments == ["--version"]:
        arguments = ["version"]
    if _is_in_a_task() and arguments[:1] not in (["check"], ["version"]):
        os.execv(sys.executable, [sys.executable, "-P", "-m", "tradewind.runtime.task_commands", *arguments])
    gc.disable()  # Imports make much that looks like garbage, and none is.
    app = typer.Typer(
        help="Run Airflow DAG files, and manage their runs.",
        cls=_InSections,
        callback=lambda: None,
        no_args_is_help=True,
        add_completion=not arguments or arguments[0].startswith("-"),
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # They would print local variables, secrets among them.
        context_settings=_CONTEXT,
    )
    for each in _apps(arguments[0] if arguments else ""):
        app.add_typer(each)
    root: Any = typer.main.get_command(app)
    path = [root]
    for word in arguments[:2]:
        path += filter(None, [getattr(path[-1], "commands", {}).get(word)])
    if len(path) == 3 and any(argument.startswith("-") for argument in arguments):
        idle_flags.allow(" ".join(arguments[:2]), path[-1])
    for command in path:
        _spare_validation(command)
    gc.freeze()
    gc.enable()
    try:
        _check(arguments)
        try:
            root(arguments, prog_name="tradewind")
        finally:
            sys.stdout.flush()
    except TradewindError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except BrokenPipeError:  # As after `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit(f"Error: cannot write {error.filename or 'a file'} ({error.strerror}): make room on its disk")


def _apps(command: str) -> list[typer.Typer]:
    """That of the command's own module, so that no other is imported, or else all."""
    modules = [_MODULES[command]] if command in _MODULES else dict.fromkeys(_MODULES.values())
    return [import_module(f"{__name__}.{module}").app for module in modules]


def _spare_validation(command: Any) -> None:
    """Typer imports Pydantic even to confirm that text is text, which is a fifth of what a command takes."""

    def process(parameter: Any, in_full: Any, hint: Any, ctx: Any, value: Any) -> Any:
        is_absent = value in (None, ()) and not parameter.required
        is_text = isinstance(value, str) and hint in (str, str | None)
        is_default = value is parameter.default and type(value) is hint
        if not (is_absent or is_text or is_default or (get_origin(hint) is Literal and value in get_args(hint))):
            return in_full(ctx, value)
        return parameter.callback(ctx, parameter, value) if parameter.callback else value

    hints = get_type_hints(command.callback) if command.callback else {}
    for each in command.get_params(typer.Context(command, **_CONTEXT)):
        each.process_value = functools.partial(process, each, each.process_value, hints.get(each.name))


def _is_in_a_task() -> bool:
    """A task is not told where its installation's database is, and would make a second one."""
    if {"TRADEWIND_DOOR", "TRADEWIND_MIRROR"} & os.environ.keys():  # A task of a local run, or of a worker.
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
