"""Connections. Their passwords and extras are encrypted at rest."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.model.secrets import ConnectionData
from tradewind.operations.audit import Actor, record
from tradewind.operations.checks import check_text
from tradewind.store import tables as t
from tradewind.store.database import store_of
from tradewind.store.statements import Prepared, upsert

_ENCRYPTED = ("password", "extra")
# The ids that Airflow's model accepts. Its REST API allows fewer.
_ID = re.compile(r"[\w#!\-.:/\\()]{1,250}")
_c = t.connection.c
_GET = Prepared(lambda _: sa.select(t.connection).where(_c.conn_id == sa.bindparam("conn_id")))


def get(db: Connection, conn_id: str) -> ConnectionData | None:
    rows = [] if "\0" in conn_id else _GET.rows(db, conn_id=conn_id)
    return decrypted(db, rows[0]) if rows else None


def decrypted(db: Connection, row: Sequence[Any]) -> ConnectionData:
    fields = dict(zip(_c.keys(), row, strict=False))
    fields.update((name, store_of(db).decrypt(fields[name])) for name in _ENCRYPTED if fields[name])
    return ConnectionData(**fields)


def put(db: Connection, by: Actor, connection: ConnectionData) -> None:
    db.execute(upsert(db, t.connection, _c.keys()[1:]), _row(db, connection))
    record(db, by, "set_connection", connection_id=connection.conn_id)


def create(db: Connection, by: Actor, connection: ConnectionData) -> None:
    if not db.execute(upsert(db, t.connection).returning(_c.conn_id), _row(db, connection)).first():
        raise Conflict(f"the Connection {connection.conn_id!r} exists already: change it, or choose another id")
    record(db, by, "set_connection", connection_id=connection.conn_id)


def create_defaults(db: Connection, by: Actor) -> None:
    """Those with which a provider's client finds its credentials in the environment."""
    kinds = {"aws": "aws", "azure": "azure", "google_cloud": "google_cloud_platform", "kubernetes": "kubernetes"}
    defaults = [ConnectionData(conn_id=f"{name}_default", conn_type=kind) for name, kind in kinds.items()]
    for each in [*defaults, ConnectionData(conn_id="fs_default", conn_type="fs", extra='{"path": "/"}')]:
        if get(db, each.conn_id) is None:
            create(db, by, each)


def delete(db: Connection, by: Actor, conn_id: str) -> None:
    if not db.execute(t.connection.delete().where(_c.conn_id == conn_id)).rowcount:
        raise unknown(conn_id)
    record(db, by, "delete_connection", connection_id=conn_id)


def unknown(conn_id: str) -> NotFound:
    return NotFound(f"there is no Connection {conn_id!r}: see `tradewind connections list`")


def check_extra(conn_id: str, extra: str | None) -> None:
    try:
        msgspec.json.decode(extra or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Invalid(f"the extra of the Connection {conn_id!r} must be a JSON object: {error}") from None


def _row(db: Connection, connection: ConnectionData) -> dict[str, Any]:
    name = f"the Connection {connection.conn_id!r}"
    if not _ID.fullmatch(connection.conn_id):
        raise Invalid(f"the id of {name} must be 1 to 250 letters, digits or characters of _#!-.:/\\()")
    if connection.port is not None and not 0 <= connection.port <= 65535:
        raise Invalid(f"the port of {name} must be from 0 to 65535")
    check_extra(connection.conn_id, connection.extra)
    row = msgspec.structs.asdict(connection)
    for field, value in row.items():
        if field in _ENCRYPTED:
            row[field] = value and store_of(db).encrypt(value)
        elif isinstance(value, str):
            check_text(f"the {field} of {name}", value)
    return row
