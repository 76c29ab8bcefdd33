"""Reading a try's log in pieces, so that a huge or growing one costs no more memory than a small one."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

PIECE_BYTES = 2**20
_LINE = re.compile(
    r"(?:(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00)) )?(?:(DEBUG|INFO|WARNING|ERROR|CRITICAL) (\S+) - )?(.*)", re.DOTALL
)


class Line(Struct, kw_only=True, omit_defaults=True):
    timestamp: str | None = None
    event: str
    level: str | None = None
    logger: str | None = None


def extent(path: Path, *, growing: bool) -> int:
    """How far the log can be read. The unfinished last line of a growing one is left for later."""
    try:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            if not growing:
                return size
            start = file.seek(max(0, size - PIECE_BYTES))
            return start + file.read(size - start).rfind(b"\n") + 1
    except FileNotFoundError:
        return 0


def pieces(path: Path, start: int, end: int) -> Iterator[list[Line]]:
    """The lines between two offsets. Only a line longer than a piece is ever split."""
    if start >= end:
        return
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    with path.open("rb") as file:
        file.seek(start)
        while data := file.read(min(PIECE_BYTES, end - file.tell())):
            if not data.endswith(b"\n"):
                data += file.readline(min(PIECE_BYTES, end - file.tell()))
            yield [_line(text) for text in decoder.decode(data).removesuffix("\n").split("\n")]


def _line(text: str) -> Line:
    match = _LINE.match(text)
    assert match
    timestamp, level, logger, event = match.groups()
    return Line(timestamp=timestamp, event=event, level=level and level.lower(), logger=logger)
