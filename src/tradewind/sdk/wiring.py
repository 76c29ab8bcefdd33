"""Helpers that set many dependencies at once."""

from collections.abc import Sequence
from itertools import pairwise

from tradewind.sdk.nodes import EdgeModifier, Wirable, Wirables, listed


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
