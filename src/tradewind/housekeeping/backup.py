"""Backups. One is a SQLite file, whichever database it came from and whichever it goes into."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.config.keys import fernet_key
from tradewind.config.lock import lock_home
from tradewind.config.settings import Database
from tradewind.housekeeping import archive
from tradewind.model.errors import Conflict, Invalid
from tradewind.operations import audit
from tradewind.operations.audit import Actor
from tradewind.queries.health import SILENCE_LIMIT
from tradewind.store import components
from tradewind.store import tables as t
from tradewind.store.columns import Json
from tradewind.store.database import Store
from tradewind.store.schema import VERSION_TABLE, add_default_pool, open_store

# These describe processes, which a restored installation does not have.
_TRANSIENT = {"component", "lease", "notice", "assignment", "report"}
_TABLES = [table for table in t.metadata.sorted_tables if table.name not in _TRANSIENT]
# A server fills the others by itself, so only rows in these mean that an installation is in use.
_WORK = (t.dag_run, t.variable, t.connection)
_KEY = "backup's fernet key"
OnProgress = Callable[[str, int, int], None]


def back_up(settings: Settings, store: Store, path: Path, with_key: bool, on_progress: OnProgress) -> None:
    """The file appears once it is whole, and holds the database as it was at one moment."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
            draft = Path(folder, "backup.db")
            draft.touch(0o600)
            if store.is_sqlite:
                with store.read() as db:
                    db.exec_driver_sql("VACUUM INTO ?", (str(draft),))
            with _opened(settings, draft) as copy:
                with copy.write() as target, store.read() as db:
                    if not store.is_sqlite:
                        db.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                        try:
                            _copy(db, target, on_progress)
                        finally:
                            db.exec_driver_sql("ROLLBACK")
                    if with_key:
                        store.check_key()
                        target.execute(t.installation.insert(), {"key": _KEY, "value": fernet_key(settings)})
                with copy.read() as db:
                    db.exec_driver_sql("PRAGMA journal_mode = DELETE")  # One file, which opens on any medium.
            _keep(draft, path)
    except OSError as error:
        raise Invalid(f"cannot write {path}: {error.strerror}") from None


def restore(settings: Settings, path: Path, by: Actor, overwrite: bool, on_progress: OnProgress) -> None:
    """In one transaction, so whatever refuses or interrupts it leaves the installation as it was."""
    with (
        _alone(settings),
        tempfile.TemporaryDirectory(dir=settings.home) as folder,
        # A copy, since opening migrates what an older Tradewind wrote.
        _opened(settings, _checked_copy(path, Path(folder, "backup.db"))) as backup,
    ):
        with backup.write() as source:
            taken = t.installation.delete().where(t.installation.c.key == _KEY).returning(t.installation.c.value)
            keys = _keys(settings, backup, source, source.scalar(taken))
        with contextlib.closing(open_store(settings)) as store, store.write() as db, backup.read() as source:
            _refuse_if_in_use(db, overwrite)
            _copy(source, db, on_progress)
            audit.record(db, by, "db_restore", file=path.name)
            if not store.is_sqlite:
                db.exec_driver_sql("ANALYZE")
            if keys:
                _key_file(settings).parent.mkdir(mode=0o700, exist_ok=True)
                (draft := Path(folder, "key")).touch(0o600)
                draft.write_text(keys)
                _keep(draft, _key_file(settings))


def reset(settings: Settings, store: Store) -> None:
    with _alone(settings), store.write() as db:
        _refuse_if_in_use(db, overwrite=True)
        _empty(db)
        for name in archive.names(db):
            db.exec_driver_sql(f'DROP TABLE "{name}"')
        add_default_pool(db, settings)


@contextlib.contextmanager
def _alone(settings: Settings) -> Iterator[None]:
    with lock_home(settings, wait=0) as locked:
        if not locked:
            raise Conflict("a server is running in this home: stop it first")
        yield


def _opened(settings: Settings, path: Path) -> contextlib.closing[Store]:
    url = sa.URL.create("sqlite", database=str(path)).render_as_string()
    return contextlib.closing(open_store(replace(settings, database=Database(url))))


def _keep(draft: Path, path: Path) -> None:
    """So that it outlasts a power cut."""
    for each in (draft, path.parent):
        descriptor = os.open(each, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
        if each is draft:
            draft.replace(path)


def _checked_copy(path: Path, copy: Path) -> Path:
    if Path(f"{path}-wal").exists():
        raise Invalid(f"{path} is a database in use, of which a part is in {path.name}-wal: take `db backup` of it")
    try:
        shutil.copyfile(path, copy)
        with contextlib.closing(sqlite3.connect(copy)) as db:
            db.execute(f"SELECT * FROM {VERSION_TABLE}")
            if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict.splitlines()[-1])
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None
    except sqlite3.DatabaseError as error:
        raise Invalid(f"{path} is not a whole backup ({error}): give a file that `db backup` wrote, unpacked") from None
    return copy


def _key_file(settings: Settings) -> Path:
    return Path(settings.home, "keys", "fernet.key")


