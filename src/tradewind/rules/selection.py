"""Which instances of a run a clear or a mark reaches."""

from collections.abc import Collection, Iterable

from tradewind.rules.graph import Graph
from tradewind.rules.state import Instance, Run

# A task, and one of its map indexes or None for all.
Target = tuple[str, int | None]


def select(
    run: Run, targets: Collection[Target] | None, *, upstream: bool, downstream: bool, with_setups: bool = False
) -> list[Instance]:
    if targets is None:
        return list(run.instances.values())
    graph, wanted = run.graph, set(targets)
    for map_index in {map_index for _, map_index in targets} if upstream or downstream else ():
        starts = {task_id for task_id, index in targets if index == map_index and task_id in graph.tasks}
        # Within one mapped group an index leads to the same index; anywhere else, to all.
        for lane in {graph.lane.get(task_id) for task_id in starts}:
            own = {task_id for task_id in starts if graph.lane.get(task_id) == lane}
            for task_id in _relatives(graph, own, upstream, downstream, with_setups) - own:
                wanted.add((task_id, map_index if lane and graph.lane.get(task_id) == lane else None))
    return [i for i in run.instances.values() if (i.task_id, None) in wanted or (i.task_id, i.map_index) in wanted]


def _relatives(graph: Graph, starts: set[str], upstream: bool, downstream: bool, with_setups: bool) -> set[str]:
    below = graph.reach(starts, "downstream") if downstream else set()
    found = below | (graph.reach(starts, "upstream") if upstream else set())
    if with_setups:
        # Work cannot run again without its setups, and whatever is set up again must be torn down again.
        found.update(setup for task_id in _work(graph, starts | below) for setup in graph.setups_of(task_id))
        setups = [task_id for task_id in starts | found if graph.tasks[task_id].is_setup]
        found.update(teardown for setup in setups for teardown in graph.teardowns_of(setup))
    return found


def _work(graph: Graph, task_ids: Iterable[str]) -> list[str]:
    return [name for name in task_ids if not (graph.tasks[name].is_setup or graph.tasks[name].is_teardown)]
