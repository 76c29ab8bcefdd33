"""The databases that tests run on: SQLite, and PostgreSQL wherever its server programs are installed."""

import contextlib
import glob
import itertools
import os
import shutil
import sqlite3

import psycopg

from acceptance.engine import scratch_postgres
from tradewind.config import load_settings
from tradewind.store import tables
from tradewind.store.schema import add_default_pool, open_store

_HAS_POSTGRES = shutil.which("initdb") or glob.glob("/usr/lib/postgresql/*/bin/initdb")
# CI must fail, not quietly test less, if PostgreSQL is missing there.
AVAILABLE = ["sqlite", "postgresql"] if _HAS_POSTGRES or os.environ.get("CI") else ["sqlite"]


class Postgres(contextlib.ExitStack):
    def __enter__(self):
        super().__enter__()
        self.url = self.enter_context(scratch_postgres())
        self._numbers = itertools.count()
        self._reused = self.new_database()
        return self

    def new_database(self):
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url.rpartition('/')[0]}/{name}"

    def emptied_database(self, home):
        """Emptying one database takes a tenth of the time of making another."""
        settings = load_settings({"TRADEWIND_HOME": str(home), "TRADEWIND__DATABASE__URL": self._reused})
        with contextlib.closing(open_store(settings)) as store, store.write() as db:
            deletions = (f'DELETE FROM "{table.name}"' for table in reversed(tables.metadata.sorted_tables))
            db.exec_driver_sql(";".join(deletions))
            db.exec_driver_sql("SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S'")
            add_default_pool(db, settings)
        return self._reused


@contextlib.contextmanager
def outage(url):
    """SQLite stays locked; PostgreSQL drops its clients and lets none in."""
    address, _, name = url.rpartition("/")
    if url.startswith("sqlite"):
        with contextlib.closing(sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            yield
        return
    with psycopg.connect(f"{address}/postgres", autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])
        yield
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
