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
# How soon a request to parse is seen, and a folder that has appeared or was swapped for another.
_CHECK_SECONDS = 2
# How soon a change is seen that no watcher reports, as on a network file system.
_RESCAN_SECONDS = 30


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
    processor = Processor(store, settings)
    processor.scan()
    channel.send(processor.step([]))
    now = check_at = heartbeat_at = time.monotonic()
    rescan_at, sweep_at = now + _RESCAN_SECONDS, now + settings.dag_processor.refresh_interval
    while True:
        events, readable = channel.wait(min(processor.next_wake(), check_at) - time.monotonic(), watcher.fileno())
        if readable:
            processor.scan(watcher.changes())
        if (now := time.monotonic()) >= check_at:
            check_at = now + _CHECK_SECONDS
            if watcher.follow_roots() or now >= rescan_at:
                rescan_at = now + _RESCAN_SECONDS
                processor.scan()
            if now >= sweep_at:
                sweep_at = now + settings.dag_processor.refresh_interval
                processor.sweep()
            with store.read() as db:
                requested = installation.has_parse_requests(db)
            if requested or now >= heartbeat_at:
                heartbeat_at = now + installation.HEARTBEAT_SECONDS
                with store.write() as db:
                    installation.put(db, "dag_processor", None, datetime.now(UTC))
                    processor.enqueue(installation.take_parse_requests(db))
        channel.send(processor.step(events))
        processor.commit()
        channel.send(processor.step([]))
