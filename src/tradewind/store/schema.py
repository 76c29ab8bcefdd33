"""Bringing a database's schema up to date."""

import os
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.config.home import make_home
from tradewind.model.dag import DEFAULT_POOL
from tradewind.model.errors import Invalid
from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.statements import upsert

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "tradewind_version"
_MIGRATION_LOCK = 0x7472616465


def open_store(settings: Settings) -> Store:
    """Connect to the installation's database, creating or migrating it first if need be."""
    make_home(settings)
    store = Store.of(settings)
    if store.is_sqlite and store.url.database and not os.path.exists(store.url.database):
        try:
            os.close(os.open(store.url.database, os.O_CREAT, 0o600))
        except OSError as error:
            raise Invalid(f"cannot create the database {error.filename}: {error.strerror}") from None
    if not is_current(store):
        with store.write() as db:
            _migrate(db)
            add_default_pool(db, settings)
    return store


def is_current(store: Store) -> bool:
    with store.read() as db:
        return _revision(db) == revisions()[-1]


def add_default_pool(db: Connection, settings: Settings) -> None:
    slots = settings.core.default_pool_task_slot_count
    db.execute(upsert(db, t.pool), {"name": DEFAULT_POOL, "slots": slots, "description": "Default pool"})


def revisions() -> list[str]:
    """In order. They are read from the files' names, since importing Alembic would double a command's time."""
    return sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def _revision(db: Connection) -> str | None:
    tables = sa.inspect(db).get_table_names()
    if VERSION_TABLE not in tables:
        if "dag_run" in tables:
            raise Invalid(
                "[database] url names a database that Airflow, or something else, already uses. "
                "Tradewind never writes to it: give it an empty database of its own"
            )
        return None
    revision = db.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    if revision is not None and revision not in revisions():
        raise Invalid(f"a newer Tradewind wrote this database (schema {revision}): upgrade Tradewind to open it")
    return revision


def _migrate(db: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    if db.dialect.name == "postgresql":
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
