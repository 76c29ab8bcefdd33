"""Creating, marking and deleting runs."""

import re
import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.dag import MAX_ID_LENGTH, DagDef, DeadlineDef
from tradewind.model.errors import Conflict, Invalid, NotFound, unknown_dag, unknown_run
from tradewind.model.states import UNFINISHED_RUNS, RunState, RunType, TaskState
from tradewind.operations import audit
from tradewind.operations.audit import Actor
from tradewind.operations.params import check_conf
from tradewind.rules import attempts, mapping, progress
from tradewind.rules.state import Callback, Run, RunRecord
from tradewind.schedules import Custom, Slot
from tradewind.store import dags, notices, runs, summaries
from tradewind.store import tables as t
from tradewind.store.dags import Version
from tradewind.store.statements import Prepared

_RUN_ID = re.compile(rf"[A-Za-z0-9_.~:+-]{{1,{MAX_ID_LENGTH}}}")
_r, _d = t.dag_run.c, t.dag.c
_DAG = Prepared(
    lambda _: sa.select(_d.version_id, _d.is_stale, _d.has_import_errors, _d.is_paused).where(
        _d.dag_id == sa.bindparam("dag_id")
    )
)


def trigger(
    db: Connection,
    by: Actor,
    dag_id: str,
    *,
    run_id: str | None = None,
    logical_date: datetime | None = None,
    run_after: datetime | None = None,
    data_interval: tuple[datetime, datetime] | None = None,
    conf: dict[str, Any] | None = None,
    note: str | None = None,
    run_type: RunType = RunType.MANUAL,
) -> int:
    version, paused = runnable_version(db, dag_id)
    check_allowed(version.dag, run_type)
    check_conf(version.dag, conf or {})
    now = datetime.now(UTC)
    logical_date = logical_date and logical_date.astimezone(UTC)
    named_after = run_after = (run_after or now).astimezone(UTC)
    if version.dag.profile.dates_all_runs:  # Airflow 2 also holds a run back until its logical date.
        named_after = logical_date = logical_date or run_after
        run_after = max(run_after, logical_date) if run_after == now else run_after
    if run_id is None:
        run_id = default_run_id(run_type, named_after, unique=logical_date is None)
    else:
        _check_run_id(run_id, run_type)
    record = RunRecord(dag_id=dag_id, run_id=run_id, run_type=run_type, run_after=run_after, conf=conf or {})
    record.logical_date, record.triggered_by, record.triggering_user_name = logical_date, by.via, by.name
    record.reason = "the DAG is paused" if paused else None
    if data_interval:
        if data_interval[0] > data_interval[1]:
            raise Invalid("data_interval_start is after data_interval_end: swap them")
        record.data_interval_start, record.data_interval_end = data_interval
    elif logical_date and not isinstance(version.dag.schedule, Custom):  # The scheduler asks an author's timetable.
        slot = version.dag.schedule.manual_slot(logical_date)
        record.data_interval_start, record.data_interval_end = slot.start, slot.end
    if create(db, record, version, now, note) is None:
        other = db.scalar(sa.select(_r.run_id).where(_r.dag_id == dag_id, _r.run_id == run_id))
        taken = f"the id {run_id!r}" if other else f"the logical date {logical_date}"
        raise Conflict(f"DAG {dag_id!r} already has a run with {taken}: clear that run, or choose another")
    audit.record(db, by, "trigger_dag_run", dag_id, run_id)
    notices.post(db, "run", [record.id])
    return record.id


def runnable_version(db: Connection, dag_id: str) -> tuple[Version, bool]:
    """The version that a new run would get, and whether the DAG is paused."""
    rows = _DAG.rows(db, dag_id=dag_id)
    if not rows:
        raise unknown_dag(dag_id)
    version_id, is_stale, has_import_errors, is_paused = rows[0]
    if is_stale:
        raise NotFound(f"no file defines DAG {dag_id!r} any more: restore its file")
    if has_import_errors:
        raise Invalid(f"the file of DAG {dag_id!r} is broken: see `tradewind dags list-import-errors`")
    return dags.version(db, version_id), bool(is_paused)


