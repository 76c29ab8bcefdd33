"""What keeps back an instance whose own dependencies are met."""

import functools
import logging
from collections.abc import Callable, Hashable

import msgspec

from tradewind.model.jobs import WeighTasks
from tradewind.model.requests import Result
from tradewind.rules.graph import BUILT_IN_WEIGHT_RULES
from tradewind.rules.state import Changes, Instance, Run
from tradewind.scheduler.callbacks import Callbacks
from tradewind.scheduler.context import Context
from tradewind.scheduler.dispatch import STOPPING, Dispatch, busy
from tradewind.store import lookups

log = logging.getLogger(__name__)
PAUSED = "paused"
_WEIGHING = "weighing"


class Holds:
    def __init__(self, context: Context, dispatch: Dispatch, callbacks: Callbacks) -> None:
        self._c, self._dispatch, self._callbacks = context, dispatch, callbacks
        # By DAG, then by run and task.
        self._past: dict[str, dict[tuple[int, str], lookups.PastBlocker | None]] = {}
        self._weighed: set[Instance] = set()
        self._unweighed: dict[Run, dict[Instance, None]] = {}

    def __call__(self, run: Run, instance: Instance) -> tuple[Hashable, str] | None:
        record, task = run.record, run.graph.tasks[instance.task_id]
        if self._c.dags[record.dag_id].is_paused:
            return PAUSED, "the DAG is paused"
        if instance.serial in self._dispatch.live.get(record.id, ()):  # Perhaps that of a deleted instance.
            return busy(instance.serial), "waits for its previous process to end"
        if instance.launch and (self._callbacks.is_owed(record.id, instance.serial) or run.changes.owes(instance)):
            return busy(instance.serial), "waits for the callbacks of its previous try"
        if task.is_teardown and self._dispatch.is_stopping(run):
            return STOPPING, "waits for the work that was stopped to end"
        if instance.suspension is None:
            if (task.depends_on_past or task.wait_for_downstream) and (
                blocker := self._past_blocker(run, task.task_id)
            ):
                return ("past", task.task_id), blocker.reason
            if task.weight_rule not in BUILT_IN_WEIGHT_RULES and record.snapshot:
                if instance not in self._weighed:
                    self._unweighed.setdefault(run, {})[instance] = None
                    return (_WEIGHING, instance.serial), f"waits for its priority from {task.weight_rule}"
                self._weighed.discard(instance)
        return None

    def _past_blocker(self, run: Run, task_id: str) -> lookups.PastBlocker | None:
        known = self._past.setdefault(run.record.dag_id, {})
        if (run.record.id, task_id) not in known:
            known[run.record.id, task_id] = lookups.past_blocker(self._c.db, run, task_id)
        return known[run.record.id, task_id]

    def run_changed(self, run: Run, changes: Changes) -> None:
        """Look again at what waits for the tasks that changed, and at nothing else."""
        if run.record.dag_id in self._past:
            tasks = {instance.task_id for instance in changes.changed}
            self.past_changed(
                run.record.dag_id, lambda blocker: blocker.run == run.record.id and not tasks.isdisjoint(blocker.tasks)
            )

    def past_changed(self, dag_id: str, affects: Callable[[lookups.PastBlocker], bool] = lambda blocker: True) -> None:
        known = self._past.get(dag_id, {})
        for (run_id, task_id), blocker in list(known.items()):
            if blocker is None or affects(blocker):
                del known[run_id, task_id]
                self._c.release(run_id, ("past", task_id))
        if not known:
            self._past.pop(dag_id, None)

    def ask_for_weights(self) -> None:
        for run, waiting in self._unweighed.items():
            infos = tuple(msgspec.structs.replace(run.info(i), try_number=max(1, i.try_number)) for i in waiting)
            job = WeighTasks(code=self._c.code_of(run), run=run.record.info(), instances=infos)
            self._c.query(job, functools.partial(self._on_weights, run, list(waiting)))
        self._unweighed.clear()

    def _on_weights(self, run: Run, instances: list[Instance], result: Result) -> None:
        if self._c.runs.get(run.record.id) is not run:
            return
        if result.error:  # A priority is a preference: the tasks run with their plain weights.
            log.warning("A priority strategy of DAG %s failed: %s", run.record.dag_id, result.error)
        weights = [] if result.error else msgspec.msgpack.decode(result.value, type=list[int])
        for instance, weight in zip(instances, weights, strict=False):
            instance.priority_weight = max(-(2**31), min(weight, 2**31 - 1))
        for instance in instances:
            self._weighed.add(instance)
            self._c.release(run.record.id, (_WEIGHING, instance.serial))
