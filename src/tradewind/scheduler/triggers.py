"""Keeping the trigger host running what deferred instances and assets' watchers wait on."""

import functools
import logging
from collections.abc import Hashable
from datetime import timedelta

import msgspec

from tradewind.model.assets import AssetDef, Emission, TriggerDef
from tradewind.model.jobs import CancelTrigger, HostTriggers, StartTrigger
from tradewind.model.logs import task_log, watcher_log
from tradewind.model.orders import Exited, Send, Stop
from tradewind.model.requests import TriggerFired, xcom_problem
from tradewind.model.runs import AttemptId, Deferred, Failed, Outcome, Skipped, Succeeded
from tradewind.model.states import TaskState
from tradewind.model.wire import encode
from tradewind.rules import attempts
from tradewind.rules.state import Instance, Run
from tradewind.scheduler.context import Context
from tradewind.scheduler.dag_state import DagState
from tradewind.scheduler.jobs import TriggerHostJob
from tradewind.store import assets

log = logging.getLogger(__name__)
_IDLE = timedelta(seconds=60)
_RESTART = timedelta(seconds=0.5)
_WATCHER_RESTART = timedelta(seconds=10)


class Triggers:
    """A deferral's key is the attempt that deferred; a watcher's is its asset and its trigger."""

    def __init__(self, context: Context) -> None:
        self._c = context
        self._wanted: dict[Hashable, StartTrigger] = {}
        self._key_of: dict[Instance, AttemptId] = {}
        self._watchers: dict[Hashable, tuple[AssetDef, set[str]]] = {}
        hosts = [(n, job) for n, job in context.jobs.items() if isinstance(job, TriggerHostJob)]
        self._host = hosts[0] if hosts else None
        # Keys that may have to be started or cancelled.
        self._changed: dict[Hashable, None] = dict.fromkeys(self._host[1].ids if self._host else ())
        self._may_start = True

    def track(self, run: Run, instance: Instance) -> None:
        suspension = instance.suspension
        wait = suspension.wait if suspension and not suspension.resume else None
        trigger = wait.until if isinstance(wait, Deferred) and isinstance(wait.until, TriggerDef) else None
        key = AttemptId(run.record.id, instance.serial, instance.launch) if trigger else None
        if self._key_of.get(instance) == key:
            return
        self._drop(instance)
        if trigger and key:
            record, self._key_of[instance] = run.record, key
            path = task_log(record.dag_id, record.uid, instance.task_id, instance.serial, instance.try_number)
            self._want(key, trigger, path, run, instance)

    def forget(self, run: Run) -> None:
        for instance in run.open_instances():
            self._drop(instance)

    def _drop(self, instance: Instance) -> None:
        if key := self._key_of.pop(instance, None):
            self._wanted.pop(key, None)
            self._changed[key] = None

    def _want(
        self, key: Hashable, trigger: TriggerDef, path: str, run: Run | None = None, instance: Instance | None = None
    ) -> None:
        info = run.info(instance) if run and instance else None
        self._wanted[key] = StartTrigger(
            id=0, classpath=trigger.classpath, kwargs=trigger.kwargs, log=path, instance=info
        )
        self._changed[key] = None

    def track_watchers(self, dag_id: str, dag: DagState | None) -> None:
        """An asset's watchers run while some DAG that is scheduled on it is active."""
        is_active = dag and not dag.is_paused and not dag.is_stale
        condition = dag.version.dag.asset_condition if dag and is_active else None
        needed: dict[Hashable, tuple[AssetDef, TriggerDef]] = {
            (asset.name, asset.uri, watcher.trigger): (asset, watcher.trigger)
            for asset in assets.leaves(condition)
            if isinstance(asset, AssetDef)
            for watcher in asset.watchers
        }
        for key, (asset, trigger) in needed.items():
            if key not in self._watchers:
                self._want(key, trigger, watcher_log(asset.name))
            self._watchers.setdefault(key, (asset, set()))[1].add(dag_id)
        for key, (_, users) in list(self._watchers.items()):
            if key not in needed:
                users.discard(dag_id)
            if not users:
                del self._watchers[key], self._wanted[key]
                self._changed[key] = None

    def reconcile(self) -> None:
        c = self._c
        if not self._changed or not self._may_start or (self._host and self._host[1].is_stopping):
            return
        changed, self._changed = self._changed, {}
        if self._host is None and self._wanted:
            job = TriggerHostJob(c.python_code)
            self._host = c.start(job, HostTriggers(), grace=5, imports=("asyncio",), exact_imports=True), job
        if self._host is None:
            return
        number, host = self._host
        for key in changed:
            if key in self._wanted and key not in host.ids:
                if host.code != c.python_code and self._is_authors(self._wanted[key].classpath):
                    self._stop_host("the authors' code has changed")  # Warm must never mean stale.
                    return
                self._link(host, key, next(c.ids))
                c.orders.append(Send(number, encode(msgspec.structs.replace(self._wanted[key], id=host.ids[key]))))
            elif key in host.ids and key not in self._wanted:
                c.orders.append(Send(number, encode(CancelTrigger(host.ids[key]))))
                self._link(host, key, None)
        c.timers.set(None if self._wanted else c.now + _IDLE, (self._stop_host, "it is idle"))

    def _link(self, host: TriggerHostJob, key: Hashable, number: int | None, undoing: bool = False) -> None:
        if not undoing:
            self._c.undo.append(functools.partial(self._link, host, key, host.ids.get(key), True))
        if number is None:
            host.keys.pop(host.ids.pop(key, 0), None)
        else:
            host.ids[key], host.keys[number] = number, key

    def _is_authors(self, classpath: str) -> bool:
        path = classpath.rpartition(".")[0].replace(".", "/")
        files = (f"{role}/{path}{end}" for role in ("dags", "plugins", "config") for end in (".py", "/__init__.py"))
        return any(file in self._c.manifest for file in files)

    def _stop_host(self, reason: str) -> None:
        if self._host:
            self._c.change(self._host[1], "is_stopping", True)
            self._c.orders.append(Stop(self._host[0], reason))

    def on_exit(self, host: TriggerHostJob, exited: Exited) -> None:
        self._host, self._changed = None, dict.fromkeys(self._wanted)
        if not host.is_stopping:
            log.warning("The trigger host %s; its triggers start again. %s", exited.how, exited.output[-1000:])
            self._may_start = False
            self._c.timers.set(self._c.now + _RESTART, (setattr, self, "_may_start", True))

    def on_fired(self, host: TriggerHostJob, fired: TriggerFired) -> None:
        c, key = self._c, host.keys.get(fired.id)
        if key not in self._wanted:
            return
        if isinstance(key, AttemptId):
            self._link(host, key, None)
            run = c.runs[key.run]
            instance = run.instances[key.serial]
            c.working_on = key.run
            self._drop(instance)
            if fired.end_state:
                if fired.end_state is not TaskState.SUCCESS:  # A success brings its own.
                    run.changes.xcoms += [(instance, *xcom) for xcom in fired.xcoms.items() if not xcom_problem(*xcom)]
                attempts.finish(run, instance, attempts.checked(_outcome(fired, run, instance)), c.now)
            else:
                attempts.wake(run, instance, c.now, fired.event, fired.error)
            c.wake(run)
        elif fired.event is not None:
            extra = {"from_trigger": True, "payload": msgspec.json.decode(fired.event)}
            assets.emit(c.db, Emission(self._watchers[key][0], extra), c.now)
        else:
            log.warning("A watcher of asset %s ended, and starts again: %s", self._watchers[key][0].name, fired.error)
            self._link(host, key, None)
            c.timers.set(c.now + _WATCHER_RESTART, (self._look_again, key))

    def _look_again(self, key: Hashable) -> None:
        self._changed[key] = None


def _outcome(fired: TriggerFired, run: Run, instance: Instance) -> Outcome:
    if fired.end_state is TaskState.SUCCESS:
        outlets = run.graph.tasks[instance.task_id].outlets
        return Succeeded(xcoms=fired.xcoms, emissions=tuple(Emission(asset) for asset in outlets))
    if fired.end_state is TaskState.SKIPPED:
        return Skipped(reason="its trigger skipped it")
    return Failed(error=fired.error or "its trigger failed it")
