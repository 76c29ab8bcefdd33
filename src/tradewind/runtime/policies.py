"""Applies cluster policies to the DAGs that a file has defined."""

from collections.abc import Callable
from typing import Any

from tradewind.sdk import plugins
from tradewind.sdk.dag import DAG
from tradewind.sdk.exceptions import AirflowClusterPolicySkipDag
from tradewind.sdk.limits import time_limit
from tradewind.sdk.operator import BaseOperator
from tradewind.sdk.signatures import parameters_of

_MUTABLE = ("queue", "pool", "pool_slots", "priority_weight", "executor", "executor_config", "run_as_user")


def admit(dag: DAG) -> bool:
    """Let the policies change the DAG, and say whether they want it kept."""
    policies = plugins.active.policies
    if dag._admitted:  # By `dag.test()` after its file was loaded, or as a global of two files.
        return True
    try:
        with time_limit("The cluster policy"):
            for policy in policies.get("dag_policy", ()):
                policy(dag)
            for task in dag.tasks:
                for policy in policies.get("task_policy", ()):
                    policy(task)
                for hook in policies.get("task_instance_mutation_hook", ()):
                    _mutate(hook, task)
    except AirflowClusterPolicySkipDag:
        return False
    except Exception as error:
        error.add_note(f"While applying the cluster policy to DAG {dag.dag_id!r}")
        raise
    dag._admitted = True
    return True


class _NeedsRun(BaseException):
    """Passes through the hook's own `except Exception`."""


class _UnknownRun:
    def __getattr__(self, name: str) -> Any:
        raise _NeedsRun(name)


class _NewInstance(_UnknownRun):
    """What is known of each of a task's instances before any run exists."""

    def __init__(self, task: BaseOperator, try_number: int) -> None:
        self.task, self.task_id, self.dag_id, self.operator = task, task.task_id, task.dag_id, task.task_type
        self.try_number, self.max_tries, self.state = try_number, task.retries, None
        vars(self).update({name: getattr(task, name) for name in _MUTABLE}, executor_config=dict(task.executor_config))


def _mutate(hook: Callable[..., Any], task: BaseOperator) -> None:
    """The scheduler runs no author code, so what the hook would do to a new instance is done to the task."""

    def changes(try_number: int) -> dict[str, Any]:
        instance = _NewInstance(task, try_number)
        hook(*(instance, _UnknownRun())[: len(parameters_of(hook).positional) or 1])
        return {name: value for name in _MUTABLE if (value := getattr(instance, name)) != getattr(task, name)}

    try:
        first = changes(0)
        warning = "treats retries differently, but every try gets the same" if changes(2) != first else None
    except _NeedsRun as needed:
        first, warning = {}, f"reads {needed}, which no task has before it runs, so it leaves such tasks unchanged"
    for name, value in first.items():
        setattr(task, name, value)
    if "priority_weight" in first:  # An instance's weight is the final one.
        task.weight_rule = "absolute"
    if warning and (text := f"task_instance_mutation_hook {warning}") not in plugins.active.warnings:
        plugins.active.warnings.append(text)
