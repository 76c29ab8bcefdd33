"""Variables. Their values are encrypted at rest."""

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.errors import Conflict, NotFound
from tradewind.operations.audit import Actor, record
from tradewind.operations.checks import check_name, check_text
from tradewind.store import tables as t
from tradewind.store.database import store_of
from tradewind.store.statements import Prepared, upsert

_v = t.variable.c
_GET = Prepared(lambda _: sa.select(_v.value).where(_v.key == sa.bindparam("key")))


def get(db: Connection, key: str) -> str | None:
    rows = [] if "\0" in key else _GET.rows(db, key=key)
    return store_of(db).decrypt(rows[0][0]) if rows else None


def keys(db: Connection, prefix: str = "") -> list[str]:
    check_text("a Variable's key", prefix)
    starts = sa.func.substr(_v.key, 1, len(prefix)) == prefix  # LIKE ignores case on SQLite.
    return list(db.scalars(sa.select(_v.key).where(starts).order_by(_v.key)))


def put(db: Connection, by: Actor, key: str, value: str, description: str | None = None) -> None:
    db.execute(upsert(db, t.variable, ["value", "description"]), _row(db, key, value, description))
    record(db, by, "set_variable", key=key)


def create(db: Connection, by: Actor, key: str, value: str, description: str | None = None) -> None:
    if not db.execute(upsert(db, t.variable).returning(_v.key), _row(db, key, value, description)).first():
        raise Conflict(f"the Variable {key!r} exists already: change it, or choose another key")
    record(db, by, "set_variable", key=key)


def delete(db: Connection, by: Actor, key: str) -> bool:
    """Whether there was such a Variable."""
    check_text("a Variable's key", key)
    if not db.execute(t.variable.delete().where(_v.key == key)).rowcount:
        return False
    record(db, by, "delete_variable", key=key)
    return True


def unknown(key: str) -> NotFound:
    return NotFound(f"there is no Variable {key!r}: see `tradewind variables list`")


def _row(db: Connection, key: str, value: str, description: str | None) -> dict[str, str | None]:
    check_name("a Variable's key", key)
    check_text(f"the description of the Variable {key!r}", description)
    return {"key": key, "value": store_of(db).encrypt(value), "description": description}
