"""Whether a scheduler is there to act on what is stored."""

import errno
import os
from datetime import datetime

from sqlalchemy import Connection

from tradewind.queries.health import last_heard
from tradewind.rules.reasons import when
from tradewind.store.database import store_of


def scheduler_silence(db: Connection, now: datetime) -> str | None:
    """A sentence that says so, if no scheduler is running."""
    beat, is_alive = last_heard(db, "scheduler", now)
    if beat is None:
        return "No scheduler has ever run here, so nothing starts"
    if is_alive and not _has_left(db):
        return None
    return f"No scheduler is running, so nothing starts: the last was heard from at {when(beat)}"


def _has_left(db: Connection) -> bool:
    """On SQLite, a pipe that nobody reads tells at once what the heartbeat tells only later."""
    if pipe := store_of(db).wake_pipe:
        try:
            os.close(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))
        except OSError as error:
            return error.errno == errno.ENXIO
    return False
