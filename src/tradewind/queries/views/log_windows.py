"""A screenful of a log, from anywhere in it, at a cost that its size does not change."""

import re
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from tradewind.queries import logs

Level = Literal["debug", "info", "warning", "error", "critical"]
_LEVELS = get_args(Level)
_SCAN_SECONDS = 0.12
_LONGEST_LINE, _LARGEST_WINDOW = 20_000, 2 * 2**20
_TRACEBACK = "Traceback (most recent call last):"
# What a stretch of the log must hold to be worth taking apart, when only problems are wanted.
_PROBLEM = re.compile(rb"Z (?:WARNING |ERROR |CRITICAL |Traceback \()")


class LogLine(Struct):
    offset: int
    timestamp: str | None
    # The lines of a traceback count as errors. What was only printed has no level.
    level: str | None
    logger: str | None
    text: str


class LogWindow(Struct, kw_only=True):
    try_number: int
    size: int
    growing: bool
    # What was scanned. With a filter it may have no lines, though more of the log is left.
    start: int
    end: int
    error_at: int | None = None
    lines: list[LogLine]


class Wanted(NamedTuple):
    limit: int
    search: str = ""
    # This or worse.
    level: Level = "debug"


class Scanned(NamedTuple):
    start: int
    end: int
    lines: list[LogLine]


def after(log: logs.Log, start: int, wanted: Wanted) -> Scanned:
    start = end = min(start, log.size)
    lines: list[LogLine] = []
    deadline, room = time.monotonic() + _SCAN_SECONDS, _LARGEST_WINDOW
    for block in log.blocks(start, log.size):
        for line, following in _matches(block, end, wanted):
            lines.append(line)
            if len(lines) == wanted.limit or (room := room - len(line.text)) < 0:
                return Scanned(start, following, lines)
        end += len(block)
        if time.monotonic() > deadline:
            break
    return Scanned(start, end, lines)


def before(log: logs.Log, end: int, wanted: Wanted) -> Scanned:
    start = end = min(end, log.size)
    lines: list[LogLine] = []
    deadline, room = time.monotonic() + _SCAN_SECONDS, _LARGEST_WINDOW
    while block := log.read(start - logs.PIECE_BYTES // 4, start):
        if len(block) < start:
            block = block[block.find(b"\n") + 1 :] or block
        start -= len(block)
        for line, _ in reversed(list(_matches(block, start, wanted))):
            lines.append(line)
            if len(lines) == wanted.limit or (room := room - len(line.text)) < 0:
                return Scanned(line.offset, end, lines[::-1])
        if time.monotonic() > deadline:
            break
    return Scanned(start, end, lines[::-1])


def first_error(log: logs.Log) -> int | None:
    """In a log that is too long to scan at once, the end comes next, since that is where a task fails."""
    _, scanned, lines = after(log, 0, Wanted(1, level="error"))
    if not lines and scanned < log.size:
        lines = before(log, log.size, Wanted(1000, level="error")).lines
    return lines[0].offset if lines else None


def around(log: logs.Log, offset: int, wanted: Wanted) -> Scanned:
    rest = after(log, offset, wanted._replace(limit=wanted.limit - wanted.limit // 2))
    if len(rest.lines) == wanted.limit:
        return rest
    lead = before(log, offset, wanted._replace(limit=wanted.limit - len(rest.lines)))
    return Scanned(lead.start, rest.end, lead.lines + rest.lines)


def _matches(block: bytes, offset: int, wanted: Wanted) -> Iterator[tuple[LogLine, int]]:
    """Each wanted line, and the offset that follows it."""
    search, levels = wanted.search.lower(), _LEVELS[_LEVELS.index(wanted.level) :]
    if "info" not in levels and not _PROBLEM.search(block):
        return
    if search and search not in block.decode(errors="replace").lower():
        return
    in_traceback, end = False, offset + len(block)
    for raw in block.removesuffix(b"\n").split(b"\n"):
        line = logs.line(raw.decode(errors="replace"))
        text, following = line.event, min(end, offset + len(raw) + 1)
        in_traceback = not line.level and (in_traceback or text == _TRACEBACK)
        level = "error" if in_traceback else line.level
        # The first line that is not indented names the exception, and is the last.
        in_traceback = in_traceback and text.startswith((" ", _TRACEBACK))
        if (level or "info") in levels and (not search or search in text.lower()):
            if len(text) > _LONGEST_LINE:
                text = f"{text[:_LONGEST_LINE]}… (the download has {len(text) - _LONGEST_LINE:,} more characters)"
            yield LogLine(offset, line.timestamp, level, line.logger, text), following
        offset = following
