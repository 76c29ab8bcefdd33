"""Runs the callbacks, listeners and alerts of tasks and DAGs."""

import contextlib
import sys
import traceback
import uuid
from collections.abc import Iterator
from datetime import datetime
from types import CoroutineType
from typing import Any

import msgspec

from tradewind.model.dag import TaskEvent
from tradewind.model.jobs import RunCallback
from tradewind.model.runs import InstanceInfo, RunInfo
from tradewind.model.states import TaskState
from tradewind.sdk import context as contexts
from tradewind.sdk import plugins, xcom
from tradewind.sdk.context import Context
from tradewind.sdk.dag import DAG
from tradewind.sdk.deadlines import alerts_of
from tradewind.sdk.exceptions import AirflowException, AirflowTaskTimeout
from tradewind.sdk.instance import DagRun, TaskInstance
from tradewind.sdk.limits import time_limit
from tradewind.sdk.operator import as_list
from tradewind.sdk.signatures import parameters_of
from tradewind.sdk.timezone import convert_to_utc


def context_for(dag: DAG, run: RunInfo, instance: InstanceInfo | None) -> Context:
    """The context of the instance, around a copy of its task; or of the run alone, if the DAG has no such task."""
    if instance is None or instance.task_id not in dag.task_dict:
        return contexts.new_context(dag, DagRun(run), None)
    ti = TaskInstance(instance)
    ti.task = dag.task_dict[instance.task_id].prepare_for_execution()
    ti.context = contexts.new_context(dag, DagRun(run), ti)
    return ti.context


@contextlib.contextmanager
def contained(what: str, *, is_part_of_task: bool = False) -> Iterator[None]:
    """Whatever fails or hangs in here is logged, and harms nothing. Only a running task's own timeout passes."""
    try:
        with time_limit(what):
            yield
    except (Exception, SystemExit, AirflowTaskTimeout) as error:
        if is_part_of_task and isinstance(error, AirflowTaskTimeout):
            raise
        with contextlib.suppress(OSError, ValueError):  # The task may have closed its output.
            sys.stdout.flush()
            print(f"{what} failed:\n{traceback.format_exc()}", end="", file=sys.stderr)


def _finish(result: object) -> None:
    if isinstance(result, CoroutineType):
        import asyncio

        asyncio.run(result)


def call_each(owner: object, event: str, context: Context) -> None:
    """Call the owner's callbacks for the event."""
    callback: Any
    for callback in as_list(getattr(owner, f"on_{event}_callback", None)):
        with contained(f"An on_{event}_callback", is_part_of_task=event == "execute"):
            _finish(callback(context))


def tell_listeners(hook: str, **arguments: Any) -> None:
    """Each gets the arguments that it names."""
    for listener in plugins.active.listeners.get(hook, ()):
        with contained(f"The listener {hook}"):
            named = parameters_of(listener).named
            _finish(listener(**{name: value for name, value in arguments.items() if name in named}))


class TaskRunnerMarker:
    """The `component` that listeners are told is starting or stopping."""


@contextlib.contextmanager
def listening() -> Iterator[None]:
    tell_listeners("on_starting", component=TaskRunnerMarker())
    try:
        yield
    finally:
        tell_listeners("before_stopping", component=TaskRunnerMarker())


def announce(context: Context, event: TaskEvent, error: str | None) -> None:
    """Tell all who must hear of a task's outcome. The mail goes first, so that no callback can hold it up."""
    ti, task = context.instance, context.instance.task
    if task.email and getattr(task, f"email_on_{event}", False):
        with contained("The alert's mail"):
            from tradewind.runtime.alert_mail import send_alert

            send_alert(context, event, error or "The attempt ended without a result")
    call_each(task, event, context)
    arguments = {"previous_state": TaskState.RUNNING, "task_instance": ti, "error": context.get("exception")}
    tell_listeners(plugins.TASK_LISTENERS[event], **arguments)


def purge(xcoms: dict[str, str]) -> None:
    for key, text in xcoms.items():
        with contained(f"Purging the XCom {key!r} of the try before"):
            xcom.purge(key, text)


def run_callback(dag: DAG, job: RunCallback) -> None:
    context = context_for(dag, job.run, job.instance or job.last_instance)
    context["reason"] = job.reason
    contexts.current.append(context)
    try:
        if job.event == "deadline":
            _miss_deadline(dag, job)
            return
        if job.event == "purge":
            purge(job.xcoms)
            return
        with listening():
            if job.instance is None:
                call_each(None if job.listeners_only else dag, job.event, context)
                message = job.reason or ("started" if job.event == "running" else "")
                tell_listeners(plugins.RUN_LISTENERS[job.event], dag_run=context.run, msg=message)
            elif "ti" in context and job.event != "running":
                if job.event in ("failure", "retry"):  # The exception itself went with the attempt's process.
                    context["exception"] = AirflowException(job.reason or "The attempt ended without a result")
                announce(context, job.event, job.reason)
    finally:
        contexts.current.pop()


def _miss_deadline(dag: DAG, job: RunCallback) -> None:
    assert job.deadline
    number, moment = job.deadline
    expected = None
    if job.reason:  # An early alert, which is due before its deadline is.
        moment, expected = msgspec.json.decode(job.reason, type=tuple[datetime, datetime])
    run = msgspec.to_builtins(job.run) | {"dag_run_id": job.run.run_id, "dag_display_name": dag.dag_display_name}
    # The same if the alert is repeated after a crash, so that its receiver can tell.
    identity = uuid.uuid5(uuid.NAMESPACE_URL, f"{dag.dag_id}/{job.run.run_id}/{number}/{moment.isoformat()}")
    verdict = f"is expected to end at {expected}, and so to miss" if expected else "missed"
    print(f"The run {verdict} its deadline of {moment}")
    with contained("The deadline's callback"):
        alert = alerts_of(dag)[number]
        deadline = {"id": str(identity), "name": alert.name, "deadline_time": convert_to_utc(moment)}
        if expected:
            deadline["expected_finish"] = convert_to_utc(expected)
        if callback := alert.early if expected else alert.callback:
            _finish(callback.run({"dag_run": run, "deadline": deadline}))
