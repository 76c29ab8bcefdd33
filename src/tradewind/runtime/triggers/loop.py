"""An event loop that knows which trigger each step belongs to, and holds it to the limit on blocking."""

import asyncio
import contextvars
import logging
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import FrameType
from typing import Any

from tradewind.runtime.triggers.running import RunningTrigger
from tradewind.runtime.triggers.watchdog import SLOTS, Board

log = logging.getLogger("tradewind")
# Tasks and threads that a trigger starts inherit it.
current: contextvars.ContextVar[RunningTrigger | None] = contextvars.ContextVar("trigger", default=None)
_SLOW_STEP = 1.0
# Threads start on demand. With asyncio's handful, a few slow calls would hold up every other trigger's.
_THREADS = 128


class Blocked(BaseException):
    """Raised inside a step that has outlasted the limit."""


class WatchedLoop(asyncio.SelectorEventLoop):
    def __init__(self, board: Board) -> None:
        self._board = board
        self._free_slots = list(range(1, SLOTS))
        super().__init__()
        self.set_default_executor(ThreadPoolExecutor(_THREADS))

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> asyncio.Handle:  # type: ignore[override]
        return super().call_soon(self._step, callback, args, context=context)

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> asyncio.TimerHandle:  # type: ignore[override]
        return super().call_at(when, self._step, callback, args, context=context)

    def _step(self, callback: Callable[..., object], args: tuple[Any, ...]) -> None:
        if (running := current.get()) is None:
            callback(*args)
            return
        board = self._board
        board.enter(0, running.start)
        try:
            callback(*args)
        except (SystemExit, KeyboardInterrupt) as error:  # asyncio would let these end the loop.
            running.fail_with(error)
        finally:
            took = time.monotonic() - board.deadline + board.limit
            board.leave(0)
        if _SLOW_STEP < took < board.limit:
            message = "The trigger %s blocked the event loop, and so all other triggers, for %.1f s"
            log.warning(message, running.start.classpath, took)

    def interrupt(self, _: int, frame: FrameType | None) -> None:
        """The handler of the watchdog's signal."""
        if (running := current.get()) and 0 < self._board.deadline <= time.monotonic():
            running.fail(self._board.blocking(running.start.classpath, traceback.extract_stack(frame)))
            raise Blocked

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        if executor is not None and not isinstance(executor, ThreadPoolExecutor):
            return super().run_in_executor(executor, func, *args)
        return super().run_in_executor(executor, contextvars.copy_context().run, self._in_thread, func, args)

    def _in_thread(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        if (running := current.get()) is None or not self._free_slots:
            return function(*args)
        self._board.enter(slot := self._free_slots.pop(), running.start)
        try:
            return function(*args)
        finally:
            self._board.leave(slot)
            self._free_slots.append(slot)
