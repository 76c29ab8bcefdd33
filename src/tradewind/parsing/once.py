"""Parsing for commands that are run while no server is."""

import time
from datetime import UTC, datetime

import sqlalchemy as sa

from tradewind.config import Settings
from tradewind.config.lock import lock_home
from tradewind.executors.channel import Channel
from tradewind.executors.spawn import installation_mark, spawn_supervisor
from tradewind.store import installation
from tradewind.store import tables as t
from tradewind.store.database import Store


def refresh(settings: Settings, store: Store) -> None:
    """Bring the stored DAGs up to date with the folders, unless a DAG processor is doing that."""
    with lock_home(settings, wait=0) as locked:
        if locked and (store.is_sqlite or not _served_elsewhere(store)):
            _parse_all(settings, store)


def _served_elsewhere(store: Store) -> bool:
    """Another machine may serve the same PostgreSQL database from folders that this one does not have."""
    with store.read() as db:
        beat = db.scalar(sa.select(t.installation.c.updated_at).where(t.installation.c.key == "dag_processor"))
    return beat is not None and (datetime.now(UTC) - beat).total_seconds() < 3 * installation.HEARTBEAT_SECONDS


def _parse_all(settings: Settings, store: Store) -> None:
    from tradewind.parsing.processor import Processor

    supervisor, (sock,) = spawn_supervisor(settings, installation_mark(settings), clients=1)
    with supervisor, sock:
        processor, channel = Processor(store, settings), Channel(sock)
        processor.scan()
        channel.send(processor.step([]))
        while not processor.is_idle:
            events, _ = channel.wait(min(processor.next_wake() - time.monotonic(), 1))
            channel.send(processor.step(events))
            processor.commit()
