"""A job's output on its way to a log: masked, then stamped line by line."""

import codecs
import os
import sys
from collections.abc import Callable
from datetime import UTC, datetime

from tradewind.model.masking import Masker

MAX_LOG_BYTES = 2**30
_TAIL = 16384
_decoder = codecs.getincrementaldecoder("utf-8")


class Output:
    """It goes to a file or a function. Without either it keeps only the end, in `tail`."""

    def __init__(self, masker: Masker, path: str | Callable[[bytes], None] | None) -> None:
        self._masker, self._path = masker, path
        self._decode = _decoder("replace").decode
        self._unfinished = self.tail = ""
        self._fd: int | None = None
        self._room = MAX_LOG_BYTES

    def feed(self, data: bytes) -> None:
        ready, self._unfinished = self._masker.split(self._unfinished + self._decode(data))
        self.write(ready)

    def write(self, text: str) -> None:
        if not text or self._room < 0:
            return
        text = self._masker.text(text)
        if self._path is None:
            self.tail = (self.tail + text)[-_TAIL:]
            return
        if len(text) > self._room:
            text += f"\nWARNING tradewind - The log has reached {MAX_LOG_BYTES >> 20} MiB. Further output is dropped."
        stamp = datetime.now(UTC).isoformat(timespec="microseconds")[:26] + "Z "
        data = (stamp + text.removesuffix("\n").replace("\n", "\n" + stamp) + "\n").encode()
        self._room -= len(text)
        if callable(self._path):
            self._path(data)
            return
        try:
            os.write(self._open(self._path), data)
        except OSError as error:  # A full disk must not take the task down as well.
            print(f"tradewind: cannot write the log {self._path}: {error.strerror}", file=sys.stderr)
            self._path = None

    def _open(self, path: str) -> int:
        if self._fd is None:
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
            try:
                self._fd = os.open(path, flags, 0o640)
            except FileNotFoundError:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                self._fd = os.open(path, flags, 0o640)
        return self._fd

    def end_line(self) -> None:
        unfinished, self._unfinished = self._unfinished, ""
        self.write(unfinished)

    def close(self) -> None:
        self.end_line()
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None
