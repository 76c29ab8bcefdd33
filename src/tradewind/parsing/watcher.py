"""Hears of changes in the authors' folders as they happen."""

import contextlib
import logging
import os
import queue
import threading
from collections.abc import Mapping
from pathlib import Path

from tradewind.model.code import name_in_snapshot
from tradewind.parsing.folders import is_skipped

log = logging.getLogger(__name__)
# A change is passed on once the folders have been quiet for a step, or after the longest delay. The step is also how
# often the watching thread wakes when nothing happens.
_STEP_MS = 40
_LONGEST_DELAY_MS = 200
_FIRST_TURN_MS = 1000


class Watcher:
    """Its descriptor becomes readable when `changes` has something."""

    def __init__(self, roots: Mapping[str, Path]) -> None:
        self._roots = roots
        self._readable, self._writable = os.pipe()
        self._changes: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._watched: dict[str, tuple[Path, int]] = {}

    def fileno(self) -> int:
        return self._readable

    def follow_roots(self) -> bool:
        """Start watching, or start again if a folder has appeared or was swapped for another, and say if so."""
        present = {}
        for role, root in self._roots.items():
            with contextlib.suppress(OSError):
                inode = root.stat().st_ino
                known = self._watched.get(role)
                present[role] = known if known and known[1] == inode else (root.resolve(), inode)
        if present == self._watched:
            return False
        self._stop.set()
        self._stop, self._watched = threading.Event(), present
        if real := {role: path for role, (path, _) in present.items()}:
            threading.Thread(target=self._watch, args=(real, self._stop), daemon=True).start()
        return True

    def _watch(self, roots: dict[str, Path], stop: threading.Event) -> None:
        import watchfiles

        logging.getLogger("watchfiles").setLevel(logging.WARNING)
        turns = watchfiles.watch(
            *roots.values(),
            watch_filter=None,
            stop_event=stop,
            step=_STEP_MS,
            debounce=_LONGEST_DELAY_MS,
            rust_timeout=_FIRST_TURN_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            for turn, changes in enumerate(turns):
                # What changed before the watch was in place is found by one more scan of everything.
                names = {name_in_snapshot(path, roots) for _, path in changes} if turn else set(roots)
                if relevant := [name for name in names if name and not any(map(is_skipped, name.split("/")))]:
                    for name in relevant:
                        self._changes.put(name)
                    os.write(self._writable, b"!")
        except (OSError, RuntimeError) as error:
            log.warning("Changes to DAG files will be noticed late: the folders cannot be watched (%s)", error)

    def changes(self) -> set[str]:
        """The names of the files and folders that may have changed."""
        os.read(self._readable, 4096)
        return {self._changes.get() for _ in range(self._changes.qsize())}
