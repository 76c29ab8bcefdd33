"""Which instances a run has: one per task, or as many as a mapped task's inputs call for."""

import math
from collections.abc import Callable, Iterable
from datetime import datetime

from tradewind.model.dag import FixedLength, Length, OutputLength, TaskDef
from tradewind.model.states import FAILURES, FINISHED, RunType, TaskState
from tradewind.rules import attempts, reasons
from tradewind.rules.graph import producers
from tradewind.rules.state import Instance, Run

# Several inputs multiply, so the limit on each of them does not bound their product.
MAX_INSTANCES_PER_TASK = 1_000_000
_COMBINE: dict[str, Callable[[Iterable[int]], int]] = {"product": math.prod, "sum": sum, "min": min, "max": max}


def populate(run: Run, now: datetime) -> None:
    """Match the instances to the run's graph, which may be newer than they are."""
    graph = run.graph
    for instance in run.open_instances():
        if instance.task_id not in graph.tasks:
            attempts.conclude(run, instance, TaskState.REMOVED, now, "the DAG no longer has this task")
        elif instance.state is None and instance.version_id != run.record.version_id:
            run.refresh(instance)
    for task in graph.dag.tasks:
        instances = run.by_task.get(task.task_id, {})
        length = graph.length.get(task.task_id)
        if not _is_within_dates(run, task):
            continue
        if not (instances if length else -1 in instances):
            run.add(task.task_id, -1, reasons.awaiting_upstream(graph, task.task_id))
        for instance in instances.values() if not length else ():
            if instance.map_index >= 0:
                _remove(run, instance, now, "its task is no longer mapped")
        if instances and all(instance.state is TaskState.REMOVED for instance in instances.values()):
            attempts.reset(run, instances[min(instances)], now)
        if length and not producers(length) and None in run.outcomes(task.task_id):
            expand(run, task.task_id, now)


def _is_within_dates(run: Run, task: TaskDef) -> bool:
    date, dag = run.record.logical_date, run.graph.dag
    if date is None or run.record.run_type is RunType.BACKFILL_JOB:
        return True
    return (task.start_date or dag.start_date or date) <= date <= (task.end_date or dag.end_date or date)


def output_length(run: Run, task_id: str) -> int | None:
    """How many items a finished task gave, or None if it gave nothing to map over."""
    if task_id not in run.output_lengths:
        instances = run.by_task.get(task_id, {}).values()
        given = [i.result_length for i in instances if i.state is TaskState.SUCCESS and i.result_length is not None]
        run.output_lengths[task_id] = len(given) if task_id in run.graph.length else next(iter(given), None)
    return run.output_lengths[task_id]


def expand(run: Run, task_id: str, now: datetime) -> None:
    """Give a mapped task one instance per item, once the tasks that supply the items have finished."""
    length = run.graph.length[task_id]
    sources = producers(length)
    if any(None in run.outcomes(source) for source in sources):
        return
    lengths = {source: output_length(run, source) for source in sources}
    missing = [source for source, count in lengths.items() if count is None]
    if task_id in run.graph.lane:
        # A group expands before any trigger rule is asked, so an empty expansion would hide that its source failed.
        missing += [source for source, count in lengths.items() if count == 0 and run.outcomes(source) & FAILURES]
    if missing:
        only_skipped = all(run.outcomes(source) == {TaskState.SKIPPED} for source in missing)
        state = TaskState.SKIPPED if only_skipped else TaskState.UPSTREAM_FAILED
        _give_up(run, task_id, state, now, f"{reasons.some_of(missing)} gave nothing to map over")
        return
    count, _ = expansion(run, task_id)
    if count > MAX_INSTANCES_PER_TASK:
        reason = f"it would expand to {count} instances, and the limit is {MAX_INSTANCES_PER_TASK}: map over batches"
        _give_up(run, task_id, TaskState.FAILED, now, reason)
        return
    _resize(run, task_id, count, now)
    run.expanded.add(task_id)
    # A task before it in its group may have finished when there were fewer items, and the new ones would wait for ever.
    for gate in run.graph.gates[task_id].values():
        for earlier in gate.in_lane:
            if 0 <= max(run.by_task.get(earlier, ()), default=-1) < count - 1:
                expand(run, earlier, now)


def expansion(run: Run, task_id: str) -> tuple[int, dict[str, int]]:
    """How many instances a mapped task should have, and the lengths of the outputs that this follows from."""
    length = run.graph.length[task_id]
    lengths = {source: output_length(run, source) or 0 for source in producers(length)}
    return _evaluate(length, lengths), lengths


def _evaluate(length: Length, lengths: dict[str, int]) -> int:
    if isinstance(length, FixedLength):
        return length.count
    if isinstance(length, OutputLength):
        return lengths[length.task_id]
    return _COMBINE[length.how](_evaluate(part, lengths) for part in length.parts)


def _give_up(run: Run, task_id: str, state: TaskState, now: datetime, reason: str) -> None:
    for instance in list(run.by_task[task_id].values()):
        if instance.state is TaskState.UP_FOR_RESCHEDULE or not (instance.state in FINISHED or instance.has_begun):
            attempts.conclude(run, instance, state, now, reason)


def _resize(run: Run, task_id: str, count: int, now: datetime) -> None:
    instances = run.by_task[task_id]
    reason = reasons.awaiting_upstream(run.graph, task_id)
    # Index -1 stands for the whole task until it expands, and for good if there is nothing to expand over.
    if count and 0 not in instances and -1 in instances and not instances[-1].has_begun:
        first = instances[0] = instances.pop(-1)
        first.map_index = 0
        run.touch(first)
    wanted = range(count) if count else range(-1, 0)
    for map_index in wanted:
        if map_index not in instances:
            run.add(task_id, map_index, reason)
        elif instances[map_index].state is TaskState.REMOVED:
            attempts.reset(run, instances[map_index], now)
    for instance in instances.values():
        if instance.map_index not in wanted:
            _remove(run, instance, now, "its task now has other items to map over")
    if not count and instances[-1].state not in FINISHED:
        attempts.conclude(run, instances[-1], TaskState.SKIPPED, now, "there is nothing to map over")
    run.due.append(task_id)


def _remove(run: Run, instance: Instance, now: datetime, reason: str) -> None:
    if instance.state is not TaskState.REMOVED:
        if instance.state in FINISHED:
            attempts.reset(run, instance, now)  # Keeps the try in the history.
        attempts.conclude(run, instance, TaskState.REMOVED, now, reason)
        attempts.drop_results(run, instance)
