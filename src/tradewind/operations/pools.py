"""Pools. The scheduler hears of every change at once."""

from typing import Any

from sqlalchemy import Connection

from tradewind.model.dag import DEFAULT_POOL
from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.operations.audit import Actor, record
from tradewind.operations.checks import check_name, check_text
from tradewind.store import notices
from tradewind.store import tables as t
from tradewind.store.statements import upsert

MAX_SLOTS = 2**31 - 1


def put(
    db: Connection, by: Actor, name: str, slots: int, description: str | None = None, include_deferred: bool = False
) -> None:
    row = _row(name, slots, description, include_deferred)
    db.execute(upsert(db, t.pool, ["slots", "description", "include_deferred"]), row)
    _changed(db, by, "set_pool", pool=name, slots=slots, include_deferred=include_deferred)


def create(
    db: Connection, by: Actor, name: str, slots: int, description: str | None = None, include_deferred: bool = False
) -> None:
    row = _row(name, slots, description, include_deferred)
    if not db.execute(upsert(db, t.pool).returning(t.pool.c.name), row).first():
        raise Conflict(f"the pool {name!r} exists already: change it, or choose another name")
    _changed(db, by, "set_pool", pool=name, slots=slots, include_deferred=include_deferred)


def delete(db: Connection, by: Actor, name: str) -> None:
    if name == DEFAULT_POOL:
        raise Invalid(f"{DEFAULT_POOL} cannot be deleted: change its slots instead")
    if not db.execute(t.pool.delete().where(t.pool.c.name == name)).rowcount:
        raise unknown(name)
    _changed(db, by, "delete_pool", pool=name)


def unknown(name: str) -> NotFound:
    return NotFound(f"there is no pool {name!r}: see `tradewind pools list`")


def _row(name: str, slots: int, description: str | None, include_deferred: bool) -> dict[str, Any]:
    check_name("a pool's name", name, 256)
    check_text(f"the description of the pool {name!r}", description)
    if not -1 <= slots <= MAX_SLOTS:
        raise Invalid(f"the pool {name!r} must have from 0 to {MAX_SLOTS} slots, or -1 for no limit")
    return {"name": name, "slots": slots, "description": description, "include_deferred": include_deferred}


def _changed(db: Connection, by: Actor, event: str, **extra: Any) -> None:
    notices.post(db, "pools")
    record(db, by, event, **extra)
