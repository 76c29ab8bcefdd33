"""The supervisor's event loop. It is all that the supervisor needs of asyncio, at a fraction of its cost per event."""

import heapq
import itertools
import selectors
import time
from collections.abc import Callable

from tradewind.model.wire import Wire

Action = Callable[[], None]


class Timer:
    def __init__(self, action: Action) -> None:
        self.action: Action | None = action


class Loop:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._timers: list[tuple[float, int, Timer]] = []
        self._order = itertools.count()
        self._cancelled = 0
        self._sending: dict[Wire, None] = {}

    def watch(self, fd: int, on_readable: Action) -> None:
        self._selector.register(fd, selectors.EVENT_READ, on_readable)

    def unwatch(self, fd: int) -> None:
        self._selector.unregister(fd)

    def close(self, wire: Wire) -> None:
        if wire.fileno() >= 0:
            self.unwatch(wire.fileno())
            self._sending.pop(wire, None)
            wire.sock.close()

    def sending(self, wire: Wire) -> None:
        """What was put on this wire goes out before the loop next waits."""
        if wire.fileno() >= 0:
            self._sending[wire] = None

    def after(self, seconds: float, action: Action) -> Timer:
        timer = Timer(action)
        heapq.heappush(self._timers, (time.monotonic() + seconds, next(self._order), timer))
        return timer

    def cancel(self, timer: Timer | None) -> None:
        if timer and timer.action:
            timer.action = None
            self._cancelled += 1
            if self._cancelled > 1000 + len(self._timers) // 2:
                self._timers = sorted(entry for entry in self._timers if entry[2].action)
                self._cancelled = 0

    def flush(self) -> None:
        for wire in list(self._sending):
            wire.flush()
            key = self._selector.get_key(wire.fileno())
            events = selectors.EVENT_READ | (selectors.EVENT_WRITE if wire.unsent else 0)
            if key.events != events:
                self._selector.modify(key.fd, events, key.data)
            if not wire.unsent:
                del self._sending[wire]

    def turn(self) -> None:
        self.flush()
        while self._timers and not self._timers[0][2].action:
            heapq.heappop(self._timers)
        timeout = min(max(0, self._timers[0][0] - time.monotonic()), 86400) if self._timers else None
        watched = self._selector.get_map()
        for key, events in self._selector.select(timeout):
            # An earlier action may have closed this descriptor, and another may have its number by now.
            if events & selectors.EVENT_READ and (current := watched.get(key.fd)) and current.data is key.data:
                key.data()
        while self._timers and self._timers[0][0] <= time.monotonic():
            timer = heapq.heappop(self._timers)[2]
            action, timer.action = timer.action, None
            if action:
                action()
