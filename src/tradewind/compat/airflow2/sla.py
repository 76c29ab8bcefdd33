"""SLAs, as deadlines: a task must have succeeded so long after its scheduled run's interval has ended."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from tradewind.compat.airflow2.reads import OldRun
from tradewind.model.dag import DeadlineDef
from tradewind.model.errors import Invalid
from tradewind.model.states import TaskState
from tradewind.sdk import context as contexts
from tradewind.sdk.dag import DAG
from tradewind.sdk.deadlines import DeadlineAlert, SyncCallback
from tradewind.sdk.instance import TaskInstance
from tradewind.sdk.operator import as_list

_DONE = (TaskState.SUCCESS, TaskState.SKIPPED, TaskState.REMOVED)


class SlaMiss(NamedTuple):
    dag_id: str
    task_id: str
    execution_date: datetime
    timestamp: datetime
    email_sent: bool = False
    notification_sent: bool = False
    description: str | None = None


def sla_alerts(dag: DAG) -> list[DeadlineAlert]:
    """One for all the tasks that have the same SLA."""
    for task in dag.tasks:
        if task.sla and not isinstance(task.sla, timedelta):
            raise Invalid(f"Task {task.task_id!r} has sla={task.sla!r}: give a timedelta")
    alerts = []
    for sla in sorted({task.sla for task in dag.tasks if task.sla}):
        task_ids = tuple(task.task_id for task in dag.tasks if task.sla == sla)
        reference = DeadlineDef(reference="scheduled_interval_end", interval=0, task_ids=task_ids)
        alerts.append(DeadlineAlert(reference, sla, SyncCallback(_check, {"dag": dag, "sla": sla}), "SLA"))
    return alerts


def _check(dag: DAG, sla: timedelta, context: dict[str, Any]) -> None:
    run, due = contexts.current[-1].run, context["deadline"]["deadline_time"]
    instances = OldRun(run).get_task_instances()
    # One that finished between the deadline and this check was late too.
    unmet = [ti for ti in instances if ti.state not in _DONE or (ti.state == "success" and ti.end_date > due)]
    met = {ti.task_id for ti in instances} - {ti.task_id for ti in unmet}
    late = [task for task in dag.tasks if task.sla == sla and task.task_id not in met]
    print(f"Late for the SLA of {sla}: {', '.join(task.task_id for task in late) or 'no task'}")
    if not late:
        return
    causes = {task_id for task in late for task_id in (task.task_id, *task.get_flat_relative_ids(upstream=True))}
    blocking: list[TaskInstance] = [ti for ti in unmet if ti.task_id in causes and ti.state not in _DONE]
    late_list, blocking_list = (
        "\n".join(f"{one.task_id} on {run.logical_date.isoformat()}" for one in some) for some in (late, blocking)
    )
    misses = [SlaMiss(dag.dag_id, task.task_id, run.logical_date, due) for task in late]
    try:
        for callback in as_list(dag.sla_miss_callback):
            callback(dag, late_list, blocking_list, misses, blocking)
    finally:
        if to := sorted({address for task in late for address in as_list(task.email)}):
            import html

            from tradewind.sdk.mail import send_email

            body = f"Late, at {due}:\n{late_list}\n\nNot yet done:\n{blocking_list}"
            send_email(to, f"SLA missed in DAG {dag.dag_id}", f"<pre>{html.escape(body)}</pre>")
