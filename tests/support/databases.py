"""The databases that tests run on: SQLite, and PostgreSQL wherever its server programs are installed."""

import contextlib
import glob
import itertools
import os
import shutil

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
