"""Stands in for the supervisor: it carries out the scheduler's orders one at a time, in this process."""

import contextlib
import importlib
import logging
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import sqlalchemy as sa

from tradewind.config import Settings
from tradewind.executors import reports
from tradewind.local import session
from tradewind.local.read_through import ABOUT_XCOMS, OF_INSTALLATION, ReadThrough
from tradewind.local.throwaway import Throwaway
from tradewind.local.triggers import LocalTriggers
from tradewind.model import jobs
from tradewind.model import requests as r
from tradewind.model.errors import Invalid
from tradewind.model.masking import Masker
from tradewind.model.orders import Event, Exited, Heard, Send, Start, Stop
from tradewind.model.runs import Skipped, Succeeded, label_of
from tradewind.model.states import FINISHED, UNFINISHED_RUNS
from tradewind.model.wire import encode
from tradewind.runtime import attempt, callbacks
from tradewind.runtime.socket_link import decode, value_of
from tradewind.scheduler.scheduler import Scheduler
from tradewind.sdk import clock, link
from tradewind.sdk.dag import DAG
from tradewind.sdk.exceptions import AirflowSkipException
from tradewind.store import notices
from tradewind.store import tables as t

log = logging.getLogger("tradewind")
R = TypeVar("R")
# Stands for code that runs outside any job, such as a test that reads a finished run's XComs.
NO_JOB = 0


