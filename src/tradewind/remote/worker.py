"""A worker: it redeems tickets, has a supervisor run the attempts, and stands between that and the execution API.

One thread owns all of its state. Calls to the API happen on others, and are repeated until they succeed, so an outage
delays results and loses none. The supervisor kills everything before the lease runs out, even if this is frozen.
"""

import contextlib
import functools
import itertools
import logging
import math
import os
import secrets
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from tradewind.config import Settings
from tradewind.executors.channel import Channel
from tradewind.executors.mirror import mirror_in
from tradewind.executors.reports import decode_asked
from tradewind.executors.spawn import spawn_supervisor, take_place
from tradewind.model.errors import TradewindError
from tradewind.model.jobs import Reply
from tradewind.model.orders import Event, Exited, Heard, Logged, Order, Renew, Send, Stop
from tradewind.model.remote import MAX_CALL_BYTES, Ask, Errand, Exchange, Gone, Instructions
from tradewind.model.requests import WRITES, Asked, CallbacksDone, Finish, Started, Verdict
from tradewind.model.runs import Failed
from tradewind.model.wire import Closed, encode
from tradewind.remote.outbox import Outbox
from tradewind.version import PROTOCOL

log = logging.getLogger(__name__)
# Given a route, the worker's key and a body.
Call = Callable[[str, str, bytes], bytes]
_decode_instructions = msgspec.msgpack.Decoder(Instructions).decode
_BATCH_BYTES, _BATCH_CLAIMS, _LARGEST = 4 * 2**20, 500, MAX_CALL_BYTES // 2
_TOO_LARGE = f"a task can send {_LARGEST >> 20} MiB at once: store the data elsewhere and pass its address"
# In seconds: how long news may wait for its process to end and share the call; how long logs may; between heartbeats.
_OUTCOME_DELAY, _LOG_DELAY, _HEARTBEAT = 0.02, 0.5, 2


