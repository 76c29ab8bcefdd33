"""Attempts that run on workers: handing them out, again if nobody takes them, and calling them back."""

import secrets
from collections.abc import Callable
from datetime import datetime, timedelta

import sqlalchemy as sa

from tradewind.config.executors import CELERY, KUBERNETES, Executors
from tradewind.model.orders import Start
from tradewind.model.remote import Adopt, Deliver, Errand, Gone, Ticket, Withdraw
from tradewind.model.requests import Verdict
from tradewind.model.runs import AttemptId
from tradewind.model.states import TaskState
from tradewind.rules.admission import Need
from tradewind.rules.state import Instance, Run
from tradewind.scheduler.context import Context
from tradewind.scheduler.jobs import AttemptJob
from tradewind.store import assignments
from tradewind.store import tables as t

# A ticket that nobody has claimed may have been lost, so it is sent again when its age has doubled, within these.
_SOONEST, _LATEST = timedelta(seconds=5), timedelta(minutes=5)
_a = t.assignment.c


class Errands:
    def __init__(self, context: Context, on_gone: Callable[[AttemptJob, Gone], None]) -> None:
        self._c, self._on_gone = context, on_gone
        # `standalone` runs every task itself.
        self.executors = Executors(context.settings) if context.member else None
        self._new: list[tuple[Errand, str, str, int, bool]] = []
        self._verdicts: dict[AttemptId, Verdict] = {}
        self._stops: dict[AttemptJob, str] = {}
        self._over: list[AttemptId] = []
        self.count = 0
        # By executor and queue: when a ticket was last claimed, and when that one had been sent.
        self._progress: dict[tuple[str, str], tuple[datetime, datetime]] = {}

    def load(self) -> list[AttemptJob]:
        """What is out for this scheduler's DAGs, whoever handed it out. Each holds its pool until its run is read."""
        c, jobs = self._c, []
        columns = _a[
            "dag_run_id", "serial", "launch", "dag_id", "task_id", "executor", "pool", "pool_slots", "worker_id"
        ]
        for row in c.db.execute(sa.select(*columns).where(c.share.covers(_a.dag_id))):
            needs = (Need(("pool", row.pool), row.pool_slots),) if row.pool_slots else ()
            jobs.append(job := AttemptJob(AttemptId(*row[:3]), f"{row.dag_id}.{row.task_id}", needs, row.executor))
            if row.worker_id is None:  # The last scheduler may have died between its commit and the sending.
                c.timers.set(c.now, (self._remind, job))
        for executor in self.executors.all if self.executors else ():
            c.mail.append(Adopt(executor, [job.id for job in jobs if job.executor == executor]))
        self.count = len(jobs)
        return jobs

    def hand_out(self, run: Run, instance: Instance, job: AttemptJob, start: Start) -> None:
        c, record, task = self._c, run.record, run.graph.tasks[instance.task_id]
        ticket = Ticket(
            attempt=job.id,
            dag_id=record.dag_id,
            run_id=record.run_id,
            task_id=task.task_id,
            map_index=instance.map_index,
            try_number=instance.try_number,
            queue=instance.queue,
            priority=instance.priority_weight or 0,
            executor_config=task.executor_config,
            credential=secrets.token_urlsafe(24),
        )
        errand, is_backfill = Errand(ticket, start, bool(task.events)), record.backfill_id is not None
        self._new.append((errand, job.executor, instance.pool, instance.pool_slots, is_backfill))
        self.count += 1
        c.mail.append(Deliver(job.executor, ticket))
        c.timers.set(min(c.now + _SOONEST, self._deadline(c.now)), (self._remind, job))

    def _deadline(self, queued_at: datetime) -> datetime:
        return queued_at + timedelta(seconds=self._c.settings.scheduler.task_queued_timeout)

    def _remind(self, job: AttemptJob) -> None:
        c = self._c
        run = c.runs.get(job.id.run)
        instance = run and run.instances.get(job.id.serial)
        if not (instance and instance.queued_dttm):
            return
        claimed_at, reached = self._progress.get((job.executor, instance.queue), (None, c.now))
        if claimed_at and c.now - claimed_at < _SOONEST and reached <= instance.queued_dttm:
            c.timers.set(c.now + _SOONEST, (self._remind, job))  # Its queue is moving, and has not passed it yet.
            return
        if not (errand := assignments.unclaimed(c.db, job.id)):
            return
        deadline = self._deadline(instance.queued_dttm)
        if not (self.executors and job.executor in self.executors.all):
            self._revoke(job, Gone(f"the installation no longer has the {job.executor}", lost=True))
        elif c.now >= deadline and not (job.executor == CELERY and self._is_served(instance.queue)):
            limit = f"{c.settings.scheduler.task_queued_timeout:g} s ([scheduler] task_queued_timeout)"
            self._revoke(job, Gone(f"it was still queued after {limit}: {instance.reason}"))
        else:
            c.mail.append(Deliver(job.executor, errand.ticket))
            again = c.now + min(max(c.now - instance.queued_dttm, _SOONEST), _LATEST)
            c.timers.set(min(again, deadline) if c.now < deadline else again, (self._remind, job))

    def _is_served(self, queue: str) -> bool:
        """Waiting behind others for a busy worker is no reason to fail."""
        workers = sa.select(t.component.c.queues).where(t.component.c.kind == "worker")
        return any(queue in (queues or ()) for queues in self._c.db.scalars(workers))

    def _revoke(self, job: AttemptJob, gone: Gone) -> bool:
        if revoked := assignments.revoke(self._c.db, job.id):
            self._c.timers.set(self._c.now, (self._on_gone, job, gone))
        return revoked

    def stop(self, job: AttemptJob, reason: str) -> None:
        self._stops[job] = reason

    def on_claimed(self, job: AttemptJob, instance: Instance) -> None:
        if job.executor == CELERY and instance.queued_dttm:
            self._progress[CELERY, instance.queue] = self._c.now, instance.queued_dttm
        self._c.timers.set(None, (self._remind, job))

    def judge(self, job: AttemptJob, verdict: Verdict) -> None:
        self._verdicts[job.id] = verdict

    def close(self, job: AttemptJob, state: TaskState | None) -> None:
        self._c.timers.set(None, (self._remind, job))
        self._verdicts.pop(job.id, None)
        self._over.append(job.id)
        self.count -= 1
        self._c.mail.append(Withdraw(job.executor, job.id, state in (TaskState.FAILED, TaskState.UP_FOR_RETRY)))

    def flush(self) -> None:
        """After the instances are stored: the execution API takes its locks in that order too."""
        if self._over or self._verdicts or self._new:
            assignments.remove(self._c.db, self._over)
            assignments.judge(self._c.db, self._verdicts.items())
            assignments.add(self._c.db, self._new)
            self._over, self._verdicts, self._new = [], {}, []
        for job, reason in self._stops.items():
            if not self._revoke(job, Gone(reason)):
                assignments.stop(self._c.db, job.id, reason)
        self._stops.clear()


def waits_for(executor: str, queue: str) -> str:
    if executor == CELERY:
        return f"waits for a Celery worker that serves the queue {queue!r}"
    return "waits for its pod to start" if executor == KUBERNETES else "waits for its process to start"
