"""Waking suspended and retrying instances: at a time, or when the run that they watch gets there."""

from tradewind.model.runs import Deferred, Watch
from tradewind.model.states import SUSPENDED
from tradewind.rules import attempts
from tradewind.rules.state import Changes, Instance, Run
from tradewind.scheduler.context import Context
from tradewind.store import lookups


class Waits:
    def __init__(self, context: Context) -> None:
        self._c = context
        # By the DAG that is watched.
        self._watching: dict[str, dict[Instance, tuple[Run, Watch]]] = {}
        self._watched: dict[Instance, str] = {}
        self._to_check: dict[Instance, None] = {}

    def track(self, run: Run, instance: Instance) -> None:
        wake_at = instance.wake_at if instance.wake_at and instance.wake_at > self._c.now else None
        self._c.timers.set(wake_at, (self._time_has_come, run, instance))
        watch = _watch_of(instance)
        if watch and instance not in self._watched:
            self._watching.setdefault(watch.dag_id, {})[instance] = run, watch
            self._watched[instance], self._to_check[instance] = watch.dag_id, None
        elif not watch and instance in self._watched:
            self._unwatch(instance)

    def forget(self, run: Run) -> None:
        for instance in run.open_instances():
            self._c.timers.set(None, (self._time_has_come, run, instance))
            if instance in self._watched:
                self._unwatch(instance)

    def _unwatch(self, instance: Instance) -> None:
        dag_id = self._watched.pop(instance)
        del self._watching[dag_id][instance]
        if not self._watching[dag_id]:
            del self._watching[dag_id]

    def _time_has_come(self, run: Run, instance: Instance) -> None:
        run.due.append(instance)
        self._c.wake(run)

    def run_changed(self, run: Run, changes: Changes) -> None:
        record = run.record
        if record.dag_id not in self._watching:
            return
        tasks = {instance.task_id for instance in changes.changed}
        for instance, (_, watch) in self._watching[record.dag_id].items():
            is_target = record.run_id in watch.run_ids or record.logical_date in watch.logical_dates
            if is_target and (watch.group_id or changes.ended or changes.record or tasks.intersection(watch.task_ids)):
                self._to_check[instance] = None

    def dag_changed(self, dag_id: str) -> None:
        self._to_check |= dict.fromkeys(self._watching.get(dag_id, ()))

    @property
    def watched(self) -> frozenset[str]:
        return frozenset(self._watching)

    def check_watches(self) -> None:
        """Call it when all is stored, since it asks the database."""
        to_check, self._to_check = self._to_check, {}
        for instance in to_check:
            if instance in self._watched:
                run, watch = self._watching[self._watched[instance]][instance]
                if lookups.check_watch(self._c.db, watch):
                    self._unwatch(instance)
                    attempts.wake(run, instance, self._c.now)
                    self._c.wake(run)


def _watch_of(instance: Instance) -> Watch | None:
    suspension = instance.suspension
    if suspension is None or suspension.resume or instance.state not in SUSPENDED:
        return None
    if isinstance(suspension.wait, Deferred):
        return suspension.wait.until if isinstance(suspension.wait.until, Watch) else None
    return suspension.wait.watch if instance.wake_at == suspension.wait.at else None
