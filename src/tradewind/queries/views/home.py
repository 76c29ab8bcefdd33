"""What needs a person's attention, across all DAGs."""

import statistics
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.states import UNFINISHED_RUNS, RunState, RunType, TaskState
from tradewind.operations.runs import deadlines_of
from tradewind.queries import files, visibility
from tradewind.queries.views.dag_list import last_run, recent_runs
from tradewind.rules.state import RunRecord
from tradewind.store import dags, runs
from tradewind.store import tables as t

MOST_SHOWN = 50
_RECENT = timedelta(hours=24)
# How far behind a run must be to count as late, and how many unfinished runs are judged, oldest first.
_GRACE = timedelta(minutes=5)
_MOST_JUDGED = 500
_d, _r, _i, _q = t.dag.c, t.dag_run.c, t.task_instance.c, t.question.c


class FailedTask(Struct):
    task_id: str
    map_index: int
    try_number: int
    reason: str | None


class FailedRun(Struct):
    dag_id: str
    dag_display_name: str
    run_id: str
    run_after: datetime
    end_date: datetime | None
    reason: str | None
    # No later run has ended.
    is_latest: bool
    failed_tasks: int = 0
    # The one that failed first.
    task: FailedTask | None = None


class Late(Struct):
    dag_id: str
    dag_display_name: str
    run_id: str | None
    since: datetime
    text: str


class OpenQuestion(Struct):
    dag_id: str
    run_id: str
    task_id: str
    map_index: int
    asked_at: datetime
    subject: str


class BrokenFile(Struct):
    filename: str
    stack_trace: str
    timestamp: datetime


class Warned(Struct):
    dag_id: str
    text: str


class Component(Struct):
    name: str
    healthy: bool
    heartbeat: str | None


class Upcoming(Struct):
    dag_id: str
    dag_display_name: str
    run_after: datetime
    schedule: str | None


class Totals(Struct, kw_only=True):
    dags: int
    paused: int
    running: int
    queued: int
    failed: int
    late: int
    questions: int
    broken: int


class Home(Struct, kw_only=True):
    failed: list[FailedRun]
    late: list[Late]
    questions: list[OpenQuestion]
    broken: list[BrokenFile]
    warnings: list[Warned]
    health: list[Component]
    upcoming: list[Upcoming]
    totals: Totals


def home(db: Connection, health: dict[str, Any], now: datetime) -> Home:
    shown = ~_d.is_stale & visibility.shown(db, _d.dag_id)
    failed, late, questions = _failed(db, shown, now), _late(db, shown, now), _questions(db, shown)
    broken = sa.select(t.import_error).where(visibility.shown_rows(db, t.import_error))
    errors = db.execute(broken.order_by(t.import_error.c.timestamp.desc())).all()
    warned = sa.select(_d.dag_id, _d.warning).where(shown, _d.warning.is_not(None)).order_by(_d.dag_id)
    coming = sa.select(_d.dag_id, _d.display_name, _d.next_run_after, _d.timetable_summary)
    coming = coming.where(shown, ~_d.is_paused, ~_d.has_import_errors, _d.next_run_after > now)
    paused = dict(db.execute(sa.select(_d.is_paused, sa.func.count()).where(shown).group_by(_d.is_paused)).all())
    unfinished = sa.select(_r.state, sa.func.count()).join_from(t.dag_run, t.dag).group_by(_r.state)
    states = dict(db.execute(unfinished.where(shown, _r.state.in_(UNFINISHED_RUNS))).all())
    return Home(
        failed=[_with_task(db, key, run) for key, run in failed[:MOST_SHOWN]],
        late=late[:MOST_SHOWN],
        questions=questions[:MOST_SHOWN],
        broken=[BrokenFile(files.path_of(row.file), row.stack_trace, row.timestamp) for row in errors[:MOST_SHOWN]],
        warnings=[Warned(*row) for row in db.execute(warned.limit(MOST_SHOWN))],
        health=[
            Component(name, part["status"] == "healthy", part.get(f"latest_{name}_heartbeat"))
            for name, part in health.items()
        ],
        upcoming=[
            Upcoming(*row) for row in db.execute(coming.order_by(_d.next_run_after, _d.dag_id).limit(MOST_SHOWN))
        ],
        totals=Totals(
            dags=sum(paused.values()),
            paused=paused.get(True, 0),
            running=states.get(RunState.RUNNING, 0),
            queued=states.get(RunState.QUEUED, 0),
            failed=len(failed),
            late=len(late),
            questions=len(questions),
            broken=len(errors),
        ),
    )


