"""Making sure that every callback which is owed gets run, also when the process that owed it has died."""

import msgspec
import sqlalchemy as sa

from tradewind.model.jobs import Code, RunCallback
from tradewind.model.logs import relayed, run_log, task_log
from tradewind.model.orders import Exited
from tradewind.rules.state import Callback
from tradewind.scheduler.context import Context
from tradewind.scheduler.dispatch import Dispatch, busy
from tradewind.scheduler.jobs import AttemptJob, CallbackJob
from tradewind.store import dags, runs
from tradewind.store import tables as t

_MOST_AT_ONCE = 16


class Callbacks:
    def __init__(self, context: Context, dispatch: Dispatch) -> None:
        self._c, self._dispatch = context, dispatch
        self._owed: dict[int, dict[str, Callback]] = {}
        self._ready: dict[tuple[int, str], None] = {}
        self._running = {(job.run, job.key) for job in context.jobs.values() if isinstance(job, CallbackJob)}

    def load_all(self) -> None:
        owed = sa.select(t.callback.c.dag_run_id, t.callback.c.data).join(t.dag_run)
        for run_id, data in self._c.db.execute(owed.where(self._c.share.covers(t.dag_run.c.dag_id))):
            self.add(run_id, [msgspec.json.decode(data, type=Callback)])

    def reload(self, run_id: int) -> None:
        for key in self._owed.pop(run_id, ()):
            self._c.timers.set(None, (self._fall_due, run_id, key))
        self.add(run_id, runs.callbacks(self._c.db, run_id))

    def add(self, run_id: int, callbacks: list[Callback]) -> None:
        for callback in callbacks:
            self._owed.setdefault(run_id, {})[callback.key] = callback
            if callback.due_at <= self._c.now:
                self._fall_due(run_id, callback.key)
            else:
                self._c.timers.set(callback.due_at, (self._fall_due, run_id, callback.key))

    def _fall_due(self, run_id: int, key: str) -> None:
        self._ready[run_id, key] = None

    def is_owed(self, run_id: int, serial: int) -> bool:
        return run_id in self._owed and any(callback.serial == serial for callback in self._owed[run_id].values())

    def on_attempt_done(self, job: AttemptJob) -> None:
        self._settle(job.id.run, f"task {job.id.serial} {job.id.launch}")

    def on_attempt_exit(self, job: AttemptJob) -> None:
        for key, callback in self._owed.get(job.id.run, {}).items():
            if callback.serial == job.id.serial:
                self._fall_due(job.id.run, key)

    def on_exit(self, job: CallbackJob, exited: Exited) -> None:
        self._running.discard((job.run, job.key))
        if exited.lost:
            self._fall_due(job.run, job.key)
        else:  # Also if it crashed or timed out: its log says so, and another go would end the same way.
            self._settle(job.run, job.key)

    def _settle(self, run_id: int, key: str) -> None:
        owed = self._owed.get(run_id, {})
        if callback := owed.pop(key, None):
            runs.drop_callbacks(self._c.db, [(run_id, key)])
            if callback.serial is not None:
                self._c.release(run_id, busy(callback.serial))
        if not owed:
            self._owed.pop(run_id, None)

    def start_due(self) -> None:
        while self._ready and len(self._running) < _MOST_AT_ONCE and self._c.snapshot:
            run_id, key = next(iter(self._ready))
            del self._ready[run_id, key]
            callback = self._owed.get(run_id, {}).get(key)
            # While a task's process lives, it runs its own callbacks.
            has_process = callback and callback.serial in self._dispatch.live.get(run_id, ())
            if callback and not has_process and (run_id, key) not in self._running:
                self._start(run_id, callback, self._c.snapshot)

    def _start(self, run_id: int, callback: Callback, latest_snapshot: str) -> None:
        c = self._c
        if (record := runs.read_record(c.db, run_id)) is None:
            self._settle(run_id, callback.key)
            return
        instance = callback.instance
        if instance and callback.serial is not None:
            log = task_log(record.dag_id, record.uid, instance.task_id, callback.serial, instance.try_number)
        else:
            log = run_log(record.dag_id, record.uid, "callbacks")
        if c.member:
            log = relayed(run_id, f"callback {callback.key}", log)
        version = dags.version(c.db, record.version_id)
        job = RunCallback(
            code=Code(version.source, record.snapshot or latest_snapshot, version.dag.profile.for_jobs()),
            run=record.info(),
            event=callback.event,
            reason=callback.reason,
            instance=None if callback.serial is None else instance,
            last_instance=instance if callback.serial is None else None,
            deadline=None if callback.deadline is None else (callback.deadline, callback.due_at),
            listeners_only=callback.listeners_only,
            xcoms=callback.xcoms,
        )
        self._running.add((run_id, callback.key))
        c.start(
            CallbackJob(run_id, callback.key, record.dag_id), job, log=log, timeout=c.settings.core.extension_timeout
        )
