"""Telling the scheduler what changed: a durable notice in the same transaction, and a wake-up once it commits."""

import contextlib
import os
from collections.abc import Iterable
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.store import tables as t
from tradewind.store.database import WAKE_CHANNEL, Store, Unavailable, store_of
from tradewind.store.statements import Prepared, binds

# "run" carries a run's id; "dag", "assets" and "backfill" a dag_id; "pools" and "code" nothing.
Topic = Literal["run", "dag", "pools", "code", "assets", "backfill"]

_POST = Prepared(lambda _: t.notice.insert().values(binds(t.notice, ["topic", "key"])).inline())
_TAKE = Prepared(lambda _: t.notice.delete().returning(t.notice.c.topic, t.notice.c.key))
_ANY = Prepared(lambda _: sa.select(sa.func.min(t.notice.c.id)))


def post(db: Connection, topic: Topic, keys: Iterable[object] = ("",)) -> None:
    if not _POST.run(db, [{"topic": topic, "key": str(key)} for key in keys]):
        return
    store = store_of(db)
    if store.is_sqlite:
        db.info["after_commit"].add(store.wake_scheduler)
    else:
        db.info["cursor"].execute(f"NOTIFY {WAKE_CHANNEL}")


def waiting(db: Connection) -> bool:
    return _ANY.rows(db)[0][0] is not None


def take(db: Connection) -> set[tuple[Topic, str]]:
    return {(topic, key) for topic, key in _TAKE.rows(db)}


class Listener:
    """A descriptor that becomes readable when a notice has been posted."""

    def __init__(self, store: Store) -> None:
        self._connection: Any = None
        if pipe := store.wake_pipe:
            with contextlib.suppress(FileExistsError):
                os.mkfifo(pipe, 0o600)
            self._fd = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)  # As a writer too, so that it never reads as closed.
            return
        dialect = store.engine.dialect
        self._error = dialect.loaded_dbapi.Error
        arguments, options = dialect.create_connect_args(store.url)
        try:
            self._connection = dialect.connect(*arguments, **{"connect_timeout": 10, **options, "autocommit": True})
            self._connection.execute(f"LISTEN {WAKE_CHANNEL}")
        except self._error as error:
            raise Unavailable(f"the database {store.url} failed: {error}") from error
        self._fd = self._connection.fileno()

    def fileno(self) -> int:
        return self._fd

    def drain(self) -> None:
        if self._connection is None:
            with contextlib.suppress(BlockingIOError):
                os.read(self._fd, 65536)
            return
        try:
            self._connection.pgconn.consume_input()
            while self._connection.pgconn.notifies():
                pass
        except self._error as error:
            raise Unavailable(f"the database stopped sending wake-ups: {error}") from error

    def close(self) -> None:
        if self._connection is None:
            os.close(self._fd)
        else:
            self._connection.close()
