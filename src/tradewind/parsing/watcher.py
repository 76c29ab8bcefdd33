"""Hears of changes in the authors' folders as they happen, through Linux's inotify, at no cost while there are none."""

import logging
import math
import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tradewind.parsing.folders import is_skipped

log = logging.getLogger(__name__)
# Changes are passed on once the folders have been quiet for a moment, or after the longest delay. A deletion waits
# for the longest, since editors and deployments often put the file back.
_QUIET = 0.01
_LONGEST_DELAY = 0.2
# A file that its writer keeps open counts as whole after this long without a write.
_LONGEST_WRITE_PAUSE = 60


class Watcher:
    def __init__(self, roots: Mapping[str, Path]) -> None:
        self._roots = roots
        # By watch: the folder's names in a snapshot. A root's parent has none.
        self._names: dict[int, set[str]] = {}
        self._changed: set[str] = set()
        self._deleted: set[str] = set()
        self._written_at: dict[str, float] = {}
        # The last part of each root's path, and of each link that leads to one.
        self._ways = set[tuple[str, str]]()
        self._first = self._last = 0.0
        self._inotify: Any = None
        # Whether it hears of every local change. If not, the folders must be scanned often.
        self.is_complete = sys.platform == "linux"
        if sys.platform == "linux":
            from inotify_simple import INotify, flags

            self._flags = flags
            self._entries = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.MASK_ADD
            try:
                self._inotify = INotify()
            except OSError as error:
                self._give_up(error)

    @property
    def descriptors(self) -> list[int]:
        return [self._inotify.fileno()] if self._inotify else []

    def watch(self, name: str, path: str) -> None:
        """Call it before listing the folder, so that nothing falls between the two."""
        if self._inotify:
            flags = self._flags
            self._add(path, self._entries | flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB, {name})

    def watch_for_roots(self) -> None:
        """A root may appear later, or lie behind a link that a deployment points elsewhere."""
        for role, root in self._roots.items() if self._inotify else ():
            for way in (root, *filter(os.path.islink, root.parents)):
                self._ways.add((way.name, role))
                self._add(os.fspath(way.parent), self._entries, set())

    def is_being_written(self, name: str) -> bool:
        return time.monotonic() - self._written_at.get(name, -math.inf) < _LONGEST_WRITE_PAUSE

    def _add(self, path: str, mask: int, names: set[str]) -> None:
        try:
            self._names.setdefault(self._inotify.add_watch(path, mask), set()).update(names)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            pass
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        if self.is_complete:
            log.warning("Edits to DAG files will show later (%s): raise the limits in sysctl fs.inotify", error)
        self.is_complete = False

    def read(self) -> None:
        flags, was_idle = self._flags, not self._changed
        for event in self._inotify.read(timeout=0):
            folders = self._names.get(event.wd, set())
            if event.mask & flags.Q_OVERFLOW:
                self._changed.update(self._roots)
            elif event.mask & flags.IGNORED:
                self._names.pop(event.wd, None)
            elif event.name.startswith(".."):  # Kubernetes updates a mounted volume by swapping such a link.
                self._changed |= folders
            elif event.name:
                self._changed.update(role for name, role in self._ways if name == event.name)
                if not is_skipped(event.name):
                    self._note({f"{folder}/{event.name}" for folder in folders}, event.mask)
        self._last = time.monotonic()
        self._first = self._last if was_idle else self._first

    def _note(self, names: set[str], mask: int) -> None:
        flags = self._flags
        if mask & flags.MODIFY:  # Half a file may be a valid DAG, with half the tasks.
            self._written_at |= dict.fromkeys(names, time.monotonic())
            self._changed -= names
            return
        for name in () if mask & flags.ATTRIB else names:
            self._written_at.pop(name, None)
        self._changed |= names - self._written_at.keys()
        is_gone = mask & (flags.DELETE | flags.MOVED_FROM)
        (self._deleted.update if is_gone else self._deleted.difference_update)(names)

    def due_at(self) -> float:
        """When to call `take`, by `time.monotonic`."""
        if not self._changed:
            return math.inf
        return min(self._first + _LONGEST_DELAY, math.inf if self._deleted else self._last + _QUIET)

    def take(self) -> set[str]:
        """The names of the files and folders that may have changed."""
        changed, self._changed, self._deleted = self._changed, set(), set()
        return changed