def check_allowed(dag: DagDef, run_type: RunType) -> None:
    if dag.profile.unsettled and run_type is RunType.BACKFILL_JOB:
        raise Invalid(f"DAG {dag.dag_id!r} cannot be backfilled yet. {dag.profile.unsettled}")
    if dag.allowed_run_types is not None and run_type not in dag.allowed_run_types:
        raise Invalid(f"DAG {dag.dag_id!r} takes no {run_type} runs: add that type to its allowed_run_types")


def default_run_id(run_type: RunType, run_after: datetime, *, unique: bool = False) -> str:
    prefix = RunType.MANUAL if run_type is RunType.OPERATOR_TRIGGERED else run_type
    return f"{prefix}__{run_after.isoformat()}" + (f"_{secrets.token_hex(4)}" if unique else "")


def _check_run_id(run_id: str, run_type: RunType) -> None:
    if not _RUN_ID.fullmatch(run_id) or ".." in run_id or run_id in (".", "~"):
        raise Invalid(f"{run_id!r} is no run id: use up to {MAX_ID_LENGTH} letters, digits and _ . ~ : + -, without ..")
    kept = {RunType.SCHEDULED, RunType.BACKFILL_JOB, RunType.ASSET_TRIGGERED, "dataset_triggered"}
    for reserved in kept - {run_type}:
        if run_id.startswith(f"{reserved}__"):
            raise Invalid(f"run ids that begin with {reserved}__ are kept for such runs: choose another")


def record_for(dag: DagDef, run_type: RunType, slot: Slot, triggered_by: str) -> RunRecord:
    return RunRecord(
        dag_id=dag.dag_id,
        run_id=default_run_id(run_type, slot.start if dag.profile.dates_all_runs else slot.run_after),
        run_type=run_type,
        run_after=slot.run_after,
        logical_date=slot.start,
        data_interval_start=slot.start,
        data_interval_end=slot.end,
        triggered_by=triggered_by,
    )


def create(db: Connection, record: RunRecord, version: Version, now: datetime, note: str | None = None) -> Run | None:
    """Store a run with its instances. None if its id or its logical date is taken."""
    if run := begin(db, record, version, now, note):
        mapping.populate(run, now)
        runs.save(db, [run], now)
    return run


def begin(db: Connection, record: RunRecord, version: Version, now: datetime, note: str | None = None) -> Run | None:
    """Store a run's row alone. The caller saves the run, whose deadlines are still among its changes."""
    record.version_id = version.id
    if not runs.add(db, record, now, note):
        return None
    run = Run(record, version.graph, [])
    _set_deadlines(db, run)
    return run


def _set_deadlines(db: Connection, run: Run) -> None:
    for n, due_at in deadlines_of(db, run.record, run.graph.dag).items():
        run.changes.callbacks.append(Callback(key=f"deadline {n}", event="deadline", due_at=due_at, deadline=n))


def deadlines_of(db: Connection, record: RunRecord, dag: DagDef) -> dict[int, datetime]:
    """When each of the DAG's deadlines that holds for this run falls due, by its position."""
    found = {}
    for n, deadline in enumerate(dag.deadlines):
        # A run that goes again gets a new deadline only if that counts from its queueing.
        if record.clear_number and deadline.reference in ("logical_date", "fixed", "scheduled_interval_end"):
            continue
        if reference := _deadline_reference(db, record, deadline):
            found[n] = reference + timedelta(seconds=deadline.interval)
    return found


