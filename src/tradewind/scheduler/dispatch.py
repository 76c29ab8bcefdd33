"""Giving scheduled instances a process as the limits allow, and taking in what becomes of it."""

import socket
from collections.abc import Hashable
from datetime import datetime, timedelta
from typing import Any

import msgspec
import sqlalchemy as sa

from tradewind.model.errors import Invalid
from tradewind.model.jobs import HostFile, RunTask
from tradewind.model.logs import relayed, task_log
from tradewind.model.orders import Stop
from tradewind.model.remote import Claimed, Gone, Waiting
from tradewind.model.requests import Finish, Started, Verdict
from tradewind.model.runs import AttemptId, Failed, Succeeded
from tradewind.model.states import ACTIVE, PARKED, TaskState
from tradewind.rules import attempts, mapping
from tradewind.rules.admission import Admission, Needs
from tradewind.rules.state import Instance, Run
from tradewind.scheduler.context import Context, start_order
from tradewind.scheduler.errands import Errands, waits_for
from tradewind.scheduler.jobs import AttemptJob
from tradewind.scheduler.limits import WORKERS, Limits
from tradewind.scheduler.peers import Peers
from tradewind.scheduler.prefetch import Prefetch
from tradewind.scheduler.shared_pools import sharing
from tradewind.store import tables as t
from tradewind.store import xcoms

# Executing a DAG file once for a whole run pays off from this many instances, or once it saves this much parsing.
_HOSTED_INSTANCES = 8
_HOSTED_SAVING_SECONDS = 0.1
_EXPLAIN_AGAIN = timedelta(seconds=2)


