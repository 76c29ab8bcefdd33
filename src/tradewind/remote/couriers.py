"""The process beside a scheduler in which its couriers work, each on a thread, so that none can hold it up."""

import contextlib
import heapq
import logging
import pkgutil
import queue
import signal
import socket
import threading
import time
from collections.abc import Collection

import msgspec

from tradewind.config import Settings
from tradewind.config.executors import CELERY, KUBERNETES, LOCAL, Executors
from tradewind.model.errors import Invalid
from tradewind.model.remote import Adopt, Deliver, Dispatched, Gone, Ticket, Waiting, Withdraw
from tradewind.model.runs import AttemptId
from tradewind.model.wire import Closed, Wire
from tradewind.remote.courier import Courier, Listener
from tradewind.remote.execution import ExecutionApi
from tradewind.remote.worker import Worker
from tradewind.store.database import Store, Unavailable

log = logging.getLogger(__name__)
# By executor: its class, and the extra that it needs.
_COURIERS = {
    CELERY: ("tradewind.remote.celery.courier:CeleryCourier", "celery"),
    KUBERNETES: ("tradewind.remote.kubernetes.courier:KubernetesCourier", "kubernetes"),
}
_RETRY_SECONDS = 3


class LocalCourier:
    """A worker on the scheduler's machine. It has a lease of its own, so its tasks outlive the scheduler."""

    def __init__(self, settings: Settings, api: ExecutionApi) -> None:
        self._worker = Worker(settings, api.call)
        signal.signal(signal.SIGQUIT, lambda *_: self._worker.abort("its scheduler was told to stop at once", True))

    def send(self, ticket: Ticket) -> None:
        self._worker.offer(ticket.credential)

    def withdraw(self, attempt: AttemptId, failed: bool) -> None:
        """Its claim would be refused."""

    def adopt(self, attempts: Collection[AttemptId]) -> None:
        """They stay with the worker that has them."""

    def close(self) -> None:
        self._worker.drain()
        self._worker.wait()


class _Round(threading.Thread):
    """One courier's work. A ticket that it could not send is tried again until it is withdrawn."""

    def __init__(self, courier: Courier, listener: Listener) -> None:
        super().__init__(daemon=True)
        self._courier, self._listener = courier, listener
        self.inbox: queue.SimpleQueue[Dispatched | None] = queue.SimpleQueue()
        self._failed: dict[AttemptId, tuple[Ticket, str]] = {}
        self._again: list[tuple[float, AttemptId]] = []

    def run(self) -> None:
        while True:
            try:
                item = self.inbox.get(timeout=max(0, self._again[0][0] - time.monotonic()) if self._again else None)
            except queue.Empty:
                if failed := self._failed.get(heapq.heappop(self._again)[1]):
                    self._send(failed[0])
                continue
            if item is None:
                self._courier.close()
                return
            try:
                self._take(item)
            except Exception:
                log.exception("The %s failed", item.executor)

    def _take(self, item: Dispatched) -> None:
        match item:
            case Deliver() if item.ticket.attempt not in self._failed:
                self._send(item.ticket)
            case Withdraw():
                self._failed.pop(item.attempt, None)
                self._courier.withdraw(item.attempt, item.failed)
            case Adopt():
                self._failed = {each: self._failed[each] for each in item.attempts if each in self._failed}
                self._courier.adopt(item.attempts)

    def _send(self, ticket: Ticket) -> None:
        try:
            self._courier.send(ticket)
            self._failed.pop(ticket.attempt, None)
        except Exception as error:
            if self._failed.get(ticket.attempt, (None, None))[1] != str(error):
                self._listener.waiting(ticket.attempt, str(error))
            self._failed[ticket.attempt] = ticket, str(error)
            heapq.heappush(self._again, (time.monotonic() + _RETRY_SECONDS, ticket.attempt))


def serve(settings: Settings, sock: socket.socket) -> None:
    """Say when the couriers are ready, and run until the scheduler's socket closes and the local tasks have ended."""
    store = Store.of(settings, check_connections=False)
    store.yield_to_others(10)
    api, wire = ExecutionApi(settings, store), Wire(sock)

    def tell(attempt: AttemptId, what: Gone | Waiting) -> None:
        while True:
            with contextlib.suppress(Unavailable):
                return api.tell(attempt, what)
            time.sleep(1)

    listener = Listener(
        lambda at, why: tell(at, Waiting(why)), lambda at, why, lost: tell(at, Gone(why, lost)), api.live
    )
    rounds = {name: _Round(_courier(name, settings, api, listener), listener) for name in Executors(settings).all}
    for each in rounds.values():
        each.start()
    sock.sendall(b"!")
    decode = msgspec.msgpack.Decoder(Dispatched).decode
    with contextlib.suppress(Closed):
        while True:
            for item in map(decode, wire.receive()):
                if item.executor in rounds:
                    rounds[item.executor].inbox.put(item)
    for each in rounds.values():
        each.inbox.put(None)
    for name, each in rounds.items():
        each.join(None if name == LOCAL else 10)


def _courier(name: str, settings: Settings, api: ExecutionApi, listener: Listener) -> Courier:
    if name == LOCAL:
        return LocalCourier(settings, api)
    path, extra = _COURIERS[name]
    try:
        courier: Courier = pkgutil.resolve_name(path)(settings, listener)
    except ImportError as error:
        raise Invalid(f"the {name} needs {error.name}: install Tradewind with the extra `{extra}`") from None
    return courier
