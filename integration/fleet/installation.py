"""A fleet of real processes, driven like the `server` of the other tests."""

import contextlib

import psycopg
from psycopg.rows import namedtuple_row

from acceptance.fleet import WHOLE, Fleet
from tests.support.server import Server, until


class Installation(Server):
    def __init__(self, database_url, settings=None, broker="redis", env=None, **sizes):
        super().__init__(settings, database_url=database_url, env=env)
        self.database_url = database_url
        self.fleet = Fleet(self.env, broker, WHOLE | {kind.replace("_", "-"): n for kind, n in sizes.items()})

    def __enter__(self):
        with contextlib.ExitStack() as failing:
            failing.callback(self.kill)
            self.fleet.start_all()
            self.log_in()
            servers = sum(not name.startswith("worker") for name in self.fleet.components)
            until(
                "all to join", lambda: len(self.sql("SELECT id FROM component WHERE ended_at IS NULL")) >= servers, 120
            )
            for name in self.fleet.components:
                if name.startswith("worker"):
                    until(name, lambda name=name: "is ready" in self.fleet.output(name), 120)
            failing.pop_all()
        return self

    def check_alive(self):
        for name, process in self.fleet.running.items():
            assert process.poll() is None, f"{name} has ended:\n{self.fleet.output(name)}"

    def kill(self):
        self.fleet.close()

    def sql(self, query, *values):
        with psycopg.connect(self.database_url, autocommit=True, row_factory=namedtuple_row) as db:
            cursor = db.execute(query, values or None, prepare=False)
            return cursor.fetchall() if cursor.description else []

    def name_of(self, pid):
        """The component that is, or has started, this process."""
        return next(name for name in self.fleet.components if pid in [each.pid for each in self.fleet.tree(name)])
