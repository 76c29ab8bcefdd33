"""Creating the runs that a DAG's schedule calls for."""

import functools
from collections.abc import Iterator
from datetime import timedelta

import msgspec
import sqlalchemy as sa

from tradewind.model.jobs import ListSlots
from tradewind.model.requests import Result
from tradewind.model.states import RunType
from tradewind.operations import runs as run_operations
from tradewind.rules import reasons
from tradewind.rules.state import Run
from tradewind.scheduler.context import Context
from tradewind.scheduler.dag_state import DagState
from tradewind.schedules import Custom, Slot
from tradewind.store import tables as t
from tradewind.store.statements import Prepared, binds

# A slot that is taken up later than this was missed, and the schedule is asked what it wants done about that.
_ON_TIME = timedelta(seconds=2)
_ASK_AGAIN = timedelta(seconds=60)
_LOOK_AGAIN = timedelta(days=1)
_CUSTOM_BATCH = 32
# So that a long catchup over slots that already have runs does not stall everything else.
_MOST_PER_STEP = 200
_LOST = "The scheduled run"
_COLUMNS = ["last_slot", "next_run_after", "next_interval_start", "next_interval_end", "warning"]
_STORE = Prepared(
    lambda _: t.dag.update().where(t.dag.c.dag_id == sa.bindparam("the_dag")).values(binds(t.dag, _COLUMNS))
)


class Slots:
    def __init__(self, context: Context) -> None:
        self._c = context
        self._asking: set[str] = set()
        self._failures: dict[str, str] = {}

    def due_runs(self, dag: DagState, may_create: bool) -> Iterator[Run]:
        """The caller starts or queues each run before it asks for the next."""
        c = self._c
        for _ in range(_MOST_PER_STEP):
            slot = self._next(dag)
            if not (slot and slot.run_after <= c.now and may_create and dag.has_room):
                wake_at = slot.run_after if slot and slot.run_after > c.now else None
                break
            record = run_operations.record_for(dag.version.dag, RunType.SCHEDULED, slot, "timetable")
            if not (run := run_operations.begin(c.db, record, dag.version, c.now)):
                # Under another profile, the run before may have taken this id for another logical date.
                record.run_id = run_operations.default_run_id(RunType.SCHEDULED, slot.start, unique=True)
                run = run_operations.begin(c.db, record, dag.version, c.now)
            if run:
                yield run
            else:
                self._note_clash(dag, slot)
            dag.last_slot = slot
            dag.slots = (dag.slots[0][1:], dag.slots[1]) if dag.slots and dag.slots[0][1:] else None
        else:
            wake_at = c.now + timedelta(milliseconds=1)
        if dag.version.dag.schedule.summary:
            c.timers.set(min(wake_at or c.now + _LOOK_AGAIN, c.now + _LOOK_AGAIN), (self._tend, dag.dag_id))
        self._store(dag, slot)

    def _tend(self, dag_id: str) -> None:
        self._c.untended[dag_id] = None

    def _next(self, dag: DagState) -> Slot | None:
        c, schedule = self._c, dag.version.dag.schedule
        if dag.slots and dag.slots[0] and not dag.bounds.catchup:
            (slot, *_), known_since = dag.slots
            if c.now - max(slot.run_after, known_since) > _ON_TIME:
                dag.slots = None
        if dag.slots is None and not dag.obstacle and not dag.version.dag.profile.unsettled:
            if not isinstance(schedule, Custom):
                dag.slots = list(filter(None, [schedule.next_slot(dag.last_slot, dag.bounds, c.now)])), c.now
            elif dag.dag_id not in self._asking and c.is_current(dag.version.source):
                count = _CUSTOM_BATCH if dag.bounds.catchup else 1
                job = ListSlots(schedule=schedule, bounds=dag.bounds, last=dag.last_slot, count=count)
                self._asking.add(dag.dag_id)
                c.query(job, functools.partial(self._on_slots, dag, dag.version))
        return dag.slots[0][0] if dag.slots and dag.slots[0] else None

    def _on_slots(self, dag: DagState, version: object, result: Result) -> None:
        c = self._c
        self._asking.discard(dag.dag_id)
        self._failures.pop(dag.dag_id, None)
        if dag.version is version:
            dag.slots = [] if result.error else msgspec.msgpack.decode(result.value, type=list[Slot]), c.now
            if result.error:
                self._failures[dag.dag_id] = f"No run is scheduled, since the timetable failed: {result.error}"
            if not dag.slots[0]:  # An author's timetable may have more to give later.
                c.timers.set(c.now + (_ASK_AGAIN if result.error else 10 * _ASK_AGAIN), (self._ask_again, dag))
        self._tend(dag.dag_id)

    def _ask_again(self, dag: DagState) -> None:
        dag.slots = None
        self._tend(dag.dag_id)

    def _note_clash(self, dag: DagState, slot: Slot) -> None:
        run = t.dag_run.c
        query = sa.select(t.dag_run).where(run.dag_id == dag.dag_id, run.logical_date == slot.start)
        other = self._c.db.execute(query).first()
        if other and (other.data_interval_start, other.data_interval_end) != (slot.start, slot.end):
            dag.warning = (
                f"{_LOST} for {reasons.when(slot.start)} to {reasons.when(slot.end)} was not created: run "
                f"{other.run_id} has that logical date, with another interval. Delete it and backfill the date."
            )

    def _store(self, dag: DagState, slot: Slot | None) -> None:
        lost = dag.warning if dag.warning and dag.warning.startswith(_LOST) else None
        warning = self._failures.get(dag.dag_id) or dag.version.dag.schedule.warning(self._c.now) or lost
        warning = dag.version.dag.profile.unsettled or warning
        coming = (slot.run_after, slot.start, slot.end) if slot else (None, None, None)
        values = (dag.last_slot, *coming, warning)
        if values != dag.stored_slots:
            dag.stored_slots = values
            _STORE.run(self._c.db, [dict(zip(_COLUMNS, values, strict=True), the_dag=dag.dag_id)])
