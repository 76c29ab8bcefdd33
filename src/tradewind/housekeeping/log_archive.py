"""Moving the logs of finished runs to a bucket. Several servers may do so at once.

An object is written under a name of its own, then recorded, and only then do its sources go. So whatever fails, and
whenever, the log is still whole.
"""

import contextlib
import copy
import itertools
import random
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from tradewind.config import Settings
from tradewind.model.errors import Conflict
from tradewind.operations import buckets
from tradewind.queries.logs import Log
from tradewind.store import logs as stored
from tradewind.store import tables as t
from tradewind.store.database import Store

# Beyond the time that a stopped task has to clean up, during which it may still write.
QUIET_SECONDS = 60
_UPLOADS, _BATCH = 16, 128
# After this long a turn ends, so that a backlog keeps no other chore waiting.
_TURN_SECONDS = 20
_r, _c = t.dag_run.c, t.log_chunk.c


def move_finished(settings: Settings, store: Store) -> None:
    logs, until = _finished(store, settings), time.monotonic() + _TURN_SECONDS
    random.shuffle(logs)  # So that several servers share the work.
    with ThreadPoolExecutor(_UPLOADS) as pool:
        for at in range(0, len(logs), _BATCH):
            list(pool.map(lambda log: _move(store, settings, *log), logs[at : at + _BATCH]))
            if time.monotonic() > until:
                return


def _finished(store: Store, settings: Settings) -> list[tuple[int, str]]:
    quiet = timedelta(seconds=settings.core.killed_task_cleanup_time + QUIET_SECONDS)
    owed = sa.exists().where(t.callback.c.dag_run_id == _r.id)
    over = (_r.state.in_(["success", "failed"]), _r.updated_at < datetime.now(UTC) - quiet, ~owed)
    folders = {folder.name: folder for folder in settings.logs_folder.glob("*/*/")}
    with store.read() as db:
        chunked = sa.select(_c.dag_run_id, _c.name).join(t.dag_run).where(_c.start == 0, *over)
        found = {(run, name) for run, name in db.execute(chunked)}
        uids = iter(folders)
        while some := list(itertools.islice(uids, 20_000)):
            for run, uid in db.execute(sa.select(_r.id, _r.uid).where(_r.uid.in_(some), *over)):
                found |= {(run, str(path.relative_to(settings.logs_folder))) for path in folders[uid].glob("*.log")}
    return list(found)


def _move(store: Store, settings: Settings, run: int, name: str) -> None:
    log = Log(store, settings, run, name)
    # Reading may find that the log has moved, and then looks again. What is recorded is what was seen here.
    seen = copy.copy(log)
    if seen.size > seen.moved:
        folder = settings.logging.remote_base_log_folder.rstrip("/")
        url = f"{folder}/{name.removesuffix('.log')}.{secrets.token_hex(4)}.log"
        with buckets.reaching(store, url, settings.logging.remote_log_conn_id) as files:
            with files.open(url, "wb", block_size=2**23) as file:
                size = sum(map(file.write, log.blocks(seen.moved, seen.size)))
            if not _record(store, seen, run, name, url, size):
                files.rm_file(url)
                return
    with contextlib.suppress(OSError):
        if log.path.stat().st_size == seen.file_size:
            log.path.unlink()
            log.path.parent.rmdir()


def _record(store: Store, log: Log, run: int, name: str, url: str, size: int) -> bool:
    """False if another server was quicker, the log has changed, or the run is gone."""
    with contextlib.suppress(Conflict), store.write() as db:
        if log.moved + size == log.size and stored.writers(db, run, name) == log.writers:
            row = {"dag_run_id": run, "name": name, "start": log.moved, "stop": log.size, "url": url}
            db.execute(t.log_object.insert(), row | {"file_size": log.file_size, "file_head": log.file_head})
            writers = [writer for writer, _, _ in log.writers]
            db.execute(t.log_chunk.delete().filter_by(dag_run_id=run, name=name).where(_c.writer.in_(writers)))
            return True
    return False
