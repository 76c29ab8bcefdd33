"""The real scheduler, operations and store under a clock that the test moves, with processes that only pretend."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from tradewind.model import jobs
from tradewind.model.code import Source
from tradewind.model.dag import DagDef, TaskDef
from tradewind.model.orders import Exited, Heard, Send, Start, Stop
from tradewind.model.requests import Asked, Finish
from tradewind.model.runs import Succeeded
from tradewind.model.wire import encode
from tradewind.operations import runs
from tradewind.operations.audit import Actor
from tradewind.parsing import record
from tradewind.runtime.socket_link import decode, value_of
from tradewind.scheduler.scheduler import Scheduler
from tradewind.store import installation
from tradewind.store import tables as t

USER = Actor("ada", "test")
SUCCESS = Succeeded()


def task(task_id, *upstream, **options):
    return TaskDef(task_id=task_id, operator="Simulated", upstream=upstream, **options)


def dag(dag_id, *tasks, **options):
    return DagDef(dag_id=dag_id, tasks=tasks, **options)


def label(instance):
    return instance.task_id + (f"[{instance.map_index}]" if instance.map_index >= 0 else "")


class Process(NamedTuple):
    id: int
    job: object


class Simulation:
    """Its clock runs with the real one, which operations use, plus whatever `pass_time` has added."""

    def __init__(self, store, settings):
        self.store, self.settings = store, settings
        self.offset = timedelta()
        self.stopped = {}
        self.sent = []
        with store.write() as db:
            installation.put(db, "snapshot", "simulated", self.now())
        self.restart()

    def now(self):
        return datetime.now(UTC) + self.offset

    def restart(self, **core):
        """As after a power cut, optionally with other [core] settings."""
        self.settings = msgspec.structs.replace(self.settings, core=msgspec.structs.replace(self.settings.core, **core))
        self.scheduler, self.processes = Scheduler(self.store, self.settings, self.now), {}
        self.step()

    def step(self, *events, notified=True):
        """Step until the scheduler has nothing more to do at this moment, or once as if its wake-up were late."""
        self.scheduler.receive(events)
        while True:
            for order in self.scheduler.step(notified):
                if isinstance(order, Start):
                    self.processes[order.id] = Process(order.id, decode(order.job))
                elif isinstance(order, Stop):
                    self.stopped[order.id] = order.reason
                elif isinstance(order, Send):
                    self.sent.append((order.id, decode(order.message)))
            if not notified:
                return
            wake_at = self.scheduler.next_wake()
            with self.store.read() as db:
                if not (wake_at and wake_at <= self.now()) and not db.scalar(sa.select(sa.func.count(t.notice.c.id))):
                    return

    def pass_time(self, **duration):
        """Move the clock on, stopping at every timer on the way."""
        end = self.now() + timedelta(**duration)
        while (wake_at := self.scheduler.next_wake()) and wake_at <= end:
            self.jump_to(wake_at)
        self.jump_to(end)

    def jump_to(self, moment):
        self.offset += max(timedelta(), moment - self.now())
        self.step()

    def add(self, *definitions, paused=False):
        with self.store.write() as db:
            for definition in definitions:
                origin = record.Origin(Source(file=f"dags/{definition.dag_id}.py", modules={}), "/simulated.py")
                record.store_dag(db, definition, origin, self.now(), paused=paused)
        self.step()

    def do(self, operation, *arguments, **options):
        """Call one of `tradewind.operations` as a user would, and let the scheduler react."""
        with self.store.write() as db:
            result = operation(db, USER, *arguments, **options)
        self.step()
        return result

    def trigger(self, dag_id, run_id="r", **options):
        return self.do(runs.trigger, dag_id, run_id=run_id, **options)

    def running(self, run_id=None):
        """The live attempts by label, oldest first."""
        attempts = (process for process in self.processes.values() if isinstance(process.job, jobs.RunTask))
        return {label(p.job.instance): p for p in attempts if run_id in (None, p.job.run.run_id)}

    def of_kind(self, kind):
        return [process for process in self.processes.values() if isinstance(process.job, kind)]

    def ask(self, process, request):
        self.step(Heard(process.id, encode(Asked(1, request))))
        replies = [message for to, message in self.sent if to == process.id and isinstance(message, jobs.Reply)]
        self.sent = [(to, message) for to, message in self.sent if not isinstance(message, jobs.Reply)]
        return value_of(request, replies[-1])

    def exit(self, process, how="exited with code 0", **options):
        del self.processes[process.id]
        self.step(Exited(process.id, how, **options))

    def finish(self, process, outcome=SUCCESS, run_id=None):
        """Have an attempt, given as a process or by its label, report an outcome and exit."""
        process = self.running(run_id)[process] if isinstance(process, str) else process
        verdict = self.ask(process, Finish(outcome))
        self.exit(process)
        return verdict

    def finish_all(self, outcome_of=lambda job: SUCCESS):
        while attempts := self.of_kind(jobs.RunTask):
            self.finish(attempts[0], outcome_of(attempts[0].job))

    def rows(self, table, **where):
        with self.store.read() as db:
            return db.execute(sa.select(table).filter_by(**where).order_by(*table.primary_key)).all()

    def run(self, run_id="r"):
        (row,) = self.rows(t.dag_run, run_id=run_id)
        return row

    def instances(self, run_id="r"):
        return {label(row): row for row in self.rows(t.task_instance, run_id=run_id)}

    def states(self, run_id="r"):
        return {name: row.state for name, row in self.instances(run_id).items()}
