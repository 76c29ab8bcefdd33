"""Importing Connections, Variables and pools. What has been changed here since is never overwritten."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.cutover.records import Source
from tradewind.model.dag import DEFAULT_POOL
from tradewind.model.errors import Invalid
from tradewind.operations import connections, pools, variables
from tradewind.operations.audit import Actor
from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.statements import upsert

_KEYS = {"Connection": t.connection.c.conn_id, "Variable": t.variable.c.key, "pool": t.pool.c.name}
_MARK = "imported {} {}"


def _stored(db: Connection, kind: str, name: str) -> Any:
    return db.execute(sa.select(_KEYS[kind].table).where(_KEYS[kind] == name)).first()


def _digest(row: Any) -> str | None:
    """Of the row as it is stored, encrypted, so that it gives no secret away."""
    return hashlib.sha256(repr(tuple(row)).encode()).hexdigest() if row else None


def _mark(db: Connection, kind: str, name: str) -> str | None:
    mark: str | None = db.scalar(sa.select(t.installation.c.value).filter_by(key=_MARK.format(kind, name)))
    return mark


def changed_variables(db: Connection) -> list[str]:
    rows = db.execute(t.variable.select().order_by(t.variable.c.key)).all()
    return [row.key for row in rows if _digest(row) != _mark(db, "Variable", row.key)]


def _offered(source: Source) -> Iterator[tuple[str, str, Any, tuple[Any, ...]]]:
    yield from (("Connection", each.conn_id, connections.put, (each,)) for each in source.connections())
    yield from (("Variable", each[0], variables.put, each) for each in source.variables())
    yield from (("pool", each[0], pools.put, each) for each in source.pools())


def _plain(db: Connection, kind: str, row: Any) -> tuple[Any, ...]:
    if kind == "Connection":
        return (connections.decrypted(db, row),)
    return (row.key, variables.get(db, row.key), row.description) if kind == "Variable" else tuple(row)


def bring(store: Store, source: Source, by: Actor, dry_run: bool) -> Counter[str]:
    counts = Counter[str]()
    store.check_key()
    for kind, name, put, values in _offered(source):
        with store.read() if dry_run else store.write() as db:
            row, mark = _stored(db, kind, name), _mark(db, kind, name)
            is_same = row and _plain(db, kind, row) == values
            if not is_same and _digest(row) != mark and (mark or (kind, name) != ("pool", DEFAULT_POOL)):
                source.left.add(kind, name, "Airflow's differs, but it was set or deleted here, which stands")
                continue
            try:
                if not (is_same or dry_run):
                    put(db, by, *values)
            except Invalid as error:
                source.left.add(kind, name, str(error))
                continue
            counts[f"{kind}s"] += not is_same
            if not dry_run and (digest := _digest(_stored(db, kind, name))) != mark:
                db.execute(upsert(db, t.installation, ["value"]), {"key": _MARK.format(kind, name), "value": digest})
    return counts
