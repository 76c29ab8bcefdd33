"""Telling the scheduler what changed: a durable notice in the same transaction, and a wake-up once it commits."""

import contextlib
import fcntl
import os
from collections.abc import Iterable
from typing import Any, Literal, NoReturn

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.store import tables as t
from tradewind.store.database import Store, Unavailable, store_of
from tradewind.store.statements import Prepared, binds

# "run" carries a run's id, and "trigger" also an instance's serial; "dag", "assets", "backfill" and "watched" a dag_id.
Topic = Literal["run", "trigger", "dag", "assets", "backfill", "watched", "pools", "slots", "code", "members", "holds"]
# The recipient while no component asks for copies: the scheduler of `standalone` or of a local run.
SOLE = 0
LISTENERS = ("scheduler", "triggerer")
NOTICE_CHANNEL, NEWS_CHANNEL = "tradewind", "tradewind_news"

_SCHEDULER_LOCK = 0x7363686564
_n, _c = t.notice.c, t.component.c


def _post_to_all(_: object) -> sa.Insert:
    listens = _c.is_shared & sa.or_(*(_c.kind == kind for kind in LISTENERS)) & _c.ended_at.is_(None)
    listeners = sa.select(sa.literal_column("1")).subquery().outerjoin(t.component, listens)
    copies = sa.select(
        sa.func.coalesce(_c.id, sa.literal_column(str(SOLE))), *binds(t.notice, ["topic", "key"]).values()
    )
    return t.notice.insert().from_select(["recipient", "topic", "key"], copies.select_from(listeners)).inline()


_POST = Prepared(_post_to_all)
_POST_TO = Prepared(lambda _: t.notice.insert().values(binds(t.notice, ["recipient", "topic", "key"])).inline())
_TAKE = Prepared(lambda _: t.notice.delete().where(_n.recipient == sa.bindparam("to")).returning(_n.topic, _n.key))
_ANY = Prepared(lambda _: sa.select(sa.func.min(_n.id)))


def post(db: Connection, topic: Topic, keys: Iterable[object] = ("",), to: int | None = None) -> None:
    rows = [{"recipient": to, "topic": topic, "key": str(key)} for key in keys]
    if (_POST if to is None else _POST_TO).run(db, rows):
        wake(db, NOTICE_CHANNEL)


def wake(db: Connection, channel: str) -> None:
    """Call it after a prepared statement of the same transaction."""
    store = store_of(db)
    if store.is_sqlite:
        db.info["after_commit"].add(store.wake_scheduler)
    else:
        db.info["cursor"].execute(f"NOTIFY {channel}")


def waiting(db: Connection) -> bool:
    return _ANY.rows(db)[0][0] is not None


def take(db: Connection, recipient: int = SOLE) -> set[tuple[Topic, str]]:
    return {(topic, key) for topic, key in _TAKE.rows(db, to=recipient)}


class Taken(Unavailable):
    """`standalone` takes all running tasks for its own, so it shares its database with no other scheduler."""


class Listener:
    """A descriptor that becomes readable when a notice or news has been posted. Only `shared` ones can be several."""

    def __init__(self, store: Store, shared: bool = False, news: bool = True) -> None:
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
        arguments, options = dialect.create_connect_args(store.direct_url)
        try:
            self._connection = dialect.connect(*arguments, **{"connect_timeout": 10, **options, "autocommit": True})
            # With these, the server lets go of the lock within half a minute of this machine's death.
            keepalives = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
            self._connection.execute(f"{keepalives}; LISTEN {NOTICE_CHANNEL}" + f"; LISTEN {NEWS_CHANNEL}" * news)
            (is_ours,) = self._connection.execute(
                f"SELECT pg_try_advisory_lock{'_shared' * shared}({_SCHEDULER_LOCK})"
            ).fetchone()
        except self._error as error:
            raise Unavailable(f"the database {store.url} failed: {error}") from error
        self._fd = self._connection.fileno()
        if not is_ours:
            self._refuse(store)

    def _refuse(self, store: Store) -> NoReturn:
        self.close()
        raise Taken(
            f"another Tradewind is scheduling from {store.url}: stop it, or use another database. "
            "Several schedulers need PostgreSQL, and `tradewind scheduler` for each"
        )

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
