"""Keeping the trigger host running what deferred instances and assets' watchers wait on."""

import functools
import logging
from collections.abc import Callable, Hashable
from datetime import timedelta

import msgspec

from tradewind.model.assets import AssetDef, Emission, TriggerDef
from tradewind.model.jobs import CancelTrigger, HostTriggers, StartTrigger
from tradewind.model.logs import watcher_log
from tradewind.model.orders import Exited, Send, Stop
from tradewind.model.requests import TriggerFired
from tradewind.model.runs import AttemptId, Deferred, InstanceInfo
from tradewind.model.wire import encode
from tradewind.rules.state import Suspension
from tradewind.scheduler.context import Context
from tradewind.scheduler.dag_state import DagState
from tradewind.scheduler.jobs import TriggerHostJob
from tradewind.store import assets

log = logging.getLogger(__name__)
_IDLE = timedelta(seconds=60)
_RESTART = timedelta(seconds=0.5)
_WATCHER_RESTART = timedelta(seconds=10)


class TriggerHost:
    """A deferral's key is the attempt that deferred; a watcher's is its asset and its trigger."""

    def __init__(self, context: Context) -> None:
        self._c = context
        self._wanted: dict[Hashable, StartTrigger] = {}
        self._watchers: dict[Hashable, tuple[AssetDef, set[str]]] = {}
        hosts = [(n, job) for n, job in context.jobs.items() if isinstance(job, TriggerHostJob)]
        self._host = hosts[0] if hosts else None
        # Keys that may have to be started or cancelled.
        self._changed: dict[Hashable, None] = dict.fromkeys(self._host[1].ids if self._host else ())
        self._may_start = True

    def want(self, key: Hashable, trigger: TriggerDef, path: str, info: InstanceInfo | None = None) -> None:
        self._wanted[key] = StartTrigger(
            id=0, classpath=trigger.classpath, kwargs=trigger.kwargs, log=path, instance=info
        )
        self._changed[key] = None

    def drop(self, key: Hashable) -> None:
        if self._wanted.pop(key, None):
            self._changed[key] = None

    def track_watchers(self, dag_id: str, dag: DagState | None, is_mine: Callable[[str], bool] = bool) -> None:
        """An asset's watchers run while some DAG that is scheduled on it is active."""
        is_active = dag and not dag.is_paused and not dag.is_stale
        condition = dag.version.dag.asset_condition if dag and is_active else None
        needed: dict[Hashable, tuple[AssetDef, TriggerDef]] = {
            (asset.name, asset.uri, watcher.trigger): (asset, watcher.trigger)
            for asset in assets.leaves(condition)
            if isinstance(asset, AssetDef) and is_mine(asset.name)
            for watcher in asset.watchers
        }
        for key, (asset, trigger) in needed.items():
            if key not in self._watchers:
                self.want(key, trigger, watcher_log(asset.name))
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

    def on_fired(self, host: TriggerHostJob, fired: TriggerFired) -> AttemptId | None:
        """A watcher's event is recorded here. A deferral's is for the caller, who gets its attempt."""
        c, key = self._c, host.keys.get(fired.id)
        if key not in self._wanted:
            return None
        if isinstance(key, AttemptId):
            self._link(host, key, None)
            return key
        if fired.event is not None:
            extra = {"from_trigger": True, "payload": msgspec.json.decode(fired.event)}
            assets.emit(c.db, Emission(self._watchers[key][0], extra), c.now)
        else:
            log.warning("A watcher of asset %s ended, and starts again: %s", self._watchers[key][0].name, fired.error)
            self._link(host, key, None)
            c.timers.set(c.now + _WATCHER_RESTART, (self._look_again, key))
        return None

    def _look_again(self, key: Hashable) -> None:
        self._changed[key] = None


def trigger_of(suspension: Suspension | None) -> TriggerDef | None:
    wait = suspension.wait if suspension and not suspension.resume else None
    return wait.until if isinstance(wait, Deferred) and isinstance(wait.until, TriggerDef) else None
