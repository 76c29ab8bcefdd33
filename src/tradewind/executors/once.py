"""Asking author code, such as a timetable, from a command or a request, with no scheduler involved."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from typing import Self

import msgspec

from tradewind.config import Settings
from tradewind.executors.channel import Channel
from tradewind.executors.desk import Desk, decode_asked, reply
from tradewind.executors.spawn import installation_mark, spawn_supervisor
from tradewind.model.errors import Invalid
from tradewind.model.jobs import Job, ListSlots
from tradewind.model.orders import Exited, Start
from tradewind.model.requests import Result
from tradewind.model.wire import Closed, encode
from tradewind.operations.requests import Asker
from tradewind.schedules import Bounds, Custom, Slot
from tradewind.store.database import Store

_FIRST_BATCH, _LARGEST_BATCH = 64, 16_384


class Questions(contextlib.ExitStack):
    """Its supervisor starts with the first question and ends with the `with` block. Ask outside any transaction."""

    def __init__(self, settings: Settings, store: Store) -> None:
        super().__init__()
        self._settings, self._desk = settings, Desk(store, settings)
        self._ids = itertools.count(1)
        self._channel: Channel | None = None

    def __enter__(self) -> Self:
        return self

    def ask(self, job: Job, seconds: float) -> Result:
        channel, number = self._channel or self._start(), next(self._ids)
        channel.send([Start(id=number, job=encode(job), timeout=seconds)])
        with contextlib.suppress(Closed):
            while True:
                for event in channel.wait(60)[0]:
                    if event.id < 0:
                        channel.send(self._desk.on_event(event))
                    elif event.id != number:
                        continue
                    elif isinstance(event, Exited):
                        return Result(error=f"its process {event.how}")
                    elif isinstance((asked := decode_asked(event.message)).request, Result):
                        channel.send(reply(number, asked))
                        return asked.request
                    else:
                        channel.send(self._desk.serve(number, Asker("author code"), asked))
        return Result(error="its supervisor ended")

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
            result = self.ask(job, self._settings.core.extension_timeout)
            if result.error:
                raise Invalid(f"the timetable {schedule.classpath} failed: {result.error}")
            slots = msgspec.msgpack.decode(result.value, type=list[Slot])
            yield from slots
            if len(slots) < count:
                return
            # Only the first slot can have been missed. The later ones are taken up on time.
            last, bounds = slots[-1], msgspec.structs.replace(bounds, catchup=True)
            count = min(max(4 * count, _FIRST_BATCH), _LARGEST_BATCH)