class Worker:
    def __init__(self, settings: Settings, call: Call, queues: Sequence[str] = ()) -> None:
        self._call, self._queues = call, list(queues)
        settings, mark = take_place(settings, "worker")
        self._mirror, self._key_file = mirror_in(settings.mirror), Path(settings.mirror).with_name("key")
        self._supervisor, (self._socket,) = spawn_supervisor(settings, mark, clients=1)
        self._channel, self._numbers = Channel(self._socket), itertools.count(1)
        self._wake, self._waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._chores: deque[Callable[[], object]] = deque()
        self._exchanger, self._askers = ThreadPoolExecutor(1, "exchange"), ThreadPoolExecutor(64, "ask")
        self._orders: list[Order] = []
        # Tickets that are yet to be claimed, and those whose claim is under way, with its number.
        self._offers: dict[str, Callable[[], None]] = {}
        self._claiming: tuple[int, list[str]] = 0, []
        # Why what has just been claimed cannot run here.
        self._unfit: Gone | None = None
        self._attempts: dict[int, Outbox] = {}
        self._unsent: dict[Outbox, None] = {}
        self._id, self._lease = 0, 0.0
        self._due_at = self._listen_at = math.inf
        self._listen_pause = self._retry_at = 0.0
        self._is_exchanging = self._is_draining = self._is_aborting = False
        self.problem: str | None = None
        self.claimed, self._leaves = 0, True
        # Nothing that the last worker in this place started is alive, so its attempts need not wait for its lease.
        with contextlib.suppress(OSError):
            self._exchanger.submit(self._leave, self._key_file.read_text())
        self._new_key()
        self._thread = threading.Thread(target=self._serve, name="worker", daemon=True)
        self._thread.start()

    # For any thread.

    def offer(self, credential: str, on_end: Callable[[], None] = lambda: None) -> None:
        """`on_end` is called once the attempt's processes are gone, or its claim is refused."""
        self._later(self._take_offer, credential, on_end)

    def drain(self) -> None:
        """Leave once what was claimed has ended and is reported. What was not is left to others."""
        self._later(setattr, self, "_is_draining", True)

    def abort(self, reason: str, leave: bool) -> None:
        """Stop the attempts and deliver only their logs. Unless it leaves, a courier must say what became of them."""
        self._leaves = leave
        self._later(self._abort, reason)

    def wait(self, seconds: float | None = None) -> bool:
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def _later(self, function: Callable[..., object], *arguments: Any) -> None:
        self._chores.append(functools.partial(function, *arguments))
        with contextlib.suppress(BlockingIOError):
            os.write(self._waker, b"!")

    # On the worker's own thread.

    def _serve(self) -> None:
        try:
            while not self._is_draining or self._attempts or self._is_exchanging or self._claiming[1]:
                self._turn()
        except BaseException as error:
            # Whoever started this process starts another. Closing the socket ends every task.
            log.error("The worker stops.", exc_info=None if isinstance(error, Closed) else error)
            os._exit(1)
        self._socket.close()
        self._supervisor.wait()
        if self._id and self._leaves:
            self._leave(self._key)

    def _turn(self) -> None:
        due_at = math.inf if self._is_exchanging else max(min(self._due_at, self._listen_at), self._retry_at)
        events, readable = self._channel.wait(min(due_at - time.monotonic(), 3600), self._wake)
        if readable:
            os.read(self._wake, 65536)
        while self._chores:
            self._chores.popleft()()
        for event in events:
            if outbox := self._attempts.get(event.id):
                self._on_event(outbox, event)
        if not self._is_exchanging and time.monotonic() >= max(min(self._due_at, self._listen_at), self._retry_at):
            self._begin_exchange()
        orders, self._orders = self._orders, []
        self._channel.send(orders)

    def _new_key(self) -> None:
        self._key = secrets.token_urlsafe(24)
        self._key_file.touch(0o600)
        self._key_file.write_text(self._key)

    def _take_offer(self, credential: str, on_end: Callable[[], None]) -> None:
        if credential in self._offers:
            on_end()
        else:
            self._offers[credential], self._due_at = on_end, 0

    def _abort(self, reason: str) -> None:
        self._is_draining = self._is_aborting = True
        self._orders += [Stop(number, reason) for number in self._attempts]

    def _send_within(self, seconds: float, outbox: Outbox) -> None:
        self._unsent[outbox], self._due_at = None, min(self._due_at, time.monotonic() + seconds)

    def _on_event(self, outbox: Outbox, event: Event) -> None:
        if isinstance(event, Logged):
            outbox.log(event.message)
            self._send_within(_LOG_DELAY, outbox)
        elif isinstance(event, Exited):
            self._end(outbox, Gone.after(event))
        elif isinstance((asked := decode_asked(event.message)).request, Started | Finish | CallbacksDone):
            self._on_report(outbox, event, asked)
        elif len(event.message) > _LARGEST:
            self._reply(outbox, Reply(asked.id, error=("Invalid", _TOO_LARGE)))
        elif asked.id:
            self._askers.submit(self._ask, self._key, outbox, event.message, isinstance(asked.request, WRITES))

    def _end(self, outbox: Outbox, gone: Gone) -> None:
        outbox.is_gone, outbox.awaits = True, None
        if not self._is_aborting:
            outbox.tell(gone)
        outbox.on_end()
        self._send_within(0, outbox)

    def _on_report(self, outbox: Outbox, heard: Heard, asked: Asked) -> None:
        report, size = asked.request, len(heard.message)
        if size > _LARGEST:
            report, size = Finish(Failed(error=_TOO_LARGE)), 0
        if not self._is_aborting:
            outbox.tell(report, heard.pid, size)
        if isinstance(report, Finish) and outbox.errand.awaits_verdict and not self._is_aborting:
            outbox.awaits, self._listen_pause = asked.id, 0.002
            self._send_within(0, outbox)
            return
        if asked.id:
            self._reply(outbox, Reply(asked.id, encode(Verdict(None) if isinstance(report, Finish) else None)))
        self._send_within(_OUTCOME_DELAY, outbox)

    def _reply(self, outbox: Outbox, reply: Reply | bytes) -> None:
        self._orders.append(Send(outbox.number, reply if isinstance(reply, bytes) else encode(reply)))

    def _begin_exchange(self) -> None:
        if not self._claiming[1] and not self._is_draining:
            self._claiming = next(self._numbers), list(itertools.islice(self._offers, _BATCH_CLAIMS))
        updates, room = {}, _BATCH_BYTES
        for outbox in self._unsent:
            updates[outbox], size = outbox.update(room)
            if (room := room - size - 200) <= 0:
                break
        exchange = self._exchange(
            worker_id=self._id,
            claim_number=self._claiming[0],
            claims=self._claiming[1],
            updates=list(updates.values()),
            listens=time.monotonic() >= self._listen_at,
        )
        self._is_exchanging, self._due_at = True, math.inf if room > 0 else 0
        self._exchanger.submit(self._carry_out, self._key, exchange, updates, time.monotonic())

    def _exchange(self, **parts: Any) -> Exchange:
        about: dict[str, Any] = {} if parts.get("worker_id") else {"pid": os.getpid(), "queues": self._queues}
        return Exchange(protocol=PROTOCOL, now=datetime.now(UTC), hostname=socket.gethostname(), **about, **parts)

    def _on_failure(self, error: Exception) -> None:
        if self.problem is None:
            log.warning("The worker waits, and keeps its results: %s", error)
        self._retry_at = time.monotonic() + (0.05 if self.problem is None else 0.5)
        self.problem, self._is_exchanging, self._due_at = str(error), False, 0

    def _on_instructions(self, given: Instructions, sent: Exchange, updates: dict[Outbox, Any], sent_at: float) -> None:
        self._is_exchanging, self.problem = False, None
        if self._id and not given.worker_id:
            self._start_anew()
            return
        self._id, self._lease, now = given.worker_id, given.lease_seconds, time.monotonic()
        if self._id:
            self._orders.append(Renew(sent_at + self._lease - max(2, self._lease / 12)))
        for outbox, update in updates.items():
            outbox.delivered(update)
            del self._unsent[outbox]
            if outbox.has_more:
                self._unsent[outbox] = None  # Behind the others, so that a flood of output holds up nobody's outcome.
            elif outbox.is_gone:
                del self._attempts[outbox.number]
        for credential in sent.claims:
            self._begin(given.errands.get(credential), self._offers.pop(credential), given.snapshot)
        self._claiming, self._unfit = (0, []), None
        if self._offers and not self._is_draining:
            self._due_at = 0
        self._follow(given)
        pause = min(_HEARTBEAT if self._attempts else math.inf, self._lease / 6) if self._id else math.inf
        if any(outbox.awaits is not None for outbox in self._attempts.values()):
            pause = self._listen_pause = min(self._listen_pause * 1.5, 0.25)
        self._listen_at = now + pause if sent.listens else min(self._listen_at, now + pause)

    def _begin(self, errand: Errand | None, on_end: Callable[[], None], snapshot: str | None) -> None:
        if errand is None:
            on_end()
            return
        number, start = next(self._numbers), errand.start
        self._attempts[number] = Outbox(number, errand, on_end)
        self.claimed += 1
        if self._unfit:
            self._end(self._attempts[number], self._unfit)
            return
        # The files that a host has read are not where parsing saw them, so any change to the code replaces it.
        self._orders.append(
            replace(start, id=number, host=start.host and (f"{start.host[0]} {snapshot}", start.host[1]))
        )
        if self._is_aborting:
            self._orders.append(Stop(number, "its worker is stopping"))

    def _follow(self, given: Instructions) -> None:
        stops, verdicts = dict(given.stops), dict(given.verdicts)
        for outbox in self._attempts.values() if stops or verdicts else ():
            attempt = outbox.errand.ticket.attempt
            if attempt in verdicts and outbox.awaits is not None:
                self._reply(outbox, Reply(outbox.awaits, encode(verdicts[attempt])))
                outbox.awaits = None
            if attempt in stops and not outbox.is_stopping:
                outbox.is_stopping = True
                self._orders.append(Stop(outbox.number, stops[attempt]))

    def _start_anew(self) -> None:
        log.warning(
            "This worker was given up for dead. Its %d attempts are killed and run elsewhere.", len(self._attempts)
        )
        self._orders.append(Renew(0))
        for outbox in self._attempts.values():
            if not outbox.is_gone:
                outbox.is_gone = True
                outbox.on_end()
            outbox.close()
        self._attempts, self._unsent, self._id = {}, {}, 0
        self._due_at, self._listen_at = 0 if self._offers else math.inf, math.inf
        self._new_key()

    # On the other threads.

    def _carry_out(self, key: str, exchange: Exchange, updates: dict[Outbox, Any], sent_at: float) -> None:
        def fetch(digests: Collection[str]) -> dict[str, bytes]:
            return msgspec.msgpack.decode(self._call("code", key, encode(digests)), type=dict[str, bytes])

        try:
            instructions = _decode_instructions(self._call("exchange", key, encode(exchange)))
            try:
                self._mirror.follow(instructions.snapshot, fetch)
            except OSError as error:
                gone = Gone(f"its worker on {exchange.hostname} could not store the code: {error}", lost=True)
                self._later(setattr, self, "_unfit", gone)
        except Exception as error:
            self._later(self._on_failure, error)
        else:
            self._later(self._on_instructions, instructions, exchange, updates, sent_at)

    def _ask(self, key: str, outbox: Outbox, asked: bytes, writes: bool) -> None:
        with outbox.writing if writes else contextlib.nullcontext():
            outbox.writes += writes
            body = encode(Ask(outbox.errand.ticket.credential, asked, outbox.writes if writes else 0))
            for failures in itertools.takewhile(lambda _: not outbox.is_gone, itertools.count()):
                with contextlib.suppress(TradewindError):
                    self._later(self._reply, outbox, self._call("ask", key, body))
                    return
                time.sleep(min(0.05 * failures, 1))

    def _leave(self, key: str) -> None:
        for _ in range(3):  # Its server may be restarting too. Failing all, its lease runs out.
            with contextlib.suppress(TradewindError):
                self._call("exchange", key, encode(self._exchange(leaves=True)))
                return
