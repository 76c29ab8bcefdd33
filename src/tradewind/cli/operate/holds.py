from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import msgspec
import typer

from tradewind.cli.common.output import Format, printable, show
from tradewind.cli.common.shared import find_run, installation, me, moment
from tradewind.model.durations import parse_duration
from tradewind.model.errors import Invalid

app = typer.Typer(name="holds", help="Hold or bypass tasks, and place maintenance windows.", no_args_is_help=True)
Reason = Annotated[str, typer.Option("--reason", "-m", help="Why, for whoever finds it.")]
OneRun = Annotated[str | None, typer.Option("--run-id", "-r", help="Only in this run, by its id or logical date.")]
From = Annotated[str | None, typer.Option("--from", help="When it begins, if not now.")]
Until = Annotated[str | None, typer.Option(help="When it expires.")]
For = Annotated[str | None, typer.Option("--for", help="How long it lasts, as in 90m, 1h30m or 2d.")]


def _place(
    kind: Literal["hold", "bypass"], reason: str, start: str | None, until: str | None, span: str | None, **on: Any
) -> None:
    from tradewind.operations import holds

    starts_at, expires_at = moment(start), moment(until)
    if span is not None:
        if until or (length := parse_duration(span.lower())) is None:
            raise Invalid("give either --until, or --for with a length such as 90m, 1h30m or 2d")
        expires_at = (starts_at or datetime.now(UTC)) + length
    with installation(with_dags=True) as store, store.write() as db:
        if on.get("run_id") is not None:
            on["run_id"] = find_run(db, on["dag_id"], on["run_id"]).dag_run_id
        placed = holds.place(db, me(), kind, reason, starts_at=starts_at, expires_at=expires_at, **on)
    print(printable(f"Placed: {placed}"), f"To release it: tradewind holds release {placed.id}", sep="\n")


@app.command()
def hold(
    dag_id: str,
    reason: Reason,
    task_id: Annotated[str | None, typer.Argument(help="Without one, all of the DAG's tasks.")] = None,
    run_id: OneRun = None,
    start: From = None,
    until: Until = None,
    span: For = None,
) -> None:
    """Keep a task from starting until the hold is released or expires."""
    _place("hold", reason, start, until, span, dag_id=dag_id, task_id=task_id, run_id=run_id)


@app.command()
def bypass(
    dag_id: str,
    task_id: str,
    reason: Reason,
    run_id: OneRun = None,
    start: From = None,
    until: Until = None,
    span: For = None,
) -> None:
    """Have a task succeed without running, so that its successors go on."""
    _place("bypass", reason, start, until, span, dag_id=dag_id, task_id=task_id, run_id=run_id)


@app.command()
def window(tag: str, reason: Reason, start: From = None, until: Until = None, span: For = None) -> None:
    """Hold every task of the DAGs that have a tag."""
    _place("hold", reason, start, until, span, tag=tag)


@app.command("list")
def list_holds(output: Format = "table") -> None:
    """List those that are in force or to come."""
    from tradewind.operations import holds

    with installation() as store, store.read() as db:
        rows = msgspec.to_builtins(holds.current(db))
    is_data = output in ("json", "yaml")
    show([{name: value if is_data else value or "" for name, value in row.items()} for row in rows], output)


@app.command()
def release(hold_ids: list[int]) -> None:
    """End holds, bypasses or windows, by their ids."""
    from tradewind.operations import holds

    with installation() as store, store.write() as db:
        for hold_id in dict.fromkeys(hold_ids):
            holds.release(db, me(), hold_id)
    print(f"Released {len(set(hold_ids))}")
