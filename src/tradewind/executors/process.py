"""One author process as the supervisor sees it: a socket, an output pipe and, once it is forked, an id."""

import os
import signal
import socket
from collections.abc import Callable

import msgspec

from tradewind.executors.loop import Loop
from tradewind.executors.output import Output
from tradewind.model.jobs import Reply, ToAuthor
from tradewind.model.masking import Masker
from tradewind.model.wire import Closed, Wire, frame


class Process:
    def __init__(self, loop: Loop, masker: Masker) -> None:
        self._loop = loop
        self.pid = 0
        self.masker = masker
        self.output = Output(masker, None)
        self.on_message: Callable[[bytes], None] = lambda message: None
        # Given the exit code, or None if the process went down with its host.
        self.on_exit: Callable[[int | None], None] = lambda code: None
        # While it has a job: who waits for the replies to what its subprocesses asked, by request.
        self.guests: dict[int, Callable[[Reply], None]] | None = None
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        self.wire = Wire(ours)
        self._pipe, their_pipe = os.pipe()
        os.set_blocking(self._pipe, False)
        self.their_ends = [theirs.detach(), their_pipe]
        loop.watch(ours.fileno(), self._on_readable)
        loop.watch(self._pipe, self._on_output)

    def close_their_ends(self) -> None:
        while self.their_ends:
            os.close(self.their_ends.pop())

    def send(self, message: bytes) -> None:
        if self.guests:
            reply = msgspec.msgpack.decode(message, type=ToAuthor)
            if isinstance(reply, Reply) and reply.id in self.guests:
                self.guests.pop(reply.id)(reply)
                return
        self.wire.unsent += frame(message)
        self._loop.sending(self.wire)

    def hang_up(self) -> None:
        """A spare or a host takes this as its cue to leave."""
        self._loop.close(self.wire)

    def _on_readable(self) -> None:
        try:
            messages = self.wire.receive()
        except Closed:
            self.hang_up()
            return
        for message in messages:
            self.on_message(message)

    def _on_output(self) -> None:
        self.read_output(1)

    def read_output(self, reads: int = 32) -> None:
        """The reads are bounded, so that a job that floods its log cannot starve the others."""
        for _ in range(reads if self._pipe >= 0 else 0):
            try:
                data = os.read(self._pipe, 65536)
            except BlockingIOError:
                return
            if not data:
                self._close_pipe()
                return
            self.output.feed(data)
            if len(data) < 65536:
                return

    def _close_pipe(self) -> None:
        if self._pipe >= 0:
            self._loop.unwatch(self._pipe)
            os.close(self._pipe)
            self._pipe = -1

    def finish(self, exit_code: int | None) -> None:
        """The process and its descendants are gone: take what they still sent, then let go of everything."""
        self.close_their_ends()
        for _ in range(128):
            if self.wire.fileno() >= 0:
                self._on_readable()
        self.read_output()
        self.hang_up()
        self._close_pipe()
        self.output.end_line()
        self.on_exit(exit_code)
        self.output.close()
        self.on_message = self.on_exit = _ignore
        self.guests = None


def _ignore(_: object) -> None:
    pass


def describe_exit(code: int | None) -> str:
    if code is None:
        return "went down with the process that it was forked from"
    if code >= 0:
        return f"exited with code {code}"
    name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
    return f"was killed by {name}" + (" (as happens when memory runs out)" if -code == signal.SIGKILL else "")
