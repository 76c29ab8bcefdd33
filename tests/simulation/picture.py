"""What the database holds at one moment, as far as the invariants care."""

from collections import namedtuple

import sqlalchemy as sa

from tradewind.model.states import ACTIVE, FINISHED
from tradewind.store import dags
from tradewind.store import tables as t
from tradewind.store.statements import Prepared


def _reader(table, names, where=None):
    row, query = namedtuple(table.name, names), sa.select(*table.c[tuple(names.split())]).order_by(*table.primary_key)
    statement = Prepared(lambda _: query if where is None else query.where(table.c[where] == sa.bindparam("key")))
    return row, lambda db, key=None, kind=row: [kind(*values) for values in statement.rows(db, key=key)]


_, _runs = _reader(
    t.dag_run, "id revision dag_id run_id run_type state logical_date run_after backfill_id version_id snapshot reason"
)
_row, _instances = _reader(
    t.task_instance,
    "dag_run_id serial task_id map_index state try_number max_tries launch pool pool_slots reason wake_at suspension",
    "dag_run_id",
)
_, _dags = _reader(t.dag, "dag_id is_paused has_import_errors")
_, _pools = _reader(t.pool, "name slots include_deferred")
_, _holds = _reader(t.hold, "id dag_id run_id task_id expires_at")
_, _xcoms = _reader(t.xcom, "dag_run_id task_id key value")
_, _events = _reader(t.asset_event, "id asset_id extra")
_, _assets = _reader(t.asset, "id name")
_, _deliveries = _reader(t.asset_delivery, "dag_id event_id dag_run_id")


class InstanceRow(_row):
    @property
    def is_active(self):
        return self.state in ACTIVE

    @property
    def is_finished(self):
        return self.state in FINISHED

    @property
    def has_begun(self):
        return self.is_active or self.suspension is not None


class Picture:
    """Only what may differ from the picture `before` is read again."""

    def __init__(self, db, before=None, everything=True):
        self.runs = {row.id: row for row in _runs(db)}
        self.changed = [run for run in self.runs.values() if not before or before.runs.get(run.id) != run]
        self.xcoms = set(_xcoms(db))
        kept = ("instances", "definitions", "dags", "pools", "holds", "events", "assets", "deliveries")
        vars(self).update({name: getattr(before, name, {}) for name in kept})
        if self.changed or everything:
            self.instances = {run: self.instances.get(run) for run in self.runs}
            for run in self.changed:
                self.instances[run.id] = {row.serial: row for row in _instances(db, run.id, InstanceRow)}
                if run.version_id not in self.definitions:
                    self.definitions[run.version_id] = dags.version(db, run.version_id).dag
            self.events = {row.id: row for row in _events(db)}
            self.deliveries = {(row.dag_id, row.event_id): row.dag_run_id for row in _deliveries(db)}
            self.dags = {row.dag_id: row for row in _dags(db)}
        if everything:
            self.pools = {row.name: row for row in _pools(db)}
        if everything or self.holds:
            self.holds = _holds(db)
        if any(event.asset_id not in self.assets for event in self.events.values()):
            self.assets = dict(_assets(db))

    def all_instances(self):
        return (row for rows in self.instances.values() for row in rows.values())

    def instance_of(self, attempt):
        return self.instances.get(attempt.run, {}).get(attempt.serial)

    def definition_of(self, row):
        return self.definitions[self.runs[row.dag_run_id].version_id]

    def task_of(self, row):
        return next((task for task in self.definition_of(row).tasks if task.task_id == row.task_id), None)

    def states(self):
        runs = {(run.dag_id, run.run_id): run.state for run in self.runs.values()}
        return runs | {(row.dag_run_id, row.serial): (row.state, row.launch) for row in self.all_instances()}
