"""The scheduler's view of the active runs, and how one step's events pass through its parts."""

from datetime import timedelta

import sqlalchemy as sa

from tradewind.executors.desk import reply
from tradewind.model.orders import Exited, Heard
from tradewind.model.remote import Claimed, Gone, Waiting
from tradewind.model.requests import Asked, CallbacksDone, Finish, Result, Started, TriggerFired
from tradewind.model.runs import AttemptId
from tradewind.model.states import ACTIVE, UNFINISHED_RUNS
from tradewind.operations import backfills
from tradewind.rules import attempts, progress
from tradewind.rules.state import Run
from tradewind.scheduler.callbacks import Callbacks
from tradewind.scheduler.context import Context
from tradewind.scheduler.dispatch import Dispatch
from tradewind.scheduler.errands import Errands
from tradewind.scheduler.holds import PAUSED, Holds
from tradewind.scheduler.jobs import AttemptJob, CallbackJob, QueryJob, TriggerHostJob
from tradewind.scheduler.lifecycle import Lifecycle
from tradewind.scheduler.peers import Peers
from tradewind.scheduler.placed_holds import PlacedHolds
from tradewind.scheduler.triggers import Triggers
from tradewind.scheduler.waits import Waits
from tradewind.store import assignments, notices, runs
from tradewind.store import tables as t

# Work that sets off more work, such as a catchup of empty tasks, yields to other events after this many rounds.
_MOST_ROUNDS = 20
_SOON = timedelta(seconds=2)


