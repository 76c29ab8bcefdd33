"""The one database of a simulation, in which any commit can be made to fail, or to succeed unbeknown to its maker."""

import contextlib
import copy

from cryptography.fernet import Fernet

from tradewind.store import tables as t
from tradewind.store.database import Store


class Crash(BaseException):
    """The process is gone."""


class Database(Store):
    def __init__(self, url):
        key = Fernet.generate_key().decode()
        super().__init__(url, lambda: key, check_connections=False)
        t.metadata.create_all(self.engine)
        self.check_key()
        with self.read() as db:
            self._sqlite = db.connection.driver_connection if self.is_sqlite else None
        # For each of the next transactions: None, or "before" or "after" its commit and an error. Copies share it.
        self.fates = []

    def connect(self):
        """Each process has a fence of its own."""
        return copy.copy(self)

    @contextlib.contextmanager
    def write(self):
        moment, error = (self.fates and self.fates.pop(0)) or (None, None)
        with super().write() as db:
            yield db
            if moment == "before":
                raise error
        if moment == "after":
            raise error

    def writes(self):
        """A count of the rows written so far, where the database keeps one."""
        return self._sqlite and self._sqlite.total_changes

    def empty(self):
        self.fates.clear()
        restart = "SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S'"
        with self.write() as db:
            cursor = db.connection.cursor()
            for table in reversed(t.metadata.sorted_tables):
                cursor.execute(f'DELETE FROM "{table.name}"')
            cursor.execute("DELETE FROM sqlite_sequence" if self.is_sqlite else restart)

    def dump(self):
        with self.read() as db:
            cursor = db.connection.cursor()
            return {name: repr(cursor.execute(f'SELECT * FROM "{name}"').fetchall()) for name in t.metadata.tables}
