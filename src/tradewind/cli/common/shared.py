"""What the commands have in common: the installation, who is asking, and their usual options."""

import contextlib
import gc
import os
import pwd
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer
from typer.core import TyperCommand

from tradewind.config import load_settings
from tradewind.model.errors import Invalid, NotFound, unknown_run

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from tradewind.operations.audit import Actor
    from tradewind.queries.runs import Run
    from tradewind.store.database import Store

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
Start = Annotated[str | None, typer.Option("--start-date", "-s", help="The earliest logical date.")]
End = Annotated[str | None, typer.Option("--end-date", "-e", help="The latest logical date.")]
RunName = Annotated[str, typer.Argument(metavar="LOGICAL_DATE_OR_RUN_ID")]
ShowValues = Annotated[bool, typer.Option("--show-values", help="Show the values too, secrets included.")]
HideSensitive = Annotated[bool, typer.Option("--hide-sensitive", help="With --show-values, mask the secrets.")]


class TakesAnyValue(TyperCommand):
    """A command whose arguments may begin with a dash, as -1 and -Xmx2g do. Only its own options are options."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        known = {name: each for each in self.get_params(ctx) for name in each.opts if name.startswith("-")}
        options: list[str] = []
        values: list[str] = []
        rest = iter(args)
        for argument in rest:
            if argument == "--":
                values += rest
            elif argument in known and not getattr(known[argument], "is_flag", False):
                options += [argument, *islice(rest, 1)]
            else:
                (options if argument.partition("=")[0] in known else values).append(argument)
        return super().parse_args(ctx, [*options, "--", *values])


@contextlib.contextmanager
def installation(*, with_dags: bool = False) -> Iterator["Store"]:
    """`with_dags` brings the stored DAGs up to date with their files, unless a server is doing that already."""
    settings = load_settings()
    # Collecting garbage among freshly imported modules, now and at exit, would be a good part of a command's time.
    gc.disable()
    try:
        from tradewind.store.schema import open_store

        store = open_store(settings)
    finally:
        gc.freeze()
        gc.enable()
    with contextlib.closing(store):
        if with_dags:
            from tradewind.parsing.once import refresh

            refresh(settings, store)
        yield store


def me() -> "Actor":
    from tradewind.operations.audit import Actor

    try:
        return Actor(pwd.getpwuid(os.getuid()).pw_name, "cli")
    except KeyError:  # As in a container that runs under an arbitrary id.
        return Actor(f"uid {os.getuid()}", "cli")


def moment(text: str | None) -> datetime | None:
    """A time without an offset is in `[core] default_timezone`."""
    if text is None:
        return None
    from tradewind.queries.moments import parse_moment

    return parse_moment(text, load_settings().zone)


def json_object(option: str, text: str | None) -> dict[str, Any] | None:
    if not text:
        return None
    from tradewind.operations.checks import check_data

    try:
        value = msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Invalid(f"""{option} must be a JSON object, as in '{{"key": "value"}}': {error}""") from None
    check_data(option, value)
    return value


def matching(pattern: str, names: list[str]) -> list[str]:
    import re

    try:
        return list(filter(re.compile(pattern).search, names))
    except re.error as error:
        raise Invalid(f"{pattern!r} is no regular expression: {error}") from None


def find_run(db: "Connection", dag_id: str, name: str) -> "Run":
    """By its id or, failing that, by its logical date."""
    from tradewind.queries import dags, runs

    dags.get(db, dag_id)
    with contextlib.suppress(NotFound):
        return runs.get(db, dag_id, name)
    with contextlib.suppress(Invalid):
        date = moment(name)
        if run := runs.RUNS.first(db, dag_id=dag_id, logical_date_gte=date, logical_date_lte=date):
            return run
    raise unknown_run(dag_id, name)


def dates(row: object, *names: str) -> dict[str, Any]:
    return {name: date.isoformat() if (date := getattr(row, name)) else "" for name in names}


def confirm(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(question, abort=True, err=True)
