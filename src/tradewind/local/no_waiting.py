"""Passes over retry delays, timers and the pauses between a sensor's pokes, by putting the clock forward."""

import contextlib
from collections.abc import Iterator

from tradewind.runtime.outcomes import deadline_of
from tradewind.sdk import clock
from tradewind.sdk import context as contexts
from tradewind.sdk.exceptions import AirflowTaskTimeout


@contextlib.contextmanager
def no_waiting() -> Iterator[None]:
    outer, clock.skip = (clock.skip, clock.ahead), _skip
    try:
        yield
    finally:
        clock.skip, clock.ahead = outer


def _skip(seconds: float) -> None:
    deadline = deadline_of(contexts.current[-1].instance) if contexts.current else None
    left = max(0, deadline.timestamp() - clock.time()) if deadline else None
    if left is not None and left <= seconds:  # The task's own timer knows the real time only.
        clock.ahead += left
        raise AirflowTaskTimeout("The task ran for longer than its execution_timeout")
    clock.ahead += seconds
