"""The process of a scheduler or a triggerer: it waits for an event, a notice or a timer, and takes a step."""

import contextlib
import gc
import logging
import math
import os
import signal
import socket
import time
from datetime import UTC, datetime
from typing import Literal

from tradewind.config import Settings
from tradewind.executors.channel import Channel
from tradewind.model.wire import Closed, Wire
from tradewind.scheduler.cache import Cache
from tradewind.scheduler.jobs import CallbackJob
from tradewind.scheduler.scheduler import Scheduler
from tradewind.scheduler.triggerer import Triggerer
from tradewind.store import notices
from tradewind.store.components import Membership
from tradewind.store.database import Store, Unavailable
from tradewind.store.statements import Prepared

log = logging.getLogger(__name__)
Part = Literal["scheduler", "triggerer"] | None
# In seconds. On SQLite nothing wakes a triggerer; a callback that is cut short runs again elsewhere; the couriers'
# socket is rarely full.
_POLL, _WAIT_FOR_CALLBACKS, _SEND_AGAIN = 0.2, 10, 0.01


def serve(settings: Settings, sock: socket.socket, part: Part = None, couriers: socket.socket | None = None) -> None:
    """Run until SIGTERM: as that `part` of a fleet or, for `standalone`, as both."""
    Service(settings, sock, part, couriers).run()


class Service:
    def __init__(self, settings: Settings, sock: socket.socket, part: Part, couriers: socket.socket | None) -> None:
        self._settings, self._part, self._channel = settings, part, Channel(sock)
        self._store = Store.of(settings, check_connections=False)
        self._scheduler = Scheduler(self._store, settings, role=Triggerer if part == "triggerer" else Cache)
        self._member = Membership(self._store, part or "scheduler", shared=bool(part))
        self._listener: notices.Listener | None = None
        self._polls = part == "triggerer" and self._store.is_sqlite
        self._couriers = couriers and Wire(couriers)
        if couriers:
            couriers.setblocking(False)

    def run(self) -> None:
        with contextlib.suppress(Unavailable), self._store.read() as db:  # So that the dialect knows its server.
            Prepared.compile_all(db.dialect)
        terminated, signalled = os.pipe()
        os.set_blocking(signalled, False)
        signal.set_wakeup_fd(signalled)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: None)
        gc.set_threshold(50_000, 20, 100)  # A step makes many short-lived objects, and hardly a cycle.
        readable: list[int] = []
        while terminated not in readable:
            readable = self._turn(readable, math.inf, terminated)
        if self._part:
            deadline, jobs = time.monotonic() + _WAIT_FOR_CALLBACKS, self._scheduler.jobs
            while time.monotonic() < deadline and any(isinstance(job, CallbackJob) for job in jobs.values()):
                readable = self._turn(readable, 0.1)
        else:
            self._stop_tasks()
        with contextlib.suppress(Unavailable):
            self._member.leave()

    def _turn(self, readable: list[int], longest: float, *others: int) -> list[int]:
        scheduler, watched = self._scheduler, list(others)
        if self._couriers:
            if self._couriers.fileno() in readable:
                raise Closed
            watched.append(self._couriers.fileno())
        try:
            self._step(readable)
            timeout = min(self._member.due_at - time.monotonic(), _POLL if self._polls else longest)
            if wake_at := scheduler.next_wake():
                timeout = min(timeout, (wake_at - datetime.now(UTC)).total_seconds())
        except Unavailable as error:
            log.warning("The %s waits: %s", self._part or "scheduler", error)
            if self._listener:
                self._listener.close()
            self._listener, timeout = None, 0
            scheduler.forget()
            time.sleep(0.5)
        if self._couriers and self._couriers.unsent:
            timeout = min(timeout, _SEND_AGAIN)
        events, readable = self._channel.wait(timeout, *watched, *[self._listener.fileno()] if self._listener else [])
        scheduler.receive(events)  # Taken off the wire at once, so that an outage cannot lose them.
        return readable

    def _step(self, readable: list[int]) -> None:
        scheduler, member = self._scheduler, self._member
        notified = self._listener is None or self._listener.fileno() in readable
        if not (self._listener or self._polls):
            self._listener = notices.Listener(self._store, shared=bool(self._part), news=self._part != "triggerer")
        if time.monotonic() >= member.due_at:
            member.beat()
            notified, scheduler.member = True, member.id if self._part else notices.SOLE
        if notified and self._listener:
            self._listener.drain()
        self._channel.send(scheduler.step(notified))
        mail, scheduler.mail = scheduler.mail, []
        if self._couriers:
            for item in mail:
                self._couriers.put(item)
            self._couriers.flush()

    def _stop_tasks(self) -> None:
        """`on_kill` may need a Connection to cancel what it started, so requests are answered to the end."""
        scheduler, channel = self._scheduler, self._channel
        try:
            channel.send(scheduler.shut_down())
        except Unavailable as error:
            log.warning("Results that are not yet stored will be made again at the next start: %s", error)
            channel.send(scheduler.stop_all())
        deadline = time.monotonic() + self._settings.core.killed_task_cleanup_time + 1
        while scheduler.jobs and time.monotonic() < deadline:
            scheduler.receive(channel.wait(min(deadline - time.monotonic(), _POLL))[0])
            with contextlib.suppress(Unavailable):
                channel.send(scheduler.see_off())
