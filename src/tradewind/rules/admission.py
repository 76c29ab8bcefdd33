"""Which scheduled instance gets the next free slot.

Instances that need the same things wait in one line, and a line that cannot move is parked at the limit that stops it.
So a task that cannot run never hides one that can, and a freed slot costs the same however many are waiting.
"""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T", bound=Hashable)


class Need(NamedTuple):
    limit: Hashable
    slots: int = 1


Needs = tuple[Need, ...]


def backfill_share(slots: int) -> int:
    """Backfills leave a quarter of the workers and of each pool alone, so scheduled work never waits for them all."""
    return slots - slots // 4


class _Line(Generic[T]):
    def __init__(self, needs: Needs) -> None:
        self.needs = needs
        self.heap: list[tuple[Any, int, T]] = []
        # Identifies the line's one valid entry among the ready or parked lines.
        self.ticket = 0


class Admission(Generic[T]):
    def __init__(self, capacity: Callable[[Any], float]) -> None:
        self._capacity = capacity
        self.used: Counter[Hashable] = Counter()
        self._holding: dict[Hashable, Needs] = {}
        self._waiting: dict[T, int] = {}
        self._lines: dict[Needs, _Line[T]] = {}
        self._ready: list[tuple[Any, int, _Line[T]]] = []
        self._parked: dict[Hashable, dict[int, list[tuple[Any, int, _Line[T]]]]] = {}
        self._freed: set[Hashable] = set()
        self._tickets = itertools.count(1)

    def enqueue(self, item: T, rank: Any, needs: Needs) -> None:
        """The lowest rank goes first."""
        line = self._lines.get(needs) or self._lines.setdefault(needs, _Line(needs))
        ticket = self._waiting[item] = next(self._tickets)
        heapq.heappush(line.heap, (rank, ticket, item))
        if line.heap[0][1] == ticket:
            self._file(line, self._ready)

    def withdraw(self, item: T) -> None:
        self._waiting.pop(item, None)

    def is_waiting(self, item: T) -> bool:
        return item in self._waiting

    def hold(self, holder: Hashable, needs: Needs = ()) -> None:
        """Record what `holder` occupies from now on, in place of what it occupied before."""
        for limit, slots in self._holding.pop(holder, ()):
            self.used[limit] -= slots
            if not self.used[limit]:
                del self.used[limit]
            self.reopen(limit)
        if needs:
            self._holding[holder] = needs
            for limit, slots in needs:
                self.used[limit] += slots

    def hand_over(self, holder: Hashable, successor: Hashable) -> None:
        self._holding[successor] = self._holding.pop(holder)

    def reopen(self, limit: Hashable) -> None:
        """This limit may have more room than before."""
        if limit in self._parked:
            self._freed.add(limit)

    def reopen_all(self) -> None:
        self._freed.update(self._parked)

    def shortage(self, needs: Needs) -> Need | None:
        for need in needs:
            if self.used.get(need.limit, 0) + need.slots > self._capacity(need.limit):
                return need
        return None

    def admit(self) -> T | None:
        """Take the best waiting item for which there is room. It holds its needs from now on."""
        while True:
            self._unpark()
            if not self._ready:
                return None
            rank, ticket, line = heapq.heappop(self._ready)
            if ticket != line.ticket or not self._trim(line):
                continue
            if line.heap[0][0] != rank:  # Its head was withdrawn.
                self._file(line, self._ready)
            elif need := self.shortage(line.needs):
                self._file(line, self._parked.setdefault(need.limit, {}).setdefault(need.slots, []))
            else:
                item = heapq.heappop(line.heap)[2]
                del self._waiting[item]
                self.hold(item, line.needs)
                if self._trim(line):
                    self._file(line, self._ready)
                return item

    def best_for(self, limits: Collection[Hashable]) -> dict[Hashable, tuple[Any, int]]:
        """For each of these limits, the best item that nothing else stops: its rank, and how much of it it needs."""
        best: dict[Hashable, tuple[Any, int]] = {}
        for line in list(self._lines.values()) if limits else ():
            for need in (need for need in line.needs if need.limit in limits):
                others = tuple(other for other in reversed(line.needs) if other is not need)
                if not self.shortage(others) and self._trim(line):
                    found = line.heap[0][0], need.slots
                    best[need.limit] = min(found, best.get(need.limit, found))
        return best

    def lines(self) -> Iterator[tuple[Needs, Iterator[T]]]:
        for needs, line in self._lines.items():
            yield needs, (item for _, ticket, item in line.heap if self._waiting.get(item) == ticket)

    def _unpark(self) -> None:
        """Bring back the best line at each limit that has room. The next follows if room is left after that one."""
        for limit in list(self._freed):
            room = self._capacity(limit) - self.used.get(limit, 0)
            by_size = self._parked[limit]
            fitting = [slots for slots in by_size if slots <= room]
            for slots in fitting:
                while by_size[slots]:
                    entry = heapq.heappop(by_size[slots])
                    if entry[1] == entry[2].ticket:
                        heapq.heappush(self._ready, entry)
                        break
                if not by_size[slots]:
                    del by_size[slots]
            if not by_size:
                del self._parked[limit]
            if not (fitting and by_size):
                self._freed.discard(limit)

    def _file(self, line: _Line[T], heap: list[tuple[Any, int, _Line[T]]]) -> None:
        line.ticket = next(self._tickets)
        heapq.heappush(heap, (line.heap[0][0], line.ticket, line))

    def _trim(self, line: _Line[T]) -> bool:
        """Drop withdrawn items from the head, and say whether anything is left."""
        while line.heap and self._waiting.get(line.heap[0][2]) != line.heap[0][1]:
            heapq.heappop(line.heap)
        if not line.heap:
            del self._lines[line.needs]
            line.ticket = 0
        return bool(line.heap)
