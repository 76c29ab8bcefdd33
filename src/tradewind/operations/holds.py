"""Placing and ending holds, bypasses and maintenance windows."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.errors import Invalid, NotFound, unknown_task
from tradewind.model.states import TaskState
from tradewind.operations import audit, instances, runs
from tradewind.operations.audit import Actor
from tradewind.operations.checks import check_data, check_name
from tradewind.rules.holds import Hold, Kind
from tradewind.store import dags, notices, rights
from tradewind.store import tables as t
from tradewind.store.statements import Prepared

_h = t.hold.c
_COLUMNS = _h[Hold.__struct_fields__]
_ALL = Prepared(lambda _: sa.select(*_COLUMNS).order_by(_h.id))
_SCHEDULER = Actor("scheduler", "timetable")


def _hold(row: Any) -> Hold:
    return Hold(**dict(zip(Hold.__struct_fields__, row, strict=True)))


def stored(db: Connection) -> list[Hold]:
    return list(map(_hold, _ALL.rows(db)))


def current(db: Connection) -> list[Hold]:
    """Those that are or will be in force, on DAGs that the caller may read."""
    now, readable = datetime.now(UTC), rights.readable(db)
    live = [hold for hold in stored(db) if not (hold.expires_at and hold.expires_at <= now)]
    return [hold for hold in live if readable.is_everything or any(name in readable for name in _dags(db, hold))]


def _dags(db: Connection, hold: Hold) -> list[str]:
    return [hold.dag_id] if hold.dag_id else _tagged(db, hold.tag)


def _tagged(db: Connection, tag: str | None) -> list[str]:
    return list(db.scalars(sa.select(t.dag_tag.c.dag_id).where(t.dag_tag.c.name == tag)))


def place(
    db: Connection,
    by: Actor,
    kind: Kind,
    reason: str,
    *,
    dag_id: str | None = None,
    tag: str | None = None,
    task_id: str | None = None,
    run_id: str | None = None,
    starts_at: datetime | None = None,
    expires_at: datetime | None = None,
) -> Hold:
    now, run = datetime.now(UTC), None
    row = {"dag_id": dag_id, "tag": tag, "task_id": task_id, "run_id": run_id}
    check_name("the reason", reason, 1000)
    check_data("the hold", [*row.values(), starts_at, expires_at])
    if (dag_id is None) == (tag is None) or (tag is not None and (task_id, run_id) != (None, None)):
        raise Invalid("name either a DAG, with a task or a run if you like, or a tag alone")
    if kind == "bypass" and task_id is None:
        raise Invalid("a bypass is for one task of a DAG: name it")
    if expires_at and expires_at <= now:
        raise Invalid(f"its end, {expires_at:%Y-%m-%d %H:%M %Z}, has passed: give a later end")
    if expires_at and starts_at and expires_at <= starts_at:
        raise Invalid("it would expire before it is in force: give a later end")
    if dag_id is not None:
        graph = dags.latest_version(db, dag_id).graph
        if run_id is not None:
            run = runs.lock_one(db, dag_id, run_id)
            graph = dags.version(db, run.version_id).graph
        if task_id is not None and task_id not in graph.tasks:
            raise unknown_task(dag_id, task_id)
    elif not _tagged(db, tag):
        raise NotFound(f"no DAG has the tag {tag!r}: see `tradewind dags list`")
    times = {"placed_at": now, "starts_at": starts_at, "expires_at": expires_at}
    added = t.hold.insert().values(
        kind=kind, reason=reason, placed_by=by.name, dag_run_id=run and run.id, **row, **times
    )
    _changed(db, by, "place", hold := _hold(db.execute(added.returning(*_COLUMNS)).one()))
    if kind == "bypass" and run and hold.is_in_force(now):
        _reopen_if_failed(db, by, hold, run.id)
    return hold


def _reopen_if_failed(db: Connection, by: Actor, hold: Hold, run: int) -> None:
    """For its successors to go on, a task that has failed must be decided anew, and they with it."""
    assert hold.dag_id and hold.task_id
    failed = sa.select(t.task_instance.c.map_index).filter_by(
        dag_run_id=run, task_id=hold.task_id, state=TaskState.FAILED
    )
    if tasks := [(hold.task_id, index) for index in db.scalars(failed)]:
        selection = instances.Selection(hold.dag_id, hold.run_id, tasks=tasks, downstream=True)
        instances.clear(db, by, selection, only_failed=True, latest_code=False)


def get(db: Connection, hold_id: int) -> Hold:
    for hold in current(db):
        if hold.id == hold_id:
            return hold
    raise NotFound(f"there is no hold {hold_id}, or it has ended: see `tradewind holds list`")


def release(db: Connection, by: Actor, hold_id: int) -> None:
    _end(db, by, "release", _h.id == get(db, hold_id).id)


def end_expired(db: Connection, now: datetime) -> None:
    _end(db, _SCHEDULER, "expire", _h.expires_at <= now)


def end_with_run(db: Connection, run: int) -> None:
    _end(db, _SCHEDULER, "expire", _h.dag_run_id == run)


def _end(db: Connection, by: Actor, how: str, which: Any) -> None:
    """Of several schedulers, only one deletes the row and so records its end."""
    for row in db.execute(t.hold.delete().where(which).returning(*_COLUMNS)).all():
        _changed(db, by, how, _hold(row))


def _changed(db: Connection, by: Actor, how: str, hold: Hold) -> None:
    for dag_id in _dags(db, hold):
        rights.check_change(db, dag_id)
    times = {name: moment.isoformat() for name in ("starts_at", "expires_at") if (moment := getattr(hold, name))}
    facts: dict[str, Any] = {"hold_id": hold.id, "reason": hold.reason, **times} | (
        {"tag": hold.tag} if hold.tag else {}
    )
    audit.record(db, by, f"{how}_{hold.kind}", hold.dag_id, hold.run_id, hold.task_id, **facts)
    notices.post(db, "holds")
