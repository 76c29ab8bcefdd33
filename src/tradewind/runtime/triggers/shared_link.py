"""The trigger host's link: any number of requests are in flight, from the loop and from threads."""

import itertools
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from tradewind.model.jobs import Reply, ToAuthor
from tradewind.model.requests import Asked, Request
from tradewind.model.wire import Wire
from tradewind.runtime.socket_link import decode, value_of

R = TypeVar("R")
_SLOW_REPLY = 0.25


class SharedLink:
    """A thread of its own reads the replies, so a trigger that asks without awaiting holds the loop only briefly."""

    def __init__(self, wire: Wire, while_waiting: Callable[[float], None]) -> None:
        self._wire, self._while_waiting = wire, while_waiting
        self._ids = itertools.count(1)
        self._sending = threading.RLock()
        self._waiting: dict[int, queue.SimpleQueue[Reply]] = {}

    def ask(self, request: Request[R]) -> R:
        number = next(self._ids)
        replies = self._waiting[number] = queue.SimpleQueue()
        self._send(number, request)
        while True:
            try:
                return value_of(request, replies.get(timeout=_SLOW_REPLY))
            except queue.Empty:
                self._while_waiting(_SLOW_REPLY)

    def tell(self, request: Request[Any]) -> None:
        self._send(0, request)

    def _send(self, number: int, request: Any) -> None:
        with self._sending:
            self._wire.put(Asked(number, request))
            self._wire.flush()

    def receive(self) -> list[ToAuthor]:
        """Read once, hand out the replies, and return the other messages."""
        others: list[ToAuthor] = []
        for message in map(decode, self._wire.receive()):
            if isinstance(message, Reply):
                self._waiting.pop(message.id).put(message)
            else:
                others.append(message)
        return others
