"""Evaluates authors' priority strategies for the scheduler, which never imports them."""

import pkgutil

from tradewind.model.errors import Invalid
from tradewind.model.jobs import WeighTasks
from tradewind.runtime.callbacks import context_for
from tradewind.sdk.dag import DAG


def weigh_tasks(dag: DAG, job: WeighTasks) -> list[int]:
    weights = []
    for info in job.instances:
        ti = context_for(dag, job.run, info).instance
        rule = ti.task.weight_rule
        strategy = pkgutil.resolve_name(rule) if isinstance(rule, str) else rule
        weight = (strategy() if isinstance(strategy, type) else strategy).get_weight(ti)
        if not isinstance(weight, int | float):
            raise Invalid(f"The weight_rule of task {ti.task_id!r} gave {weight!r}: return a whole number")
        weights.append(int(max(-(2**31), min(weight, 2**31 - 1))))
    return weights
