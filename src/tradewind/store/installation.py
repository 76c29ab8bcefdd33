"""The few facts about the installation as a whole: the latest snapshot, requests to parse."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.store import tables as t
from tradewind.store.statements import Prepared, binds, upsert

Key = Literal["snapshot", "parsed once", "listeners"]
_PARSE = "parse "
_i = t.installation.c
_GET = Prepared(lambda _: sa.select(_i.value).where(_i.key == sa.bindparam("key")))
_PUT = Prepared(
    lambda dialect: upsert(dialect, t.installation, ["value", "updated_at"]).values(binds(t.installation, _i.keys()))
)
_TAKE_REQUESTS = Prepared(lambda _: t.installation.delete().where(_i.key.like(f"{_PARSE}%")).returning(_i.value))


def get(db: Connection, key: Key) -> str | None:
    rows = _GET.rows(db, key=key)
    return rows[0][0] if rows else None


def put(db: Connection, key: Key, value: str | None, now: datetime) -> None:
    _PUT.run(db, [{"key": key, "value": value, "updated_at": now}])


def request_parse(db: Connection, file: str, now: datetime) -> None:
    _PUT.run(db, [{"key": _PARSE + file, "value": file, "updated_at": now}])


def take_parse_requests(db: Connection) -> list[str]:
    return [file for (file,) in _TAKE_REQUESTS.rows(db)]
