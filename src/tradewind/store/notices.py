"""Telling the scheduler what changed: a durable notice in the same transaction, and a wake-up once it commits."""

import contextlib
import fcntl
import os
from collections.abc import Iterable
from typing import Any, Literal, NoReturn

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.store import tables as t
from tradewind.store.database import WAKE_CHANNEL, Store, Unavailable, store_of
from tradewind.store.statements import Prepared, binds

# "run" carries a run's id; "dag", "assets" and "backfill" a dag_id; "pools" and "code" nothing.
Topic = Literal["run", "dag", "pools", "code", "assets", "backfill"]

_SCHEDULER_LOCK = 0x7363686564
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


class Taken(Unavailable):
    """Two schedulers would each take the other's running tasks for the remains of a crash."""


class Listener:
    """A descriptor that becomes readable when a notice has been posted. A database has one listener at most."""

    def __init__(self, store: Store) -> None:
        self._connection: Any = None
        if pipe := store.wake_pipe:
            with contextlib.suppress(FileExistsError):
                os.mkfifo(pipe, 0o600)
            self._fd = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)  # As a writer too, so that it never reads as closed.
            try:
                fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._refuse(store)
            return
        dialect = store.engine.dialect
        self._error = dialect.loaded_dbapi.Error
        arguments, options = dialect.create_connect_args(store.url)
        try:
            self._connection = dialect.connect(*arguments, **{"connect_timeout": 10, **options, "autocommit": True})
            # With these, the server lets go of the lock within half a minute of this machine's death.
            keepalives = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
            self._connection.execute(f"{keepalives}; LISTEN {WAKE_CHANNEL}")
            (is_ours,) = self._connection.execute(f"SELECT pg_try_advisory_lock({_SCHEDULER_LOCK})").fetchone()
        except self._error as error:
            raise Unavailable(f"the database {store.url} failed: {error}") from error
        self._fd = self._connection.fileno()
        if not is_ours:
            self._refuse(store)

    def _refuse(self, store: Store) -> NoReturn:
        self.close()
        raise Taken(f"another Tradewind is scheduling from {store.url}: stop it, or use another database")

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
