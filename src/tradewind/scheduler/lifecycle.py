"""Runs from queued to ended: which may start, on which code, and what follows their end."""

import functools
from collections.abc import Iterable
from datetime import timedelta
from itertools import chain
from typing import Any, Protocol

import msgspec
import sqlalchemy as sa

from tradewind.model.jobs import InferInterval
from tradewind.model.orders import Retire
from tradewind.model.requests import Result
from tradewind.model.states import ACTIVE, UNFINISHED_RUNS, RunState, TaskState
from tradewind.operations import backfills as backfill_operations
from tradewind.operations import dags as dag_operations
from tradewind.operations import draining
from tradewind.operations import runs as run_operations
from tradewind.operations.audit import Actor
from tradewind.rules import attempts, mapping, progress, reasons
from tradewind.rules.state import Instance, Run, RunRecord
from tradewind.scheduler import asset_runs
from tradewind.scheduler.context import Context
from tradewind.scheduler.dag_state import DagState, RunQueue
from tradewind.scheduler.dispatch import Dispatch, host_key
from tradewind.scheduler.slots import Slots
from tradewind.schedules import Custom, Slot
from tradewind.store import dags, runs
from tradewind.store import tables as t

_r = t.dag_run.c


class Tracker(Protocol):
    """A part of the scheduler that keeps something for each unfinished instance."""

    def track(self, run: Run, instance: Instance) -> None: ...

    def forget(self, run: Run) -> None: ...


