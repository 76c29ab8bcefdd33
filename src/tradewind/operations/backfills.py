"""Planning, creating and steering backfills. The scheduler starts their runs."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import islice, takewhile
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.dag import DagDef
from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.model.states import FAILURES, UNFINISHED_RUNS, RunState, RunType
from tradewind.operations import audit
from tradewind.operations import runs as run_operations
from tradewind.operations.audit import Actor
from tradewind.operations.params import check_conf
from tradewind.rules import attempts, mapping
from tradewind.rules.selection import select
from tradewind.rules.state import RunRecord
from tradewind.schedules import Bounds, Custom, Slot, slots_between
from tradewind.store import notices, runs
from tradewind.store import tables as t
from tradewind.store.dags import Version
from tradewind.store.database import Store
from tradewind.store.statements import Prepared, binds

# Over five years of an hourly schedule.
MAX_SLOTS = 50_000
DEFAULT_ACTIVE_RUNS = 10

Reprocess = Literal["none", "failed", "completed"]
# Gives the slots of an author's timetable after a given one: see `executors.once`.
CustomSlots = Callable[[Custom, Slot | None, Bounds], Iterator[Slot]]

_b, _r = t.backfill.c, t.dag_run.c
_REPROCESSED = {"none": (), "failed": (RunState.FAILED,), "completed": (RunState.FAILED, RunState.SUCCESS)}
_SLOT_COLUMNS = ["backfill_id", "sort_ordinal", "logical_date", "dag_run_id", "exception_reason"]
_ADD_SLOT = Prepared(lambda _: t.backfill_slot.insert().values(binds(t.backfill_slot, _SLOT_COLUMNS)).inline())


class Unworkable(Invalid):
    """The DAG takes backfills, but not this one."""


class Request(NamedTuple):
    dag_id: str
    from_date: datetime
    to_date: datetime
    reprocess: Reprocess = "none"
    max_active_runs: int = DEFAULT_ACTIVE_RUNS
    backwards: bool = False
    conf: dict[str, Any] | None = None
    latest_code: bool = True
    # In a run that is reprocessed, what succeeded stays.
    only_failed_tasks: bool = False


class Step(NamedTuple):
    """A slot, and the run that has its logical date already."""

    slot: Slot
    run: int | None = None
    state: RunState | None = None
    # Why that run is left alone, in Airflow's words.
    passed_over: Literal["in flight", "already exists"] | None = None


def unknown(backfill_id: int) -> NotFound:
    return NotFound(f"there is no backfill {backfill_id}: see `tradewind backfill list`")


def slots_of(store: Store, request: Request, custom_slots: CustomSlots) -> list[Slot]:
    """The slots whose data is complete, in the order of running. It may ask author code, so hold no transaction."""
    with store.read() as db:
        dag = run_operations.runnable_version(db, request.dag_id)[0].dag
    run_operations.check_allowed(dag, RunType.BACKFILL_JOB)
    now = datetime.now(UTC)
    _check(dag, request, now)
    start, end = request.from_date.astimezone(UTC), min(request.to_date, now).astimezone(UTC)
    if isinstance(dag.schedule, Custom):
        found = custom_slots(dag.schedule, None, Bounds(start, end, catchup=True))
    else:
        found = slots_between(dag.schedule, start, end)
    slots = list(islice(takewhile(lambda slot: slot.start <= end and slot.end < now, found), MAX_SLOTS + 1))
    if len(slots) > MAX_SLOTS:
        raise Unworkable(
            f"a backfill may have {MAX_SLOTS} runs at most: end it at {slots[-2].start.isoformat()}, "
            "and backfill the rest afterwards"
        )
    return slots[::-1] if request.backwards else slots


def _check(dag: DagDef, request: Request, now: datetime) -> None:
    if not dag.schedule.periodic:
        raise Unworkable(f"DAG {dag.dag_id!r} has no periodic schedule, so no dates to fill: trigger runs instead")
    if request.from_date > request.to_date:
        raise Unworkable("the range starts after it ends: swap the dates (a backfill has an option to run backwards)")
    if request.from_date >= now:
        raise Unworkable("the range lies in the future, and a backfill fills the past: choose an earlier start")
    _check_limit(request.max_active_runs)
    if past := next((task.task_id for task in dag.tasks if task.depends_on_past), None):
        if request.backwards:
            raise Unworkable(f"task {past!r} has depends_on_past, so its runs cannot go backwards: run them forwards")
        if request.reprocess == "none":
            raise Unworkable(
                f"task {past!r} has depends_on_past, so a failed run in the range would stop all after it: "
                "set the reprocess behavior to failed or completed"
            )
    try:
        check_conf(dag, request.conf or {})
    except Invalid as error:
        raise Unworkable(str(error)) from None


def _check_limit(max_active_runs: int) -> None:
    if not 1 <= max_active_runs <= MAX_SLOTS:
        raise Unworkable(f"max_active_runs is {max_active_runs}: give a number from 1 to {MAX_SLOTS}")


def _holding(request: Request, slots: list[Slot]) -> Any:
    first, last = sorted([slots[0].start, slots[-1].start])
    return (_r.dag_id == request.dag_id) & _r.logical_date.between(first, last)


def plan(db: Connection, request: Request, slots: list[Slot]) -> list[Step]:
    """What a backfill would do about each slot now."""
    if not slots:
        return []
    query = sa.select(_r.logical_date, _r.id, _r.state).where(_holding(request, slots))
    existing = {date: (run, RunState(state)) for date, run, state in db.execute(query)}
    steps = []
    for slot in slots:
        run, state = existing.get(slot.start, (None, None))
        if state is None or state in _REPROCESSED[request.reprocess]:
            steps.append(Step(slot, run, state))
        else:
            steps.append(Step(slot, run, state, "in flight" if state in UNFINISHED_RUNS else "already exists"))
    return steps


def create(db: Connection, by: Actor, request: Request, slots: list[Slot]) -> int:
    version, now = run_operations.runnable_version(db, request.dag_id)[0], datetime.now(UTC)
    if not slots:
        raise Unworkable(
            f"the schedule {version.dag.schedule.summary!r} has no finished interval that starts from "
            f"{request.from_date.isoformat()} to {request.to_date.isoformat()}: widen the range"
        )
    backfill_id = _add(db, request, now)
    states = _REPROCESSED[request.reprocess]
    locked = {record.id: record for record in run_operations.lock(db, _holding(request, slots), _r.state.in_(states))}
    rows, queued = [], []
    for ordinal, (slot, run, _, passed_over) in enumerate(plan(db, request, slots), 1):
        if run is None:
            run = _begin(db, by, request, backfill_id, version, slot, now)
            passed_over = None if run else "in flight"
        elif run in locked:
            _reprocess(db, request, backfill_id, version, slot, locked[run], now)
        else:
            passed_over = passed_over or "in flight"
        queued += [] if passed_over else [run]
        rows.append(dict(zip(_SLOT_COLUMNS, (backfill_id, ordinal, slot.start, run, passed_over), strict=True)))
    _ADD_SLOT.run(db, rows)
    complete_finished(db, now, backfill_id)
    audit.record(db, by, "create_backfill", request.dag_id, backfill_id=backfill_id, runs=len(queued))
    notices.post(db, "run", queued)
    notices.post(db, "backfill", [request.dag_id])
    return backfill_id


def _add(db: Connection, request: Request, now: datetime) -> int:
    active = sa.select(_b.id).where(_b.dag_id == request.dag_id, _b.completed_at.is_(None))
    if (other := db.scalar(active)) and not complete_finished(db, now, other):
        raise Conflict(
            f"backfill {other} of DAG {request.dag_id!r} is not over, and a DAG has one at a time: "
            f"wait for it, or run `tradewind backfill cancel {other}`"
        )
    row = t.backfill.insert().values(
        dag_id=request.dag_id,
        from_date=request.from_date,
        to_date=request.to_date,
        conf=request.conf,
        reprocess_behavior=request.reprocess,
        max_active_runs=request.max_active_runs,
        run_backwards=request.backwards,
        created_at=now,
        updated_at=now,
    )
    return int(db.execute(row.returning(_b.id)).scalar_one())


def _begin(
    db: Connection, by: Actor, request: Request, backfill_id: int, version: Version, slot: Slot, now: datetime
) -> int | None:
    record = run_operations.record_for(version.dag, RunType.BACKFILL_JOB, slot, "backfill")
    record.backfill_id, record.conf, record.triggering_user_name = backfill_id, request.conf or {}, by.name
    if (run := run_operations.begin(db, record, version, now)) is None:
        # The id may be that of another logical date: one with the same `run_after`, or of an earlier schedule.
        record.run_id = run_operations.default_run_id(RunType.BACKFILL_JOB, slot.run_after, unique=True)
        run = run_operations.begin(db, record, version, now)
    if run and run.changes:
        runs.save(db, [run], now)
    return record.id if run else None


def _reprocess(
    db: Connection, request: Request, backfill_id: int, version: Version, slot: Slot, record: RunRecord, now: datetime
) -> None:
    run = run_operations.load(db, record)
    failed = [(i.task_id, i.map_index) for i in run.instances.values() if i.state in FAILURES]
    targets = failed if request.only_failed_tasks and failed else None
    chosen = select(run, targets, upstream=False, downstream=True, with_setups=True)
    if request.latest_code:
        record.version_id, record.snapshot = version.id, None
        run.use_graph(version.graph)
    record.backfill_id, record.run_type = backfill_id, RunType.BACKFILL_JOB
    # A manual run with this logical date may cover another interval, and the slot's own would then never be done.
    record.data_interval_start, record.data_interval_end = slot.start, slot.end
    for instance in chosen:
        attempts.reset(run, instance, now)
    mapping.populate(run, now)
    run_operations.reopen(db, run, now)
    runs.save(db, [run], now)
    conf = record.conf if request.conf is None else request.conf
    db.execute(t.dag_run.update().where(_r.id == record.id).values(triggered_by="backfill", conf=conf))


def complete_finished(db: Connection, now: datetime, backfill_id: int | None = None) -> bool:
    """Mark this backfill as over, or every one, if none of its runs is left to do."""
    unfinished = sa.exists().where(_r.dag_id == _b.dag_id, _r.backfill_id == _b.id, _r.state.in_(UNFINISHED_RUNS))
    done = t.backfill.update().where(_b.completed_at.is_(None), ~unfinished).values(completed_at=now, updated_at=now)
    return bool(db.execute(done if backfill_id is None else done.where(_b.id == backfill_id)).rowcount)


def set_paused(db: Connection, by: Actor, backfill_id: int, paused: bool) -> None:
    """A paused backfill starts no more runs. Those that have started go on."""
    _change(db, by, backfill_id, "pause_backfill" if paused else "unpause_backfill", is_paused=paused)


def set_max_active_runs(db: Connection, by: Actor, backfill_id: int, max_active_runs: int) -> None:
    _check_limit(max_active_runs)
    _change(db, by, backfill_id, "update_backfill", max_active_runs=max_active_runs)


def cancel(db: Connection, by: Actor, backfill_id: int) -> None:
    """As in Airflow, the runs that have not started fail, and those that have go on."""
    now = datetime.now(UTC)
    waiting = (_r.backfill_id == backfill_id) & (_r.state == RunState.QUEUED)
    # The runs before the backfill, in the order in which the scheduler locks them.
    cancelled = [record.id for record in run_operations.lock(db, waiting)]
    _change(db, by, backfill_id, "cancel_backfill", is_paused=True, completed_at=now)
    deadlines = t.callback.c.dag_run_id.in_(sa.select(_r.id).where(waiting)) & (t.callback.c.due_at > now)
    db.execute(t.callback.delete().where(deadlines, runs.IS_DEADLINE))
    ended = {"state": RunState.FAILED, "reason": f"{by.name} cancelled backfill {backfill_id} before the run started"}
    times = dict.fromkeys(["start_date", "end_date", "updated_at"], now)
    db.execute(t.dag_run.update().where(waiting).values(revision=_r.revision + 1, **ended, **times))
    notices.post(db, "run", cancelled)


def _change(db: Connection, by: Actor, backfill_id: int, event: str, **values: Any) -> None:
    change = t.backfill.update().where(_b.id == backfill_id, _b.completed_at.is_(None))
    dag_id = db.scalar(change.values(updated_at=datetime.now(UTC), **values).returning(_b.dag_id))
    if dag_id is None:
        if db.scalar(sa.select(_b.id).where(_b.id == backfill_id)) is None:
            raise unknown(backfill_id)
        raise Conflict(f"backfill {backfill_id} is over: create another to run more")
    audit.record(db, by, event, dag_id, backfill_id=backfill_id, **values)
    notices.post(db, "backfill", [dag_id])
