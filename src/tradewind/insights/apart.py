"""Making a server's reports in a process of their own.

There they let the scheduler go first, hold up no other request, and leave no memory behind.
"""

import contextlib
import gc
import os
import subprocess
import sys
import threading
from typing import Any

import msgspec

from tradewind.config.settings import Core, Database, Settings
from tradewind.model import errors
from tradewind.store import rights
from tradewind.store.database import Store, Unavailable

_ERRORS = {kind.__name__: kind for kind in (errors.Invalid, errors.NotFound, Unavailable)}
_places = threading.Semaphore(2)


def ask(settings: Settings, store: Store, question: tuple[Any, ...] | None) -> bytes:
    """The report as JSON, of the DAGs that the caller may read."""
    url, caller = store.url.render_as_string(hide_password=False), rights.caller.get()
    job = (
        settings.home,
        url,
        settings.core.fernet_key,
        settings.core.default_timezone,
        caller and caller.given,
        question,
    )
    if not _places.acquire(timeout=30):
        raise errors.Conflict("other reports are being made: try again in a minute")
    try:
        command = [sys.executable, "-P", "-m", __name__]
        done = subprocess.run(command, input=msgspec.msgpack.encode(job), stdout=subprocess.PIPE, check=True)
    finally:
        _places.release()
    error, _, answer = done.stdout.partition(b"\n")
    if error:
        raise _ERRORS.get(error.decode(), errors.TradewindError)(answer.decode())
    return answer


def refresh(settings: Settings, store: Store) -> None:
    """With no question, it brings the days' summaries up to date."""
    ask(settings, store, None)


def _answer() -> bytes:
    from tradewind.insights.report import Question, report, summaries

    home, url, key, zone, roles, question = msgspec.msgpack.decode(sys.stdin.buffer.read())
    settings = Settings(home, core=Core(fernet_key=key, default_timezone=zone), database=Database(url=url))
    rights.caller.set(None if roles is None else rights.Rights(roles))
    try:
        if question is None:
            summaries.refresh(Store.of(settings))
        return b"\n" + msgspec.json.encode(question and report(Store.of(settings), settings, Question(*question)))
    except errors.TradewindError as error:
        return f"{type(error).__name__}\n{error}".encode()


def stand_back() -> None:
    """For a process that does nothing but a report, which makes many objects and few cycles."""
    os.nice(10)
    if hasattr(os, "SCHED_BATCH"):  # On waking, it then takes the processor from nobody.
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    gc.disable()


if __name__ == "__main__":
    stand_back()
    sys.stdout.buffer.write(_answer())
