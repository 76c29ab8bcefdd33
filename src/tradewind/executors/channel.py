"""The control world's end of a supervisor's socket."""

import select
import socket
from collections.abc import Iterable

import msgspec

from tradewind.model.orders import Event, Order
from tradewind.model.wire import Wire

_decode = msgspec.msgpack.Decoder(Event).decode


class Channel:
    def __init__(self, sock: socket.socket) -> None:
        sock.setblocking(False)
        self._wire = Wire(sock)

    def send(self, orders: Iterable[Order]) -> None:
        for order in orders:
            self._wire.put(order)
        self._wire.flush()

    def wait(self, timeout: float, *others: int) -> tuple[list[Event], list[int]]:
        """Wait for events, or for other descriptors to become readable. Raises `Closed` if the supervisor has gone."""
        fd = self._wire.fileno()
        readable, writable, _ = select.select([fd, *others], [fd] if self._wire.unsent else [], [], max(0, timeout))
        if writable:
            self._wire.flush()
        if fd not in readable:
            return [], readable
        readable.remove(fd)
        return [_decode(message) for message in self._wire.receive()], readable
