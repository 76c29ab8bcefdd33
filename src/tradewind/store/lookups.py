"""Questions that one run asks about others."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.errors import NotFound
from tradewind.model.requests import FindInstances, FindRuns
from tradewind.model.runs import AttemptId, InstanceInfo, RunInfo, Watch
from tradewind.model.states import RunType, TaskState
from tradewind.rules import reasons
from tradewind.rules.state import Run, RunRecord
from tradewind.store import dags, runs
from tradewind.store import tables as t
from tradewind.store.statements import Prepared

# What depends_on_past accepts of the run before.
GOOD_ENOUGH = (TaskState.SUCCESS, TaskState.SKIPPED, TaskState.REMOVED)
_r, _i = t.dag_run.c, t.task_instance.c
_PLACE = ("dag_run_id", "dag_id", "run_id", "task_id", "map_index")
_INSTANCE_OF = Prepared(
    lambda _: (
        sa.select(*_i[_PLACE])
        .where(
            _i.dag_run_id == sa.bindparam("run"),
            _i.serial == sa.bindparam("serial"),
            _i.launch == sa.bindparam("launch"),
        )
        .with_for_update(read=True)
    )
)
_CODE = Prepared(lambda _: sa.select(t.code.c.content).where(t.code.c.digest == sa.bindparam("digest")))


def instance_of(db: Connection, attempt: AttemptId) -> dict[str, Any] | None:
    """The columns that name the instance of an attempt that has not been replaced. In a transaction, it stays so."""
    rows = _INSTANCE_OF.rows(db, **attempt._asdict())
    return dict(zip(_PLACE, rows[0], strict=True)) if rows else None


def code(db: Connection, digest: str) -> bytes | None:
    rows = _CODE.rows(db, digest=digest)
    return bytes(rows[0][0]) if rows else None


def contents(db: Connection, digests: Collection[str]) -> dict[str, bytes]:
    """The first of these files, until they come to a few megabytes."""
    found, size = {}, 0
    for digest in digests:
        if (content := code(db, digest)) is None:
            raise NotFound("the run's code is no longer stored: clear the run so that it takes the latest")
        found[digest], size = content, size + len(content)
        if size > 4 * 2**20:
            break
    return found


def _runs_named(dag_id: str, run_ids: Collection[str] | None, dates: Collection[datetime] | None) -> list[Any]:
    conditions = [_r.dag_id == dag_id]
    if run_ids is not None:
        conditions.append(_r.run_id.in_(run_ids))
    if dates is not None:
        conditions.append(_r.logical_date.in_(dates))
    return conditions


def find_runs(db: Connection, find: FindRuns) -> list[RunInfo]:
    query = sa.select(*runs.RECORD_COLUMNS).where(*_runs_named(find.dag_id, find.run_ids, find.logical_dates))
    if find.states is not None:
        query = query.where(_r.state.in_(find.states))
    if find.since:
        query = query.where(_r.logical_date >= find.since)
    if find.before:
        query = query.where(_r.logical_date < find.before)
    query = query.order_by(_r.logical_date.desc().nulls_last(), _r.run_after.desc()).limit(find.limit)
    return [runs.as_record(row).info() for row in db.execute(query)]


def _members(db: Connection, dag_id: str, group_id: str) -> list[str]:
    try:
        return dags.latest_version(db, dag_id).graph.members(group_id)
    except NotFound:
        return []


def find_instances(db: Connection, find: FindInstances) -> list[InstanceInfo]:
    query = sa.select(*_i[InstanceInfo.__struct_fields__]).join(t.dag_run)
    query = query.where(*_runs_named(find.dag_id, find.run_ids, find.logical_dates))
    if find.task_ids is not None:
        query = query.where(_i.task_id.in_(find.task_ids))
    if find.group_id is not None:
        query = query.where(_i.task_id.in_(_members(db, find.dag_id, find.group_id)))
    rows = db.execute(query.order_by(_r.run_after, _i.task_id, _i.map_index)).mappings()
    return [InstanceInfo(**{**row, "state": row["state"] and TaskState(row["state"])}) for row in rows]


def check_watch(db: Connection, watch: Watch) -> str | None:
    named = _runs_named(watch.dag_id, watch.run_ids or None, watch.logical_dates or None)
    expected = len(set(watch.run_ids or watch.logical_dates))
    if watch.task_ids or watch.group_id:
        task_ids = {*watch.task_ids, *(_members(db, watch.dag_id, watch.group_id) if watch.group_id else ())}
        query = sa.select(_i.state, _r.id, _i.task_id).distinct().select_from(t.task_instance.join(t.dag_run))
        rows = db.execute(query.where(*named, _i.task_id.in_(task_ids))).all()
        rows = [row for row in rows if row[0] != TaskState.REMOVED or TaskState.REMOVED in watch.allowed]
        expected *= len(task_ids)
    else:
        rows = list(db.execute(sa.select(_r.state, _r.id).where(*named)))
    states = {str(row[0]).lower() for row in rows}
    if failed := states.intersection(watch.failed):
        return min(failed)
    complete = rows and len({tuple(row[1:]) for row in rows}) >= expected
    return "allowed" if complete and states.issubset(watch.allowed) else None


class PastBlocker(NamedTuple):
    run: int
    # The tasks of that run whose states matter.
    tasks: list[str]
    reason: str


def past_blocker(db: Connection, run: Run, task_id: str) -> PastBlocker | None:
    """What keeps back a task that depends on the past."""
    record, task, dag = run.record, run.graph.tasks[task_id], run.graph.dag
    previous = record.logical_date and previous_run(db, record, scheduled_only=dag.catchup)
    if not previous or not previous.logical_date:
        return None
    if record.run_type is RunType.BACKFILL_JOB and opens_backfill(db, record):
        return None
    if dag.catchup and previous.logical_date < (task.start_date or dag.start_date or previous.logical_date):
        return None
    watched = [task_id, *(run.graph.downstream[task_id] if task.wait_for_downstream else ())]
    states = states_in(db, previous.id, watched)
    if not any(name == task_id for name, _ in states):
        if task.ignore_first_depends_on_past and not ran_before(db, record, task_id):
            return None
        return PastBlocker(previous.id, watched, f"depends_on_past, and run {previous.run_id} has no {task_id}")
    if waiting := sorted(f"{name} ({state or 'not started'})" for name, state in states if state not in GOOD_ENOUGH):
        reason = f"depends_on_past: waits for {reasons.some_of(waiting)} of run {previous.run_id}"
        return PastBlocker(previous.id, watched, reason)
    return None


def previous_run(db: Connection, record: RunRecord, scheduled_only: bool) -> RunRecord | None:
    query = sa.select(*runs.RECORD_COLUMNS).where(_r.dag_id == record.dag_id, _r.logical_date < record.logical_date)
    if scheduled_only:
        query = query.where(_r.run_type.not_in([RunType.MANUAL, RunType.OPERATOR_TRIGGERED]))
    row = db.execute(query.order_by(_r.logical_date.desc()).limit(1)).first()
    return runs.as_record(row) if row else None


def states_in(db: Connection, run: int, task_ids: Collection[str]) -> set[tuple[str, str | None]]:
    query = sa.select(_i.task_id, _i.state).distinct().where(_i.dag_run_id == run, _i.task_id.in_(task_ids))
    return {(task_id, state) for task_id, state in db.execute(query)}


def ran_before(db: Connection, record: RunRecord, task_id: str) -> bool:
    earlier = (_r.dag_id == record.dag_id, _r.logical_date < record.logical_date, _i.task_id == task_id)
    return db.scalar(sa.select(_i.serial).join(t.dag_run).where(*earlier).limit(1)) is not None


def opens_backfill(db: Connection, record: RunRecord) -> bool:
    earlier = (_r.backfill_id == record.backfill_id, _r.logical_date < record.logical_date)
    return record.backfill_id is not None and db.scalar(sa.select(_r.id).where(*earlier).limit(1)) is None
