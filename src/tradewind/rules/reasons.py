"""The words in which waits are explained."""

from collections.abc import Sequence
from datetime import datetime

from tradewind.rules.graph import Graph, producers


def some_of(names: Sequence[str], shown: int = 3) -> str:
    rest = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest


def when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def awaiting_upstream(graph: Graph, task_id: str) -> str:
    task = graph.tasks[task_id]
    names = task.upstream or (producers(graph.length[task_id]) if task_id in graph.length else ())
    return f"waits for its upstream tasks ({task.trigger_rule}): {some_of(names)}" if names else "waits for its run"
