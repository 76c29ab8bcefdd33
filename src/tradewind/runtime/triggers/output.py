"""Sends what each trigger prints or logs to its own task's log."""

import io
import logging
import sys
import weakref
from typing import TextIO

from tradewind.model.requests import WriteLog
from tradewind.runtime.triggers.loop import current
from tradewind.runtime.triggers.running import RunningTrigger
from tradewind.sdk import link


class TriggerOutput(io.TextIOBase):
    """Only whole lines are sent, so that no secret is cut in two before it is masked."""

    encoding = "utf-8"

    def __init__(self, own: TextIO) -> None:
        self._own = own
        self._unfinished: weakref.WeakKeyDictionary[RunningTrigger, str] = weakref.WeakKeyDictionary()

    def install(self) -> None:
        for handler in logging.getLogger().handlers:
            if isinstance(handler, logging.StreamHandler) and handler.stream in (sys.stdout, sys.stderr):
                handler.setStream(self)
        sys.stdout = sys.stderr = self

    def fileno(self) -> int:
        return self._own.fileno()

    def write(self, text: str) -> int:
        if (running := current.get()) is None:
            return self._own.write(text)
        lines, newline, rest = (self._unfinished.pop(running, "") + text).rpartition("\n")
        if rest:
            self._unfinished[running] = rest
        if newline:
            link.tell(WriteLog(running.start.log, (lines + newline).encode(errors="backslashreplace").decode()))
        return len(text)

    def end_line(self, running: RunningTrigger) -> None:
        if running in self._unfinished:
            self.write("\n")