def _keys(settings: Settings, backup: Store, source: Connection, brought: str | None) -> str | None:
    """Make sure that the backup's secrets can be read here, and say what the key file must hold for that."""
    own = settings.core.fernet_key or (_key_file(settings).read_text().strip() if _key_file(settings).exists() else "")
    # Those that `rotate-fernet-key` has put aside serve the backups from before it.
    retired = (file.read_text().strip() for file in _key_file(settings).parent.glob("fernet.key.*"))
    for added in [None] if settings.core.fernet_key else [brought, *retired]:
        keys = ",".join(dict.fromkeys(filter(None, f"{own},{added or ''}".split(","))))
        with (
            contextlib.suppress(Invalid),
            contextlib.closing(Store(backup.url.render_as_string(), partial(str, keys))) as trial,
        ):
            trial.check_key()
            if token := source.scalar(sa.select(t.dag_version.c.data).where(~t.dag_version.c.data.startswith("{"))):
                trial.decrypt(token)
            return keys if keys != own else None
    raise Invalid(
        f"the backup's secrets need the key of the installation that it came from: copy its keys/fernet.key to "
        f"{_key_file(settings)}.old, or add it to [core] fernet_key if that is set"
    )


def _refuse_if_in_use(db: Connection, overwrite: bool) -> None:
    c = t.component.c
    live = sa.select(c.kind, c.hostname).where(components.LIVE, c.seen_at > datetime.now(UTC) - SILENCE_LIMIT)
    if found := db.execute(live.where(c.is_shared) if db.dialect.name == "sqlite" else live).first():
        raise Conflict(f"a {found.kind} on {found.hostname} is using this database: stop it first")
    if not overwrite and any(db.scalar(sa.select(sa.exists().select_from(table))) for table in _WORK):
        raise Conflict("this database has runs, Variables or Connections: use an empty one, or add --overwrite")


def _empty(db: Connection) -> None:
    names = [f'"{table.name}"' for table in reversed(t.metadata.sorted_tables)]
    each, at_once = [f"DELETE FROM {name}" for name in names], [f"TRUNCATE {', '.join(names)}"]
    for statement in each if db.dialect.name == "sqlite" else at_once:
        db.exec_driver_sql(statement)


def _copy(source: Connection, target: Connection, on_progress: OnProgress) -> None:
    """Replace all of the target's rows. Rows go from driver to driver, and one of the two is SQLite's."""
    to_sqlite, driver = target.dialect.name == "sqlite", target.connection.cursor()
    _empty(target)
    sizes = [source.execute(sa.select(sa.func.count()).select_from(table)).scalar_one() for table in _TABLES]
    done = 0
    for table in _TABLES:
        columns = ", ".join(f'"{column.name}"' for column in table.c)
        try:
            for rows in _pages(source, table, columns, target.dialect):
                if to_sqlite:
                    marks = ", ".join("?" * len(table.c))
                    driver.executemany(f'INSERT INTO "{table.name}" ({columns}) VALUES ({marks})', rows)
                else:
                    with driver.copy(f'COPY "{table.name}" ({columns}) FROM STDIN') as copy:
                        for row in rows:
                            copy.write_row(row)
                on_progress("rows", done := done + len(rows), sum(sizes))
        except (target.dialect.loaded_dbapi.DataError, target.dialect.loaded_dbapi.IntegrityError) as error:
            raise Invalid(f"a row of {table.name} does not fit this database: {str(error).splitlines()[0]}") from None
    for table in t.metadata.sorted_tables:
        if table.autoincrement_column is not None:
            _continue_ids(source, target, table)


def _pages(source: Connection, table: sa.Table, columns: str, dialect: sa.Dialect) -> Iterator[list[Any]]:
    has_large_rows = table in (t.code, t.log_chunk, t.dag_version, t.xcom)
    writers = [
        None if isinstance(column.type, Json) else column.type.dialect_impl(dialect).bind_processor(dialect)
        for column in table.c
    ]
    for rows in archive.pages(source, f'SELECT {columns} FROM "{table.name}"', 100 if has_large_rows else 2000):
        is_ready = source.dialect.name == "sqlite"  # PostgreSQL reads its texts of times and its 0 and 1 as they are.
        yield rows if is_ready else [[w(x) if w else x for w, x in zip(writers, row, strict=True)] for row in rows]


def _continue_ids(source: Connection, target: Connection, table: sa.Table) -> None:
    """No id is used again, not even that of a row which was deleted before the backup."""
    sequence = f"pg_get_serial_sequence('\"{table.name}\"', 'id')"
    last = 0
    for db in (source, target):
        if db.dialect.name == "sqlite":
            used = db.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table.name,)).scalar()
        else:
            used = db.exec_driver_sql(f"SELECT pg_sequence_last_value({sequence})").scalar()
        last = max(last, used or 0, db.scalar(sa.select(sa.func.max(table.c.id))) or 0)
    if target.dialect.name == "sqlite":
        target.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
        target.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, last))
    elif last:
        target.exec_driver_sql(f"SELECT setval({sequence}, {last:d})")
