"""One server at a time in a home."""

import contextlib
import fcntl
import time
from collections.abc import Iterator
from pathlib import Path

from tradewind.config.home import make_home
from tradewind.config.settings import Settings


@contextlib.contextmanager
def lock_home(settings: Settings, wait: float) -> Iterator[bool]:
    """Say whether the lock was had. Forked children share it, so it lasts until the last of them is gone."""
    make_home(settings)
    deadline = time.monotonic() + wait
    with open(Path(settings.home, "server.lock"), "a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                locked = True
            except BlockingIOError:
                locked = False
            if locked or time.monotonic() >= deadline:
                break
            time.sleep(0.02)
        yield locked
