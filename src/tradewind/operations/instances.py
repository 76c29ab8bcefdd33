"""Clearing, marking and answering task instances."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.dag import TaskDef
from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.model.runs import Deferred, Question
from tradewind.model.states import ACTIVE, FAILURES, FINISHED, UNFINISHED_RUNS, TaskState
from tradewind.operations import audit
from tradewind.operations import runs as run_operations
from tradewind.operations.audit import Actor
from tradewind.operations.params import check_answer
from tradewind.rules import attempts, mapping
from tradewind.rules.selection import Target, select
from tradewind.rules.state import Instance, Run, RunRecord
from tradewind.store import dags, runs
from tradewind.store import tables as t
from tradewind.store.statements import upsert

# An instance's row: its run's id and its serial.
Key = tuple[int, int]
_r = t.dag_run.c


class Selection(NamedTuple):
    """Runs by id or by logical date, and tasks in them. `past` and `future` reach out from the run named."""

    dag_id: str
    run_id: str | None = None
    start_date: datetime | None = None
    end_date: datetime | None = None
    tasks: Sequence[Target] | None = None
    group_id: str | None = None
    upstream: bool = False
    downstream: bool = False
    past: bool = False
    future: bool = False


def clear(
    db: Connection,
    by: Actor,
    selection: Selection,
    *,
    only_failed: bool = False,
    only_running: bool = False,
    reset_runs: bool = True,
    latest_code: bool = True,
    keep_state: bool = False,
    dry_run: bool = False,
) -> list[Key]:
    latest, now = dags.latest_version(db, selection.dag_id), datetime.now(UTC)
    states = (FAILURES if only_failed else frozenset()) | (ACTIVE if only_running else frozenset())
    cleared: list[Key] = []
    for record in _lock_runs(db, selection):
        run = run_operations.load(db, record)
        chosen = [i for i in _select(run, selection, with_setups=True) if not states or i.state in states]
        cleared += [(record.id, instance.serial) for instance in chosen]
        if dry_run or not (chosen or (selection.tasks is None and not states and not run.instances)):
            continue
        if latest_code:
            record.version_id, record.snapshot = latest.id, None
            run.use_graph(latest.graph)
        for instance in chosen:
            attempts.reset(run, instance, now)
        mapping.populate(run, now)
        if reset_runs:
            run_operations.reopen(db, run, now)
        kept = db.execute(t.task_store.select().filter_by(dag_run_id=record.id)).mappings().all() if keep_state else []
        run_operations.commit(db, [run], now)
        if kept:
            db.execute(upsert(db, t.task_store), [dict(row) for row in kept])
        audit.record(db, by, "clear", record.dag_id, record.run_id, **_summary(chosen))
    return cleared


def add_new_tasks(db: Connection, by: Actor, dag_id: str, run_id: str, *, dry_run: bool = False) -> list[TaskDef]:
    """Move a run to the latest code so that it runs the tasks that it lacks, and clear nothing."""
    latest, now = dags.latest_version(db, dag_id), datetime.now(UTC)
    run = run_operations.load(db, run_operations.lock_one(db, dag_id, run_id))
    had = set(run.by_task)
    run.record.version_id, run.record.snapshot = latest.id, None
    run.use_graph(latest.graph)
    mapping.populate(run, now)
    new = [task for task in latest.dag.tasks if task.task_id in run.by_task and task.task_id not in had]
    if new and not dry_run:
        run_operations.reopen(db, run, now)
        run_operations.commit(db, [run], now)
        audit.record(db, by, "add_new_tasks", dag_id, run_id, tasks=[task.task_id for task in new[:100]])
    return new


def delete(db: Connection, by: Actor, dag_id: str, run_id: str, targets: Sequence[Target]) -> None:
    """With their tries and XComs. If the run goes again, it makes anew the tasks that it lacks."""
    run = run_operations.load(db, run_operations.lock_one(db, dag_id, run_id))
    if not (chosen := select(run, targets, upstream=False, downstream=False)):
        raise _no_instance(dag_id, run_id, targets[0][0])
    if run.record.state in UNFINISHED_RUNS:
        raise Conflict(f"run {run_id!r} has not ended, and would run the task anew: mark it skipped, or wait")
    if {each.serial for each in chosen} & {callback.serial for callback in runs.callbacks(db, run.record.id)}:
        raise Conflict("the task instance's callbacks have yet to run: try again in a moment")
    for table in (t.xcom, t.task_instance):
        same = (table.c.task_id == sa.bindparam("task")) & (table.c.map_index == sa.bindparam("index"))
        places = [{"task": each.task_id, "index": each.map_index} for each in chosen]
        db.execute(table.delete().where(table.c.dag_run_id == run.record.id, same), places)
    run_operations.touch(db, run.record.id)
    audit.record(db, by, "delete_task_instance", dag_id, run_id, **_summary(chosen))


def mark(db: Connection, by: Actor, selection: Selection, state: TaskState, *, dry_run: bool = False) -> list[Key]:
    """Set a final state. What had failed downstream is cleared, so that it is decided anew."""
    if state not in (TaskState.SUCCESS, TaskState.FAILED, TaskState.SKIPPED):
        raise Invalid("a task instance can be marked success, failed or skipped")
    now = datetime.now(UTC)
    marked: list[Key] = []
    found = False
    for record in _lock_runs(db, selection):
        run = run_operations.load(db, record)
        reached = _select(run, selection)
        found = found or bool(reached)
        chosen = [instance for instance in reached if instance.state not in (state, TaskState.REMOVED)]
        marked += [(record.id, instance.serial) for instance in chosen]
        if dry_run or not chosen:
            continue
        for instance in chosen:
            attempts.conclude(run, instance, state, now, f"{by.name} marked it {state}")
        below = select(run, [(i.task_id, i.map_index) for i in chosen], upstream=False, downstream=True)
        if blocked := [i for i in set(below).difference(reached) if i.state in FAILURES]:
            for instance in blocked:
                attempts.reset(run, instance, now)
            run_operations.reopen(db, run, now)
        run_operations.commit(db, [run], now)
        audit.record(db, by, "mark", record.dag_id, record.run_id, state=state, **_summary(chosen))
    if not found:
        raise _no_instance(selection.dag_id, selection.run_id, selection.group_id or selection.tasks)
    return marked


def set_note(
    db: Connection, by: Actor, dag_id: str, run_id: str, task_id: str, map_index: int | None, note: str | None
) -> None:
    ti = t.task_instance.c
    rows = (ti.dag_run_id == run_operations.lock_one(db, dag_id, run_id).id) & (ti.task_id == task_id)
    if map_index is not None:
        rows &= ti.map_index == map_index
    if not db.execute(t.task_instance.update().where(rows).values(note=note)).rowcount:
        raise _no_instance(dag_id, run_id, task_id)
    audit.record(db, by, "set_task_instance_note", dag_id, run_id, task_id, map_index)


def answer(
    db: Connection,
    by: Actor,
    dag_id: str,
    run_id: str,
    task_id: str,
    map_index: int,
    chosen_options: Sequence[str],
    params_input: dict[str, Any],
) -> None:
    """Give a task the input that it waits for. An answer is final."""
    run, now = run_operations.load(db, run_operations.lock_one(db, dag_id, run_id)), datetime.now(UTC)
    instance = run.by_task.get(task_id, {}).get(map_index)
    if instance is None:
        raise _no_instance(dag_id, run_id, task_id)
    wait = instance.suspension.wait if instance.suspension and not instance.suspension.resume else None
    if not (isinstance(wait, Deferred) and isinstance(wait.until, Question)):
        over = "has been answered or has ended" if instance.state in FINISHED or instance.suspension else "asks nothing"
        raise Conflict(f"{instance.label} {over}: clear it to have it ask again")
    check_answer(wait.until, by.name, chosen_options, params_input)
    given = {"chosen_options": list(chosen_options), "params_input": params_input}
    event = given | {"responded_at": now, "responded_by_user": {"id": by.name, "name": by.name}}
    attempts.wake(run, instance, now, msgspec.json.encode(event).decode())
    run_operations.commit(db, [run], now)
    question = (t.question.c.dag_run_id == run.record.id) & (t.question.c.serial == instance.serial)
    db.execute(t.question.update().where(question).values(answer=given, answered_at=now, answered_by=by.name))
    audit.record(db, by, "answer", dag_id, run_id, task_id, map_index, chosen_options=list(chosen_options))


def _lock_runs(db: Connection, selection: Selection) -> list[RunRecord]:
    start, end = selection.start_date, selection.end_date
    if selection.run_id is not None:
        anchor = run_operations.lock_one(db, selection.dag_id, selection.run_id)
        if not (selection.past or selection.future):
            return [anchor]
        if anchor.logical_date is None:
            raise Invalid(f"run {anchor.run_id!r} has no logical date, so it has no past or future: leave those out")
        start = end = anchor.logical_date
    conditions = [_r.dag_id == selection.dag_id]
    if start and not selection.past:
        conditions.append(_r.logical_date >= start)
    if end and not selection.future:
        conditions.append(_r.logical_date <= end)
    return run_operations.lock(db, *conditions)


def _select(run: Run, selection: Selection, *, with_setups: bool = False) -> list[Instance]:
    targets = selection.tasks
    if selection.group_id is not None:
        targets = [*(targets or ()), *((task_id, None) for task_id in run.graph.members(selection.group_id))]
    return select(run, targets, upstream=selection.upstream, downstream=selection.downstream, with_setups=with_setups)


def _summary(instances: list[Instance]) -> dict[str, Any]:
    return {"count": len(instances), "instances": [instance.label for instance in instances[:100]]}


def _no_instance(dag_id: str, run_id: str | None, what: object) -> NotFound:
    return NotFound(f"run {run_id!r} of DAG {dag_id!r} has no task instance {what!r}: see `tradewind tasks list`")
