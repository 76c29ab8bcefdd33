"""Calls that are owed to plugins' listeners for assets and import errors, which belong to no run."""

from collections.abc import Iterable
from datetime import datetime

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.jobs import Announce
from tradewind.store import installation
from tradewind.store import tables as t
from tradewind.store.statements import Prepared, binds

_a = t.announcement.c
_ADD = Prepared(lambda _: t.announcement.insert().values(binds(t.announcement, ["job"])))
_OLDEST = Prepared(lambda _: sa.select(_a.id, _a.job).order_by(_a.id).limit(1))


def heard(db: Connection) -> list[str]:
    """The topics that some plugin listens to, as the latest parse found."""
    return (installation.get(db, "listeners") or "").split()


def set_heard(db: Connection, topics: Iterable[str], now: datetime) -> None:
    installation.put(db, "listeners", " ".join(topics), now)


def post(db: Connection, job: Announce) -> None:
    if job.topic in heard(db):
        _ADD.run(db, [{"job": msgspec.json.encode(job).decode()}])


def oldest(db: Connection) -> tuple[int, Announce] | None:
    return next(((key, msgspec.json.decode(job, type=Announce)) for key, job in _OLDEST.rows(db)), None)


def remove(db: Connection, key: int) -> None:
    db.execute(t.announcement.delete().where(_a.id == key))
