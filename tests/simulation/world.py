"""One history: an installation, and whatever its seed makes happen to it."""

import contextlib
import itertools
import logging
import random

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from tests.simulation import determinism, machines
from tests.simulation.database import Crash
from tests.simulation.determinism import clock
from tests.simulation.estates import POISON, POOL, random_estate
from tests.simulation.invariants import Invariants, require
from tests.simulation.machines import Broker, Component, RemoteWorker
from tests.simulation.users import Users, favouring_some
from tradewind.model import jobs
from tradewind.model.errors import Conflict
from tradewind.model.remote import Exchange, Instructions
from tradewind.model.requests import Finish
from tradewind.model.runs import Succeeded
from tradewind.model.states import UNFINISHED_RUNS
from tradewind.operations import pools
from tradewind.remote.execution import ExecutionApi
from tradewind.rules import progress
from tradewind.store import installation, notices
from tradewind.store import tables as t
from tradewind.store.database import Unavailable
from tradewind.store.schema import add_default_pool

# In seconds: what a move takes; a worker's lease; long enough for every lease and every heartbeat.
_TICK, _LEASE, _RECOVERY = 0.0001, 9, 15
_MOST_MOVES = 5000


class Poisoned(Exception):
    pass


def prepare(database):
    """Once, before the first `World`."""

    def advance(run, *arguments, advance=progress.advance):
        if run.record.dag_id == POISON:
            raise Poisoned
        advance(run, *arguments)

    determinism.pin()
    machines.rewire(database)
    progress.advance = advance
    logging.getLogger().setLevel(logging.ERROR)


