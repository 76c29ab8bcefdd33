"""The trigger host's parent. Shared memory tells it whose code is running, so it can name who hangs or ends the host.

It sleeps until the running step's time is up. Then it asks the host to interrupt the step, and kills it if that fails.
"""

import contextlib
import faulthandler
import mmap
import os
import re
import select
import signal
import struct
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from traceback import FrameSummary
from typing import NamedTuple, NoReturn

from tradewind.model.jobs import StartTrigger
from tradewind.model.requests import TriggerFired
from tradewind.runtime.triggers.blame import blame

INTERRUPT = signal.SIGUSR1
# Slot 0 is the loop's. The others are for calls that triggers hand to threads.
SLOTS = 256
_PATIENCE = 1.0
_SLOT = struct.Struct("dqQ232s")
_DEADLINE = struct.Struct("d")


class Step(NamedTuple):
    # On the monotonic clock, which processes share. 0 if the slot is free.
    deadline: float
    trigger: int
    thread: int
    classpath: bytes


class Board:
    """What each of the host's threads is running now."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self._memory = mmap.mmap(-1, SLOTS * _SLOT.size)

    def enter(self, slot: int, start: StartTrigger) -> None:
        step = time.monotonic() + self.limit, start.id, threading.get_ident(), start.classpath.encode()
        _SLOT.pack_into(self._memory, slot * _SLOT.size, *step)

    def leave(self, slot: int) -> None:
        _DEADLINE.pack_into(self._memory, slot * _SLOT.size, 0)

    def read(self, slot: int) -> Step:
        return Step(*_SLOT.unpack_from(self._memory, slot * _SLOT.size))

    @property
    def deadline(self) -> float:
        deadline: float = _DEADLINE.unpack_from(self._memory)[0]
        return deadline

    def excuse(self, seconds: float) -> None:
        """Give the loop's step more time, if that is what calls."""
        if self.deadline and threading.current_thread() is threading.main_thread():
            _DEADLINE.pack_into(self._memory, 0, self.deadline + seconds)

    def blocking(self, classpath: str, stack: list[FrameSummary]) -> str:
        remedy = "use an async client, or hand the call to asyncio.to_thread"
        return blame(classpath, f"blocked the event loop for over {self.limit:g} s", stack, remedy)


def watch_over(host: Callable[[], None], board: Board) -> tuple[int, TriggerFired | None]:
    """Run the host in a child. Return its exit code and, if a trigger brought it down, that trigger's failure."""
    with tempfile.TemporaryFile() as dump:
        ended, alive = os.pipe()
        if (pid := os.fork()) == 0:
            _run(host, dump.fileno())
        os.close(alive)
        signal.signal(signal.SIGTERM, lambda *_: _send(pid, signal.SIGTERM))
        code, hung = _wait(pid, ended, board)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        dump.seek(0)
        stacks, current = _stacks(dump.read().decode(errors="replace"))
    thread = board.read(0).thread if hung or current is None else current
    step = next((step for step in map(board.read, range(SLOTS)) if step.deadline and step.thread == thread), None)
    if step is None or (code == 0 and current is None):
        return code, None
    classpath, stack = step.classpath.rstrip(b"\0").decode(errors="ignore"), stacks.get(thread, [])
    how = f"exit code {code}" if code >= 0 else str(signal.strsignal(-code))
    error = board.blocking(classpath, stack) if hung else blame(classpath, f"ended its process ({how})", stack)
    return code, TriggerFired(step.trigger, error=error)


def _run(host: Callable[[], None], dump: int) -> NoReturn:
    leave, pid, code = os._exit, os.getpid(), 1

    def leave_a_trace(status: int) -> NoReturn:
        if os.getpid() == pid:
            faulthandler.dump_traceback(dump)
        leave(status)

    faulthandler.enable(dump)
    os._exit = leave_a_trace
    try:
        host()
        code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        leave(code)


def _send(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def _wait(pid: int, ended: int, board: Board) -> tuple[int, bool]:
    """The host's exit code, and whether it was killed for hanging."""
    measures = (INTERRUPT, signal.SIGABRT, signal.SIGKILL)
    poller, overdue, taken, pause = select.poll(), 0.0, 0, board.limit
    poller.register(ended, select.POLLIN)
    while True:
        # A process that a trigger forked may hold the pipe open after the host has gone.
        found, status = os.waitpid(pid, 0 if poller.poll(pause * 1000) else os.WNOHANG)
        if found:
            return os.waitstatus_to_exitcode(status), taken > 1
        deadline, now = board.deadline, time.monotonic()
        if not deadline or deadline > now:
            taken, pause = 0, min(deadline - now, board.limit) if deadline else board.limit
        else:
            overdue, taken, pause = deadline, min(taken + 1, len(measures)) if deadline == overdue else 1, _PATIENCE
            _send(pid, measures[taken - 1])


def _stacks(dump: str) -> tuple[dict[int, list[FrameSummary]], int | None]:
    """From what `faulthandler` wrote: each thread's stack, outermost first, and the thread that wrote it."""
    stacks, current = {}, None
    for kind, thread, lines in re.findall(r"^(Current thread|Thread) (0x\w+).*\n((?:  .*\n)*)", dump, re.MULTILINE):
        frames = re.findall(r'File "(.*)", line (\d+)', lines)
        stacks[int(thread, 16)] = [FrameSummary(file, int(line), "", line="") for file, line in reversed(frames)]
        current = current if kind == "Thread" else int(thread, 16)
    return stacks, current