class Lifecycle:
    def __init__(self, context: Context, dispatch: Dispatch, trackers: Iterable[Tracker]) -> None:
        self._c, self._dispatch, self.trackers = context, dispatch, tuple(trackers)
        self._slots = Slots(context)
        self._queued: dict[int, RunRecord] = {}
        self._inferring: set[int] = set()
        self.awaiting_code: dict[str, None] = {}

    def adopt(self, record: RunRecord) -> None:
        """Take a run into the cache, as the database has it."""
        c = self._c
        c.working_on, dag = record.id, c.dag(record.dag_id)
        if dag is None:
            return
        c.untended[dag.dag_id] = None
        if record.state is RunState.QUEUED:
            self._queued[record.id] = record
            dag.queued.setdefault(record.backfill_id, RunQueue()).add(record)
            return
        run = self._activate(dag, self._load(dag, record))
        # By launch, since a commit that seemed to fail may have stored one that never got its process.
        live = {job.id for _, job in self._dispatch.live.get(record.id, {}).values()}
        for instance in list(run.instances.values()):
            if instance.state in ACTIVE and (record.id, instance.serial, instance.launch) not in live:
                attempts.interrupt(run, instance, "Tradewind went down while it was running", c.now)
        if record.snapshot is None:
            dag.unpinned.add(record.id)

    def _load(self, dag: DagState, record: RunRecord) -> Run:
        db = self._c.db
        version = dag.version if record.version_id == dag.version.id else dags.version(db, record.version_id)
        self._c.sources[record.id] = version.source
        return runs.load(db, record, version.graph)

    def _activate(self, dag: DagState, run: Run) -> Run:
        c, record = self._c, run.record
        c.runs[record.id] = run
        dag.running[record.backfill_id] += 1
        dag.running_ids.add(record.id)
        self._take_up(run)
        return run

    def _take_up(self, run: Run) -> None:
        c = self._c
        mapping.populate(run, c.now)
        live = self._dispatch.live.get(run.record.id, ())
        for instance in run.instances.values():
            if (
                instance.serial in live
                or instance.suspension
                or instance.wake_at
                or instance.state is TaskState.SCHEDULED
            ):
                for tracker in self.trackers:
                    tracker.track(run, instance)
        self._limit_time(run)
        c.wake(run)

    def _limit_time(self, run: Run) -> None:
        record, limit = run.record, run.graph.dag.dagrun_timeout
        began = None if record.ending else record.start_date
        due_at = began + timedelta(seconds=limit) if began and limit is not None else None
        self._c.timers.set(due_at, (self._time_out, record.id))

    def drop(self, run_id: int) -> RunRecord | None:
        """Take a run out of the cache."""
        c = self._c
        if record := self._queued.pop(run_id, None):
            queued = c.dags[record.dag_id].queued
            del queued[record.backfill_id].runs[run_id]
            if not queued[record.backfill_id].runs:
                del queued[record.backfill_id]
        elif run := c.runs.pop(run_id, None):
            record, dag = run.record, c.dags[run.record.dag_id]
            for tracker in self.trackers:
                tracker.forget(run)
            dag.running[record.backfill_id] -= 1
            dag.running_ids.discard(run_id)
            dag.unpinned.discard(run_id)
            del c.sources[run_id]
            c.dirty.pop(run_id, None)
            c.timers.set(None, (self._time_out, run_id))
        if record:
            c.untended[record.dag_id] = None
        return record

    def revision_of(self, run_id: int) -> int | None:
        record = self._c.runs[run_id].record if run_id in self._c.runs else self._queued.get(run_id)
        return record.revision if record else None

    def _time_out(self, run_id: int) -> None:
        progress.time_out(self._c.runs[run_id], self._c.now)
        self._c.wake(self._c.runs[run_id])

    def tend(self, dag: DagState) -> None:
        """Start the runs that may start, and create those that are due."""
        c = self._c
        c.working_on = dag.dag_id
        obstacle = dag.obstacle
        if not obstacle and not c.is_current(dag.version.source):
            obstacle, self.awaiting_code[dag.dag_id] = "the DAG's file is being parsed", None
        while dag.unpinned and not obstacle:
            self._pin(dag, run := c.runs[dag.unpinned.pop()])
            self._dispatch.forget(run)  # Those in line have the limits of the version before.
            self._take_up(run)
            self._dispatch.reconsider()
        for backfill_id in list(dag.queued):
            self._start_queued(dag, backfill_id, obstacle)
        if dag.pauses_when_idle and not (dag.running_ids or dag.queued):
            draining.pause_if_drained(c.db, dag.dag_id)
        may_create = not (dag.is_paused or dag.is_draining or obstacle)
        for run in chain(self._slots.due_runs(dag, may_create), asset_runs.due_runs(c, dag) if may_create else ()):
            c.created[run.record.id] = dag.dag_id
            self._start(dag, run)

    def _start_queued(self, dag: DagState, backfill_id: int | None, obstacle: str | None) -> None:
        queue, backfill = dag.queued[backfill_id], self._backfill(dag, backfill_id)
        limit = backfill.max_active_runs if backfill else dag.run_limit
        common = f"{'its backfill' if backfill else 'the DAG'} has reached max_active_runs: {limit}"
        room = limit - dag.running[backfill_id]
        if dag.is_paused or (backfill and backfill.is_paused and not backfill.completed_at):
            common, room = dag.why_paused or "its backfill is paused", 0
        starting: list[RunRecord] = []
        reasons: dict[RunRecord, str] = {}
        for record in queue.in_order(bool(backfill and backfill.run_backwards)):
            if len(starting) >= room:
                break
            if reason := (obstacle if record.snapshot is None else None) or self._not_yet(dag, record):
                reasons[record] = reason
            else:
                starting.append(record)
        for record in starting:
            self.drop(record.id)
            self._start(dag, self._load(dag, record))
        # A long queue is not gone through each time that one of its runs starts.
        rest = queue.added if queue.explained == common else queue.runs.values()
        queue.explained, queue.added = None if reasons else common, []
        reasons = {record: common for record in rest if queue.runs.get(record.id) is record} | reasons
        changed = [record for record, reason in reasons.items() if record.reason != reason]
        for record in changed:
            record.reason = reasons[record]
        if changed:
            runs.save_records(self._c.db, changed, self._c.now)

    def _backfill(self, dag: DagState, backfill_id: int | None) -> Any:
        if backfill_id is not None and backfill_id not in dag.backfills:
            dag.backfills[backfill_id] = self._c.db.execute(sa.select(t.backfill).filter_by(id=backfill_id)).first()
        return None if backfill_id is None else dag.backfills[backfill_id]

    def _not_yet(self, dag: DagState, record: RunRecord) -> str | None:
        c, schedule = self._c, dag.version.dag.schedule
        if record.run_after > c.now:
            c.timers.set(record.run_after, (self._tend_later, dag.dag_id, record.id))
            return f"it is due at {reasons.when(record.run_after)}"
        if isinstance(schedule, Custom) and record.logical_date and record.data_interval_start is None:
            if record.id not in self._inferring:
                self._inferring.add(record.id)
                job = InferInterval(schedule=schedule, run_after=record.logical_date)
                c.query(job, functools.partial(self._on_interval, record.id))
            return "waits for the DAG's timetable to give its data interval"
        return None

    def _tend_later(self, dag_id: str, run_id: int) -> None:
        self._c.untended[dag_id] = None

    def _on_interval(self, run_id: int, result: Result) -> None:
        c = self._c
        self._inferring.discard(run_id)
        if record := self._queued.get(run_id):
            c.untended[record.dag_id] = None
            if result.error:
                run = run_operations.load(c.db, record)
                run_operations.end(run, RunState.FAILED, c.now, f"the DAG's timetable failed: {result.error}")
                self.drop(run_id)
                run_operations.commit(c.db, [run], c.now)
            else:
                slot = msgspec.msgpack.decode(result.value, type=Slot)
                record.data_interval_start, record.data_interval_end = slot.start, slot.end

    def _start(self, dag: DagState, run: Run) -> None:
        if run.record.snapshot is None:
            self._pin(dag, run)
        progress.start(run, self._c.now)
        self._activate(dag, run)

    def _pin(self, dag: DagState, run: Run) -> None:
        """From here on the run keeps this graph and this code."""
        run.record.version_id, run.record.snapshot, run.changes.record = dag.version.id, self._c.snapshot, True
        self._c.sources[run.record.id] = dag.version.source
        if run.graph is not dag.version.graph:
            run.use_graph(dag.version.graph)

    def left_backfill(self, record: RunRecord) -> None:
        """A run has ended or was deleted, and may have been its backfill's last."""
        c, dag = self._c, self._c.dags.get(record.dag_id)
        if record.backfill_id is not None and not (dag and record.backfill_id in dag.queued):
            backfill_operations.complete_finished(c.db, c.now, record.backfill_id)
            if dag:
                dag.backfills.pop(record.backfill_id, None)

    def ended(self, record: RunRecord) -> None:
        c = self._c
        if run := c.runs.get(record.id):
            c.orders.append(Retire(host_key(run)))
        self.drop(record.id)
        self.left_backfill(record)
        if run and record.state is RunState.FAILED and (limit := run.graph.dag.max_consecutive_failed_dag_runs):
            query = sa.select(_r.state).where(_r.dag_id == record.dag_id, _r.state.not_in(UNFINISHED_RUNS))
            if list(c.db.scalars(query.order_by(_r.run_after.desc()).limit(limit))) == [RunState.FAILED] * limit:
                why = f"its last {limit} runs failed (max_consecutive_failed_dag_runs)"
                dag_operations.set_paused(c.db, Actor("scheduler", "timetable"), [record.dag_id], True, why)
                c.dags[record.dag_id].is_paused = True
