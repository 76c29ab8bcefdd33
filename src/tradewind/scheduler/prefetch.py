"""Sends an attempt the values that it is about to ask for, which saves it a round trip and the database a query."""

from typing import Any

import msgspec

from tradewind.model.dag import RETURN_KEY, OutputLength
from tradewind.model.requests import GetXCom, GetXComItem, XComKey
from tradewind.model.runs import Succeeded
from tradewind.model.states import TaskState
from tradewind.model.wire import encode
from tradewind.rules.state import Instance, Run
from tradewind.store.xcoms import split_items

_SMALL = 1024
_MAPPED_OVER = 4 * 2**20
_MOST_UPSTREAM = 4


class Prefetch:
    def __init__(self) -> None:
        # By run, then by instance: what it returned, and that value's items if something maps over it.
        self._results: dict[int, dict[Instance, tuple[str | None, list[Any] | None]]] = {}

    def remember(self, run: Run, instance: Instance, outcome: Succeeded) -> None:
        graph, task_id = run.graph, instance.task_id
        value, results = outcome.xcoms.get(RETURN_KEY), self._results.setdefault(run.record.id, {})
        results.pop(instance, None)
        if value and graph.downstream[task_id] and (instance.map_index < 0 or task_id in graph.lane):
            is_mapped_over = instance.map_index < 0 and task_id in graph.expands_over and len(value) < _MAPPED_OVER
            results[instance] = value if len(value) < _SMALL else None, split_items(value) if is_mapped_over else None

    def forget(self, run: Run) -> None:
        self._results.pop(run.record.id, None)

    def answers(self, run: Run, instance: Instance) -> dict[bytes, bytes]:
        results, graph = self._results.get(run.record.id), run.graph
        upstream = graph.tasks[instance.task_id].upstream
        answers = {}
        for task_id in upstream if results and len(upstream) <= _MOST_UPSTREAM else ():
            map_index = instance.map_index if graph.same_lane(instance.task_id, task_id) else -1
            producer = run.by_task.get(task_id, {}).get(map_index)
            if not (results and producer in results and producer.state is TaskState.SUCCESS):
                continue
            (value, items), of = results[producer], XComKey(run.record.dag_id, run.record.run_id, task_id, RETURN_KEY)
            if (
                items
                and graph.length.get(instance.task_id) == OutputLength(task_id)
                and instance.map_index < len(items)
            ):
                item = msgspec.json.encode(items[instance.map_index]).decode()
                answers[encode(GetXComItem(of, instance.map_index))] = encode(item)
            elif value:
                answers[encode(GetXCom(of, map_index))] = encode(value)
        return answers
