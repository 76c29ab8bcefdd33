"""One step of the scheduler: events in, one transaction, orders out.

It is handed its store and its clock, and starts no process itself, so the same code serves a server, a local run and
a simulation. If a step fails, the cache is thrown away and the same events are applied to a fresh one.
"""

import contextlib
import itertools
import logging
from collections import deque
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from tradewind.config import Settings
from tradewind.executors.desk import Desk, reply
from tradewind.executors.reports import decode_asked
from tradewind.model.errors import Conflict
from tradewind.model.logs import parts_of
from tradewind.model.orders import Event, Exited, Heard, Logged, Order, Stop
from tradewind.model.remote import Dispatched
from tradewind.model.requests import Asked, CallbacksDone, Finish, PushXCom, Result, Started, TriggerFired, Verdict
from tradewind.operations.quarantine import quarantine
from tradewind.operations.requests import Asker
from tradewind.scheduler.cache import Cache
from tradewind.scheduler.context import Context
from tradewind.scheduler.jobs import AttemptJob, LiveJob
from tradewind.scheduler.triggerer import Triggerer
from tradewind.store import logs, notices
from tradewind.store.database import Store, Unavailable
from tradewind.store.runs import Stale

log = logging.getLogger(__name__)
_REPORTS = (Started, Finish, CallbacksDone, TriggerFired, Result)
_MOST_FAILURES = 5
Role = type[Cache] | type[Triggerer]


class Scheduler:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
        role: Role = Cache,
    ) -> None:
        # Its id in a fleet. Whoever changes it also calls `forget`.
        self.member, self._role = notices.SOLE, role
        self.mail: list[Dispatched] = []
        self._store, self._settings, self._clock = store, settings, clock
        self._desk = Desk(store, settings)
        self._ids = itertools.count(1)
        self._cache: Cache | Triggerer | None = None
        self.jobs: dict[int, LiveJob] = {}
        self._inbox: deque[Event] = deque()
        self._reports: list[tuple[Heard, Asked] | Exited] = []
        self._orders: list[Order] = []
        self._notified = False

    def next_wake(self) -> datetime | None:
        """When a step is due even if nothing happens."""
        if self._cache is None or self._cache.context.dirty or self._cache.context.untended:
            return self._clock()
        return self._cache.context.timers.next()

    def forget(self) -> None:
        """Read everything afresh at the next step, since anything may have happened during an outage."""
        self._cache, self._notified = None, True

    def receive(self, events: Iterable[Event]) -> None:
        self._inbox.extend(events)

    def step(self, notified: bool = False) -> list[Order]:
        """After `Unavailable` nothing is lost: the next step takes up the same events."""
        self._notified |= notified
        self._take_inbox()
        self._commit(self._apply)
        self._reports.clear()
        self._notified = False
        return self._take_orders()

    def shut_down(self) -> list[Order]:
        """Record the outcomes that have arrived and that the other attempts are to run again; stop every process."""

        def interrupt(cache: Cache | Triggerer) -> None:
            self._apply(cache, settle=False)
            cache.interrupt_all("Tradewind was stopped while it was running")

        self._take_inbox()
        self._commit(interrupt)
        self._reports.clear()
        return self.stop_all()

    def stop_all(self) -> list[Order]:
        return self._take_orders() + [Stop(number, "Tradewind is stopping") for number in self.jobs]

    def see_off(self) -> list[Order]:
        """After `shut_down`: answer requests and refuse outcomes. A callback that was cut short stays owed."""
        self._take_inbox()
        for report in self._reports:
            if isinstance(report, Exited):
                del self.jobs[report.id]
            else:
                self._orders += reply(
                    report[0].id, report[1], Verdict(None) if isinstance(report[1].request, Finish) else None
                )
        self._reports.clear()
        return self._take_orders()

    def _take_orders(self) -> list[Order]:
        orders, self._orders = self._orders, []
        return orders

    def _take_inbox(self) -> None:
        while self._inbox:
            self._take(self._inbox[0])
            self._inbox.popleft()

    def _take(self, event: Event) -> None:
        """Requests that need only the database are answered here, each in a transaction of its own."""
        if isinstance(event, Logged):
            self._store_log(event)
        elif event.id < 0:
            self._orders += self._desk.on_event(event)
        elif isinstance(event, Exited):
            self._reports.append(event)
        elif isinstance((asked := decode_asked(event.message)).request, _REPORTS):
            self._reports.append((event, asked))
        elif isinstance(job := self.jobs[event.id], AttemptJob):
            self._orders += self._desk.serve(event.id, Asker(job.name, job.id), asked)
            if isinstance(asked.request, PushXCom) and self._cache:
                self._cache.on_xcom_pushed(job)
        else:
            self._orders += self._desk.serve(event.id, Asker("author code"), asked)

    def _store_log(self, event: Logged) -> None:
        with contextlib.suppress(Conflict, ValueError), self._store.write() as db:  # Its run may have been deleted.
            run, writer, name = parts_of(event.log)
            size = logs.append(db, run, name, writer, 0, b"")
            logs.append(db, run, name, writer, size, event.message)

    def _apply(self, cache: Cache | Triggerer, settle: bool = True) -> None:
        if self._notified:
            cache.take_notices()
            cache.take_news()
        for report in self._reports:
            if isinstance(report, Exited):
                cache.on_exit(report)
            else:
                cache.on_report(*report)
        if settle:
            cache.settle()

    def _commit(self, work: Callable[[Cache | Triggerer], None]) -> None:
        if self._cache and self._clock() < self._cache.context.now:
            self.forget()  # The clock was set back, and moments that seemed past have no timers.
        failures, set_aside = 0, set[int | str]()
        while True:
            is_new = self._cache is None
            cache = self._cache or self._role(Context(self._store, self._settings, self.jobs, self._ids, self.member))
            context, self._cache = cache.context, None
            context.now, context.working_on, context.created = self._clock(), None, {}
            try:
                with context.transaction:
                    if is_new:
                        cache.load()
                    work(cache)
            except BaseException as error:
                failures += 1
                for undo in reversed(context.undo):
                    undo()
                if isinstance(error, Unavailable) or not isinstance(error, Exception) or failures >= _MOST_FAILURES:
                    raise
                # A fault that shows again on a fresh cache belongs to one run or DAG, which must not stop the others.
                if not isinstance(error, Stale):
                    log.exception("A step of the scheduler failed")
                    culprit = context.culprit
                    if failures > 1 and culprit is not None and culprit not in set_aside:
                        with self._store.write() as db:
                            quarantine(db, culprit, error)
                        failures = 1  # There may be any number of them.
                        set_aside.add(culprit)
            else:
                self._orders += context.orders
                self.mail += context.mail
                self._cache, context.orders, context.mail, context.undo = cache, [], [], []
                return
