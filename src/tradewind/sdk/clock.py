"""The time by which tasks wait. It is the real one, except in a test that passes over its waits."""

import time as _time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

ahead = 0.0
# Called in place of sleeping.
skip: Callable[[float], None] | None = None


def now() -> datetime:
    return datetime.now(UTC) + timedelta(seconds=ahead)


def time() -> float:
    return _time.time() + ahead


def sleep(seconds: float) -> None:
    (skip or _time.sleep)(seconds)
