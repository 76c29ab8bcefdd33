"""An author process's link to its supervisor."""

import _thread
import fcntl
import functools
import itertools
import os
import socket
import typing
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from tradewind.model import errors
from tradewind.model.jobs import Reply, ToAuthor
from tradewind.model.requests import AnyRequest, Asked, Request
from tradewind.model.wire import Wire, encode

R = TypeVar("R")
decode = msgspec.msgpack.Decoder(ToAuthor).decode
_REPLY_DECODERS = {
    kind: msgspec.msgpack.Decoder(typing.get_args(kind.__orig_bases__[0])[0]).decode
    for kind in typing.get_args(AnyRequest)
}


def value_of(request: Request[R], reply: Reply) -> R:
    if reply.error:
        raise getattr(errors, reply.error[0], errors.TradewindError)(reply.error[1])
    value: R = _REPLY_DECODERS[type(request)](reply.value)
    return value


class SocketLink:
    """Threads share it, and so may processes that author code forks: one request is in flight at a time."""

    def __init__(self, sock: socket.socket) -> None:
        self.wire = Wire(sock)
        # Replies that came with the job, each good for one use.
        self.answers: dict[bytes, bytes] = {}
        self._inbox: deque[ToAuthor] = deque()
        self._ids = itertools.count(1)
        self._lock = _thread.RLock()
        self._has_forked = False

    def allow_forks(self) -> None:
        os.register_at_fork(before=functools.partial(setattr, self, "_has_forked", True), after_in_child=self._in_child)

    def _in_child(self) -> None:
        self._lock, self._ids = _thread.RLock(), itertools.count(os.getpid() << 32)

    def ask(self, request: Request[R]) -> R:
        if self.answers and (known := self.answers.pop(encode(request), None)):
            return value_of(request, Reply(0, known))
        return value_of(request, self._exclusively(self._exchange, request))

    def tell(self, request: Request[Any]) -> None:
        self._exclusively(self._send, request)

    def _exclusively(self, action: Callable[[Any], R], request: Request[Any]) -> R:
        with self._lock:
            if not self._has_forked:
                return action(request)
            fcntl.lockf(self.wire, fcntl.LOCK_EX)
            try:
                return action(request)
            finally:
                fcntl.lockf(self.wire, fcntl.LOCK_UN)

    def _send(self, request: Any, number: int = 0) -> None:
        self.wire.put(Asked(number, request))
        self.wire.flush()

    def _exchange(self, request: Request[Any]) -> Reply:
        number = next(self._ids)
        self._send(request, number)
        reply = None
        while reply is None:
            for message in map(decode, self.wire.receive()):
                if not isinstance(message, Reply):
                    self._inbox.append(message)
                elif message.id == number:  # Else a timeout interrupted the wait for it.
                    reply = message
        return reply

    def take_messages(self) -> list[ToAuthor]:
        """What has been read and not yet handed out, for whoever takes over the wire."""
        return [self._inbox.popleft() for _ in range(len(self._inbox))]

    def next_message(self) -> ToAuthor:
        """Wait for a message that is not a reply."""
        while not self._inbox:
            self._inbox.extend(map(decode, self.wire.receive()))
        return self._inbox.popleft()