class Dispatch:
    def __init__(self, context: Context, peers: Peers, errands: Errands) -> None:
        self._c, self._peers, self._errands = context, peers, errands
        # In a fleet: the pools in which some instance has waited, or freed slots, since the line was last empty.
        self._used_pools: set[str] = set()
        self._limits = Limits(context)
        self._admission: Admission[Instance] = Admission(self._limits.capacity)
        self._run_of: dict[Instance, Run] = {}
        self._unexplained: list[tuple[Instance, Needs]] = []
        self._explained: dict[Needs, str] = {}
        self._hostname = socket.gethostname()
        self.prefetch = Prefetch()
        # By run and serial: the instance's live process.
        self.live: dict[int, dict[int, tuple[int, AttemptJob]]] = {}
        for number, job in context.jobs.items():
            if isinstance(job, AttemptJob):
                self.adopt(job, number)

    def adopt(self, job: AttemptJob, number: int = 0) -> None:
        self.live.setdefault(job.id.run, {})[job.id.serial] = number, job
        self._admission.hold(job.id, job.needs)

    def load_pools(self) -> None:
        self._limits.pools = {row.name: row for row in self._c.db.execute(sa.select(t.pool))}
        for run in self._c.runs.values():
            for instance in run.open_instances():
                if instance.state in PARKED:
                    self.track(run, instance)
        self.reconsider()

    def reconsider(self) -> None:
        """Some limit may have changed."""
        self._admission.reopen_all()

    def track(self, run: Run, instance: Instance) -> None:
        """Bring the queue and the processes in line with an instance's state."""
        record, admission = run.record, self._admission
        self._used_pools.add(instance.pool)
        if instance.state is not TaskState.SCHEDULED:
            admission.withdraw(instance)
            self._run_of.pop(instance, None)
        elif not admission.is_waiting(instance):
            needs, date = self._limits.needs(run, instance), record.logical_date or record.run_after
            if record.backfill_id is not None:  # It may run backwards.
                date = record.start_date or date
            rank = (record.backfill_id is not None, -(instance.priority_weight or 0), date, record.id, instance.serial)
            admission.enqueue(instance, rank, needs)
            self._run_of[instance] = run
            self._unexplained.append((instance, needs))
        admission.hold(instance, self._limits.held_while_parked(run, instance) if instance.state in PARKED else ())
        number, job = self.live.get(record.id, {}).get(instance.serial, (0, None))
        if job and job.id.launch != instance.launch:
            self._stop(number, job, instance.reason or "it was replaced")
        if job and len(job.needs) == 1 and instance.task_id in run.graph.tasks:  # Adopted, with only its pool known.
            needs = self._limits.needs(run, instance)
            job.needs = (*job.needs, *(need for need in needs if need.limit != ("pool", instance.pool)))
            admission.hold(job.id, job.needs)

    def _stop(self, number: int, job: AttemptJob, reason: str) -> None:
        if job.executor:
            self._errands.stop(job, reason)
        else:
            self._c.orders.append(Stop(number, reason))

    def forget(self, run: Run) -> None:
        for instance in run.open_instances():
            self._admission.withdraw(instance)
            self._admission.hold(instance)
            self._run_of.pop(instance, None)
        self._admission.reopen(("run", run.record.id))
        self.prefetch.forget(run)

    def stop_run(self, run_id: int, reason: str) -> None:
        """Stop those of a run's processes that have not delivered an outcome."""
        for number, job in self.live.get(run_id, {}).values():
            if job.needs:
                self._stop(number, job, reason)

    def is_stopping(self, run: Run) -> bool:
        live = self.live.get(run.record.id, {})
        return any(n not in run.instances or job.id.launch != run.instances[n].launch for n, (_, job) in live.items())

    def admit(self) -> list[Run]:
        """Launch all that there is room for, and name the runs that this changed."""
        if not (self._c.member and self._used_pools):
            return self._admit()
        pools = [pool for name in self._used_pools if (pool := self._limits.pools.get(name)) and pool.slots >= 0]
        with sharing(self._c, self._peers, self._admission, pools):
            changed = self._admit()
        if not self._run_of:
            self._used_pools.clear()
        return changed

    def _admit(self) -> list[Run]:
        changed: dict[Run, None] = {}
        while instance := self._admission.admit():
            run = self._run_of.pop(instance)
            self._launch(run, instance)
            changed[run] = None
        reasons: dict[Needs, str] = {}
        for instance, needs in self._unexplained:
            if instance in self._run_of:
                run = self._run_of[instance]
                run.explain(instance, reasons.get(needs) or reasons.setdefault(needs, self._reason(needs)))
                changed[run] = None
        self._unexplained.clear()
        for needs, reason in reasons.items():
            if self._explained.setdefault(needs, reason) != reason:
                self._explained[needs] = ""
        if self._run_of and not self._c.timers.is_set((self._explain_again,)):
            self._c.timers.set(self._c.now + _EXPLAIN_AGAIN, (self._explain_again,))
        return list(changed)

    def _reason(self, needs: Needs) -> str:
        need = self._admission.shortage(needs) or WORKERS
        return self._limits.describe(need, self._admission.used[need.limit])

    def _explain_again(self) -> None:
        """What stops a line can change many times a second, so its reasons are rewritten at leisure."""
        explained, self._explained = self._explained, {}
        for needs, instances in self._admission.lines():
            if first := next(instances, None):
                reason = self._explained[needs] = self._reason(needs)
                if reason != explained.get(needs):
                    self._unexplained += [(instance, needs) for instance in (first, *instances)]

    def _launch(self, run: Run, instance: Instance) -> None:
        c, record = self._c, run.record
        c.working_on = record.id
        replaced = {}
        if c.settings.core.xcom_backend and instance.launch and attempts.starts_afresh(instance):
            replaced = xcoms.of_instance(c.db, record.id, instance.task_id, instance.map_index)
        executor, executors = "", self._errands.executors
        try:
            executor = (
                executors.of_task(run.graph.tasks[instance.task_id].executor, instance.queue) if executors else ""
            )
        except Invalid as error:
            attempts.conclude(run, instance, TaskState.FAILED, c.now, str(error))
            self._admission.hold(instance)
            c.wake(run)
            return
        attempts.launch(run, instance, c.now, executor and waits_for(executor, instance.queue))
        instance.hostname = None if executor else self._hostname
        attempt = AttemptId(record.id, instance.serial, instance.launch)
        live = AttemptJob(attempt, f"{record.dag_id}.{instance.task_id}", self._limits.needs(run, instance), executor)
        self._admission.hand_over(instance, attempt)
        code, grace = c.code_of(run), c.settings.core.killed_task_cleanup_time
        count, lengths = mapping.expansion(run, instance.task_id) if instance.map_index >= 0 else (None, {})
        job = RunTask(
            code=code,
            run=record.info(),
            instance=run.info(instance),
            lengths=lengths,
            instance_count=count,
            reschedule_count=instance.reschedules,
            resume=instance.suspension.resume if instance.suspension else None,
            answers=self.prefetch.answers(run, instance),
            replaced_xcoms=replaced,
        )
        deadline = attempts.execution_deadline(run, instance, c.now)
        saving = (len(run.instances) - 1) * c.dags[record.dag_id].parse_seconds
        is_large = len(run.instances) >= _HOSTED_INSTANCES or saving > _HOSTED_SAVING_SECONDS
        log = task_log(record.dag_id, record.uid, instance.task_id, instance.serial, instance.try_number)
        options = {
            # The attempt times itself out. This is for one that is stuck where no signal handler runs.
            "timeout": deadline and max(0, (deadline - c.now).total_seconds()) + min(grace, 10),
            "grace": grace,
            "host": (host_key(run), HostFile(code=code)) if is_large and code.source.pure else None,
        }
        if executor:
            log = relayed(record.id, str(instance.launch), log)
            self._errands.hand_out(run, instance, live, start_order(0, job, log=log, **options))
        number = 0 if executor else c.start(live, job, log=log, **options)
        self.live.setdefault(record.id, {})[instance.serial] = number, live

    def job_of(self, attempt: AttemptId) -> AttemptJob | None:
        job = self.live.get(attempt.run, {}).get(attempt.serial, (0, None))[1]
        return job if job and job.id == attempt else None

    def current(self, job: AttemptJob) -> tuple[Run, Instance] | None:
        """The instance that this attempt still speaks for."""
        run = self._c.runs.get(job.id.run)
        instance = run and run.instances.get(job.id.serial)
        if run and instance and instance.launch == job.id.launch and instance.state in ACTIVE:
            self._c.wake(run)
            return run, instance
        return None

    def on_queue_news(self, job: AttemptJob, news: Claimed | Waiting) -> None:
        if (found := self.current(job)) and found[1].state is TaskState.QUEUED:
            run, instance = found
            if isinstance(news, Waiting):
                run.explain(instance, news.reason)
            else:
                self._errands.on_claimed(job, instance)
                instance.hostname = news.hostname
                attempts.begin(run, instance, news.at)

    def on_started(self, job: AttemptJob, started: Started, pid: int) -> None:
        if found := self.current(job):
            run, instance = found
            instance.pid, instance.rendered_fields = pid, msgspec.json.encode(started.rendered_fields).decode()
            run.touch(instance)

    def on_finish(self, job: AttemptJob, finish: Finish, at: datetime) -> Verdict:
        if not (found := self.current(job)):
            return Verdict(None)
        run, instance = found
        instance.rendered_map_index = finish.rendered_map_index or instance.rendered_map_index
        if finish.rendered_fields is not None:
            instance.rendered_fields = msgspec.json.encode(finish.rendered_fields).decode()
        outcome = attempts.checked(finish.outcome)
        callback = attempts.finish(run, instance, outcome, max(at, instance.start_date or at))
        if isinstance(outcome, Succeeded):
            self.prefetch.remember(run, instance, outcome)
        self._c.change(job, "needs", ())
        self._admission.hold(job.id)
        event: Any = callback and callback.event
        return Verdict(instance.state, instance.end_date, event)

    def on_exit(self, job: AttemptJob, gone: Gone) -> None:
        c, (run_id, serial, _) = self._c, job.id
        del self.live[run_id][serial]
        if not self.live[run_id]:
            del self.live[run_id]
        self._admission.hold(job.id)
        self._used_pools.update(need.limit[1] for need in job.needs if need.limit[0] == "pool")  # type: ignore[index]
        if found := self.current(job):
            if gone.lost:
                attempts.interrupt(*found, gone.reason, c.now)
            else:
                attempts.finish(*found, Failed(error=gone.reason), c.now)
        c.release(run_id, busy(serial))
        c.release(run_id, STOPPING)


STOPPING = "stopping"


def busy(serial: int) -> Hashable:
    return "busy", serial


def host_key(run: Run) -> str:
    return f"{run.record.id} {run.record.version_id} {run.record.snapshot}"
