"""The moments at which the scheduler must look at something again."""

import heapq
import itertools
from collections.abc import Callable, Hashable, Iterator
from datetime import datetime
from typing import Any

# A function and its arguments, which together also name the timer.
Call = tuple[Callable[..., None], *tuple[Any, ...]]


class Timers:
    def __init__(self) -> None:
        self._when: dict[Hashable, datetime] = {}
        self._heap: list[tuple[datetime, int, Call]] = []
        self._order = itertools.count()

    def set(self, when: datetime | None, call: Call) -> None:
        """Set, move or, given None, cancel."""
        if when is None:
            self._when.pop(call, None)
        elif self._when.get(call) != when:
            self._when[call] = when
            heapq.heappush(self._heap, (when, next(self._order), call))
            if len(self._heap) > 2 * len(self._when) + 1000:
                self._heap = sorted(entry for entry in self._heap if self._when.get(entry[2]) == entry[0])

    def is_set(self, call: Call) -> bool:
        return call in self._when

    def next(self) -> datetime | None:
        while self._heap and self._when.get(self._heap[0][2]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def due(self, now: datetime) -> Iterator[Call]:
        while (when := self.next()) and when <= now:
            call = heapq.heappop(self._heap)[2]
            del self._when[call]
            yield call
