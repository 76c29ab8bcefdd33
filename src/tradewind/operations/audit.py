"""The record of who changed what."""

from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection

from tradewind.store import rights
from tradewind.store import tables as t
from tradewind.store.statements import Prepared, binds

_COLUMNS = ["at", "event", "actor", "dag_id", "run_id", "task_id", "map_index", "extra"]
_RECORD = Prepared(lambda _: t.audit_event.insert().values(binds(t.audit_event, _COLUMNS)).inline())


class Actor(NamedTuple):
    name: str
    via: Literal["rest_api", "cli", "operator", "timetable", "asset", "backfill", "test"]


def record(
    db: Connection,
    by: Actor,
    event: str,
    dag_id: str | None = None,
    run_id: str | None = None,
    task_id: str | None = None,
    map_index: int | None = None,
    **extra: Any,
) -> None:
    """`extra` says what changed. It must never hold a value that could be secret."""
    if dag_id is not None:
        rights.check_change(db, dag_id)
    values = [datetime.now(UTC), event, by.name, dag_id, run_id, task_id, map_index, {"via": by.via, **extra}]
    _RECORD.run(db, [dict(zip(_COLUMNS, values, strict=True))])
