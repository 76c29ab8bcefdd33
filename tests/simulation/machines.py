"""The real services and workers, with their sockets, threads and clocks in the simulation's hands."""

import contextlib
import functools
import math
import os
from types import SimpleNamespace

from msgspec.structs import replace

from tests.simulation.authors import Supervisor
from tests.simulation.database import Crash
from tests.simulation.determinism import clock
from tests.simulation.estates import UNSERVED_QUEUE
from tests.simulation.invariants import require
from tradewind.model.remote import Deliver
from tradewind.remote import worker
from tradewind.scheduler import service
from tradewind.store import components, notices
from tradewind.store.database import Unavailable

_WAKE_UP, _COURIERS = 1000, 1001


def _nothing(*_, **__):
    return None


def rewire(database):
    """Each class is handed the stand-in itself where it expects the socket to wrap."""
    service.time = worker.time = clock
    service.Channel = service.Wire = lambda stand_in: stand_in
    service.Store = SimpleNamespace(of=lambda *_, **__: database.connect())
    service.Membership = functools.partial(components.Membership, clock=clock.monotonic)
    notices.Listener = lambda *_, **__: SimpleNamespace(fileno=lambda: _WAKE_UP, drain=_nothing, close=_nothing)
    worker.take_place = lambda settings, kind: (settings, 0)
    worker.mirror_in = lambda folder: SimpleNamespace(follow=_nothing)
    worker.spawn_supervisor = lambda *_, **__: (None, [None])
    worker.Channel = _nothing
    worker.ThreadPoolExecutor = lambda *_: Thread()
    worker.threading = SimpleNamespace(Thread=lambda **_: SimpleNamespace(start=_nothing))


class Thread(list):
    """The calls that it has yet to make."""

    def submit(self, function, *arguments):
        self.append(functools.partial(function, *arguments))

    def run_next(self):
        self.pop(0)()


class Broker:
    """With the couriers that lead to it."""

    unsent, flush, setblocking = False, _nothing, _nothing

    def __init__(self, world):
        self._world, self.tickets = world, []

    def fileno(self):
        return _COURIERS

    def put(self, item):
        if isinstance(item, Deliver):
            self._world.invariants.secrets.add(item.ticket.credential)
            if item.ticket.queue != UNSERVED_QUEUE and not self._world.goes_wrong(0.08):
                self.tickets += [item.ticket] * (1 + self._world.goes_wrong(0.1))

    def deliver(self):
        rng = self._world.rng
        ticket, to = self.tickets.pop(rng.randrange(len(self.tickets))), rng.choice(self._world.workers)
        self._world.note(to, "is offered", ticket.attempt)
        to.worker.offer(ticket.credential)


class Component:
    """A scheduler or a triggerer of a fleet or, with no `part`, the scheduler of `standalone`."""

    def __init__(self, world, part, number):
        self._world, self.part, self._name = world, part, f"{part or 'standalone'} {number}"
        self.thaws_at = 0
        self.start()

    def __str__(self):
        return self._name

    def start(self):
        """Also after a crash, which no process under its supervisor outlives."""
        world, self.is_woken = self._world, False
        self.supervisor = Supervisor(world, self._attempt_of)
        couriers = world.broker if self.part == "scheduler" else None
        self._service = service.Service(world.settings, self.supervisor, self.part, couriers)
        self._service._polls, self.scheduler = False, self._service._scheduler

    def _attempt_of(self, number):
        require(1, number in self.scheduler.jobs, "a process started by a step that was rolled back")
        return self.scheduler.jobs[number].id

    def stop(self):
        """As on SIGTERM."""
        with contextlib.suppress(Unavailable):
            if not self.part:
                self.supervisor.send(self.scheduler.shut_down())
            self._service._member.leave()

    @property
    def due_at(self):
        return 0 if self.is_woken or self.supervisor.events else self.supervisor.due_at

    def moves(self):
        return [self.turn] if self.due_at <= clock.seconds else []

    def turn(self):
        self._world.note(self, "takes a turn")
        self.scheduler.receive(self.supervisor.take_events())
        readable, self.is_woken = [_WAKE_UP] * self.is_woken, False
        # What a turn ends by hearing is left for the next, which it brings on at once.
        late, self.supervisor.events = self.supervisor.events, []
        try:
            self._service._turn(readable, math.inf)
            self.supervisor.events[:0] = late
        except Crash:
            self._world.note(self, "crashes")
            self.start()


class RemoteWorker:
    def __init__(self, world, number):
        self._world, self._name = world, f"worker {number}"
        self._settings = replace(world.settings, mirror=f"{world.settings.home}/{number}/code")
        self.worker, self.thaws_at, self.reconnects_at = None, 0, 0
        os.makedirs(os.path.dirname(self._settings.mirror), exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            os.remove(f"{world.settings.home}/{number}/key")
        self.start()

    def __str__(self):
        return self._name

    def start(self):
        self.stop()
        self.worker = worker.Worker(self._settings, self._call, ["default"])
        self.supervisor = Supervisor(self._world, lambda number: self.worker._attempts[number].errand.ticket.attempt)
        self.worker._channel = self.supervisor

    def stop(self):
        if self.worker:
            os.close(self.worker._wake)
            os.close(self.worker._waker)
        self.worker = None

    @property
    def due_at(self):
        return 0 if self.worker._chores or self.supervisor.events else self.supervisor.due_at

    def moves(self):
        threads = [self.worker._exchanger, self.worker._askers] if clock.seconds >= self.reconnects_at else []
        return [thread.run_next for thread in threads if thread] + [self.turn] * (self.due_at <= clock.seconds)

    def turn(self):
        self._world.note(self, "takes a turn")
        self.worker._turn()
        self.worker._turn()  # A turn begins by saying how long it would wait.

    def _call(self, route, key, body):
        world = self._world
        world.note(self, "calls", route)
        if world.goes_wrong(0.06):
            world.late_calls.append((route, key, body))
        if world.goes_wrong(0.05):
            raise Unavailable("the call was lost")
        reply = world.serve(route, key, body)
        if world.goes_wrong(0.05):
            raise Unavailable("the reply was lost")
        return reply
