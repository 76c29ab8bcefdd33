"""A fork keeps only the thread that makes it, so a library that starts one at import cannot be imported ahead."""

import contextlib
import os
import posix
import threading
import time
from pathlib import Path

# The allocator in Arrow and Polars. It knows that a forked process has lost this thread.
_EXPENDABLE = "jemalloc_bg_thd\n"


def fork_would_lose_a_thread() -> bool:
    if _count() == 1:
        return False
    # OpenBLAS, which comes with NumPy, ends its threads at a fork and starts them again when they are needed.
    if not (pid := os.fork()):
        posix._exit(0)
    os.waitpid(pid, 0)
    for _ in range(20):
        if _count() == 1:
            return False
        time.sleep(0.01)
    return True


def _count() -> int:
    native = 0
    for name in Path("/proc/self/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            native += name.read_text() != _EXPENDABLE
    return max(native, threading.active_count())
