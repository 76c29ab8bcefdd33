"""A DAG's structure, worked out once for all of its runs."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from tradewind.model.dag import CombinedLength, DagDef, Length, OutputLength, TaskDef
from tradewind.model.states import TriggerRule

BUILT_IN_WEIGHT_RULES = ("downstream", "upstream", "absolute")

# "upstream": the direct upstream tasks. "setups": the setups that must succeed first.
# "scope": for a teardown, all the work between its setups and itself.
GateKind = Literal["upstream", "setups", "scope"]


class Gate(NamedTuple):
    """Tasks whose outcomes decide on another. Of those `in_lane`, only the instance with the same index counts."""

    shared: tuple[str, ...]
    in_lane: tuple[str, ...]


class Graph:
    def __init__(self, dag: DagDef) -> None:
        self.dag = dag
        self.tasks = {task.task_id: task for task in dag.tasks}
        self.groups = {group.group_id: group for group in dag.groups}
        self.position = {task_id: n for n, task_id in enumerate(self.tasks)}
        self.downstream: dict[str, list[str]] = {task_id: [] for task_id in self.tasks}
        # A mapped task's length, and the mapped group that it is in, if any.
        self.length: dict[str, Length] = {}
        self.lane: dict[str, str] = {}
        self.expands_over: dict[str, list[str]] = defaultdict(list)
        for task in dag.tasks:
            for upstream in task.upstream:
                self.downstream[upstream].append(task.task_id)
            self._note_mapping(task)

    def _note_mapping(self, task: TaskDef) -> None:
        length = task.length
        for group_id in self.groups_of(task):
            if group_length := self.groups[group_id].length:
                self.lane[task.task_id], length = group_id, group_length
        if length:
            self.length[task.task_id] = length
            for producer in producers(length):
                self.expands_over[producer].append(task.task_id)

    def groups_of(self, task: TaskDef) -> Iterator[str]:
        group_id = task.group_id
        while group_id is not None:
            yield group_id
            group_id = self.groups[group_id].parent_id

    def members(self, group_id: str) -> list[str]:
        return [task.task_id for task in self.dag.tasks if group_id in self.groups_of(task)]

    def same_lane(self, one: str, other: str) -> bool:
        return one in self.lane and self.lane[one] == self.lane.get(other)

    def reach(
        self, task_ids: Iterable[str], direction: Literal["upstream", "downstream"], span: range | None = None
    ) -> set[str]:
        """Everything upstream or downstream of these tasks, as far as its position is in `span`."""
        found: set[str] = set()
        frontier = list(task_ids)
        while frontier:
            task_id = frontier.pop()
            neighbours = self.tasks[task_id].upstream if direction == "upstream" else self.downstream[task_id]
            if span is not None:
                neighbours = [neighbour for neighbour in neighbours if self.position[neighbour] in span]
            frontier += [neighbour for neighbour in neighbours if neighbour not in found]
            found.update(neighbours)
        return found

    def teardowns_of(self, setup: str) -> list[str]:
        return [task_id for task_id in self.downstream[setup] if self.tasks[task_id].is_teardown]

    @functools.cached_property
    def _scopes(self) -> tuple[dict[str, list[str]], dict[str, set[str]]]:
        setups: dict[str, list[str]] = defaultdict(list)
        work: dict[str, set[str]] = defaultdict(set)
        for setup in (task.task_id for task in self.dag.tasks if task.is_setup):
            teardowns = self.teardowns_of(setup)
            # Tasks are in topological order, so what lies between two stands between them.
            span = range(self.position[setup], max(map(self.position.__getitem__, teardowns), default=len(self.tasks)))
            below = self.reach([setup], "downstream", span)
            scopes = {teardown: below & self.reach([teardown], "upstream", span) for teardown in teardowns}
            for teardown, scope in scopes.items():
                work[teardown] |= scope
            for task_id in set().union(*scopes.values()) if scopes else below:
                setups[task_id].append(setup)
        return setups, work

    def setups_of(self, task_id: str) -> list[str]:
        """The setups upstream of a task that are not torn down without waiting for it."""
        return self._scopes[0].get(task_id, [])

    @functools.cached_property
    def gates(self) -> dict[str, dict[GateKind, Gate]]:
        return {task.task_id: self._gates_of(task) for task in self.dag.tasks}

    def _gates_of(self, task: TaskDef) -> dict[GateKind, Gate]:
        if task.trigger_rule is TriggerRule.ALWAYS:
            return {}
        members: dict[GateKind, Iterable[str]] = {"upstream": task.upstream}
        if task.trigger_rule is TriggerRule.ALL_DONE_SETUP_SUCCESS:
            members["setups"] = [task_id for task_id in task.upstream if self.tasks[task_id].is_setup]
            members["scope"] = sorted(self._scopes[1].get(task.task_id, set()).difference(task.upstream))
        else:
            members["setups"] = [setup for setup in self.setups_of(task.task_id) if setup not in task.upstream]
        return {
            kind: Gate(
                shared=tuple(other for other in others if not self.same_lane(task.task_id, other)),
                in_lane=tuple(other for other in others if self.same_lane(task.task_id, other)),
            )
            for kind, others in members.items()
            if others
        }

    @functools.cached_property
    def feeds(self) -> dict[str, list[tuple[str, GateKind]]]:
        """For each task, the gates that count all of its instances."""
        feeds: dict[str, list[tuple[str, GateKind]]] = {task_id: [] for task_id in self.tasks}
        for task_id, gates in self.gates.items():
            for kind, gate in gates.items():
                for other in gate.shared:
                    feeds[other].append((task_id, kind))
        return feeds

    @functools.cached_property
    def feeds_lane(self) -> dict[str, list[str]]:
        """For each task in a mapped group, the tasks that look at its instance of their own index."""
        feeds: dict[str, list[str]] = defaultdict(list)
        for task_id in self.lane:
            for gate in self.gates[task_id].values():
                for other in gate.in_lane:
                    feeds[other].append(task_id)
        return dict(feeds)

    @functools.cached_property
    def leaves(self) -> list[str]:
        """The tasks that decide a run's state. A teardown counts only if it asks to."""
        ignored = {task.task_id for task in self.dag.tasks if task.is_teardown and not task.on_failure_fail_dagrun}
        leaves = [name for name, below in self.downstream.items() if name not in ignored and ignored.issuperset(below)]
        return leaves or [name for name, below in self.downstream.items() if not below]

    @functools.cached_property
    def priority(self) -> dict[str, int]:
        priority = {task.task_id: task.priority_weight for task in self.dag.tasks}
        # Sets of tasks are bit masks, so that a long chain does not cost a walk per task.
        having_weight: dict[int, int] = defaultdict(int)
        for n, task in enumerate(self.dag.tasks):
            having_weight[task.priority_weight] |= 1 << n
        for rule in {task.weight_rule for task in self.dag.tasks} & {"downstream", "upstream"}:
            reached: dict[str, int] = {}
            for task in self.dag.tasks[:: -1 if rule == "downstream" else 1]:
                mask = 1 << self.position[task.task_id]
                for neighbour in self.downstream[task.task_id] if rule == "downstream" else task.upstream:
                    mask |= reached[neighbour]
                reached[task.task_id] = mask
                if task.weight_rule == rule:
                    priority[task.task_id] = sum(w * (mask & tasks).bit_count() for w, tasks in having_weight.items())
        return {task_id: max(-(2**31), min(weight, 2**31 - 1)) for task_id, weight in priority.items()}


def producers(length: Length) -> list[str]:
    """The tasks whose output must be known before this length is."""
    if isinstance(length, CombinedLength):
        return list(dict.fromkeys(task_id for part in length.parts for task_id in producers(part)))
    return [length.task_id] if isinstance(length, OutputLength) else []
