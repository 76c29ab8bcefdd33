"""`Stats`, through which providers count and time things. The figures go to the debug log."""

import logging
import time
from typing import Any, Self

log = logging.getLogger(__name__)


class Timer:
    # In milliseconds, once stopped.
    duration: float | None = None

    def __init__(self, stat: str | None = None, *args: Any, **kwargs: Any) -> None:
        self._stat = stat

    def start(self) -> Self:
        self._began = time.perf_counter()
        return self

    def stop(self, send: bool = True) -> None:
        self.duration = 1000 * (time.perf_counter() - self._began)
        if send and self._stat:
            Stats.timing(self._stat, self.duration)

    __enter__ = start

    def __exit__(self, *exception: object) -> None:
        self.stop()


def _reporter(kind: str) -> Any:
    return staticmethod(lambda stat, *args, **kwargs: log.debug("%s %s %s %s", kind, stat, args, kwargs))


class Stats:
    incr, decr, gauge, timing = map(_reporter, ("incr", "decr", "gauge", "timing"))
    timer = Timer
