"""What an instance needs in order to run, how much there is of each, and how to say that one is short."""

import math
from typing import Any

from tradewind.rules.admission import Need, Needs, backfill_share
from tradewind.rules.state import Instance, Run
from tradewind.scheduler.context import Context

WORKERS = Need(("workers",))


class Limits:
    def __init__(self, context: Context) -> None:
        self._c = context
        self.pools: dict[str, Any] = {}

    def needs(self, run: Run, instance: Instance) -> Needs:
        record, task = run.record, run.graph.tasks[instance.task_id]
        needs = [Need(("run", record.id)), Need(("pool", instance.pool), instance.pool_slots)]
        if run.graph.dag.profile.limits_tasks_over_runs:
            needs.append(Need(("dag", record.dag_id)))
        if task.max_active_tis_per_dag is not None:
            needs.append(Need(("task", record.dag_id, task.task_id, task.max_active_tis_per_dag)))
        if task.max_active_tis_per_dagrun is not None:
            needs.append(Need(("task in run", record.id, task.task_id, task.max_active_tis_per_dagrun)))
        if record.backfill_id is not None:
            needs += [Need(("backfills", None)), Need(("backfills", instance.pool))]
        return (*needs, WORKERS)

    def capacity(self, limit: Any) -> float:
        match limit:
            case ("workers",):
                return self._c.settings.core.parallelism
            case ("run", run_id) if run := self._c.runs.get(run_id):
                held_back = self._c.dags[run.record.dag_id].is_paused or run.record.snapshot is None
                return 0 if held_back else run.graph.dag.max_active_tasks
            case ("dag", dag_id) if dag := self._c.dags.get(dag_id):
                return dag.version.dag.max_active_tasks
            case ("pool", name):
                slots: int = self.pools[name].slots if name in self.pools else 0
                return math.inf if slots < 0 else slots
            case ("task" | "task in run", _, _, int(most)):
                return most
            case ("backfills", pool):
                whole = self.capacity(("pool", pool) if pool else ("workers",))
                return whole if whole == math.inf else backfill_share(int(whole))
        return math.inf

    def describe(self, need: Need, used: int) -> str:
        limit: Any = need.limit
        capacity = self.capacity(limit)
        match limit:
            case ("run", run_id) if not capacity:
                is_paused = self._c.dags[self._c.runs[run_id].record.dag_id].is_paused
                return "the DAG is paused" if is_paused else "its run waits for the DAG's latest code to be parsed"
            case ("run", _):
                return f"its run has reached max_active_tasks: {used} of {capacity}"
            case ("dag", _):
                return f"its DAG has reached max_active_tasks over all runs: {used} of {capacity}"
            case ("pool", name) if name not in self.pools:
                return f"pool {name} does not exist"
            case ("pool", name) if need.slots > capacity:
                return f"pool {name} has {capacity} slots in all, and the task needs {need.slots}"
            case ("pool", name):
                full = "is full" if used >= capacity else f"lacks the {need.slots} slots that the task needs"
                return f"pool {name} {full}: {used} of {capacity}"
            case ("task" | "task in run" as scope, *_):
                return f"the task has reached max_active_tis_per_{'dag' if scope == 'task' else 'dagrun'}: {capacity}"
            case ("backfills", pool):
                return f"backfills have their whole share of {f'pool {pool}' if pool else 'the workers'}: {capacity}"
        return f"all workers are busy: {used} of {capacity} ([core] parallelism)"

    def held_while_parked(self, run: Run, instance: Instance) -> Needs:
        pool = self.pools.get(instance.pool)
        kinds = ("task", "task in run", *["pool"] * bool(pool and pool.include_deferred))
        return tuple(need for need in self.needs(run, instance) if need.limit[0] in kinds)  # type: ignore[index]