class Engine:
    def __init__(self, settings: Settings, find_dag: Callable[[str], DAG | None]) -> None:
        self._settings, self._find_dag = settings, find_dag
        self.throwaway, self.masker = Throwaway(settings), Masker(settings.core.sensitive_words)
        self.read_through = ReadThrough(settings, session.current.held if session.current else {})
        self.masker.add(session.current.secrets if session.current else ())
        # For a test of one task, whose upstream tasks ran in the installation if at all.
        self.reads_stored_xcoms = False
        # Tasks that succeed without running; and the one map index to run, if not all.
        self.succeeds_unrun: re.Pattern[str] | None = None
        self.only_index: int | None = None
        # Called with a task's rendered fields, before it executes.
        self.on_rendered: Callable[[dict[str, Any]], None] | None = None
        self.post_mortem = False
        self._scheduler = Scheduler(self.throwaway.store, self.throwaway.settings, clock.now)
        self._starts: deque[Start] = deque()
        self._replies: dict[int, jobs.Reply] = {}
        self._triggers = LocalTriggers(self._on_fired)
        self._trigger_host = NO_JOB
        self._lock = threading.RLock()

    @contextlib.contextmanager
    def linked(self, job: int = NO_JOB) -> Iterator[None]:
        outer = link.connect(_Link(self, job))
        try:
            yield
        finally:
            link.connect(outer)

    def add(self, dag: DAG, **changes: Any) -> None:
        self.throwaway.add(dag, self.read_through.pools(), **changes)

    def run_to_end(self, dag_id: str, run_id: str) -> None:
        self._step()
        while True:
            if self._starts:
                self._run(self._starts.popleft())
                continue
            with self.throwaway.store.read() as db:
                run = db.execute(sa.select(t.dag_run).filter_by(dag_id=dag_id, run_id=run_id)).one()
                if run.state not in UNFINISHED_RUNS:
                    return
                instances = db.execute(sa.select(t.task_instance).filter_by(dag_run_id=run.id)).all()
            waiting = [row for row in instances if row.state not in FINISHED]
            wake_at = self._scheduler.next_wake()
            seconds = max(0, (wake_at - clock.now()).total_seconds()) if wake_at else None
            reasons = "; ".join(f"{row.task_id}: {row.reason}" for row in waiting if row.state) or run.reason
            if self._triggers.are_waiting:
                with self.linked(self._trigger_host):
                    self._triggers.wait(seconds)
            elif seconds is not None and (not seconds or any(row.wake_at for row in waiting) or not run.start_date):
                if seconds > 1 and not clock.skip:
                    log.info("Waiting. %s", reasons)
                clock.sleep(seconds)
            else:
                raise Invalid(f"the run cannot go on in a test ({reasons}): leave that out with mark_success_pattern")
            self._step()

    def close(self) -> None:
        self._triggers.close()
        self.read_through.close()

    def _step(self, *events: Event) -> None:
        self._scheduler.receive(events)
        with self.throwaway.store.read() as db:
            notified = notices.waiting(db)
        for order in self._scheduler.step(notified):
            if isinstance(order, Start) and isinstance(decode(order.job), jobs.HostTriggers):
                self._trigger_host = order.id
            elif isinstance(order, Start):
                self._starts.append(order)
            elif isinstance(order, Send) and isinstance(message := decode(order.message), jobs.Reply):
                self._replies[order.id] = message
            elif isinstance(order, Send):
                self._triggers.on_order(message)
            elif isinstance(order, Stop):
                self._stop(order.id)

    def _stop(self, job: int) -> None:
        unstarted = [start for start in self._starts if start.id == job]
        for start in unstarted:
            self._starts.remove(start)
        if unstarted or job == self._trigger_host:
            self._scheduler.receive([Exited(job, "was stopped")])
            self._step()

    def _on_fired(self, fired: r.TriggerFired) -> None:
        self.ask(self._trigger_host, fired)

    def _run(self, start: Start) -> None:
        job = decode(start.job)
        with self.linked(start.id):
            if isinstance(job, jobs.RunTask):
                self._run_task(job)
            elif isinstance(job, jobs.RunCallback):
                callbacks.run_callback(self.throwaway.dags[job.run.dag_id], job)
        self._step(Exited(start.id))

    def _run_task(self, job: jobs.RunTask) -> None:
        instance = job.instance
        if self.only_index not in (None, instance.map_index):
            link.ask(r.Finish(Skipped()))
        elif self.succeeds_unrun and self.succeeds_unrun.fullmatch(instance.task_id):
            link.ask(r.Finish(Succeeded()))
        else:
            log.info("Running %s, try %d", label_of(instance.task_id, instance.map_index), instance.try_number)
            error = attempt.run_attempt(self.throwaway.dags[job.run.dag_id], job)
            if error and self.post_mortem and not isinstance(error, AirflowSkipException):
                importlib.import_module("pdb").post_mortem(error.__traceback__)

    def ask(self, job: int, request: Any) -> Any:
        with self._lock:
            if isinstance(request, r.MaskSecrets):
                return self.masker.add(request.secrets)
            if isinstance(request, r.Started) and self.on_rendered:
                self.on_rendered(request.rendered_fields)
            if isinstance(request, r.WriteLog):
                return print(request.text)
            if isinstance(request, r.TriggerRun | r.GetDag) and request.dag_id not in self.throwaway.dags:
                self._add_by_id(request.dag_id)
            if isinstance(request, OF_INSTALLATION):
                return self.read_through.answer(request)
            value = self._ask_throwaway(job, request)
            if self.reads_stored_xcoms and not value and isinstance(request, ABOUT_XCOMS):
                value = self.read_through.stored(request) or value
        if isinstance(request, r.TriggerRun):
            # There is one process, so a task that waits for this run would otherwise wait for ever.
            self.run_to_end(value.dag_id, value.run_id)
        return value

    def _add_by_id(self, dag_id: str) -> None:
        if dag := self._find_dag(dag_id):
            self.add(dag)

    def _ask_throwaway(self, job: int, request: Any) -> Any:
        if job == NO_JOB:
            return self.throwaway.answer(request)
        cleaned = reports.clean(request, self.masker, self._settings.core.max_templated_field_length)
        self._step(Heard(job, encode(r.Asked(1, cleaned))))
        return value_of(request, self._replies.pop(job))


class _Link:
    def __init__(self, engine: Engine, job: int) -> None:
        self._engine, self._job = engine, job

    def ask(self, request: r.Request[R]) -> R:
        value: R = self._engine.ask(self._job, request)
        return value

    def tell(self, request: r.Request[Any]) -> None:
        self.ask(request)
