"""Walking up a run's graph, at a cost that grows with its tasks and not with their instances."""

from collections import deque
from collections.abc import Iterable, Iterator

from tradewind.insights.why.scene import Scene
from tradewind.model.states import FAILURES, FINISHED, TaskState, TriggerRule
from tradewind.rules.graph import producers
from tradewind.rules.progress import verdict_on
from tradewind.rules.state import Instance, Run

S = TaskState
# In these states the scheduler judges an instance's dependencies before it goes on.
_JUDGED = (None, S.UP_FOR_RETRY, S.UP_FOR_RESCHEDULE, S.RESTARTING)
# What is most likely to need a person comes first.
_INTEREST = [S.AWAITING_INPUT, None, S.SCHEDULED, S.UP_FOR_RETRY, S.DEFERRED, S.UP_FOR_RESCHEDULE]
# Under these rules an instance is skipped because of what did happen upstream, not because of a skip there.
_CONTRARY = (TriggerRule.ALL_FAILED, TriggerRule.ALL_SKIPPED, TriggerRule.ONE_FAILED, TriggerRule.ONE_DONE)


def _sources(run: Run, instance: Instance) -> list[str]:
    """The tasks that a mapped task, as long as it is not expanded, needs items from."""
    length = run.graph.length.get(instance.task_id)
    return producers(length) if length and instance.map_index < 0 else []


def tasks_before(run: Run, instance: Instance) -> list[str]:
    gates = run.graph.gates.get(instance.task_id, {}).values()
    return list(
        dict.fromkeys([*(name for gate in gates for name in gate.shared + gate.in_lane), *_sources(run, instance)])
    )


def before(scene: Scene, run: Run, instance: Instance) -> Iterator[Instance]:
    """The instances that decide on this one, with one speaking for all of a task that are in its state."""
    for task_id in tasks_before(run, instance):
        if not run.graph.same_lane(instance.task_id, task_id):
            yield from scene.samples(run, task_id)
        elif other := (others := run.by_task.get(task_id, {})).get(instance.map_index) or others.get(-1):
            yield other


def waits_for_upstream(run: Run, instance: Instance) -> bool:
    if instance.state not in _JUDGED or instance.task_id not in run.graph.tasks:
        return False
    return verdict_on(run, instance) == "wait" or any(None in run.outcomes(name) for name in _sources(run, instance))


def frontier(scene: Scene, run: Run, start: Iterable[Instance]) -> list[Instance]:
    """Those at or above these unfinished instances that wait for no other instance of the run."""
    queue = deque(start)
    seen, found = set(queue), []
    while queue:
        instance = queue.popleft()
        waits = waits_for_upstream(run, instance)
        if above := [other for other in before(scene, run, instance) if other.state not in FINISHED] if waits else []:
            queue += [other for other in above if other not in seen]
            seen.update(above)
        else:
            found.append(instance)
    return sorted(found, key=lambda i: _INTEREST.index(i.state) if i.state in _INTEREST else len(_INTEREST))


def is_decided_by_rule(run: Run, instance: Instance) -> bool:
    return instance.task_id in run.graph.tasks and verdict_on(run, instance) == instance.state


def origin(scene: Scene, run: Run, instance: Instance) -> tuple[Instance, list[Instance]]:
    """The instance whose failure or skip was passed on to this one, and those that lie between, from this one up."""
    path: list[Instance] = []
    while instance.state in (S.UPSTREAM_FAILED, S.SKIPPED) and not run.skipped_by(instance):
        if is_decided_by_rule(run, instance):
            is_contrary = run.graph.tasks[instance.task_id].trigger_rule in _CONTRARY
            above = [] if is_contrary else list(before(scene, run, instance))
        else:
            above = [other for name in _sources(run, instance) for other in scene.samples(run, name)]
        causes = [i for i in above if (i.state in FAILURES if instance.state in FAILURES else i.state is S.SKIPPED)]
        if not causes:
            break
        path.append(instance)
        instance = min(causes, key=lambda cause: cause.state is not S.FAILED)
    return instance, path[1:]
