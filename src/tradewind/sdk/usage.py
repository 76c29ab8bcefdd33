"""Recording what a task moved and what that cost, for `tradewind report`."""

import math
from typing import Any

from tradewind.model.requests import RecordUsage
from tradewind.sdk import context, link

_LARGEST = 10**15


def record_usage(*, rows: int | None = None, bytes: int | None = None, cost: float | None = None) -> None:
    """Add to this try's figures. Outside a task, as in a unit test of its function, they are only checked."""
    usage = RecordUsage(_amount("rows", rows, int), _amount("bytes", bytes, int), _amount("cost", cost, float))
    if context.current and link.is_linked():
        link.ask(usage)


def _amount(name: str, value: Any, kind: type) -> Any:
    # A driver's `rowcount` is -1 where it does not know, which must not fail a load that has been committed.
    if value is None or (name == "rows" and value == -1):
        return None
    if not hasattr(value, "__float__") or not math.isfinite(value) or not 0 <= value <= _LARGEST:
        raise ValueError(f"record_usage got {name}={value!r}: give a number from 0 to {_LARGEST:.0e}")
    return kind(value)