def _deadline_reference(db: Connection, record: RunRecord, deadline: DeadlineDef) -> datetime | None:
    if deadline.reference == "scheduled_interval_end":
        return record.data_interval_end if record.run_type is RunType.SCHEDULED else None
    if deadline.reference != "average_runtime":
        return deadline.fixed if deadline.reference == "fixed" else getattr(record, deadline.reference)
    query = sa.select(_r.start_date, _r.end_date).where(_r.dag_id == record.dag_id, _r.state == RunState.SUCCESS)
    spans = [end - start for start, end in db.execute(query.order_by(_r.run_after.desc()).limit(deadline.max_runs))]
    if not record.queued_at or len(spans) < max(1, deadline.min_runs):
        return None
    return record.queued_at + sum(spans, timedelta()) / len(spans)


def reopen(db: Connection, run: Run, now: datetime) -> None:
    """Let a run go on after something in it was cleared."""
    record = run.record
    record.ending = record.reason = None
    if record.state not in UNFINISHED_RUNS:
        record.state, record.queued_at, record.start_date, record.end_date = RunState.QUEUED, now, None, None
        record.clear_number += 1
        _set_deadlines(db, run)


def lock(db: Connection, *conditions: Any) -> list[RunRecord]:
    query = sa.select(*runs.RECORD_COLUMNS).where(*conditions).order_by(_r.id).with_for_update(key_share=True)
    records = [runs.as_record(row) for row in db.execute(query)]
    if any(record.state not in UNFINISHED_RUNS for record in records):
        summaries.outdate(db, *conditions)
    return records


def lock_one(db: Connection, dag_id: str, run_id: str) -> RunRecord:
    for record in lock(db, _r.dag_id == dag_id, _r.run_id == run_id):
        return record
    raise unknown_run(dag_id, run_id)


def load(db: Connection, record: RunRecord) -> Run:
    return runs.load(db, record, dags.version(db, record.version_id).graph)


def commit(db: Connection, changed: list[Run], now: datetime) -> None:
    runs.save(db, changed, now)
    notices.post(db, "run", [run.record.id for run in changed])


def touch(db: Connection, run: int) -> None:
    """Lock a run and raise its revision, for a change that the scheduler's copy of it must not miss."""
    db.execute(t.dag_run.update().where(_r.id == run).values(revision=_r.revision + 1))
    notices.post(db, "run", [run])


def mark_run(db: Connection, by: Actor, dag_id: str, run_id: str, state: RunState) -> None:
    run, now = load(db, lock_one(db, dag_id, run_id)), datetime.now(UTC)
    if state is RunState.RUNNING:
        raise Invalid("a run can be marked success, failed or queued")
    if state is RunState.QUEUED:
        reopen(db, run, now)
    else:
        end(run, state, now, f"{by.name} marked the run {state}")
    commit(db, [run], now)
    audit.record(db, by, "patch_dag_run", dag_id, run_id, state=state)


def end(run: Run, state: RunState, now: datetime, reason: str) -> None:
    """Stop a run's work. It takes `state` at once, or as soon as its teardowns are done."""
    mapping.populate(run, now)
    run.record.ending, run.record.reason = state, reason
    attempts.stop_work(run, TaskState(state), now, reason)
    if run.record.state is not RunState.RUNNING:  # Nothing was set up.
        for instance in run.open_instances():
            attempts.conclude(run, instance, TaskState.SKIPPED, now, reason)
    if not run.unfinished:
        progress.finish(run, now, by_hand=True)


def set_run_note(db: Connection, by: Actor, dag_id: str, run_id: str, note: str | None) -> None:
    db.execute(t.dag_run.update().where(_r.id == lock_one(db, dag_id, run_id).id).values(note=note))
    audit.record(db, by, "set_dag_run_note", dag_id, run_id)


def delete_run(db: Connection, by: Actor, dag_id: str, run_id: str) -> None:
    record = lock_one(db, dag_id, run_id)
    if record.state is RunState.RUNNING:
        raise Conflict(f"run {run_id!r} is running: wait for it, or mark it failed, and then delete it")
    db.execute(t.dag_run.delete().where(_r.id == record.id))
    audit.record(db, by, "delete_dag_run", dag_id, run_id)
    notices.post(db, "run", [record.id])
    notices.post(db, "dag", [dag_id])
