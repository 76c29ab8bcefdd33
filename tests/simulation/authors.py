"""Processes of author code that only pretend, and a supervisor for them."""

import math
from datetime import timedelta

from tests.simulation.determinism import clock
from tests.simulation.estates import SECRET, TRIGGER
from tradewind.model import jobs
from tradewind.model.assets import Emission
from tradewind.model.orders import Exited, Heard, Renew, Send, Start, Stop
from tradewind.model.requests import Asked, CallbacksDone, Finish, PushXCom, Result, SetVariable, Started, TriggerFired
from tradewind.model.runs import Deferred, Failed, Question, Rescheduled, Skipped, Succeeded, Watch
from tradewind.model.states import TaskState
from tradewind.model.wire import encode
from tradewind.runtime.socket_link import decode, value_of


class Supervisor:
    """It stands in for the `Channel` to a real one. `attempt_of` says which attempt an order starts."""

    def __init__(self, world, attempt_of):
        self.world, self._attempt_of = world, attempt_of
        self.processes, self.events = {}, []
        # When its client wants its next turn, and when its client's lease ends.
        self.due_at, self.lease_ends_at = 0, math.inf

    def wait(self, timeout, *descriptors):
        self.due_at = clock.seconds + timeout
        return self.take_events(), []

    def take_events(self):
        count = self.world.rng.randint(0, len(self.events)) if self.world.goes_wrong(0.2) else len(self.events)
        taken, self.events = self.events[:count], self.events[count:]
        return taken

    def send(self, orders):
        for order in orders:
            match order:
                case Start():
                    job = decode(order.job)
                    attempt = self._attempt_of(order.id) if isinstance(job, jobs.RunTask) else None
                    self.processes[order.id] = process = Process(self, order.id, job, attempt)
                    if attempt and clock.seconds < self.lease_ends_at:
                        self.world.invariants.on_start(process)
                case Send() if order.id in self.processes:
                    self.processes[order.id].receive(decode(order.message))
                case Stop() if order.id in self.processes:
                    self.processes[order.id].is_stopped = True
                case Renew():
                    self.lease_ends_at = order.until
            self.enforce_lease()

    def enforce_lease(self):
        for process in list(self.processes.values()) if clock.seconds >= self.lease_ends_at else ():
            process.exit(lost=True)


class Process:
    """Its script yields each `Asked`, and goes on once that is answered."""

    def __init__(self, supervisor, number, job, attempt):
        self._supervisor, self._number, self.job, self.attempt = supervisor, number, job, attempt
        self._world, self._rng = supervisor.world, supervisor.world.rng
        self.is_stopped, self.triggers = False, {}
        # It takes its time, so the system can come to rest around it.
        self.is_working = isinstance(job, jobs.RunTask | jobs.HostTriggers)
        self._script, self._awaits, self._reply = self._run(), None, None

    def __str__(self):
        return f"{type(self.job).__name__} {self._number} {tuple(self.attempt or ())}"

    @property
    def can_act(self):
        is_idle = isinstance(self.job, jobs.HostTriggers) and not self.triggers
        return self.is_stopped or not (self._awaits or is_idle)

    def receive(self, message):
        match message:
            case jobs.StartTrigger():
                self.triggers[message.id] = message.instance
            case jobs.CancelTrigger():
                self.triggers.pop(message.id, None)
            case jobs.Reply() if self._awaits and self._awaits.id == message.id:
                self._reply = None if message.error else value_of(self._awaits.request, message)
                if isinstance(self._awaits.request, Finish):
                    self._world.invariants.on_verdict(self.attempt, self._reply)
                self._awaits = None

    def act(self):
        is_host = isinstance(self.job, jobs.HostTriggers)
        if self.is_stopped and (self._awaits or is_host or not self._world.goes_wrong(0.6)):
            self.exit()
        elif self._world.goes_wrong(0.02):
            self.exit(lost=True)
        elif asked := next(self._script, None):
            self._world.note(self, asked.request)
            self._awaits = asked if asked.id else None
            self._supervisor.events.append(Heard(self._number, encode(asked)))
        else:
            self.exit()

    def exit(self, lost=False):
        self._world.note(self, "is lost" if lost else "exits")
        del self._supervisor.processes[self._number]
        self._supervisor.events.append(Exited(self._number, lost=lost))

    def _run(self):
        job, rng = self.job, self._rng
        match job:
            case jobs.RunTask():
                yield from self._run_task()
            case jobs.RunCallback():
                self._world.invariants.on_callback(job.run, job.instance, job.event)
            case jobs.WeighTasks():
                yield Asked(0, Result(encode([rng.randint(1, 9) for _ in job.instances])))
            case jobs.ListSlots() | jobs.InferInterval():
                yield Asked(0, Result(error="it raised"))
            case jobs.HostTriggers():
                while True:
                    del self.triggers[number := rng.choice(list(self.triggers))]
                    ending = rng.choice([{"event": f'"{SECRET}"'}, {"error": "no"}, {"end_state": TaskState.SKIPPED}])
                    yield Asked(0, TriggerFired(number, **ending))

    def _run_task(self):
        rng, invariants = self._rng, self._world.invariants
        signature = invariants.signature_of(self.attempt)
        if rng.random() < 0.3:
            yield Asked(0, Started({"field": 1}))
        if rng.random() < 0.25:
            yield Asked(1, PushXCom("pushed", signature))
        if rng.random() < 0.05:
            yield Asked(2, SetVariable("password", SECRET))
        self.is_working = False
        if rng.random() < 0.05:
            return
        yield Asked(3, Finish(self._outcome(signature)))
        if (event := self._reply.event) and rng.random() < 0.8:
            invariants.on_callback(self.job.run, self.job.instance, event)
            yield Asked(0, CallbacksDone())

    def _outcome(self, signature):
        rng, job = self._rng, self.job
        if rng.random() < 0.6:
            outlets = self._world.invariants.outlets_of(self.attempt)
            emissions = tuple(Emission(asset, {"by": signature}) for asset in outlets)
            return Succeeded(xcoms={"return_value": signature}, result_length=rng.randint(0, 3), emissions=emissions)
        later = clock.now() + timedelta(seconds=rng.choice([-1, 2, 6]))
        watched = rng.choice(list(self._world.estate))
        watch = Watch(dag_id=watched, run_ids=("r0",), task_ids=rng.choice([(), ("t0",)]), allowed=("success",))
        until = rng.choice([later, watch, Question(subject="well?", options=("yes",)), TRIGGER, TRIGGER])
        timeout_at = None if until is TRIGGER and rng.random() < 0.6 else later + timedelta(seconds=5)
        deferred = Deferred(until=until, method="resume", kwargs=f'"{SECRET}"', timeout_at=timeout_at)
        failed = Failed(error=f"try {job.instance.try_number} raised")
        return rng.choice([failed, failed, deferred, deferred, deferred, Skipped(), Rescheduled(at=later)])
