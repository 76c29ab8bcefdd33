"""The DAG processor's process."""

import logging
import socket
import time
from datetime import UTC, datetime

from tradewind.config import Settings
from tradewind.executors.channel import Channel
from tradewind.parsing.processor import Processor
from tradewind.parsing.watcher import Watcher
from tradewind.store import installation
from tradewind.store.database import Store, Unavailable

log = logging.getLogger(__name__)
# How soon a change is seen that no watcher reports, as on a network file system; and how soon if there is no watcher.
_RESCAN_SECONDS = 30
_UNWATCHED_RESCAN_SECONDS = 1


def serve(settings: Settings, sock: socket.socket) -> None:
    store, channel = Store.of(settings, check_connections=False), Channel(sock)
    watcher = Watcher(settings.code_folders)
    while True:
        try:
            _process(settings, store, channel, watcher)
        except Unavailable as error:
            log.warning("Parsing waits: %s", error)
            channel.wait(1)


def _process(settings: Settings, store: Store, channel: Channel, watcher: Watcher) -> None:
    processor = Processor(store, settings, watcher.watch)
    rescan_at = heartbeat_at = 0.0
    sweep_at = time.monotonic() + settings.dag_processor.refresh_interval
    while True:
        wake_at = min(processor.next_wake(), watcher.due_at(), rescan_at, heartbeat_at, sweep_at)
        events, readable = channel.wait(wake_at - time.monotonic(), *watcher.descriptors)
        if readable:
            watcher.read()
        now = time.monotonic()
        if now >= watcher.due_at():
            processor.scan(watcher.take())
        if now >= rescan_at:
            watcher.watch_for_roots()
            processor.scan()
            pause = _RESCAN_SECONDS if watcher.is_complete else _UNWATCHED_RESCAN_SECONDS
            rescan_at = time.monotonic() + pause
        if now >= sweep_at:
            sweep_at = now + settings.dag_processor.refresh_interval
            processor.sweep()
        channel.send(processor.step(events))
        if now >= heartbeat_at:
            heartbeat_at = now + installation.HEARTBEAT_SECONDS
            with store.write() as db:
                installation.put(db, "dag_processor", None, datetime.now(UTC))
                processor.enqueue(installation.take_parse_requests(db))
        processor.commit()
        channel.send(processor.step([]))
