"""What `>>` and `<<` join: tasks, groups, tasks' outputs and labels."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self, TypeVar

from tradewind.model.dag import MAX_ID_LENGTH

if TYPE_CHECKING:
    from tradewind.sdk.operator import BaseOperator

T = TypeVar("T", bound="Wirable | Sequence[Wirable]")
_is_id = re.compile(r"[\w.-]+").fullmatch


def check_id(kind: str, value: object, limit: int = MAX_ID_LENGTH) -> None:
    if not isinstance(value, str):
        raise TypeError(f"A {kind} must be a string, and {value!r} is of type {type(value).__name__}")
    if len(value) > limit:
        raise ValueError(f"The {kind} {value[:40]!r}... has {len(value)} characters: shorten it to {limit}")
    if not _is_id(value):
        raise ValueError(f"The {kind} {value!r} may hold only letters, digits, dashes, dots and underscores")


class Wirable:
    @property
    def roots(self) -> Sequence[BaseOperator]:
        """The tasks that an arrow into this points at."""
        raise NotImplementedError

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        """The tasks that an arrow out of this starts from."""
        raise NotImplementedError

    def set_downstream(self, task_or_task_list: Wirables, edge_modifier: EdgeModifier | None = None) -> None:
        for other in listed(task_or_task_list):
            _join(self, other, edge_modifier)

    def set_upstream(self, task_or_task_list: Wirables, edge_modifier: EdgeModifier | None = None) -> None:
        for other in listed(task_or_task_list):
            _join(other, self, edge_modifier)

    def _note_upstream(self, other: Wirable) -> None:
        """Hear of an arrow into this. Groups and labels remember theirs."""

    def _note_downstream(self, other: Wirable) -> None:
        """Hear of an arrow out of this."""

    def __rshift__(self, other: T) -> T:
        self.set_downstream(other)
        return other

    def __lshift__(self, other: T) -> T:
        self.set_upstream(other)
        return other

    def __rrshift__(self, other: Wirables) -> Self:
        self.set_upstream(other)
        return self

    def __rlshift__(self, other: Wirables) -> Self:
        self.set_downstream(other)
        return self


Wirables = Wirable | Sequence[Wirable]


def listed(items: Any) -> Sequence[Wirable]:
    if isinstance(items, Wirable):
        return (items,)
    found = list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
    for item in found:
        if not isinstance(item, Wirable):
            hint = ": call it to make a task" if callable(item) else ""
            raise TypeError(f"Dependencies join tasks, task groups and flat lists of them, not {item!r}{hint}")
    return found


def _join(before: Wirable, after: Wirable, modifier: EdgeModifier | None) -> None:
    leaves, roots = before.leaves, after.roots
    for leaf in leaves:
        for root in roots:
            leaf._precede(root)
            if modifier is not None and modifier.label:
                leaf.dag.set_edge_info(leaf.task_id, root.task_id, {"label": modifier.label})
    before._note_downstream(after)
    after._note_upstream(before)


class EdgeModifier(Wirable):
    """Stands between two ends, as in `a >> Label("text") >> b`, and joins them with labelled edges."""

    def __init__(self, label: str | None = None) -> None:
        self.label = label
        self._before: list[Wirable] = []
        self._after: list[Wirable] = []

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return ()

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        return ()

    def _note_upstream(self, other: Wirable) -> None:
        self._before.append(other)
        for after in self._after:
            _join(other, after, self)

    def _note_downstream(self, other: Wirable) -> None:
        self._after.append(other)
        for before in self._before:
            _join(before, other, self)


def Label(label: str) -> EdgeModifier:
    return EdgeModifier(label)


def chain(*tasks: Wirables) -> None:
    """Join each element to the next. Two lists in a row are joined pair by pair."""
    for before, after in pairwise(tasks):
        if isinstance(before, Wirable):
            before.set_downstream(after)
        elif isinstance(after, Wirable):
            after.set_upstream(before)
        else:
            befores, afters = listed(before), listed(after)
            if len(befores) != len(afters):
                raise ValueError(
                    f"chain pairs lists up, but one has {len(befores)} items and the next {len(afters)}: "
                    "use chain_linear to join all to all"
                )
            for one, other in zip(befores, afters, strict=True):
                one.set_downstream(other)


def cross_downstream(from_tasks: Sequence[Wirable], to_tasks: Wirables) -> None:
    for task in listed(from_tasks):
        task.set_downstream(to_tasks)


def chain_linear(*elements: Wirables) -> None:
    """Join everything in each element to everything in the next."""
    if any(isinstance(element, EdgeModifier) for element in elements):
        raise ValueError("chain_linear takes no labels: use chain or >>")
    steps = [step for step in map(listed, elements) if step]
    if len(steps) < 2:
        raise ValueError("chain_linear needs two elements or more: if they are in a list, write chain_linear(*tasks)")
    for before, after in pairwise(steps):
        cross_downstream(before, after)
