"""The DAG processor's process."""

import contextlib
import logging
import socket
import time

from tradewind.config import Settings
from tradewind.executors.channel import Channel
from tradewind.parsing.processor import Processor
from tradewind.parsing.watcher import Watcher
from tradewind.store import installation
from tradewind.store.components import Membership, live
from tradewind.store.database import Store, Unavailable

log = logging.getLogger(__name__)
# How soon a change is seen that no watcher reports, as on a network file system; and how soon if there is no watcher.
_RESCAN_SECONDS = 30
_UNWATCHED_RESCAN_SECONDS = 1


def serve(settings: Settings, sock: socket.socket, shared: bool = False) -> None:
    """Of several processors the oldest parses, and the others stand by."""
    store, channel = Store.of(settings, check_connections=False), Channel(sock)
    if settings.dag_processor.dag_bundle_config_list:
        from tradewind.parsing import bundles

        bundles.follow(store, settings)
    member, watcher = Membership(store, "dag_processor", shared), Watcher(settings.code_folders)
    try:
        while True:
            try:
                member.beat()
                with store.read() as db:
                    is_oldest = live(db, "dag_processor")[:1] == [member.id]
                if is_oldest:
                    _process(settings, store, channel, watcher, member)
            except Unavailable as error:
                log.warning("Parsing waits: %s", error)
            channel.wait(1)
    finally:
        with contextlib.suppress(Unavailable):
            member.leave()


def _process(settings: Settings, store: Store, channel: Channel, watcher: Watcher, member: Membership) -> None:
    processor = Processor(store, settings, watcher.watch)
    processor.folders.is_being_written = watcher.is_being_written
    rescan_at = 0.0
    sweep_at = time.monotonic() + settings.dag_processor.refresh_interval
    while True:
        wake_at = min(processor.next_wake(), watcher.due_at(), rescan_at, member.due_at, sweep_at)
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
        if now >= member.due_at:
            member.beat()
            with store.write() as db:
                processor.enqueue(installation.take_parse_requests(db))
        processor.commit()
        channel.send(processor.step([]))
