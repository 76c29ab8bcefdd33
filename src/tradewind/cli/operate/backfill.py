import sys
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tradewind.cli.common import shared
from tradewind.cli.common.output import Format, printable, progress_bar, show
from tradewind.cli.common.shared import End, Start, Yes, installation, me, moment
from tradewind.config import load_settings
from tradewind.model.errors import Conflict, Invalid

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from tradewind.operations.backfills import Request
    from tradewind.schedules import Slot
    from tradewind.store.database import Store

app = typer.Typer(name="backfill", help="Run a DAG for past dates.", no_args_is_help=True)

Id = Annotated[int, typer.Argument(metavar="BACKFILL_ID", min=0, max=2**62)]
DryRun = Annotated[bool, typer.Option("--dry-run", "-n", help="Show what would run, and change nothing.")]
Backwards = Annotated[bool, typer.Option("--run-backwards", "-B", help="Start with the latest date.")]
_LIMIT = typer.Option(help="How many of its runs may be running at once.")
_NAMED_FAILURES = 10
_LOOK_FOR_OBSTACLES_SECONDS = 2


@app.command()
def create(
    dag_id: Annotated[str, typer.Option(help="The DAG to run.")],
    from_date: Annotated[str, typer.Option(help="The earliest logical date.")],
    to_date: Annotated[str, typer.Option(help="The latest logical date.")],
    dag_run_conf: Annotated[str | None, typer.Option(help="Each run's conf, as a JSON object.")] = None,
    backwards: Backwards = False,
    max_active_runs: Annotated[int, _LIMIT] = 10,
    reprocess_behavior: Annotated[
        Literal["none", "failed", "completed"], typer.Option(help="Which of the runs that exist go again.")
    ] = "none",
    run_on_latest_version: Annotated[bool, typer.Option(help="Runs that go again take the latest code.")] = True,
    dry_run: DryRun = False,
    wait: Annotated[bool, typer.Option("--wait", help="Show progress, and exit with 1 unless all succeed.")] = False,
    output: Format = "table",
) -> None:
    """Queue a run for each date of a range. The scheduler starts them."""
    from tradewind.operations import backfills

    conf = shared.json_object("--dag-run-conf", dag_run_conf)
    request = backfills.Request(
        dag_id, *_range(from_date, to_date), reprocess_behavior, max_active_runs, backwards, conf, run_on_latest_version
    )
    with installation(with_dags=True) as store:
        slots = _slots(store, request)
        if dry_run:
            _show_plan(store, request, slots, output)
            return
        with store.write() as db:
            obstacle = obstacle_to(db, dag_id)
            if obstacle and wait:
                raise Conflict(obstacle)
            backfill_id = backfills.create(db, me(), request, slots)
        _show(store, output, id=backfill_id)
        if obstacle:
            print(f"The backfill waits. {obstacle}", file=sys.stderr)
        if wait:
            _wait(store, backfill_id, dag_id, with_skipped=False)


