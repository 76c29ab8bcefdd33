"""Runs the callbacks of tasks and DAGs."""

import sys
import traceback
from types import CoroutineType
from typing import Any

from tradewind.model.jobs import RunCallback
from tradewind.model.runs import InstanceInfo, RunInfo
from tradewind.sdk import context as contexts
from tradewind.sdk.context import Context
from tradewind.sdk.dag import DAG
from tradewind.sdk.exceptions import AirflowException, AirflowTaskTimeout
from tradewind.sdk.instance import DagRun, TaskInstance
from tradewind.sdk.operator import as_list


def context_for(dag: DAG, run: RunInfo, instance: InstanceInfo | None) -> Context:
    """The context of the instance, around a copy of its task; or of the run alone, if the DAG has no such task."""
    if instance is None or instance.task_id not in dag.task_dict:
        return contexts.new_context(dag, DagRun(run), None)
    ti = TaskInstance(instance)
    ti.task = dag.task_dict[instance.task_id].prepare_for_execution()
    ti.context = contexts.new_context(dag, DagRun(run), ti)
    return ti.context


def call_each(owner: object, event: str, context: Context) -> None:
    """Call the owner's callbacks for the event. One that fails is logged, and harms nothing."""
    callback: Any
    for callback in as_list(getattr(owner, f"on_{event}_callback", None)):
        try:
            if isinstance(result := callback(context), CoroutineType):
                import asyncio

                asyncio.run(result)
        except (Exception, SystemExit, AirflowTaskTimeout):
            sys.stdout.flush()
            print(f"An on_{event}_callback failed:\n{traceback.format_exc()}", end="", file=sys.stderr)


def run_callback(dag: DAG, job: RunCallback) -> None:
    if job.listeners_only:
        return
    context = context_for(dag, job.run, job.instance or job.last_instance)
    context["reason"] = job.reason
    if job.instance is not None and job.event in ("failure", "retry"):
        # The exception itself went with the attempt's process.
        context["exception"] = AirflowException(job.reason or "The attempt ended without a result")
    contexts.current.append(context)
    try:
        call_each(dag if job.instance is None else context.get("task"), job.event, context)
    finally:
        contexts.current.pop()
