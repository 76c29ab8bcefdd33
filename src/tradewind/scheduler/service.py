"""The scheduler's process: it waits for an event, a notice or a timer, and takes a step."""

import contextlib
import gc
import logging
import os
import signal
import socket
import time
from datetime import UTC, datetime

from tradewind.config import Settings
from tradewind.executors.channel import Channel
from tradewind.model.orders import Event
from tradewind.scheduler.scheduler import Scheduler
from tradewind.store import notices
from tradewind.store.components import Membership
from tradewind.store.database import Store, Unavailable
from tradewind.store.statements import Prepared

log = logging.getLogger(__name__)


def serve(settings: Settings, sock: socket.socket) -> None:
    """Run until SIGTERM."""
    store, channel = Store.of(settings, check_connections=False), Channel(sock)
    scheduler, listener = Scheduler(store, settings), None
    with contextlib.suppress(Unavailable), store.read() as db:  # Connected, so that the dialect knows its server.
        Prepared.compile_all(db.dialect)
    terminated, signalled = os.pipe()
    os.set_blocking(signalled, False)
    signal.set_wakeup_fd(signalled)
    signal.signal(signal.SIGTERM, lambda *_: None)
    gc.set_threshold(50_000, 20, 100)  # A step makes many short-lived objects, and hardly a cycle.
    events: list[Event] = []
    readable: list[int] = []
    member = Membership(store, "scheduler", shared=False)
    while terminated not in readable:
        try:
            # Taken off the wire first, so that an outage cannot lose them.
            scheduler.receive(events)
            is_beat = time.monotonic() >= member.due_at
            notified = is_beat or listener is None or listener.fileno() in readable
            listener = listener or notices.Listener(store)
            if not member.id:
                member.beat()
            if notified:
                listener.drain()
            channel.send(scheduler.step(notified=notified))
            if time.monotonic() >= member.due_at:
                member.beat()
        except Unavailable as error:
            log.warning("Scheduling waits: %s", error)
            if listener:
                listener.close()
            listener = None
            scheduler.forget()
            time.sleep(0.5)
            events, readable = channel.wait(0, terminated)
            continue
        timeout = member.due_at - time.monotonic()
        if wake_at := scheduler.next_wake():
            timeout = min(timeout, (wake_at - datetime.now(UTC)).total_seconds())
        events, readable = channel.wait(timeout, terminated, listener.fileno())
    _stop(scheduler, channel, events, settings.core.killed_task_cleanup_time)


def _stop(scheduler: Scheduler, channel: Channel, events: list[Event], grace: float) -> None:
    """`on_kill` may need a Connection to cancel what it started, so requests are answered to the end."""
    scheduler.receive(events)
    channel.send(scheduler.shut_down())
    deadline = time.monotonic() + grace + 1
    while scheduler.jobs and time.monotonic() < deadline:
        scheduler.receive(channel.wait(deadline - time.monotonic())[0])
        channel.send(scheduler.see_off())
