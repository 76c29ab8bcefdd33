"""The store as one question sees it. Each thing is read once, and of a large run only what decides its course."""

import functools
from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.insights.why.findings import Subject
from tradewind.model.errors import unknown_run
from tradewind.model.states import ACTIVE, PARKED, RunState, TaskState
from tradewind.operations import holds
from tradewind.rules.holds import Hold
from tradewind.rules.state import Instance, Run, RunRecord, Suspension
from tradewind.store import dags, rights, runs
from tradewind.store import tables as t
from tradewind.store.database import store_of
from tradewind.store.statements import Prepared

_r, _i = t.dag_run.c, t.task_instance.c
_STATES = {None: None} | {state.value: state for state in TaskState}
_OUTLINE = Prepared(
    lambda _: (
        sa.select(_i.serial, _i.task_id, _i.map_index, _i.state, sa.type_coerce(_i.skips, sa.Text))
        .where(_i.dag_run_id == sa.bindparam("run"))
        .order_by(_i.serial)
    )
)
_HIDDEN = "a DAG that you may not read"


class Holder(NamedTuple):
    """The instances of one task in one run that occupy something."""

    dag_id: str
    run_id: str
    backfill_id: int | None
    task_id: str
    pool: str
    state: str
    instances: int
    slots: int
    since: datetime
    first_index: int

    @property
    def subject(self) -> Subject:
        return Subject(self.dag_id, self.run_id, self.task_id, self.first_index)


class Scene:
    def __init__(self, db: Connection, settings: Settings, now: datetime) -> None:
        self.db, self.settings, self.now = db, settings, now
        self.dag = functools.cache(self._dag)
        self.record = functools.cache(self._record)
        self._readable = rights.readable(db)
        self._runs: dict[int, Run] = {}
        self.samples = functools.cache(self._samples)

    def shows(self, dag_id: str) -> bool:
        """Whether whoever asks may read this DAG."""
        return dag_id != _HIDDEN and dag_id in self._readable

    def _dag(self, dag_id: str) -> Any:
        return self.db.execute(sa.select(t.dag).where(t.dag.c.dag_id == dag_id)).first()

    def records(self, *conditions: Any, latest_first: bool = False, limit: int | None = None) -> list[RunRecord]:
        order = [column.desc() if latest_first else column for column in (_r.run_after, _r.id)]
        query = sa.select(*runs.RECORD_COLUMNS).where(*conditions).order_by(*order).limit(limit)
        return [runs.as_record(row) for row in self.db.execute(query)]

    def _record(self, dag_id: str, run_id: str) -> RunRecord:
        for record in self.records(_r.dag_id == dag_id, _r.run_id == run_id):
            return record
        raise unknown_run(dag_id, run_id)

    def run(self, record: RunRecord) -> Run:
        """Its instances have their states alone: see `in_full`."""
        return self._runs.get(record.id) or self._runs.setdefault(record.id, self._outline(record))

    def _outline(self, record: RunRecord) -> Run:
        instances = [
            Instance(
                serial=serial,
                task_id=task_id,
                map_index=map_index,
                state=_STATES[state],
                skips=skips and msgspec.json.decode(skips, type=tuple[str, ...]),
            )
            for serial, task_id, map_index, state, skips in _OUTLINE.rows(self.db, run=record.id)
        ]
        return Run(record, dags.version(self.db, record.version_id).graph, instances)

    def in_full(self, run: Run, instance: Instance) -> Instance:
        columns = _i[Instance.__struct_fields__]
        row = self.db.execute(sa.select(*columns).where(_i.dag_run_id == run.record.id, _i.serial == instance.serial))
        if (values := row.mappings().first()) is None:
            raise unknown_run(run.record.dag_id, run.record.run_id)
        token = values["suspension"]
        suspension = token and msgspec.json.decode(store_of(self.db).decrypt(token), type=Suspension)
        return Instance(**{**values, "state": _STATES[values["state"]], "suspension": suspension})

    def _samples(self, run: Run, task_id: str) -> list[Instance]:
        """A task's first instance in each state. It speaks for the others, however many they are."""
        first: dict[TaskState | None, Instance] = {}
        for instance in run.by_task.get(task_id, {}).values():
            first.setdefault(instance.state, instance)
        return [instance for state, instance in first.items() if state is not TaskState.REMOVED]

    @functools.cached_property
    def holds(self) -> list[Hold]:
        return [hold for hold in holds.stored(self.db) if not (hold.expires_at and hold.expires_at <= self.now)]

    @functools.cached_property
    def holders(self) -> list[Holder]:
        """Those that have held on longest come first."""
        keys = (_r.dag_id, _r.run_id, _r.backfill_id, _i.task_id, _i.pool, _i.state)
        since = sa.func.min(sa.func.coalesce(_i.queued_dttm, _i.start_date))
        query = (
            sa.select(*keys, sa.func.count(), sa.func.sum(_i.pool_slots), since, sa.func.min(_i.map_index))
            .select_from(t.dag_run.join(t.task_instance))
            .where(_r.state == RunState.RUNNING, _i.state.in_([*ACTIVE, *PARKED]))
        )
        holders = map(Holder._make, self.db.execute(query.group_by(*keys).order_by(since)))
        return [h if self.shows(h.dag_id) else h._replace(dag_id=_HIDDEN, run_id="(hidden)") for h in holders]


def subject_of(record: RunRecord, instance: Instance | None = None) -> Subject:
    return Subject(record.dag_id, record.run_id, *((instance.task_id, instance.map_index) if instance else ()))


def tally(instances: Any) -> str:
    counts = Counter(instance.state or "not started" for instance in instances)
    return ", ".join(f"{count} {state}" for state, count in counts.most_common())
