"""Importing Connections, Variables and pools. What has been changed here since is never overwritten."""

import contextlib
import hashlib
import json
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
from tradewind.store.database import Store, store_of
from tradewind.store.statements import upsert

_KEYS = {"Connection": t.connection.c.conn_id, "Variable": t.variable.c.key, "pool": t.pool.c.name}
_MARK = "imported {} {}"


def stored(db: Connection, kind: str, name: str) -> tuple[Any, ...] | None:
    if not (row := db.execute(sa.select(_KEYS[kind].table).where(_KEYS[kind] == name)).first()):
        return None
    if kind == "Connection":
        return (connections.decrypted(db, row),)
    return (row.key, variables.get(db, row.key), row.description) if kind == "Variable" else tuple(row)


def digest(values: tuple[Any, ...] | None) -> str | None:
    return hashlib.sha256(repr([_unspaced(value) for value in values]).encode()).hexdigest() if values else None


def _unspaced(value: Any) -> Any:
    """Airflow 3's API writes a Variable's JSON anew."""
    try:
        return json.dumps(json.loads(value))
    except (TypeError, ValueError, RecursionError):
        return value


def agreed(db: Connection, kind: str, name: str) -> str | None:
    """The digest of what both engines had when they last agreed. It is stored encrypted, to give no secret away."""
    mark = db.scalar(sa.select(t.installation.c.value).filter_by(key=_MARK.format(kind, name)))
    with contextlib.suppress(Invalid):  # Its key has been lost.
        return store_of(db).decrypt(mark) if mark else None
    return None


def agree(db: Connection, kind: str, name: str, values: tuple[Any, ...] | None) -> None:
    mark = store_of(db).encrypt(text) if (text := digest(values)) else None
    db.execute(upsert(db, t.installation, ["value"]), {"key": _MARK.format(kind, name), "value": mark})


def _offered(source: Source) -> Iterator[tuple[str, str, Any, tuple[Any, ...]]]:
    yield from (("Connection", each.conn_id, connections.put, (each,)) for each in source.connections())
    yield from (("Variable", each[0], variables.put, each) for each in source.variables())
    yield from (("pool", each[0], pools.put, each) for each in source.pools())


def bring(store: Store, source: Source, by: Actor, dry_run: bool) -> Counter[str]:
    counts = Counter[str]()
    store.check_key()
    for kind, name, put, values in _offered(source):
        with store.read() if dry_run else store.write() as db:
            ours, mark = stored(db, kind, name), agreed(db, kind, name)
            is_same = ours == values
            if not is_same and digest(ours) != mark and (mark or (kind, name) != ("pool", DEFAULT_POOL)):
                source.left.add(kind, name, "Airflow's differs, but it was set or deleted here, which stands")
                continue
            try:
                if not (is_same or dry_run):
                    put(db, by, *values)
            except Invalid as error:
                source.left.add(kind, name, str(error))
                continue
            counts[f"{kind}s"] += not is_same
            if not dry_run and digest(ours := stored(db, kind, name)) != mark:
                agree(db, kind, name, ours)
    return counts
