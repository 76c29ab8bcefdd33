"""A run in memory: its instances, the legal moves between states, and the counts that make each move cheap."""

import heapq
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from tradewind.model.assets import Emission
from tradewind.model.dag import CallbackEvent
from tradewind.model.runs import Deferred, InstanceInfo, Rescheduled, Resumption, RunInfo, label_of
from tradewind.model.states import ACTIVE, FINISHED, SUSPENDED, RunState, RunType, TaskState
from tradewind.rules.graph import GateKind, Graph

S = TaskState
# Besides these, any instance can be cleared, and any can be given a final state by a mark or by the run's end.
MOVES: dict[TaskState | None, set[TaskState]] = {
    None: {S.SCHEDULED, S.DEFERRED},
    S.SCHEDULED: {S.QUEUED, S.RUNNING},
    S.QUEUED: {S.RUNNING, S.UP_FOR_RETRY, S.RESTARTING},
    S.RUNNING: {S.UP_FOR_RETRY, S.RESTARTING, *SUSPENDED},
    S.UP_FOR_RETRY: {S.SCHEDULED, S.DEFERRED},
    S.UP_FOR_RESCHEDULE: {S.SCHEDULED},
    S.DEFERRED: {S.SCHEDULED, S.UP_FOR_RETRY},
    S.AWAITING_INPUT: {S.SCHEDULED, S.UP_FOR_RETRY},
    S.RESTARTING: {S.SCHEDULED, S.DEFERRED},
}


class IllegalMove(AssertionError):
    pass


class Suspension(Struct, frozen=True):
    wait: Deferred | Rescheduled
    # Set once the wait is over.
    resume: Resumption | None = None


class Instance(Struct, kw_only=True, eq=False, gc=False):
    """The fields are columns of `task_instance`."""

    serial: int
    task_id: str
    map_index: int = -1
    state: TaskState | None = None
    try_number: int = 0
    max_tries: int = 0
    operator: str = ""
    pool: str = ""
    pool_slots: int = 1
    queue: str = ""
    priority_weight: int | None = None
    scheduled_dttm: datetime | None = None
    queued_dttm: datetime | None = None
    start_date: datetime | None = None
    end_date: datetime | None = None
    duration: float | None = None
    hostname: str | None = None
    pid: int | None = None
    reason: str | None = None
    rendered_fields: str | None = None
    rendered_map_index: str | None = None
    version_id: int = 0
    launch: int = 0
    interruptions: int = 0
    reschedules: int = 0
    wake_at: datetime | None = None
    suspension: Suspension | None = None
    result_length: int | None = None
    skips: tuple[str, ...] | None = None

    @property
    def label(self) -> str:
        return label_of(self.task_id, self.map_index)

    @property
    def has_begun(self) -> bool:
        """Whether a try is under way, with or without a process."""
        return self.state in ACTIVE or self.suspension is not None


class RunRecord(Struct, kw_only=True, eq=False):
    """The fields are columns of `dag_run`."""

    id: int = 0
    uid: str = ""
    dag_id: str
    run_id: str
    run_type: RunType
    state: RunState = RunState.QUEUED
    logical_date: datetime | None = None
    data_interval_start: datetime | None = None
    data_interval_end: datetime | None = None
    run_after: datetime
    queued_at: datetime | None = None
    start_date: datetime | None = None
    end_date: datetime | None = None
    conf: dict[str, Any] = {}
    triggered_by: str = ""
    triggering_user_name: str | None = None
    clear_number: int = 0
    backfill_id: int | None = None
    version_id: int = 0
    snapshot: str | None = None
    ending: RunState | None = None
    reason: str | None = None
    revision: int = 0

    def info(self) -> RunInfo:
        return RunInfo(**{name: getattr(self, name) for name in RunInfo.__struct_fields__})


