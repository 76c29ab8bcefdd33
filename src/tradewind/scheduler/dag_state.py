"""What the scheduler keeps of a DAG."""

from collections import Counter, OrderedDict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.rules.state import RunRecord
from tradewind.schedules import Bounds, Slot
from tradewind.store import dags
from tradewind.store import tables as t
from tradewind.store.statements import Prepared

_d = t.dag.c
_READ = Prepared(
    lambda _: sa.select(
        *_d["version_id", "is_paused", "is_stale", "has_import_errors", "last_parse_duration", "last_slot", "warning"],
        *_d["cutover", "is_draining"],
    ).where(_d.dag_id == sa.bindparam("dag_id"))
)


class RunQueue:
    """Queued runs in the order in which they start: a backfill's by logical date, others by when they are due."""

    def __init__(self) -> None:
        self.runs: OrderedDict[int, RunRecord] = OrderedDict()
        self._is_sorted = True
        # The reason that all of them have been given, except for those added since.
        self.explained: str | None = None
        self.added: list[RunRecord] = []

    def add(self, record: RunRecord) -> None:
        if self.runs and _start_order(record) < _start_order(self.runs[next(reversed(self.runs))]):
            self._is_sorted = False
        self.runs[record.id] = record
        self.added.append(record)

    def in_order(self, backwards: bool) -> Iterator[RunRecord]:
        if not self._is_sorted:
            self.runs = OrderedDict((record.id, record) for record in sorted(self.runs.values(), key=_start_order))
            self._is_sorted = True
        return reversed(self.runs.values()) if backwards else iter(self.runs.values())


def _start_order(record: RunRecord) -> tuple[datetime, int]:
    return (record.logical_date if record.backfill_id else None) or record.run_after, record.id


class DagState:
    def __init__(self, db: Connection, dag_id: str, row: Any) -> None:
        self.dag_id = dag_id
        # Runs by backfill; the DAG's own are under None.
        self.queued: dict[int | None, RunQueue] = {}
        self.running: Counter[int | None] = Counter()
        self.running_ids: set[int] = set()
        self.unpinned: set[int] = set()
        self._take(db, row)

    @classmethod
    def load(cls, db: Connection, dag_id: str) -> "DagState | None":
        rows = _READ.rows(db, dag_id=dag_id)
        return cls(db, dag_id, rows[0]) if rows else None

    def refresh(self, db: Connection) -> bool:
        """Read the DAG again, and say whether it still exists."""
        for row in _READ.rows(db, dag_id=self.dag_id):
            self._take(db, row)
            return True
        return False

    def _take(self, db: Connection, row: Any) -> None:
        version_id, self.is_paused, self.is_stale, self.is_broken, self.parse_seconds, self.last_slot, self.warning = (
            row[:-2]
        )
        cutover, self.pauses_when_idle = row[-2:]
        # A DAG that is Airflow's stays paused, whatever its flag says. One on its way back only finishes its runs.
        self.why_paused = f"the DAG {cutover}" if cutover and not cutover.starts_runs else None
        self.why_paused = self.why_paused or ("the DAG is paused" if self.is_paused else None)
        self.is_paused = bool(self.why_paused)
        self.is_draining = bool(self.pauses_when_idle or (cutover and not cutover.creates_runs))
        self.version = dags.version(db, version_id)
        dag = self.version.dag
        self.bounds = Bounds(dag.start_date, dag.end_date, dag.catchup)
        self.run_limit = dag.run_limit
        # The coming slots and when they were worked out, or None if that is yet to be done.
        self.slots: tuple[list[Slot], datetime] | None = None
        self.stored_slots: object = None
        self.has_new_events = dag.asset_condition is not None
        self.may_have_missed_events = dag.catchup and dag.profile.airflow_version == 3
        self.backfills: dict[int, Any] = {}

    @property
    def has_room(self) -> bool:
        return self.running[None] + (len(self.queued[None].runs) if None in self.queued else 0) < self.run_limit

    @property
    def obstacle(self) -> str | None:
        """Why the DAG's latest version cannot be run."""
        if self.is_stale:
            return "no file defines the DAG any more"
        return "the DAG's file has an import error" if self.is_broken else None
