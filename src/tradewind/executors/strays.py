"""Finding and ending the processes that a job left behind. Off Linux, only its process group can be reached."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Collection

from tradewind.model.marks import mark_of

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Make this process, and not init, the parent of every descendant whose own parent dies."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def signal_job(pid: int, number: int) -> None:
    # A job makes its own process group, but may not have got that far.
    with contextlib.suppress(OSError):
        try:
            os.killpg(pid, number)
        except ProcessLookupError:
            os.kill(pid, number)


def kill_group(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)


def kill_orphans_of(job: int, known: Collection[int]) -> bool:
    """Kill the adopted processes that descend from this job, and say whether there were any.

    Their own children are adopted next, so call it until there are none. A host may have died between a fork and its
    report, so it is the same for any job that is not known and has no host left.
    """
    found, children = False, _children()
    for pid in children:
        if pid in known or not (mark := mark_of(pid)):
            continue
        if (owner := mark[1]) == job or (owner not in known and (owner in children or not _stat(owner))):
            found = True
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
    return found


def kill_survivors(installation: int, patience: float = 10) -> None:
    """End every process on this machine that carries the installation's mark, and wait for them to go."""
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        marked = [pid for pid in _all_processes() if (mark := mark_of(pid)) and mark[0] == installation]
        if not (alive := [pid for pid in marked if _stat(pid)[:1] not in ([], [b"Z"]) and pid != os.getpid()]):
            return
        for pid in alive:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.005)


def _children() -> list[int]:
    me = os.getpid()
    try:
        with open(f"/proc/self/task/{me}/children", "rb", buffering=0) as file:
            return [int(pid) for pid in file.read().split()]
    except FileNotFoundError:  # Not every kernel is built with that file.
        return [pid for pid in _all_processes() if _stat(pid)[1:2] == [b"%d" % me]]


def _all_processes() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()] if sys.platform == "linux" else []


def _stat(pid: int) -> list[bytes]:
    """The state and then the parent's id, or nothing if the process has gone."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()[:2]
    except OSError:
        return []
