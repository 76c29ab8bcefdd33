"""What a worker has yet to tell the execution API about one attempt."""

import contextlib
import tempfile
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from tradewind.model.remote import Errand, LogPart, News, Update

_IN_MEMORY = 2**20


class Outbox:
    def __init__(self, number: int, errand: Errand, on_end: Callable[[], None]) -> None:
        self.number, self.errand, self.on_end = number, errand, on_end
        self.is_gone = self.is_stopping = False
        # The request with which its process waits for a verdict.
        self.awaits: int | None = None
        self.writing, self.writes = threading.Lock(), 0
        self._news: list[tuple[News, int]] = []
        # The log from offset `_base` on, of which all before `_sent` is stored.
        self._log: Any = None
        self._base = self._sent = self._size = 0

    @property
    def has_more(self) -> bool:
        return bool(self._news) or self._sent < self._size

    def tell(self, what: Any, pid: int = 0, size: int = 0) -> None:
        self._news.append((News(self.errand.ticket.attempt, what, pid, datetime.now(UTC)), size))

    def log(self, data: bytes) -> None:
        if self._log is None:
            self._log = tempfile.SpooledTemporaryFile(_IN_MEMORY, buffering=0)  # noqa: SIM115
        with contextlib.suppress(OSError):  # A full disk must not take the tasks down as well.
            self._log.seek(self._size - self._base)
            self._size += self._log.write(data)

    def update(self, room: int) -> tuple[Update, int]:
        """With its size. News follows the log, so that whoever sees an outcome finds the log complete."""
        data = b""
        if self._sent < self._size:
            self._log.seek(self._sent - self._base)
            data = self._log.read(room)
        news = self._news if self._sent + len(data) == self._size else []
        part = LogPart(self._sent, data) if data else None
        update = Update(self.errand.ticket.credential, part, [item for item, _ in news])
        return update, len(data) + sum(size for _, size in news)

    def delivered(self, update: Update) -> None:
        del self._news[: len(update.news)]
        self._sent += len(update.log.data) if update.log else 0
        if self._sent == self._size:
            self.close()

    def close(self) -> None:
        if self._log is not None:
            self._log.close()
        self._log, self._base = None, self._size
