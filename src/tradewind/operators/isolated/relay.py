"""Lends a task's link to the interpreter that it starts, so that Variables and Connections work there too."""

import contextlib
import socket
import threading
from collections.abc import Iterator
from typing import Any

import msgspec

from tradewind.model.errors import TradewindError
from tradewind.model.jobs import Reply
from tradewind.model.requests import Asked, Request
from tradewind.model.wire import Closed, Wire, encode
from tradewind.sdk import link


@contextlib.contextmanager
def relayed() -> Iterator[int]:
    """The descriptor to hand to the other interpreter."""
    ours, theirs = socket.socketpair()
    thread = threading.Thread(target=serve, args=(Wire(ours),), daemon=True)
    with ours, theirs:
        thread.start()
        try:
            yield theirs.fileno()
        finally:
            ours.shutdown(socket.SHUT_RDWR)
            thread.join()


def serve(wire: Wire) -> None:
    with contextlib.suppress(Closed):
        while True:
            for message in wire.receive():
                asked = msgspec.msgpack.decode(message, type=Asked)
                request: Request[Any] = asked.request
                if not asked.id:
                    link.tell(request)
                    continue
                try:
                    wire.put(Reply(asked.id, encode(link.ask(request))))
                except TradewindError as error:
                    wire.put(Reply(asked.id, error=(type(error).__name__, str(error))))
                wire.flush()