def _failed(db: Connection, shown: Any, now: datetime) -> list[tuple[int, FailedRun]]:
    """One run for each DAG: its newest that has failed of late, is still its last, or goes on with a failed task."""
    last_ended = last_run(_r.end_date.is_not(None))
    has_failed_task = sa.exists().where(_i.dag_run_id == _r.id, _i.state == TaskState.FAILED)
    is_last = _r.id.in_(sa.select(sa.func.coalesce(last_ended, 0)).select_from(t.dag).correlate(None))
    query = sa.select(_r.id, _r.dag_id, _d.display_name, _r.run_id, _r.run_after, _r.end_date, _r.reason)
    query = query.add_columns(is_last | _r.end_date.is_(None)).join_from(t.dag_run, t.dag).where(shown)
    kinds = [
        (_r.state == RunState.FAILED) & ((_r.end_date > now - _RECENT) | (is_last & ~_d.is_paused)),
        (_r.state == RunState.RUNNING) & has_failed_task,
    ]
    rows: list[Any] = [row for kind in kinds for row in db.execute(query.where(kind)).all()]
    newest = {row.dag_id: row for row in sorted(rows, key=lambda row: (row.run_after, row.id))}
    ranked = sorted(newest.values(), key=lambda row: (row[-1], row.end_date or now), reverse=True)
    return [(row.id, FailedRun(*row[1:])) for row in ranked]


def _with_task(db: Connection, key: int, run: FailedRun) -> FailedRun:
    query = sa.select(sa.func.count().over(), _i.task_id, _i.map_index, _i.try_number, _i.reason)
    query = query.where(_i.dag_run_id == key, _i.state == TaskState.FAILED)
    if row := db.execute(query.order_by(_i.end_date.nulls_last(), _i.serial).limit(1)).first():
        run.failed_tasks, run.task = row[0], FailedTask(*row[1:])
    return run


def _late(db: Connection, shown: Any, now: datetime) -> list[Late]:
    """One entry for each DAG, the longest overdue first."""
    active = shown & ~_d.is_paused
    due = sa.select(_d.dag_id, _d.display_name, _d.next_run_after).where(active, _d.next_run_after < now - _GRACE)
    found = {row[0]: Late(row[0], row[1], None, row[2], "is due a run that has not begun") for row in db.execute(due)}
    unfinished = sa.select(_d.display_name, *runs.RECORD_COLUMNS).join_from(t.dag_run, t.dag)
    unfinished = unfinished.where(active, _r.state.in_(UNFINISHED_RUNS), _r.run_type != RunType.BACKFILL_JOB)
    usual: dict[str, timedelta | None] = {}
    for name, *values in reversed(db.execute(unfinished.order_by(_r.run_after).limit(_MOST_JUDGED)).all()):
        run = runs.as_record(values)
        if run.dag_id not in usual:
            usual[run.dag_id] = _usual_duration(db, run.dag_id)
        for since, text in _limits(db, run, usual[run.dag_id]):
            if since < now:
                found[run.dag_id] = Late(run.dag_id, name, run.run_id, since, text)
                break
    return sorted(found.values(), key=lambda late: late.since)


def _limits(db: Connection, run: RunRecord, usual: timedelta | None) -> Iterator[tuple[datetime, str]]:
    for due_at in sorted(deadlines_of(db, run, dags.version(db, run.version_id).dag).values()):
        yield due_at, "has missed its deadline"
    if run.start_date is None:
        yield max(run.queued_at or run.run_after, run.run_after) + _GRACE, "is still queued"
    elif usual is not None:
        yield run.start_date + max(2 * usual, usual + _GRACE), "is taking over twice as long as usual"


def _usual_duration(db: Connection, dag_id: str) -> timedelta | None:
    spans = [
        (run.end_date - run.start_date).total_seconds()
        for run in recent_runs(db, dag_id)
        if run.state == RunState.SUCCESS and run.start_date and run.end_date
    ]
    return timedelta(seconds=statistics.median(spans)) if len(spans) >= 3 else None


def _questions(db: Connection, shown: Any) -> list[OpenQuestion]:
    query = sa.select(_i.dag_id, _i.run_id, _i.task_id, _i.map_index, _q.asked_at, _q.asked)
    query = query.select_from(t.question.join(t.task_instance).join(t.dag, _d.dag_id == _i.dag_id))
    # Else SQLite scans every instance that there has ever been.
    query = query.where(_q.dag_run_id.in_(sa.select(_r.id).where(_r.state.in_(UNFINISHED_RUNS))))
    query = query.where(shown, _q.answered_at.is_(None), _i.state == TaskState.AWAITING_INPUT)
    return [OpenQuestion(*row[:-1], row.asked.subject) for row in db.execute(query.order_by(_q.asked_at))]
