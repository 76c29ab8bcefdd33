"""A mark that every process descended from a job carries, so that none can hide.

Process groups are escaped by `setsid`, and environment variables by `env -i`. A resource limit survives both. Linux
has ignored the limit on file locks since 2.4.25, so the mark is its value: the installation, then the job's process id.
"""

import contextlib
import os
import resource
import sys

_RLIMIT_LOCKS = 10
_PID_BITS = 22


def mark_this_process(installation: int) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError, ValueError):  # Some sandboxes refuse; the process group still applies.
            resource.setrlimit(_RLIMIT_LOCKS, (installation << _PID_BITS | os.getpid(), resource.RLIM_INFINITY))


def mark_of(pid: int) -> tuple[int, int] | None:
    """The installation and the job's process id."""
    try:
        value = resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    except (OSError, AttributeError):
        return None
    return None if value == resource.RLIM_INFINITY else (value >> _PID_BITS, value & ((1 << _PID_BITS) - 1))


def name_this_process(role: str) -> None:
    """For `top` and `ps -o comm`, in which forks would otherwise all look alike."""
    with contextlib.suppress(OSError), open("/proc/self/comm", "w") as file:
        file.write(f"tw-{role}")
