"""A copy of a DAG that has only some of its tasks."""

import copy
import re
from collections.abc import Iterable

from tradewind.sdk.dag import DAG
from tradewind.sdk.groups import TaskGroup


def partial_subset(
    dag: DAG,
    task_ids: str | re.Pattern[str] | Iterable[str] = (),
    include_downstream: bool = False,
    include_upstream: bool = True,
    include_direct_upstream: bool = False,
    depth: int | None = None,
    *,
    task_ids_or_regex: str | re.Pattern[str] | Iterable[str] | None = None,
) -> DAG:
    """Text chooses the tasks whose ids hold it. In Airflow 2 it is a regular expression."""
    wanted = task_ids if task_ids_or_regex is None else task_ids_or_regex
    if isinstance(wanted, str):
        is_regex = task_ids_or_regex is not None or dag.profile.airflow_version == 2
        wanted = re.compile(wanted if is_regex else re.escape(wanted))
    chosen = set(filter(wanted.search, dag.task_dict) if isinstance(wanted, re.Pattern) else wanted) & {*dag.task_dict}
    kept = chosen | (_reach(dag, chosen, False, depth) if include_downstream else set())
    kept |= _reach(dag, chosen, True, depth) if include_upstream else set()
    # Work needs the setups whose teardowns follow it, and a setup its teardowns.
    work = {name for name in kept if not (dag.task_dict[name].is_setup or dag.task_dict[name].is_teardown)}
    later = _reach(dag, work, False, None)
    for setup in (dag.task_dict[name] for name in kept | _reach(dag, work, True, None)):
        teardowns = {task.task_id for task in setup.downstream_list if task.is_teardown}
        if setup.is_setup and (setup.task_id in kept or not teardowns or teardowns & later):
            kept |= {setup.task_id, *teardowns}
    kept |= _reach(dag, kept, True, 1) if include_direct_upstream else set()

    part = copy.copy(dag)
    part.task_dict, part.task_group_dict, part.partial = {}, {}, len(kept) < len(dag.task_dict)
    part.task_group = _pruned(dag.task_group, None, part, kept)
    return part


def _reach(dag: DAG, starts: set[str], upstream: bool, depth: int | None) -> set[str]:
    found: set[str] = set()
    for _ in range(len(dag.task_dict) if depth is None else depth):
        starts = {other for name in starts for other in dag.task_dict[name].get_direct_relative_ids(upstream)} - found
        found |= starts
    return found


def _pruned(group: TaskGroup, parent: TaskGroup | None, part: DAG, kept: set[str]) -> TaskGroup:
    twin = copy.copy(group)
    twin.dag, twin.parent_group, twin.children = part, parent, {}
    for name, child in group.children.items():
        if isinstance(child, TaskGroup):
            if (inner := _pruned(child, twin, part, kept)).children:
                twin.children[name] = part.task_group_dict[name] = inner
        elif name in kept:
            task = twin.children[name] = part.task_dict[name] = copy.copy(child)
            task._dag, task.task_group = part, twin
            task.upstream_task_ids = child.upstream_task_ids & kept
            task.downstream_task_ids = child.downstream_task_ids & kept
    return twin
