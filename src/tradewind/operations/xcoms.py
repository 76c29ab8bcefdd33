"""Editing XComs by hand. Values are JSON text."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.errors import Conflict, NotFound
from tradewind.model.requests import XComKey
from tradewind.operations import runs
from tradewind.operations.audit import Actor, record
from tradewind.operations.checks import check_name
from tradewind.store import tables as t
from tradewind.store.statements import upsert


def create(db: Connection, by: Actor, of: XComKey, map_index: int, value: str) -> None:
    check_name("an XCom's key", of.key, 512)
    row = _lock(db, of, map_index) | {"value": value, "timestamp": datetime.now(UTC)}
    row |= {"dag_id": of.dag_id, "run_id": of.run_id}
    if not db.execute(upsert(db, t.xcom).returning(t.xcom.c.key), row).first():
        raise Conflict(f"the task {of.task_id!r} has an XCom {of.key!r} already: change it, or choose another key")
    record(db, by, "set_xcom", of.dag_id, of.run_id, of.task_id, map_index, key=of.key)


def update(db: Connection, by: Actor, of: XComKey, map_index: int, value: str) -> None:
    change = t.xcom.update().filter_by(**_lock(db, of, map_index)).values(value=value, timestamp=datetime.now(UTC))
    if not db.execute(change).rowcount:
        raise unknown(of, map_index)
    record(db, by, "set_xcom", of.dag_id, of.run_id, of.task_id, map_index, key=of.key)


def delete(db: Connection, by: Actor, of: XComKey, map_index: int) -> None:
    if not db.execute(t.xcom.delete().filter_by(**_lock(db, of, map_index))).rowcount:
        raise unknown(of, map_index)
    record(db, by, "delete_xcom", of.dag_id, of.run_id, of.task_id, map_index, key=of.key)


def unknown(of: XComKey, map_index: int) -> NotFound:
    return NotFound(f"{_named(of, map_index)} has no XCom {of.key!r}: list its xcomEntries to see which it has")


def _named(of: XComKey, map_index: int) -> str:
    return f"the task {of.task_id!r} (map index {map_index}) of the run {of.run_id!r} of {of.dag_id!r}"


def _lock(db: Connection, of: XComKey, map_index: int) -> dict[str, Any]:
    """Make the scheduler read the run again, and give the XCom's primary key."""
    run, instance = t.dag_run.c, t.task_instance.c
    run_pk = db.scalar(
        sa.select(run.id)
        .join(t.task_instance)
        .where(run.dag_id == of.dag_id, run.run_id == of.run_id)
        .where(instance.task_id == of.task_id, instance.map_index == map_index)
    )
    if run_pk is None:
        raise NotFound(f"{_named(of, map_index)} does not exist: list the run's task instances to see which do")
    runs.touch(db, run_pk)
    return {"dag_run_id": run_pk, "task_id": of.task_id, "map_index": map_index, "key": of.key}
