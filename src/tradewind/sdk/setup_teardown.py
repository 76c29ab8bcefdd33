"""`with setup >> teardown:` puts the tasks that are made in the block between the two."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from tradewind.sdk import scopes
from tradewind.sdk.nodes import Wirable, Wirables, listed

if TYPE_CHECKING:
    from tradewind.sdk.operator import BaseOperator


class SetupTeardownScope:
    def __init__(self, ends: Wirables) -> None:
        tasks = [task for end in listed(ends) for task in end.roots]
        if all(task.is_teardown for task in tasks):
            self.teardowns = tasks
            self.setups = _reached(tasks, upstream=True)
        elif all(task.is_setup for task in tasks):
            self.setups = tasks
            self.teardowns = _reached(tasks, upstream=False)
        else:
            raise ValueError("Only setups, or only teardowns, can open a `with` block: see as_setup and as_teardown")
        self.members: dict[str, BaseOperator] = {}
        self._inner_ends: set[str] = set()

    def add_task(self, task: Wirable) -> None:
        """Take in a task that was made outside the block."""
        self.members |= {member.task_id: member for member in task.roots}

    def open(self) -> Self:
        scopes.setups.append(self)
        return self

    def close(self) -> None:
        scopes.setups.pop()
        ends = {task.task_id: task for task in (*self.setups, *self.teardowns)}
        inside = self.members.keys() - ends.keys()
        # Setups and teardowns that were only made in the block stay as they are wired; an inner block's are held.
        held = [
            task
            for task_id, task in self.members.items()
            if task_id in inside and (task_id in self._inner_ends or not (task.is_setup or task.is_teardown))
        ]
        firsts = [task for task in held if inside.isdisjoint(task.upstream_task_ids)]
        lasts = [task for task in held if inside.isdisjoint(task.downstream_task_ids)]
        for task in firsts or held[:1]:
            task.set_upstream(self.setups)
        for task in lasts or held[-1:]:
            task.set_downstream(self.teardowns)
        if scopes.setups:
            scopes.setups[-1].members |= self.members | ends
            scopes.setups[-1]._inner_ends.update(ends)


def _reached(tasks: Iterable[BaseOperator], upstream: bool) -> list[BaseOperator]:
    """The setups just before these teardowns, or the teardowns just after these setups."""
    near = {other.task_id: other for task in tasks for other in task.get_direct_relatives(upstream)}
    return [task for task in near.values() if (task.is_setup if upstream else task.is_teardown)]


class context_wrapper(list[Wirable]):
    """Lets a list of setups or teardowns open a block: `with setup >> context_wrapper([one, other]):`."""

    def __enter__(self) -> SetupTeardownScope:
        return SetupTeardownScope(self).open()

    def __exit__(self, *exception: object) -> None:
        scopes.setups[-1].close()
