"""Reading a log wherever it is: in a local file, in chunks that workers sent, in a bucket, or partly in each.

It is read in pieces, so that a huge or growing one costs no more memory than a small one.
"""

import bisect
import codecs
import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import Struct

from tradewind.config import Settings
from tradewind.model.errors import unknown_try
from tradewind.model.logs import task_log
from tradewind.model.states import ACTIVE, SUSPENDED, TaskState
from tradewind.operations import buckets
from tradewind.queries import instances
from tradewind.store import logs as stored
from tradewind.store.database import Store

PIECE_BYTES = 2**20
_STAMP_BYTES = 26
_WRITING = ACTIVE | SUSPENDED | {TaskState.RESTARTING}
_LINE = re.compile(
    r"(?:(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00)) )?(?:(DEBUG|INFO|WARNING|ERROR|CRITICAL) (\S+) - )?(.*)", re.DOTALL
)


class Line(Struct, kw_only=True, omit_defaults=True):
    timestamp: str | None = None
    event: str
    level: str | None = None
    logger: str | None = None


class _Part(NamedTuple):
    """A stretch of some source, which `read` reads between two of its own offsets."""

    read: Callable[[int, int], bytes]
    start: int
    stop: int


class Log:
    """A log as it is now. Offsets stay valid as it grows or moves: to follow one, open it again."""

    def __init__(self, store: Store, settings: Settings, dag_run_id: int, name: str, *, growing: bool = False) -> None:
        self._store, self._settings, self._key = store, settings, (dag_run_id, name)
        self.path, self.growing = settings.logs_folder / name, growing
        self._locate()
        self.size = sum(part.stop - part.start for part in self._parts)
        if growing and self.read(self.size - 1, self.size) != b"\n":  # An unfinished last line is left for later.
            start = max(0, self.size - PIECE_BYTES)
            self.size = start + self.read(start, self.size).rfind(b"\n") + 1

    def _locate(self) -> None:
        """What has moved comes first. Each writer's chunks go where the local file had got to when they began."""
        # Sources are looked at in the order in which a move empties them, so that a move meanwhile hides nothing.
        self.file_head, self.file_size = b"", 0
        with contextlib.suppress(FileNotFoundError), self.path.open("rb", buffering=0) as file:
            self.file_head, self.file_size = file.read(_STAMP_BYTES), file.seek(0, os.SEEK_END)
        with self._store.read() as db:
            while True:
                objects, self.writers = stored.objects(db, *self._key), stored.writers(db, *self._key)
                if not self._settings.logging.remote_logging or objects == stored.objects(db, *self._key):
                    break
        self._parts = [_Part(functools.partial(self._from_bucket, url), 0, stop - at) for url, at, stop, *_ in objects]
        self.moved = sum(part.stop for part in self._parts)
        at = max((min(size, self.file_size) for *_, size, head in objects if head == self.file_head), default=0)
        for writer, began, size in self.writers:
            cut = self._first_line_after(began, at)
            self._parts += [_Part(self._from_file, at, cut), _Part(functools.partial(self._chunks, writer), 0, size)]
            at = cut
        self._parts.append(_Part(self._from_file, at, self.file_size))

    def _first_line_after(self, moment: datetime, low: int) -> int:
        stamp = moment.astimezone(UTC).isoformat(timespec="microseconds")[:_STAMP_BYTES].encode()
        if low < self.file_size:
            with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:

                def next_line(offset: int) -> int:
                    file.seek(max(0, offset - 1))
                    while offset and (text := file.readline(PIECE_BYTES)) and not text.endswith(b"\n"):
                        pass
                    return min(file.tell(), self.file_size)

                def is_later(offset: int) -> bool:
                    return next_line(offset) == self.file_size or file.read(_STAMP_BYTES) > stamp

                return next_line(bisect.bisect_left(range(self.file_size), True, low, key=is_later))
        return low

    def _from_file(self, start: int, stop: int) -> bytes:
        with contextlib.suppress(FileNotFoundError), self.path.open("rb", buffering=0) as file:
            return os.pread(file.fileno(), stop - start, start)
        return b""

    def _chunks(self, writer: str, start: int, stop: int) -> bytes:
        with self._store.read() as db:
            return stored.read(db, *self._key, writer, start, stop)

    def _from_bucket(self, url: str, start: int, stop: int) -> bytes:
        with buckets.reaching(self._store, url, self._settings.logging.remote_log_conn_id) as files:
            return bytes(files.cat_file(url, start=start, end=stop))

    def read(self, start: int, stop: int) -> bytes:
        start, stop = max(0, start), min(stop, self.size)
        if len(data := self._read(start, stop)) < stop - start:  # It has moved since it was opened.
            self._locate()
            data = self._read(start, stop)
        return data

    def _read(self, start: int, stop: int) -> bytes:
        found, at = [], 0
        for part in self._parts:
            low, high = max(start - at, 0) + part.start, min(stop - at + part.start, part.stop)
            if low < high:
                found.append(part.read(low, high))
            at += part.stop - part.start
        return b"".join(found)

    def blocks(self, start: int, stop: int) -> Iterator[bytes]:
        """The bytes between two offsets, in whole lines. Only a line longer than a piece is ever split."""
        while data := self.read(start, min(start + PIECE_BYTES, stop)):
            if start + len(data) < min(stop, self.size):
                data = data[: data.rfind(b"\n") + 1] or data
            start += len(data)
            yield data

    def pieces(self, start: int, stop: int) -> Iterator[list[Line]]:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        for data in self.blocks(start, stop):
            yield [line(text) for text in decoder.decode(data).removesuffix("\n").split("\n")]


def of_try(
    store: Store, settings: Settings, dag_id: str, run_id: str, task_id: str, map_index: int, try_number: int | None
) -> Log:
    """The log of a try or, without a number, of the latest."""
    with store.read() as db:
        row = instances.locate(db, dag_id, run_id, task_id, map_index)
    number = row.try_number if try_number is None else try_number
    if number > row.try_number:
        raise unknown_try(task_id, number)
    name = task_log(dag_id, row.uid, task_id, row.serial, number)
    return Log(store, settings, row.dag_run_id, name, growing=number == row.try_number and row.state in _WRITING)


def line(text: str) -> Line:
    match = _LINE.match(text)
    assert match
    timestamp, level, logger, event = match.groups()
    return Line(timestamp=timestamp, event=event, level=level and level.lower(), logger=logger)
