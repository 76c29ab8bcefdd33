"""Lets the processes that a job has started use its link. A job that starts none pays nothing for this."""

import contextlib
import functools
import itertools
import socket
import sys

import msgspec

from tradewind.executors.hosts import Hosts
from tradewind.executors.process import Process
from tradewind.model import guests
from tradewind.model.jobs import Reply
from tradewind.model.marks import mark_of
from tradewind.model.requests import Asked
from tradewind.model.wire import Closed, Wire, encode


class Door:
    def __init__(self, hosts: Hosts, installation: int) -> None:
        self._loop, self._hosts, self._installation = hosts.loop, hosts, installation
        self._ids = itertools.count(1 << 62)  # Apart from those of the job and its forks.
        self._listener = socket.socket(socket.AF_UNIX)
        try:
            self._listener.bind(guests.address(installation))
        except OSError as error:
            print(f"tradewind: tasks' subprocesses cannot read Variables: {error.strerror}", file=sys.stderr)
            return
        self._listener.listen()
        self._listener.setblocking(False)
        self._loop.watch(self._listener.fileno(), self._accept)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            sock, _ = self._listener.accept()
            pid = guests.peer_of(sock)
            installation, job = (pid and mark_of(pid)) or (0, 0)
            process = self._hosts.processes.get(job) if installation == self._installation else None
            if process is None:
                sock.close()
                return
            sock.setblocking(False)
            self._loop.watch(sock.fileno(), functools.partial(self._on_readable, Wire(sock), process))

    def _on_readable(self, wire: Wire, process: Process) -> None:
        try:
            for message in wire.receive():
                asked = msgspec.msgpack.decode(message, type=Asked)
                if process.guests is None or isinstance(asked.request, guests.REFUSED):
                    raise Closed
                if number := asked.id and next(self._ids):
                    process.guests[number] = functools.partial(self._answer, wire, asked.id)
                process.on_message(encode(Asked(number, asked.request)))
        except (Closed, msgspec.DecodeError, RecursionError):
            self._loop.close(wire)

    def _answer(self, wire: Wire, number: int, reply: Reply) -> None:
        wire.put(msgspec.structs.replace(reply, id=number))
        self._loop.sending(wire)
