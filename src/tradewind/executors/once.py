"""Asking author code, such as a timetable, from a command or a request, with no scheduler involved."""

import contextlib
import functools
import itertools
import os
from collections.abc import Iterator
from typing import Self, TypeVar

import msgspec
from sqlalchemy import Connection

from tradewind.config import Settings
from tradewind.executors.channel import Channel
from tradewind.executors.desk import Desk, reply
from tradewind.executors.mirror import mirror_in
from tradewind.executors.reports import decode_asked
from tradewind.executors.spawn import installation_mark, spawn_supervisor
from tradewind.model.errors import Invalid
from tradewind.model.jobs import Job, ListSlots
from tradewind.model.orders import Event, Exited, Heard, Order, Send, Start
from tradewind.model.requests import Asked, Result
from tradewind.model.wire import Closed, encode
from tradewind.operations.requests import Asker
from tradewind.schedules import Bounds, Custom, Slot
from tradewind.store import installation, lookups
from tradewind.store.database import Store, Unavailable

T = TypeVar("T")

_FIRST_BATCH, _LARGEST_BATCH = 64, 16_384


def follow_latest(settings: Settings, db: Connection) -> None:
    if settings.mirror:
        mirror_in(settings.mirror).follow(installation.get(db, "snapshot"), functools.partial(lookups.contents, db))


class Questions(contextlib.ExitStack):
    """Its supervisor starts with the first question and ends with the `with` block. Ask outside any transaction."""

    def __init__(self, settings: Settings, store: Store) -> None:
        super().__init__()
        self._settings, self._store, self._desk = settings, store, Desk(store, settings)
        self._ids = itertools.count(1)
        self._channel: Channel | None = None

    def __enter__(self) -> Self:
        return self

    def ask(self, job: Job, seconds: float) -> Result:
        number = next(self._ids)
        with contextlib.suppress(Closed):
            for event in self._events([Start(id=number, job=encode(job), timeout=seconds)]):
                if event.id != number:
                    continue
                if isinstance(event, Exited):
                    return Result(error=f"its process {event.how}")
                if isinstance(event, Heard) and self._channel:
                    if isinstance((asked := decode_asked(event.message)).request, Result):
                        self._channel.send(reply(number, asked))
                        return asked.request
                    self._channel.send(self._desk.serve(number, Asker("author code"), asked))
        return Result(error="its supervisor ended")

    def value(self, job: Job, kind: type[T], seconds: float, failure: str) -> T:
        """The job's answer. If it gives none, `failure` begins the refusal."""
        result = self.ask(job, seconds)
        if result.error:
            raise Invalid(f"{failure}: {result.error}")
        return msgspec.msgpack.decode(result.value, type=kind)

    def serve(self, asker: Asker, asked: Asked) -> bytes:
        """The reply to a request that goes to the secrets backend."""
        number = next(self._ids)
        try:
            events = self._events(self._desk.serve(number, asker, asked), replies_to=number)
            return next(event.message for event in events if isinstance(event, Send))
        except Closed:
            self.close()
            self._channel = None
            raise Unavailable("the supervisor of the secrets backend ended") from None

    def _events(self, orders: list[Order], replies_to: int = 0) -> Iterator[Event | Send]:
        with self._store.read() as db:
            follow_latest(self._settings, db)
        channel = self._channel or self._start()
        channel.send(orders)
        while True:
            for event in channel.wait(60)[0]:
                orders = self._desk.on_event(event) if event.id < 0 else []
                channel.send(orders)
                yield from (order for order in orders if isinstance(order, Send) and order.id == replies_to)
                yield event

    def _start(self) -> Channel:
        # A mark of its own, since a new supervisor ends every process that carries its mark.
        mark = installation_mark(self._settings, f"questions {os.urandom(8).hex()}")
        supervisor, (sock,) = spawn_supervisor(self._settings, mark, clients=1)
        self.enter_context(supervisor)
        self._channel = Channel(self.enter_context(sock))
        return self._channel


class Timetables(Questions):
    def __call__(self, schedule: Custom, last: Slot | None, bounds: Bounds) -> Iterator[Slot]:
        """The slots after `last`, for as long as the caller reads on."""
        count = _FIRST_BATCH if bounds.catchup else 1
        while True:
            job = ListSlots(schedule=schedule, bounds=bounds, last=last, count=count)
            failure = f"the timetable {schedule.classpath} failed"
            slots = self.value(job, list[Slot], self._settings.core.extension_timeout, failure)
            yield from slots
            if len(slots) < count:
                return
            # Only the first slot can have been missed. The later ones are taken up on time.
            last, bounds = slots[-1], msgspec.structs.replace(bounds, catchup=True)
            count = min(max(4 * count, _FIRST_BATCH), _LARGEST_BATCH)
