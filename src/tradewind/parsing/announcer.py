"""Makes the calls that are owed to listeners for assets and import errors, one at a time and in order."""

import logging
import math
import time
from collections.abc import Iterator

from tradewind.config import Settings
from tradewind.model.orders import Exited, Order, Start
from tradewind.model.wire import encode
from tradewind.store import announcements
from tradewind.store.database import Store

_LOOK_SECONDS = 1


class Announcer:
    def __init__(self, store: Store, settings: Settings, ids: Iterator[int]) -> None:
        self._store, self._settings, self._ids = store, settings, ids
        self.job: int | None = None
        self._key = 0
        self.due_at = 0.0  # By `time.monotonic`.

    def step(self) -> list[Order]:
        if time.monotonic() < self.due_at:
            return []
        with self._store.read() as db:
            owed = announcements.oldest(db)
        self.due_at = math.inf if owed else time.monotonic() + _LOOK_SECONDS
        if not owed:
            return []
        self._key, self.job, core = owed[0], next(self._ids), self._settings.core
        return [Start(id=self.job, job=encode(owed[1]), timeout=core.dagbag_import_timeout + core.extension_timeout)]

    def on_exit(self, event: Exited) -> None:
        """The record stays until the call has been made, so a crash repeats it."""
        if not event.lost:
            with self._store.write() as db:
                announcements.remove(db, self._key)
        if event.output or event.how != "exited with code 0":
            logging.getLogger(__name__).info("A listener's process %s: %s", event.how, event.output.rstrip())
        self.job, self.due_at = None, 0