def fill_and_wait(
    dag_id: str,
    start: Start = None,
    end: End = None,
    conf: Annotated[str | None, typer.Option("--conf", "-c", help="Each run's conf, as a JSON object.")] = None,
    backwards: Backwards = False,
    reset_dagruns: Annotated[bool, typer.Option("--reset-dagruns", help="Run the runs that exist again.")] = False,
    rerun_failed: Annotated[bool, typer.Option("--rerun-failed-tasks", help="Run what has failed again.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Airflow 2's backfill: run a range of dates, wait, and exit with 1 unless all of its runs succeed."""
    from tradewind.operations import backfills
    from tradewind.store.dags import latest_version

    if not (first := start or end):
        raise Invalid("say which dates to fill, with --start-date, --end-date or both")
    with installation(with_dags=True) as store:
        with store.read() as db:
            dag = latest_version(db, dag_id).dag
        in_order = any(task.depends_on_past for task in dag.tasks)
        request = backfills.Request(
            dag_id,
            *_range(first, end or first),
            "completed" if reset_dagruns else "failed" if rerun_failed or in_order else "none",
            min(max(1, dag.max_active_runs), backfills.MAX_SLOTS),
            backwards,
            shared.json_object("--conf", conf),
            only_failed_tasks=not reset_dagruns,
        )
        slots = _slots(store, request)
        with store.read() as db:
            again = [step for step in backfills.plan(db, request, slots) if step.run and not step.passed_over]
        if again and not (reset_dagruns or rerun_failed):
            raise Conflict(
                f"the run for {again[0].slot.start.isoformat()} has failed, and those after it depend on the past: "
                "add --rerun-failed-tasks"
            )
        if dry_run:
            _show_plan(store, request, slots, "table")
            return
        if again and reset_dagruns:
            shared.confirm(f"Clear {len(again)} run(s) of {dag_id} and run them again?", yes)
        with store.write() as db:
            if obstacle := obstacle_to(db, dag_id):
                raise Conflict(obstacle)
            backfill_id = backfills.create(db, me(), request, slots)
        _wait(store, backfill_id, dag_id, with_skipped=True)


@app.command("list")
def list_backfills(
    dag_id: Annotated[str | None, typer.Option(help="Only those of this DAG.")] = None, output: Format = "table"
) -> None:
    """List the backfills, with their progress."""
    from tradewind.queries import dags

    with installation() as store:
        if dag_id is not None:
            with store.read() as db:
                dags.require(db, dag_id)
        _show(store, output, dag_id=dag_id)


@app.command()
def pause(backfill_id: Id, output: Format = "table") -> None:
    """Start no more of a backfill's runs."""
    _change("set_paused", backfill_id, output, True)


@app.command()
def unpause(backfill_id: Id, output: Format = "table") -> None:
    """Let a backfill go on."""
    _change("set_paused", backfill_id, output, False)


@app.command()
def update(backfill_id: Id, max_active_runs: Annotated[int, _LIMIT], output: Format = "table") -> None:
    """Speed a backfill up, or slow it down."""
    _change("set_max_active_runs", backfill_id, output, max_active_runs)


@app.command()
def cancel(backfill_id: Id, output: Format = "table") -> None:
    """Fail the runs that have not started. Those that have go on."""
    _change("cancel", backfill_id, output)


def _change(operation: str, backfill_id: int, output: str, *arguments: object) -> None:
    from tradewind.operations import backfills

    with installation() as store:
        with store.write() as db:
            getattr(backfills, operation)(db, me(), backfill_id, *arguments)
        _show(store, output, id=backfill_id)


def _range(first: str, last: str) -> tuple[datetime, datetime]:
    start, end = moment(first), moment(last)
    assert start and end
    return start, end


def _slots(store: "Store", request: "Request") -> list["Slot"]:
    from tradewind.executors.once import Timetables
    from tradewind.operations import backfills

    with Timetables(load_settings(), store) as timetables:
        return backfills.slots_of(store, request, timetables)


def _show(store: "Store", output: str, **filters: Any) -> None:
    import msgspec

    from tradewind.queries.backfills import BACKFILLS

    with store.read() as db:
        found = BACKFILLS.all(db, **filters)
    rows = [
        {
            "id": each.id,
            "dag_id": each.dag_id,
            **shared.dates(each, "from_date", "to_date"),
            "max_active_runs": each.max_active_runs,
            "is_paused": each.is_paused,
            **shared.dates(each, "completed_at"),
            "progress": msgspec.to_builtins(each.progress) if output in ("json", "yaml") else each.progress,
        }
        for each in found
    ]
    show(rows, output)


def _show_plan(store: "Store", request: "Request", slots: list["Slot"], output: str) -> None:
    from tradewind.operations import backfills

    with store.read() as db:
        steps = backfills.plan(db, request, slots)
    rows = [
        {
            "logical_date": slot.start.isoformat(),
            "data_interval_end": slot.end.isoformat(),
            "existing_run": state or "",
            "action": "leave" if passed_over else "run again" if run else "create",
        }
        for slot, run, state, passed_over in steps
    ]
    show(rows, output)


def obstacle_to(db: "Connection", dag_id: str) -> str | None:
    from tradewind.insights.liveness import scheduler_silence
    from tradewind.queries import dags

    if dags.get(db, dag_id).is_paused:
        return f"DAG {dag_id} is paused, so nothing starts: run `tradewind dags unpause {dag_id}`"
    silence = scheduler_silence(db, datetime.now(UTC))
    return silence and f"{silence}. Run `tradewind standalone`"


def _wait(store: "Store", backfill_id: int, dag_id: str, *, with_skipped: bool) -> None:
    """Interrupting it leaves the backfill running."""
    from tradewind.queries import backfills

    shown, told, looked_at = None, None, time.monotonic()
    with progress_bar() as advance:
        while True:
            began = time.monotonic()
            with store.read() as db:
                progress = backfills.progress(db, backfill_id, with_skipped=with_skipped)
                if not progress.total:
                    raise Conflict(f"backfill {backfill_id} was deleted with its DAG")
                if progress != shown:
                    shown, looked_at = progress, began
                    advance(
                        f"Backfill {backfill_id}", progress.total - progress.queued - progress.running, progress.total
                    )
                    if not (sys.stderr.isatty() and (progress.queued or progress.running)):
                        print(f"Backfill {backfill_id}: {progress}", file=sys.stderr)
                if not (progress.queued or progress.running):
                    for run_id in (
                        backfills.run_ids(db, backfill_id, "failed", _NAMED_FAILURES) if progress.failed else ()
                    ):
                        print(printable(f"Failed: see `tradewind why {dag_id} {run_id}`"), file=sys.stderr)
                    raise typer.Exit(1 if progress.failed else 0)
                spent = time.monotonic() - began
                if began - looked_at > _LOOK_FOR_OBSTACLES_SECONDS:
                    looked_at, told = began, _tell_obstacle(db, backfill_id, dag_id, told)
            time.sleep(0.1 + 10 * spent)


def _tell_obstacle(db: "Connection", backfill_id: int, dag_id: str, told: str | None) -> str | None:
    """Say once what needs a person. If that is a failure in this DAG which the rest depend on, the result is known."""
    from tradewind.cli.understand.why import as_text
    from tradewind.insights.why import Subject, explain
    from tradewind.queries.backfills import run_ids

    for run_id in run_ids(db, backfill_id, "running", 1) or run_ids(db, backfill_id, "queued", 1):
        answer = explain(db, load_settings(), Subject(dag_id, run_id))
        if answer.needs_action:
            root = answer.steps[-1]
            if root.text != told:
                print(as_text(answer), file=sys.stderr)
            if root.kind in ("failed", "run_failed") and root.dag_id == dag_id:
                raise typer.Exit(1)
            return root.text
    return None
