"""Parsing for commands that are run while no server is."""

import time
from datetime import UTC, datetime

import sqlalchemy as sa

from tradewind.config import Settings
from tradewind.config.lock import lock_home
from tradewind.executors.channel import Channel
from tradewind.executors.spawn import installation_mark, spawn_supervisor
from tradewind.store import tables as t
from tradewind.store.database import Store


def refresh(settings: Settings, store: Store) -> None:
    """Bring the stored DAGs up to date with the folders, unless a DAG processor is doing that."""
    with lock_home(settings, wait=0) as locked:
        if locked and not _served_elsewhere(store):
            _parse_all(settings, store)


def _served_elsewhere(store: Store) -> bool:
    """Another machine may serve the same database, from folders that this one does not have."""
    with store.read() as db:
        c = t.component.c
        last = db.execute(sa.select(t.component).where(c.kind == "dag_processor").order_by(c.id.desc())).first()
    if last is None or last.is_shared:
        return last is not None
    return not (store.is_sqlite or last.ended_at) and (datetime.now(UTC) - last.seen_at).total_seconds() < 30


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