class Callback(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The durable record that some author code is owed a call."""

    key: str
    event: CallbackEvent
    due_at: datetime
    reason: str | None = None
    serial: int | None = None
    instance: InstanceInfo | None = None
    deadline: int | None = None
    listeners_only: bool = False
    xcoms: dict[str, str] = {}


class Changes:
    """What the rules did to a run since it was last stored."""

    def __init__(self) -> None:
        self.added: dict[Instance, None] = {}
        self.changed: dict[Instance, None] = {}
        self.past_tries: list[Instance] = []
        self.dropped_xcoms: list[Instance] = []
        self.xcoms: list[tuple[Instance, str, str]] = []
        self.cleared: list[Instance] = []
        self.questions: list[Instance] = []
        # Questions whose time is up, and the defaults that answer them.
        self.defaulted: list[tuple[Instance, tuple[str, ...]]] = []
        self.emissions: list[tuple[Instance, Emission]] = []
        self.callbacks: list[Callback] = []
        self.record = self.ended = False

    def owes(self, instance: Instance) -> bool:
        return any(callback.serial == instance.serial for callback in self.callbacks)

    def __bool__(self) -> bool:
        return bool(self.changed or self.callbacks or self.record or self.ended)


class Agenda:
    """Tasks, or single instances, to look at again. Upstream comes first, so verdicts do not depend on edge order."""

    def __init__(self, graph: Graph) -> None:
        self._position = graph.position
        self._heap = list(range(len(graph.tasks)))
        self._items: dict[int, dict[str | Instance, None]] = {
            n: {task_id: None} for n, task_id in enumerate(graph.tasks)
        }

    def append(self, item: str | Instance) -> None:
        position = self._position.get(item if isinstance(item, str) else item.task_id)
        if position is not None:
            if position not in self._items:
                heapq.heappush(self._heap, position)
            self._items.setdefault(position, {})[item] = None

    def extend(self, items: Iterable[str | Instance]) -> None:
        for item in items:
            self.append(item)

    def __iter__(self) -> Iterator[str | Instance]:
        """Empties the agenda, including what is added meanwhile."""
        while self._heap:
            yield from self._items.pop(heapq.heappop(self._heap))


Tally = Counter[TaskState | None]


class Run:
    def __init__(self, record: RunRecord, graph: Graph, instances: list[Instance]) -> None:
        self.record = record
        self.instances = {instance.serial: instance for instance in instances}
        self._next_serial = max(self.instances, default=-1) + 1  # Some may have been deleted.
        self.changes = Changes()
        self.use_graph(graph)

    def use_graph(self, graph: Graph) -> None:
        """Count everything afresh, and look at every task again."""
        self.graph = graph
        self.by_task: dict[str, dict[int, Instance]] = {}
        # The outcomes of each task's instances, and of the tasks behind each gate. Counts of zero are left out.
        self._tallies: dict[str, Tally] = {}
        self._gates: dict[tuple[str, GateKind], Tally] = {}
        self._skipped_by: dict[tuple[str, int], set[Instance]] = {}
        self.unfinished = self.under_way = 0
        self.due = Agenda(graph)
        # Instances that something outside the run holds back.
        self.held: dict[Hashable, set[Instance]] = {}
        # The mapped tasks that are known to have the right instances, and the known lengths of what they map over.
        self.expanded: set[str] = set()
        self.output_lengths: dict[str, int | None] = {}
        for instance in self.instances.values():
            self.by_task.setdefault(instance.task_id, {})[instance.map_index] = instance
            self._count(instance, 1)

    def add(self, task_id: str, map_index: int, reason: str | None) -> Instance:
        instance = Instance(serial=self._next_serial, task_id=task_id, map_index=map_index, reason=reason)
        self.instances[instance.serial] = self.by_task.setdefault(task_id, {})[map_index] = instance
        self._next_serial += 1
        self.changes.added[instance] = None
        self.refresh(instance)
        before = self.outcomes(task_id)
        self._count(instance, 1)
        self._spread(instance, before)
        return instance

    def refresh(self, instance: Instance) -> None:
        """Give an instance that is yet to run its task's current settings, and all of its retries."""
        task = self.graph.tasks[instance.task_id]
        instance.operator, instance.queue = task.operator, task.queue
        instance.pool, instance.pool_slots = task.pool, task.pool_slots
        instance.priority_weight = self.graph.priority[task.task_id]
        instance.max_tries = max(0, instance.try_number - 1) + task.retries
        instance.version_id = self.record.version_id
        self.touch(instance)

    def touch(self, instance: Instance) -> None:
        self.changes.changed[instance] = None

    def explain(self, instance: Instance, reason: str | None) -> None:
        if instance.reason != reason:
            instance.reason = reason
            self.touch(instance)

    def move(self, instance: Instance, state: TaskState | None, reason: str | None = None) -> None:
        """The one way in which an instance's state changes."""
        if not (state is None or state in FINISHED or state in MOVES.get(instance.state, ())):
            raise IllegalMove(f"{self.record.run_id}: {instance.label} cannot go from {instance.state} to {state}")
        settles = state in FINISHED or instance.state in FINISHED
        before = self.outcomes(instance.task_id) if settles else None
        self._count(instance, -1)
        instance.state, instance.reason = state, reason
        self._count(instance, 1)
        self.touch(instance)
        if before is not None:
            self._spread(instance, before)

    def _count(self, instance: Instance, step: int) -> None:
        state = instance.state
        if state not in FINISHED:
            self.unfinished += step
            self.under_way += step * (state is not None)
        if state is not S.REMOVED:
            tally = self._tallies.get(instance.task_id) or self._tallies.setdefault(instance.task_id, Counter())
            _adjust(tally, state if state in FINISHED else None, step)
        if instance.skips and state is S.SUCCESS:
            for task_id in instance.skips:
                branches = self._skipped_by.setdefault((task_id, instance.map_index), set())
                (branches.add if step > 0 else branches.discard)(instance)

    def _spread(self, instance: Instance, before: set[TaskState | None]) -> None:
        """Pass on that an instance finished or was reopened, along its own edges only."""
        task_id, graph = instance.task_id, self.graph
        for follower in graph.feeds_lane.get(task_id, ()):
            self.due.append(self.by_task.get(follower, {}).get(instance.map_index, follower))
        self.output_lengths.pop(task_id, None)
        after = self.outcomes(task_id)
        if after == before:
            return
        for follower in graph.expands_over.get(task_id, ()):
            self.expanded.discard(follower)
            self.due.append(follower)
        for gate in graph.feeds.get(task_id, ()):
            # A gate that has not been counted yet has not decided anything either, and its task is still due.
            if (tally := self._gates.get(gate)) is None:
                self.due.append(gate[0])
                continue
            seen = set(tally)
            for outcome in before ^ after:
                _adjust(tally, outcome, 1 if outcome in after else -1)
            if seen != tally.keys():
                self.due.append(gate[0])

    def outcomes(self, task_id: str) -> set[TaskState | None]:
        """Those of a task's instances. A task that has none, being outside its dates, never finishes."""
        return set(self._tallies.get(task_id) or (None,))

    def outcomes_behind(self, instance: Instance, kind: GateKind) -> set[TaskState | None]:
        gate = self.graph.gates[instance.task_id].get(kind)
        if gate is None:
            return set()
        if (tally := self._gates.get((instance.task_id, kind))) is None:
            tally = Counter(outcome for task_id in gate.shared for outcome in self.outcomes(task_id))
            self._gates[instance.task_id, kind] = tally
        outcomes = set(tally)
        for task_id in gate.in_lane:
            instances = self.by_task.get(task_id, {})
            other = instances.get(instance.map_index) or instances.get(-1)
            outcomes.add(other.state if other and other.state in FINISHED else None)
        return outcomes

    def skipped_by(self, instance: Instance) -> Instance | None:
        """The branch, if any, that has passed this instance over."""
        if self._skipped_by:
            for map_index in (-1, instance.map_index):
                for branch in self._skipped_by.get((instance.task_id, map_index), ()):
                    return branch
        return None

    def release(self, key: Hashable) -> None:
        self.due.extend(sorted(self.held.pop(key, ()), key=lambda instance: instance.serial))

    def open_instances(self) -> Iterator[Instance]:
        return (instance for instance in list(self.instances.values()) if instance.state not in FINISHED)

    def info(self, instance: Instance) -> InstanceInfo:
        return InstanceInfo(
            dag_id=self.record.dag_id,
            run_id=self.record.run_id,
            task_id=instance.task_id,
            map_index=instance.map_index,
            state=instance.state,
            try_number=instance.try_number,
            max_tries=instance.max_tries,
            start_date=instance.start_date,
            end_date=instance.end_date,
        )

    def take_changes(self) -> Changes:
        changes, self.changes = self.changes, Changes()
        return changes


def _adjust(tally: Tally, outcome: TaskState | None, step: int) -> None:
    if count := tally.get(outcome, 0) + step:
        tally[outcome] = count
    else:
        tally.pop(outcome)
