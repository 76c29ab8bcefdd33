"""Connections and transactions, with the few differences between SQLite and PostgreSQL."""

import contextlib
import functools
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.config.keys import fernet_key
from tradewind.model.errors import Conflict, Invalid, TradewindError
from tradewind.store import tables as t

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

LOCK_TIMEOUT = 30
# Outages that the driver does not class so: a server that only reads, as when it is demoted or out of room, and a
# transaction that was ended for stalling.
_OUTAGE_STATES = ("25006", "25P03")
# A transaction's `application_name` is this, and then the milliseconds for which it may stall.
_YIELDING = "tradewind yields after "
_END_STALLED = sa.text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database()"
    " AND usename = session_user AND xact_start IS NOT NULL AND wait_event_type = 'Client' AND now() - state_change"
    f" > CAST(substring(application_name FROM '^{_YIELDING}([0-9]+)$') AS bigint) * interval '1 ms'"
)


class Unavailable(TradewindError):
    """The database cannot be reached, or cannot write, for now."""


class Store:
    """Every write happens in a visible `with store.write()`, and is durable once that block ends."""

    def __init__(self, url: str, key: Callable[[], str], *, check_connections: bool = True) -> None:
        self.url = self.direct_url = _parse_url(url)
        # Run first in each transaction, to refuse a process that has lost its right to write.
        self.fence: Callable[[Connection], None] | None = None
        self._begin_sql = "BEGIN"
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._key, self._key_fits = key, not self.url.database
        options: dict[str, Any] = {"pool_size": 4, "max_overflow": 40, "pool_use_lifo": True}
        if not self.is_sqlite:
            options |= {"pool_pre_ping": check_connections, "use_native_hstore": False}
            options["connect_args"] = {"connect_timeout": 10}
        elif not self.url.database:
            options = {"poolclass": sa.StaticPool, "connect_args": {"check_same_thread": False}}
        try:
            # Transactions are begun by hand, so that a read costs no BEGIN and no ROLLBACK.
            self.engine = sa.create_engine(
                self.url, isolation_level="AUTOCOMMIT", skip_autocommit_rollback=True, hide_parameters=True, **options
            )
        except ImportError:
            raise Invalid("PostgreSQL needs its driver: install Tradewind with the extra `postgres`") from None
        sa.event.listen(self.engine, "connect", self._configure)
        self._driver: Any = self.engine.dialect.loaded_dbapi

    @classmethod
    def of(cls, settings: Settings, *, check_connections: bool = True) -> "Store":
        """Connect, assuming that the schema is current. `store.schema.open_store` makes sure of that."""
        store = cls(settings.database_url, lambda: fernet_key(settings), check_connections=check_connections)
        if settings.database.direct_url:
            store.direct_url = _parse_url(settings.database.direct_url)
        return store

    def yield_to_others(self, stall_seconds: float) -> None:
        """Have PostgreSQL end a transaction that stalls for this long, so that a frozen process holds nobody up."""
        settings = {
            "application_name": f"'{_YIELDING}{int(stall_seconds * 1000)}'",
            "idle_in_transaction_session_timeout": int(stall_seconds * 1000),
            "lock_timeout": int(stall_seconds * 600),
            # The tables of a fleet swell from nothing in seconds, while statements keep the plans that they began with.
            "enable_seqscan": "off",
            "jit": "off",
        }
        self._begin_sql = "; ".join(["BEGIN", *(f"SET LOCAL {name} = {value}" for name, value in settings.items())])

    def end_stalled(self) -> None:
        """PostgreSQL's own timer does not run within or just after a batch of statements, nor within a reply."""
        if not self.is_sqlite:
            with self.read() as db:
                db.execute(_END_STALLED)

    @contextlib.contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees all that was committed before it."""
        try:
            with self.engine.connect() as db:
                db.info["store"] = self
                try:
                    yield db
                except self._driver.OperationalError:
                    if not self.is_sqlite:
                        db.invalidate()
                    raise
                except (sa.exc.InternalError, self._driver.InternalError) as error:
                    if getattr(refusal := getattr(error, "orig", error), "sqlstate", "") not in _OUTAGE_STATES:
                        raise
                    db.invalidate()
                    raise self._driver.OperationalError(str(refusal)) from error
        except (sa.exc.OperationalError, self._driver.OperationalError) as error:
            cause = str(getattr(error, "orig", error)).strip().splitlines()[0]
            raise Unavailable(f"the database {self.url} failed: {cause}") from error
        except (sa.exc.IntegrityError, self._driver.IntegrityError) as error:
            raise Conflict("the same thing was changed at the same moment by someone else: try again") from error

    @contextlib.contextmanager
    def write(self) -> Iterator[Connection]:
        with self.read() as db:
            driver: Any = db.connection.driver_connection
            after_commit = db.info["after_commit"] = set[Callable[[], None]]()
            self._begin(driver)
            try:
                if self.fence:
                    self.fence(db)
                yield db
                driver.commit()
            except BaseException:
                with contextlib.suppress(self._driver.Error):
                    driver.rollback()
                raise
        for action in after_commit:
            action()

    def _begin(self, driver: Any) -> None:
        if not self.is_sqlite:
            driver.execute(self._begin_sql)
            return
        # SQLite's own wait backs off to 100 ms, so a busy scheduler would starve every other writer.
        deadline = time.monotonic() + LOCK_TIMEOUT
        driver.execute("PRAGMA busy_timeout = 0")
        try:
            while True:
                try:
                    driver.execute("BEGIN IMMEDIATE")
                    return
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(0.0002 if deadline - time.monotonic() > LOCK_TIMEOUT - 1 else 0.005)
        finally:
            driver.execute(f"PRAGMA busy_timeout = {LOCK_TIMEOUT * 1000}")

    def _configure(self, driver: Any, _: object) -> None:
        if self.is_sqlite:
            driver.executescript(
                f"PRAGMA busy_timeout = {LOCK_TIMEOUT * 1000}; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON"
            )
        else:
            if self.direct_url is not self.url:  # A pooler may give each transaction another session.
                driver.prepare_threshold = None
            driver.execute(f"SET TIME ZONE 'UTC'; SET lock_timeout = '{LOCK_TIMEOUT}s'")

    def close(self) -> None:
        self.engine.dispose()

    @property
    def wake_pipe(self) -> Path | None:
        """On SQLite, the named pipe on which the scheduler listens."""
        return Path(f"{self.url.database}-wake") if self.is_sqlite and self.url.database else None

    def wake_scheduler(self) -> None:
        # No reader means no scheduler, and a full pipe means that it has been woken already.
        with contextlib.suppress(OSError):
            if self.wake_pipe:
                pipe = os.open(self.wake_pipe, os.O_WRONLY | os.O_NONBLOCK)
                try:
                    os.write(pipe, b"!")
                finally:
                    os.close(pipe)

    @functools.cached_property
    def _cipher(self) -> "MultiFernet":
        from cryptography.fernet import Fernet, MultiFernet

        try:
            return MultiFernet([Fernet(key.strip()) for key in self._key().split(",")])
        except OSError as error:  # It is generated when it is first needed.
            raise Unavailable(f"keys/fernet.key in TRADEWIND_HOME cannot be used: {error.strerror}") from None
        except ValueError:
            raise Invalid("[core] fernet_key must be 32 bytes in URL-safe base64, or several such keys") from None

    def check_key(self) -> None:
        """Refuse a key that does not open what is stored, as in a new home on an old database."""
        if not self._key_fits:
            suspended = (t.dag_run.c.state == "running") & (t.dag_run.c.id == t.task_instance.c.dag_run_id)
            places = [sa.select(t.task_instance.c.suspension).where(suspended)]
            places += map(sa.select, (t.variable.c.value, t.connection.c.password, t.connection.c.extra))
            with self.read() as db:
                for place in places:
                    if token := db.scalar(place.where(place.selected_columns[0].is_not(None)).limit(1)):
                        self.decrypt(token)
            self._key_fits = True

    def encrypt(self, text: str) -> str:
        self.check_key()
        return self._cipher.encrypt(text.encode()).decode()

    def decrypt(self, token: str) -> str:
        from cryptography.fernet import InvalidToken

        try:
            return self._cipher.decrypt(token).decode()
        except InvalidToken:
            raise Invalid(
                "the database's secrets were encrypted with another key: restore keys/fernet.key in TRADEWIND_HOME, "
                "or set [core] fernet_key to that key. If it is lost, delete the Variables and Connections"
            ) from None


def store_of(db: Connection) -> Store:
    store: Store = db.info["store"]
    return store


def _parse_url(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite":
        return url
    raise Invalid("[database] url must read sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME")
