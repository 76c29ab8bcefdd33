"""Where the time went: within one run, and from run to run."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection, Table

from tradewind.model.states import RunState, TaskState
from tradewind.queries.filters import Expression
from tradewind.queries.sql import SecondsUntil
from tradewind.queries.views.dag_list import NEWEST_FIRST
from tradewind.queries.views.structure import run_row
from tradewind.store import tables as t
from tradewind.store.columns import Moment

_r, _i = t.dag_run.c, t.task_instance.c


class Bar(Struct, gc=False):
    """One try. It waited from `ready` to `start`. Times are milliseconds since 1970."""

    task_id: str
    map_index: int
    label: str | None
    try_number: int
    state: TaskState | None
    is_latest: bool
    ready: int | None
    start: int | None
    end: int | None


class Timing(Struct):
    """Of a run, or of one task in it: from its first instance's start to its last one's end. In seconds."""

    run_id: str
    run_after: datetime
    failed: bool
    waiting: float
    work: float


class TaskTiming(Struct):
    """Of its successful instances, in seconds."""

    task_id: str
    count: int
    mean: float
    longest: float


class Durations(Struct):
    # Oldest first.
    runs: list[Timing]
    # Slowest first.
    tasks: list[TaskTiming]


def bars(db: Connection, dag_id: str, run_id: str, task_id: str | None) -> list[Bar]:
    chosen = [_i.dag_run_id == run_row(db, dag_id, run_id).id, *([] if task_id is None else [_i.task_id == task_id])]

    def select(table: Table) -> sa.Select[Any]:
        c = table.c
        times = map(_milliseconds, (sa.func.coalesce(c.scheduled_dttm, c.queued_dttm), c.start_date, c.end_date))
        is_latest = sa.literal(table is t.task_instance)
        query = sa.select(_i.task_id, _i.map_index, c.rendered_map_index, c.try_number, c.state, is_latest, *times)
        return query.where(*chosen)

    earlier = db.execute(select(t.attempt).join_from(t.attempt, t.task_instance)).all()
    rows: list[Any] = [*earlier, *db.execute(select(t.task_instance)).all()]
    return sorted((Bar(*row) for row in rows), key=lambda bar: (bar.task_id, bar.map_index, bar.try_number))


def _milliseconds(moment: Expression) -> Expression:
    epoch = sa.literal(datetime.fromtimestamp(0, UTC), Moment)
    return sa.cast(sa.func.round(SecondsUntil(moment, epoch) * 1000), sa.BigInteger)


def durations(db: Connection, dag_id: str, limit: int, task_id: str | None) -> Durations:
    ended = _r.state.in_([RunState.SUCCESS, RunState.FAILED])
    # Written so that the index by date is used, and not the one by state.
    newest = sa.select(_r.id).where(_r.dag_id == dag_id, sa.case((ended, True), else_=False))
    keys = db.scalars(newest.order_by(*NEWEST_FIRST).limit(limit)).all()
    query: Any = sa.select(_r.run_id, _r.run_after).where(_r.id.in_(keys)).order_by(_r.run_after, _r.id)
    if task_id is None:
        query = query.add_columns(_r.state == RunState.FAILED, _r.queued_at, _r.start_date, _r.end_date)
    else:
        failed = sa.func.max(sa.case((_i.state == TaskState.FAILED, 1), else_=0))
        times = sa.func.min(_i.scheduled_dttm), sa.func.min(_i.start_date), sa.func.max(_i.end_date)
        ran = _i.state.in_([TaskState.SUCCESS, TaskState.FAILED])
        query = query.add_columns(failed, *times).join_from(t.dag_run, t.task_instance)
        query = query.where(_i.task_id == task_id, ran).group_by(_r.id)
    runs = [
        Timing(run_id, run_after, bool(failed), _seconds(ready or start, start), _seconds(start, end))
        for run_id, run_after, failed, ready, start, end in db.execute(query)
        if start and end
    ]
    mean = sa.func.avg(_i.duration)
    tasks = sa.select(_i.task_id, sa.func.count(), mean, sa.func.max(_i.duration)).group_by(_i.task_id)
    tasks = tasks.where(_i.dag_run_id.in_(keys), _i.state == TaskState.SUCCESS, _i.duration.is_not(None))
    return Durations(runs, [TaskTiming(*row) for row in db.execute(tasks.order_by(mean.desc(), _i.task_id))])


def _seconds(start: datetime, end: datetime) -> float:
    return max(0, (end - start).total_seconds())
