"""Instances that wait on a trigger: having it run, here or on a triggerer, and taking in its event."""

from tradewind.model.assets import Emission
from tradewind.model.logs import task_log
from tradewind.model.requests import TriggerFired, xcom_problem
from tradewind.model.runs import AttemptId, Failed, Outcome, Skipped, Succeeded
from tradewind.model.states import TaskState
from tradewind.rules import attempts
from tradewind.rules.state import Instance, Run
from tradewind.scheduler.context import Context
from tradewind.scheduler.dag_state import DagState
from tradewind.scheduler.trigger_host import TriggerHost, trigger_of
from tradewind.store import notices


class Triggers:
    def __init__(self, context: Context) -> None:
        self._c, self.host = context, TriggerHost(context)
        self._key_of: dict[Instance, AttemptId] = {}
        self._to_announce: list[str] = []

    def track(self, run: Run, instance: Instance) -> None:
        record, trigger = run.record, trigger_of(instance.suspension)
        key = AttemptId(record.id, instance.serial, instance.launch) if trigger else None
        if self._key_of.get(instance) == key:
            return
        self._drop(instance)
        if key:
            self._key_of[instance] = key
        if self._c.member:
            if instance in run.changes.changed:
                self._to_announce.append(f"{record.id} {instance.serial}")
        elif trigger and key:
            log = task_log(record.dag_id, record.uid, instance.task_id, instance.serial, instance.try_number)
            self.host.want(key, trigger, log, run.info(instance))

    def forget(self, run: Run) -> None:
        for instance in run.open_instances():
            self._drop(instance)

    def _drop(self, instance: Instance) -> None:
        if key := self._key_of.pop(instance, None):
            self.host.drop(key)

    def track_watchers(self, dag_id: str, dag: DagState | None) -> None:
        if not self._c.member:
            self.host.track_watchers(dag_id, dag)

    def reconcile(self) -> None:
        self.host.reconcile()
        if self._to_announce:
            notices.post(self._c.db, "trigger", self._to_announce)
            self._to_announce.clear()

    def on_fired(self, attempt: AttemptId, fired: TriggerFired) -> None:
        c, run = self._c, self._c.runs.get(attempt.run)
        instance = run and run.instances.get(attempt.serial)
        if not (run and instance and instance.launch == attempt.launch and trigger_of(instance.suspension)):
            return
        c.working_on = attempt.run
        self._drop(instance)
        if c.member:  # A triggerer that has started since the event is running the trigger again.
            self._to_announce.append(f"{attempt.run} {attempt.serial}")
        if fired.end_state:
            if fired.end_state is not TaskState.SUCCESS:  # A success brings its own.
                run.changes.xcoms += [(instance, *xcom) for xcom in fired.xcoms.items() if not xcom_problem(*xcom)]
            attempts.finish(run, instance, attempts.checked(_outcome(fired, run, instance)), c.now)
        else:
            attempts.wake(run, instance, c.now, fired.event, fired.error)
        c.wake(run)


def _outcome(fired: TriggerFired, run: Run, instance: Instance) -> Outcome:
    if fired.end_state is TaskState.SUCCESS:
        outlets = run.graph.tasks[instance.task_id].outlets
        return Succeeded(xcoms=fired.xcoms, emissions=tuple(Emission(asset) for asset in outlets))
    if fired.end_state is TaskState.SKIPPED:
        return Skipped(reason="its trigger skipped it")
    return Failed(error=fired.error or "its trigger failed it")
