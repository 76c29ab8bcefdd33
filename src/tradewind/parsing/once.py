"""Parsing for commands that are run while no server is."""

import math
import os
import sys
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import msgspec
import sqlalchemy as sa

from tradewind.config import Settings
from tradewind.config.lock import lock_home
from tradewind.model.code import digest_of
from tradewind.store import installation
from tradewind.store import tables as t
from tradewind.store.database import Store

if TYPE_CHECKING:
    from tradewind.parsing.folders import Folders


def refresh(settings: Settings, store: Store) -> None:
    """Bring the stored DAGs up to date with the folders, unless a DAG processor is doing that.

    As under a server, files that look at nothing outside the folders are parsed again only if something has changed,
    or after `[dag_processor] refresh_interval`.
    """
    with lock_home(settings, wait=0) as locked:
        if locked and not _served_elsewhere(store) and not _is_fresh(settings, store):
            _parse_all(settings, store)


def parse_again(settings: Settings, store: Store) -> bool:
    """Parse every file now or, if a DAG processor is up, ask it to and say False."""
    with lock_home(settings, wait=0) as locked:
        if locked and not _served_elsewhere(store):
            _parse_all(settings, store)
            return True
    with store.write() as db:
        for file in db.scalars(sa.select(t.dag.c.file).union(sa.select(t.import_error.c.file))).all():
            installation.request_parse(db, file, datetime.now(UTC))
    return False


def _circumstances(settings: Settings, folders: "Folders") -> str:
    """A digest of all that a parse depends on: the files, the settings, the environment and the installed packages."""
    files = sorted((name, file.digest or file.signature) for name, file in folders.files.items())
    packages = [os.stat(path).st_mtime_ns for path in sys.path if path.endswith("-packages") and os.path.exists(path)]
    environment = sorted(item for item in os.environ.items() if item[0] not in ("_", "OLDPWD", "SHLVL"))
    given = msgspec.structs.replace(settings, given=frozenset())  # A set has no fixed order.
    return digest_of(repr((files, sorted(folders.problems), given, environment, packages, sys.executable)).encode())


def _is_fresh(settings: Settings, store: Store) -> bool:
    from tradewind.parsing.folders import Folders

    i = t.installation.c
    with store.read() as db:
        last = db.execute(sa.select(i.value, i.updated_at).where(i.key == "parsed once")).first()
        # A server has parsed since, or a DAG was deleted.
        newest = db.scalar(sa.select(sa.func.max(i.updated_at)).where((i.key == "snapshot") | i.key.like("parse %")))
    if not (last and last.value and newest and newest <= last.updated_at):
        return False
    if not 0 <= (datetime.now(UTC) - last.updated_at).total_seconds() < settings.dag_processor.refresh_interval:
        return False
    (folders := Folders(settings)).scan()
    return bool(last.value == _circumstances(settings, folders))


def _served_elsewhere(store: Store) -> bool:
    """Another machine may serve the same database, from folders that this one does not have."""
    with store.read() as db:
        c = t.component.c
        last = db.execute(sa.select(t.component).where(c.kind == "dag_processor").order_by(c.id.desc())).first()
    if last is None or last.is_shared:
        return last is not None
    return not (store.is_sqlite or last.ended_at) and (datetime.now(UTC) - last.seen_at).total_seconds() < 30


def _parse_all(settings: Settings, store: Store) -> None:
    from tradewind.executors.channel import Channel
    from tradewind.executors.spawn import installation_mark, spawn_supervisor
    from tradewind.parsing.processor import Processor

    supervisor, (sock,) = spawn_supervisor(settings, installation_mark(settings), clients=1)
    with supervisor, sock:
        processor, channel = Processor(store, settings, stays=False), Channel(sock)
        processor.scan()
        channel.send(processor.step([]))
        while not processor.is_idle:
            events, _ = channel.wait(min(processor.next_wake() - time.monotonic(), 1))
            channel.send(processor.step(events))
            processor.commit()
    is_settled = processor.next_wake() == math.inf  # Else a file is broken, or looks at what cannot be watched.
    with store.write() as db:
        stamp = _circumstances(settings, processor.folders) if is_settled else None
        installation.put(db, "parsed once", stamp, datetime.now(UTC))
