"""Several real schedulers and the real execution API on one database, with a broker and workers that only pretend."""

import itertools
from datetime import UTC, datetime, timedelta

import msgspec

from tests.support.simulation import SUCCESS, Simulation, label
from tradewind.model.remote import Ask, Deliver, Exchange, Gone, Instructions, News, Update
from tradewind.model.requests import Asked, Finish
from tradewind.model.wire import encode
from tradewind.remote.execution import ExecutionApi
from tradewind.runtime.socket_link import decode, value_of
from tradewind.scheduler.scheduler import Scheduler
from tradewind.store.components import Deposed, Membership
from tradewind.store.database import Store
from tradewind.version import PROTOCOL


class Member:
    def __init__(self, fleet):
        self.fleet, self.store = fleet, Store.of(fleet.settings)
        self.membership = Membership(self.store, "scheduler", True, lambda: fleet.offset.total_seconds())
        self.scheduler = Scheduler(self.store, fleet.settings, fleet.now)
        self.is_frozen = False

    def step(self):
        try:
            if self.fleet.offset.total_seconds() >= self.membership.due_at:
                self.membership.beat()
                self.scheduler.member = self.membership.id
            self.scheduler.step(notified=True)
        except Deposed:
            self.scheduler.forget()
        mail, self.scheduler.mail = self.scheduler.mail, []
        self.fleet.broker += [item.ticket for item in mail if isinstance(item, Deliver)]


class Worker:
    def __init__(self, fleet):
        self.api, self.key, self.id = fleet.api, f"key {next(fleet.numbers)}", 0
        self.fleet, self.tickets = fleet, []

    def exchange(self, **parts):
        sent = Exchange(protocol=PROTOCOL, now=datetime.now(UTC), worker_id=self.id, hostname=self.key, **parts)
        given = msgspec.msgpack.decode(self.api.call("exchange", self.key, encode(sent)), type=Instructions)
        self.id = given.worker_id
        return given

    def claim(self, *tickets, number=None):
        claims, number = [ticket.credential for ticket in tickets], number or next(self.fleet.numbers)
        claimed = [errand.ticket for errand in self.exchange(claims=claims, claim_number=number).errands.values()]
        self.tickets += claimed
        return claimed

    def report(self, ticket, *news):
        return self.exchange(updates=[Update(ticket.credential, news=[News(ticket.attempt, what) for what in news])])

    def finish(self, ticket, outcome=SUCCESS):
        self.tickets.remove(ticket)
        self.report(ticket, Finish(outcome), Gone("its process exited"))

    def ask(self, ticket, request, write_number=0):
        body = encode(Ask(ticket.credential, encode(Asked(1, request)), write_number))
        return value_of(request, decode(self.api.call("ask", self.key, body)))


class SimulatedFleet(Simulation):
    def __init__(self, store, settings, schedulers=2):
        self.broker, self.members, self.numbers, self._size = [], [], itertools.count(1), schedulers
        self.api = ExecutionApi(settings, store)
        super().__init__(store, settings)

    def restart(self):
        self.members += [Member(self) for _ in range(self._size)]
        self.step()

    def step(self):
        for member in self.members * 4:
            if not member.is_frozen:
                member.step()

    def pass_time(self, seconds, *workers):
        """These workers keep their leases."""
        for _ in range(0, seconds, 2):
            self.offset += timedelta(seconds=2)
            for worker in workers:
                worker.exchange()
            for member in self.members:
                if not member.is_frozen:
                    member.step()
        self.step()

    def take(self):
        """Empty the broker. The tickets come by DAG and label."""
        tickets, self.broker = self.broker, []
        return {f"{ticket.dag_id}.{label(ticket)}": ticket for ticket in tickets}

    def close(self):
        for member in self.members:
            member.store.close()