class Cache:
    def __init__(self, context: Context) -> None:
        self.context = c = context
        self._peers, self._errands = Peers(c), Errands(c, self._on_gone)
        self._dispatch = Dispatch(c, self._peers, self._errands)
        self._callbacks = Callbacks(c, self._dispatch)
        self._holds = Holds(c, self._dispatch, self._callbacks)
        self._placed = PlacedHolds(c)
        self._waits, self._triggers = Waits(c), Triggers(c)
        self._lifecycle = Lifecycle(c, self._dispatch, (self._dispatch, self._waits, self._triggers))

    def load(self) -> None:
        """Read everything. The runs stay locked until the step commits, so this step cannot turn out stale."""
        c, dag = self.context, t.dag.c
        notices.take(c.db, c.member)
        if not c.share.balance(c.db, self._busy()):
            c.timers.set(c.now + _SOON, (self._check_share,))
        c.load_snapshot()
        for job in self._errands.load():
            self._dispatch.adopt(job)
        self._dispatch.load_pools()
        self._placed.load()
        scheduled = dag.timetable_summary.is_not(None) & ~dag.is_stale & ~dag.has_import_errors
        for dag_id in list(c.db.scalars(sa.select(dag.dag_id).where(scheduled, c.share.covers(dag.dag_id)))):
            self._dag_changed(dag_id)
        query = sa.select(*runs.RECORD_COLUMNS).where(
            t.dag_run.c.state.in_(UNFINISHED_RUNS), c.share.covers(t.dag_run.c.dag_id)
        )
        for row in c.db.execute(query.order_by(t.dag_run.c.id).with_for_update(key_share=True)).all():
            self._lifecycle.adopt(runs.as_record(row))
        for run_id in self._dispatch.live.keys() - c.runs.keys():
            self._dispatch.stop_run(run_id, "its run has ended")
        self._callbacks.load_all()
        backfills.complete_finished(c.db, c.now)

    def _check_share(self) -> None:
        c = self.context
        if not c.share.check(c.db, self._busy()):
            c.timers.set(c.now + _SOON, (self._check_share,))

    def _busy(self) -> set[str]:
        return {job.dag_id for job in self.context.jobs.values() if isinstance(job, CallbackJob)}

    def take_notices(self) -> None:
        c = self.context
        # Runs first: a deleted DAG's runs must leave the cache before the DAG does.
        for topic, key in sorted(
            notices.take(c.db, c.member), key=lambda notice: (notice[0] != "run", notice[1].zfill(20))
        ):
            if topic == "run":
                self._run_changed(int(key))
            elif topic == "dag":
                self._dag_changed(key)
            elif topic == "pools":
                self._dispatch.load_pools()
            elif topic == "holds":
                self._placed.load()
            elif topic == "code":
                c.load_snapshot()
                c.untended |= self._lifecycle.awaiting_code
                self._lifecycle.awaiting_code.clear()
            elif topic == "members":
                self._check_share()
            elif topic == "watched":
                self._waits.dag_changed(key)
            elif topic in ("assets", "backfill") and (dag := c.dag(key)):
                dag.has_new_events |= topic == "assets"
                dag.backfills.clear()
                c.untended[key] = None

    def _run_changed(self, run_id: int) -> None:
        record = runs.read_record(self.context.db, run_id)
        if record and not self.context.share.has(self.context.db, record.dag_id):
            self._waits.dag_changed(record.dag_id)
            return
        if record and record.revision == self._lifecycle.revision_of(run_id):
            return
        if record and record.state not in UNFINISHED_RUNS:
            self._lifecycle.ended(record)
        known = self._lifecycle.drop(run_id) or record
        if record and record.state in UNFINISHED_RUNS:
            self._lifecycle.adopt(record)
        if known and not record:
            self._lifecycle.left_backfill(known)
        if run_id not in self.context.runs:
            self._dispatch.stop_run(run_id, (record and record.reason) or "its run has ended")
        self._callbacks.reload(run_id)
        if known:
            self._holds.past_changed(known.dag_id)
            self._waits.dag_changed(known.dag_id)

    def _dag_changed(self, dag_id: str) -> None:
        c = self.context
        c.working_on = dag_id
        if dag_id in c.dags and not c.dags[dag_id].refresh(c.db):
            gone = c.dags[dag_id]
            for run_id in [*gone.running_ids, *(run_id for queue in gone.queued.values() for run_id in queue.runs)]:
                self._lifecycle.drop(run_id)
            del c.dags[dag_id]
        dag = c.dag(dag_id)
        self._triggers.track_watchers(dag_id, dag)
        self._holds.past_changed(dag_id)
        c.untended[dag_id] = None
        if dag and dag.running_ids and not dag.is_paused:
            self._dispatch.reconsider()
            for run_id in dag.running_ids:
                c.release(run_id, PAUSED)

    def on_report(self, heard: Heard, asked: Asked) -> None:
        c, job, report = self.context, self.context.jobs[heard.id], asked.request
        answer = None
        match job, report:
            case AttemptJob(), Started():
                self._dispatch.on_started(job, report, heard.pid)
            case AttemptJob(), Finish():
                c.working_on = job.id.run
                answer = self._dispatch.on_finish(job, report, c.now)
            case AttemptJob(), CallbacksDone():
                self._callbacks.on_attempt_done(job)
            case TriggerHostJob(), TriggerFired() if attempt := self._triggers.host.on_fired(job, report):
                self._triggers.on_fired(attempt, report)
            case QueryJob(), Result():
                self._answer_query(job, report)
        c.orders += reply(heard.id, asked, answer)

    def on_exit(self, exited: Exited) -> None:
        match job := self.context.end(exited.id):
            case AttemptJob():
                self._on_gone(job, Gone.after(exited))
            case CallbackJob():
                self._callbacks.on_exit(job, exited)
            case TriggerHostJob():
                self._triggers.host.on_exit(job, exited)
            case QueryJob():
                self._answer_query(job, Result(error=f"its process {exited.how}"))

    def take_news(self) -> None:
        """Any of it may come twice, or late."""
        c = self.context
        for news in assignments.take_news(c.db, c.member) if c.member or self._errands.count else ():
            job, what, c.working_on = self._dispatch.job_of(news.attempt), news.what, news.attempt.run
            match job, what:
                case _, TriggerFired():
                    self._triggers.on_fired(news.attempt, what)
                case AttemptJob(), Claimed() | Waiting():
                    self._dispatch.on_queue_news(job, what)
                case AttemptJob(), Started():
                    self._dispatch.on_started(job, what, news.pid)
                case AttemptJob(), Finish() if job.needs:
                    self._errands.judge(job, self._dispatch.on_finish(job, what, min(news.at or c.now, c.now)))
                case AttemptJob(), CallbacksDone():
                    self._callbacks.on_attempt_done(job)
                    self.on_xcom_pushed(job)
                case AttemptJob(), Gone():
                    self._on_gone(job, what)

    def _on_gone(self, job: AttemptJob, gone: Gone) -> None:
        if self._dispatch.job_of(job.id):
            self.context.working_on = job.id.run
            self._dispatch.on_exit(job, gone)
            self._callbacks.on_attempt_exit(job)
            if job.executor:
                run = self.context.runs.get(job.id.run)
                instance = run and run.instances.get(job.id.serial)
                self._errands.close(job, instance.state if instance else None)

    def _answer_query(self, job: QueryJob, result: Result) -> None:
        on_result, job.on_result = job.on_result, None
        if on_result and job.asked_by is self.context:
            on_result(result)

    def on_xcom_pushed(self, job: AttemptJob) -> None:
        if not job.needs and (run := self.context.runs.get(job.id.run)):  # By a callback, after the outcome.
            self._dispatch.prefetch.forget(run)

    def settle(self) -> None:
        """Follow up everything that the step's events and timers set off, and store it."""
        c = self.context
        c.run_timers()
        for _ in range(_MOST_ROUNDS):
            self._round()
            if not (c.dirty or c.untended):
                break
        self._holds.ask_for_weights()
        self._callbacks.start_due()
        self._triggers.reconcile()
        self._errands.flush()
        if c.member and self._peers.publish(dags=self._waits.watched):
            c.timers.set(c.now + _SOON, (self._look_at_watched,))

    def _look_at_watched(self) -> None:
        """Another scheduler may have changed a run just before it could know that this one watches it."""
        c = self.context
        for dag_id in self._waits.watched - c.dags.keys():
            self._waits.dag_changed(dag_id)
            c.timers.set(c.now + 30 * _SOON, (self._look_at_watched,))

    def _round(self) -> None:
        c = self.context
        untended, c.untended = c.untended, {}
        for dag_id in untended:
            if dag := c.dags.get(dag_id):
                self._lifecycle.tend(dag)
                c.untended.pop(dag_id, None)
        dirty, c.dirty = c.dirty, {}
        for run in dirty.values():
            c.working_on = run.record.id
            progress.advance(run, c.now, self._holds, self._placed.on(run))
            self._track(run)
        changed = [run for run in {*dirty.values(), *self._dispatch.admit()} if run.changes]
        c.working_on = changed[0].record.id if len(changed) == 1 else None
        saved = runs.save(c.db, changed, c.now) if changed else []
        for run, changes in saved:
            self._callbacks.add(run.record.id, changes.callbacks)
            self._holds.run_changed(run, changes)
            self._waits.run_changed(run, changes)
            if changes.ended:
                self._placed.run_ended(run)
                self._lifecycle.ended(run.record)
                if run.graph.dag.deadlines:
                    self._callbacks.reload(run.record.id)
        self._peers.tell_watchers(run.record.dag_id for run, _ in saved)
        if any(changes.emissions for _, changes in saved):
            self.take_notices()  # Consumers then start in the very commit that records their events.
        self._waits.check_watches()

    def _track(self, run: Run) -> None:
        for instance in run.changes.changed:
            if instance.state is not None or instance.try_number:
                for tracker in self._lifecycle.trackers:
                    tracker.track(run, instance)

    def interrupt_all(self, cause: str) -> None:
        c = self.context
        for run in c.runs.values():
            for instance in run.open_instances():
                job = self._dispatch.job_of(AttemptId(run.record.id, instance.serial, instance.launch))
                if instance.state in ACTIVE and not (job and job.executor):
                    attempts.interrupt(run, instance, cause, c.now, planned=True)
        runs.save(c.db, [run for run in c.runs.values() if run.changes], c.now)
        self._errands.flush()
