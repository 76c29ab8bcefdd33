"""A job's output on its way to a log: masked, then stamped line by line."""

import codecs
import contextlib
import os
from collections.abc import Callable
from datetime import UTC, datetime

from tradewind.model.masking import Masker

MAX_LOG_BYTES = 2**30
_TAIL = 16384
# While a log cannot be written, as on a full disk, this much of it waits in memory.
_MOST_HELD = 2**20
_decoder = codecs.getincrementaldecoder("utf-8")


def complain(text: str) -> None:
    with contextlib.suppress(OSError):  # The server's own log may be on the disk that is full.
        os.write(2, f"tradewind: {text}\n".encode(errors="replace"))


def _stamped(text: str) -> bytes:
    stamp = datetime.now(UTC).isoformat(timespec="microseconds")[:26] + "Z "
    return (stamp + text.removesuffix("\n").replace("\n", "\n" + stamp) + "\n").encode()


class Output:
    """It goes to a file or a function. Without either it keeps only the end, in `tail`."""

    def __init__(self, masker: Masker, path: str | Callable[[bytes], None] | None) -> None:
        self._masker, self._path = masker, path
        self._decode = _decoder("replace").decode
        self._unfinished = self.tail = ""
        self._fd: int | None = None
        self._room = MAX_LOG_BYTES
        self._held, self._dropped, self._has_complained = b"", 0, False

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
        data = _stamped(text)
        self._room -= len(data)
        if self._room < 0:
            notice = f"The log has reached {MAX_LOG_BYTES >> 20} MiB. Further output is dropped."
            data += _stamped(f"WARNING tradewind - {notice}")
        if callable(self._path):
            self._path(data)
        elif self._held and not self._flush(self._path) and len(self._held) >= _MOST_HELD:
            self._dropped += len(data)
        else:
            self._held += data
            self._flush(self._path)

    def _flush(self, path: str) -> bool:
        try:
            while self._held:
                self._held = self._held[os.write(self._open(path), self._held) :]
                if self._dropped and not self._held:
                    gap = f"WARNING tradewind - {self._dropped} bytes are missing here: the log could not be written."
                    self._held, self._dropped = _stamped(gap), 0
        except OSError as error:  # A full disk must not take the task down as well.
            if not self._has_complained:
                complain(f"cannot write the log {path}: {error.strerror}")
            self._has_complained = True
        return not self._held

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
        if self._held and isinstance(self._path, str):
            self._flush(self._path)
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None