class World(logging.Handler):
    def __init__(self, seed, database, settings):
        super().__init__()
        self.rng = rng = random.Random(seed)
        self.database, self.story, self._errors = database, [], []
        clock.reset()
        determinism.entropy.seed(seed)
        self.is_fleet = seed % 2 == 1
        self.settings = replace(
            settings,
            core=replace(
                settings.core, executor="CeleryExecutor", parallelism=99 if self.is_fleet else rng.randint(1, 5)
            ),
            scheduler=replace(settings.scheduler, task_instance_heartbeat_timeout=_LEASE, task_queued_timeout=12),
        )
        # How often things go wrong at present, and whether something has that takes time to heal.
        self._hazard, self._is_hurt = 0, False
        self.estate, self.users, self.broker = random_estate(rng), Users(self), Broker(self)
        self._api, self.late_calls = ExecutionApi(self.settings, database), []
        self._numbers = itertools.count(1)
        mishaps = ["crash", "freeze", "restart", "clock", "stall"] + ["scale", "cut", "echo"] * self.is_fleet
        self._mishaps = favouring_some(rng, dict.fromkeys(mishaps, 1))
        # How readily users act, and how readily processes do.
        self._meddling, self._haste = rng.choice([0.04, 0.1, 0.25]), rng.choice([0.1, 0.5, 1])
        parts = ["scheduler"] * rng.randint(1, 3) + ["triggerer"] * rng.choice([1, 1, 2]) if self.is_fleet else [None]
        self.components = [Component(self, part, next(self._numbers)) for part in parts]
        self.workers = [RemoteWorker(self, number) for number in range(rng.randint(1, 2) * self.is_fleet)]

    def run(self):
        logging.getLogger().handlers = [self]
        notices.wake = lambda db, channel: db.info["after_commit"].add(
            self._announce_news if "news" in channel else self._wake
        )
        try:
            self._install()
            for _ in range(2):
                self._hazard = self.rng.choice([0, 0.5, 1, 2])
                for _ in range(self.rng.randint(30, 300 if self.is_fleet else 120)):
                    self._anything()
                self._rest()
            self._finish()
        finally:
            for each in self.workers:
                each.stop()

    def _install(self):
        self.database.empty()
        with self.database.write() as db:
            add_default_pool(db, self.settings)
            installation.put(db, "snapshot", "simulated", clock.now())
        self.invariants = Invariants(self)
        self.users.do(pools.put, POOL, self.rng.randint(1, 3))
        for definition in self.estate.values():
            self.users.save(definition)
        for _ in range(3):
            with contextlib.suppress(Conflict):
                self.users.trigger()
        self.invariants.after_step(by_user=True)

    # For the machines.

    def note(self, *words):
        self.story.append((clock.seconds, *words))

    def goes_wrong(self, chance):
        is_wrong = bool(self._hazard) and self.rng.random() < chance * self._hazard
        self._is_hurt |= is_wrong
        return is_wrong

    def emit(self, record):
        if not (record.exc_info and isinstance(record.exc_info[1], Poisoned)):
            self._errors.append(self.format(record))

    def processes(self):
        return [each for machine in self.components + self.workers for each in machine.supervisor.processes.values()]

    def serve(self, route, key, body):
        try:
            reply = self._api.call(route, key, body)
        except Crash:
            raise Unavailable("the API server crashed") from None
        if route == "exchange" and msgspec.msgpack.decode(reply, type=Instructions).worker_id:
            sent = msgspec.msgpack.decode(body, type=Exchange)
            for news in (news for update in sent.updates for news in update.news):
                if isinstance(news.what, Finish) and isinstance(news.what.outcome, Succeeded):
                    self.invariants.on_success_acknowledged(news.attempt)
        return reply

    def _wake(self, parts=(None, "scheduler", "triggerer")):
        for each in self.components:
            each.is_woken |= each.part in parts and not self.goes_wrong(0.05)

    def _announce_news(self):
        self._wake((None, "scheduler"))

    # Moves.

    def _moves(self, with_work, only_machines=False):
        awake = [each for each in self.components + self.workers if each.thaws_at <= clock.seconds]
        acting = [p for p in self.processes() if p.can_act and (with_work or p.is_stopped or not p.is_working)]
        moves = [move for each in awake for move in each.moves()] + [p.act for p in acting if not only_machines]
        return moves + [self.broker.deliver] * bool(self.broker.tickets)

    def _make(self, move, by_user=False):
        self._advance(_TICK)
        if self.goes_wrong(0.04):
            fate = self.rng.choice(["before", "after"]), self.rng.choice([Crash(), Unavailable("it is away")])
            self.database.fates += [None] * self.rng.choice([0, 0, 0, 1, 2]) + [fate]
            self.note("the next transactions meet", *map(repr, self.database.fates))
        writes = self.database.writes()
        with contextlib.suppress(Crash, Unavailable) if by_user else contextlib.nullcontext():
            move()
        self.database.fates.clear()
        require(7, not self._errors, "an error was logged", *self._errors)
        self.invariants.after_step(by_user, has_written=writes is None or writes != self.database.writes())

    def _advance(self, seconds):
        clock.seconds += seconds
        for each in self.workers:
            each.supervisor.enforce_lease()

    def _anything(self):
        rng, moves = self.rng, self._moves(with_work=True, only_machines=self.rng.random() > self._haste)
        if self.goes_wrong(0.03):
            self._make(self._mishap)
        elif rng.random() < self._meddling:
            self._make(self.users.act, by_user=True)
        elif moves and rng.random() < 0.95:
            self._make(rng.choice(moves))
        else:
            self._advance(rng.choice([0.03, 0.03, 0.03, 0.03, 0.3, 2]))

    def _mishap(self):
        rng, machine = self.rng, self.rng.choice(self.components + self.workers)
        schedulers = [each for each in self.components if each.part == "scheduler"]
        (what,) = rng.choices(list(self._mishaps), list(self._mishaps.values()))
        self.note("mishap:", what, machine)
        match what:
            case "crash":
                machine.start()
            case "restart":
                with contextlib.suppress(Crash):
                    machine.stop()
                machine.start()
            case "freeze":
                machine.thaws_at = clock.seconds + rng.choice([1, 5, 30])
            case "clock":
                clock.skew += rng.choice([-8, -1, 3, 20, 3600])
            case "stall":
                self._advance(rng.choice([4, 12]))
            case "scale" if len(schedulers) > 1 and rng.random() < 0.5:
                self.components.remove(leaving := rng.choice(schedulers))
                with contextlib.suppress(Crash):
                    leaving.stop()
            case "scale":
                self.components.append(Component(self, "scheduler", next(self._numbers)))
            case "cut":
                rng.choice(self.workers).reconnects_at = clock.seconds + rng.choice([3, 30])
            case "echo":
                self._deliver_late_calls()

    def _deliver_late_calls(self):
        while self.late_calls:
            with contextlib.suppress(Unavailable):
                self.serve(*self.late_calls.pop(self.rng.randrange(len(self.late_calls))))

    # Recovery.

    def _settle(self, with_work=False):
        for _ in range(_MOST_MOVES):
            if not (moves := self._moves(with_work)):
                return
            self._make(self.rng.choice(moves))
        require(6, False, "the system never comes to rest")

    def _pass(self, seconds, with_work=False):
        """With everything on time."""
        end = clock.seconds + seconds
        self._settle(with_work)
        while clock.seconds < end:
            self._advance(max(0, min(end, *(each.due_at for each in self.components + self.workers)) - clock.seconds))
            self._settle(with_work)

    def _rest(self):
        self._hazard = 0
        self.note("all is left to heal")
        for each in self.components + self.workers:
            each.thaws_at = each.reconnects_at = 0
        self._make(self._deliver_late_calls)
        self._pass(_RECOVERY if self._is_hurt else 2.1 if self.is_fleet else 0)
        self._is_hurt = False
        self._pass(0.1 * self.is_fleet)
        self.invariants.at_rest()
        self.invariants.check_secrets()
        if self.rng.random() < 0.5 and not self.invariants.is_stopping_some():
            self._check_caches()

    def _check_caches(self):
        """A scheduler that reads everything afresh must find nothing that it had overlooked."""
        before = self.invariants.seen.states()
        self.note("every cache is dropped")
        for each in self.components:
            each.scheduler.forget()
            each.turn()
            self.invariants.after_step()
        after = self.invariants.seen.states()
        changes = [
            f"{key}: {before.get(key)} became {state}" for key, state in after.items() if before.get(key) != state
        ]
        require(4, not changes, "a scheduler had overlooked something", *changes)

    def _finish(self):
        self._make(self.users.lift_obstacles, by_user=True)
        for _ in range(900):
            self._pass(1, with_work=True)
            if not (left := self._unfinished()):
                break
            self._make(self.users.give_up_on_the_past, by_user=True)
        require(6, not left, "it never ends", *left)
        self._pass(2.1 * self.is_fleet)
        self.invariants.at_rest()
        self.invariants.in_the_end()

    def _unfinished(self):
        seen = self.invariants.seen
        # One that is set aside waits for its author.
        runs = [
            r for r in seen.runs.values() if r.state in UNFINISHED_RUNS and not seen.dags[r.dag_id].has_import_errors
        ]
        if runs:
            return runs + [row for run in runs for row in seen.instances[run.id].values() if not row.is_finished]
        left = [process for process in self.processes() if not isinstance(process.job, jobs.HostTriggers)]
        with self.database.read() as db:
            left += db.execute(t.callback.select().where(t.callback.c.due_at <= clock.now())).all()
            left += db.execute(sa.select(t.assignment.c["dag_run_id", "serial", "launch", "worker_id", "stop"])).all()
            return left + db.execute(sa.select(t.report.c.dag_id)).all()
