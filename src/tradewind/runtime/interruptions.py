"""Turns SIGTERM, and the end of a task's `execution_timeout`, into exceptions in the task's code."""

import os
import signal
import threading
import traceback
from typing import Any, NoReturn, Self

from tradewind.sdk.exceptions import AirflowTaskTerminated, AirflowTaskTimeout
from tradewind.sdk.instance import TaskInstance


class Interruptions:
    def __init__(self, ti: TaskInstance) -> None:
        self._ti = ti
        self._pid = os.getpid()
        self._previous: dict[int, Any] = {}
        # Set once the task has been told to stop, in case its code swallows the exception.
        self.termination: AirflowTaskTerminated | None = None

    def __enter__(self) -> Self:
        self._handle(signal.SIGTERM, self._terminate)
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop_timer()
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _handle(self, number: int, handler: Any) -> bool:
        if threading.current_thread() is not threading.main_thread():  # As under dag.test() in a thread.
            return False
        self._previous[number] = signal.signal(number, handler)
        return True

    def start_timer(self, seconds: float) -> None:
        if seconds <= 0:
            self._time_out()
        if self._handle(signal.SIGALRM, self._time_out):
            signal.setitimer(signal.ITIMER_REAL, min(seconds, 2**31 - 1))

    def stop_timer(self) -> None:
        if signal.SIGALRM in self._previous:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _time_out(self, *_: object) -> NoReturn:
        raise AirflowTaskTimeout(
            f"The task ran for longer than its execution_timeout of {self._ti.task.execution_timeout}"
        )

    def _terminate(self, *_: object) -> None:
        if os.getpid() != self._pid:  # A child that the task forked, such as a pool's worker, just ends.
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        if self.termination is None:
            self.termination = AirflowTaskTerminated("The task was told to stop (SIGTERM)")
            self.stop_timer()
            # Before the exception unwinds the task, whose threads or `finally` blocks may wait for what it started.
            self.kill()
            raise self.termination

    def kill(self) -> None:
        try:
            self._ti.task.on_kill()
        except Exception:
            traceback.print_exc()
