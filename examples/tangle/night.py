"""Plays one night of a plan, and notes the rows that a scheduler would have stored. Times are POSIX seconds."""

import heapq
import itertools
import json
import math
import random
from collections import defaultdict, deque
from datetime import UTC, datetime

from .files import operator_of
from .plan import HOUR, POOL, POOL_SLOTS

LATENCY = 0.02
BLIPS = ["OperationalError: could not connect to server 10.0.3.{}", "ReadTimeout: no answer after {} s"]


class Signal:
    def __init__(self):
        self.value, self.waiters = None, []


class Night:
    """A process is a generator. It yields the seconds to sleep, or a Signal to wait for."""

    def __init__(self, plan, midnight, age, shorter=None):
        self.plan, self.midnight, self.age, self.shorter = plan, midnight, age, shorter or {}
        self.now, self._agenda, self._order = midnight, [], itertools.count()
        self.runs, self._ended = [], defaultdict(Signal)
        self._free, self._line = POOL_SLOTS, deque()
        self._events, self._consumers = {}, defaultdict(list)
        for dag in plan.dags.values():
            for name in dag.assets:
                self._consumers[name].append(dag)
            if dag.at is not None:
                self._spawn(self._run(dag, "scheduled"), midnight + dag.at)
        while self._agenda:
            self.now, _, process = heapq.heappop(self._agenda)
            if isinstance(wait := next(process, None), Signal) and wait.value is None:
                wait.waiters.append(process)
            elif wait is not None:
                self._spawn(process, self.now + (0 if isinstance(wait, Signal) else wait))

    def _spawn(self, process, at=None):
        heapq.heappush(self._agenda, (at or self.now, next(self._order), process))

    def _fire(self, signal, value):
        signal.value = value
        while signal.waiters:
            self._spawn(signal.waiters.pop(0))

    def _run(self, dag, kind, events=()):
        run = {"dag": dag, "run_type": kind, "due": self.now, "events": events, "instances": [], "clears": 0}
        dice = random.Random(f"{self.plan.seed} {dag.id} {self.age}")
        self.runs.append(run)
        yield LATENCY
        run["start"] = self.now
        for task in dag.tasks:
            self._spawn(self._instance(run, task, dice.lognormvariate(0, 0.12), dice.random()))
        for task in dag.tasks:
            yield self._ended[dag.id, task.id]
        succeeded = all(self._ended[dag.id, task.id].value == "success" for task in dag.tasks)
        run |= {"end": self.now, "state": "success" if succeeded else "failed"}
        self._fire(self._ended[dag.id, None], run["state"])

    def _instance(self, run, task, pace, dice):
        dag, tries = run["dag"], []
        for name in task.after:
            yield self._ended[dag.id, name]
        seconds = task.seconds * pace * (task.slows[1] if task.slows and self.age < task.slows[0] else 1)
        seconds -= self.shorter.get(f"{dag.id}.{task.id}", 0)
        last = {
            "try_number": 0,
            "max_tries": task.retries,
            "state": "upstream_failed",
            "start": self.now,
            "end": self.now,
        }
        while all(self._ended[dag.id, name].value == "success" for name in task.after):
            last = {"try_number": last["try_number"] + 1, "max_tries": last["max_tries"], "scheduled": self.now}
            yield from self._try(dag, task, last, seconds, dice)
            if last["state"] == "success" or (task.sensor and "Timeout" in last["reason"]):
                break
            if last["try_number"] <= last["max_tries"]:
                tries.append(last)
                yield task.retry_delay
            elif task.is_rerun_by_hand:
                tries.append(last)
                yield (5 + 10 * dice % 2) * HOUR
                last = last | {"max_tries": last["try_number"] + task.retries}
                run |= {"clears": 1, "start": self.now}
            else:
                break
        run["instances"].append({"task": task, "operator": operator_of(task), "pace": pace, "tries": tries, **last})
        self._fire(self._ended[dag.id, task.id], last["state"])
        if task.outlet and last["state"] == "success":
            run["event"] = self._events[dag.id] = {"at": self.now}
            for consumer in self._consumers[dag.id]:
                if all(name in self._events for name in consumer.assets):
                    self._spawn(
                        self._run(consumer, "asset_triggered", [self._events[name] for name in consumer.assets])
                    )

    def _try(self, dag, task, one, seconds, dice):
        if task.pool == POOL and not self._free:
            self._line.append(turn := Signal())
            yield turn
        elif task.pool == POOL:
            self._free -= 1
        yield LATENCY
        one["queued"] = one["start"] = self.now
        error = task.error and task.error(self.age, one["try_number"], dice)
        if task.sql and task.retries and not task.error and one["try_number"] == 1 and dice < 0.01:
            error = BLIPS[dice < 0.004].format(int(dice * 9000))
        if task.target:
            error = yield from self._sense(dag, task, one["start"])
        elif task.triggers:
            yield seconds
            self._spawn(self._run(self.plan.dags[task.triggers], "operator_triggered"))
            one["xcom"] = json.dumps(run_id_of("operator_triggered", self.now))
            yield self._ended[task.triggers, None] if task.waits else 0
            yield LATENCY
        else:
            yield HOUR if error and task.sensor else seconds / 2 if error else seconds
        if task.sensor in ("reschedule", "deferred") or task.waits:  # Its last stretch in a slot.
            one["scheduled"] = one["queued"] = max(one["start"], self.now - LATENCY)
        one |= {"end": self.now, "state": "failed" if error else "success", "reason": error or None}
        if task.pool == POOL and self._line:
            self._fire(self._line.popleft(), True)
        elif task.pool == POOL:
            self._free += 1

    def _sense(self, dag, task, start):
        source, done = self.plan.dags.get(task.target[0]), Signal()

        def watch():
            yield self._ended[task.target]
            if self._ended[task.target].value == "success":
                pokes = math.ceil((self.now - start) / task.poke)
                yield start + pokes * task.poke - self.now if task.sensor == "poke" else 0
                self._fire(done, done.value or "found")

        def give_up():
            yield task.timeout
            self._fire(done, done.value or "timeout")

        self._spawn(give_up())
        if source and source.at == dag.at - task.delta:
            self._spawn(watch())
        yield done
        yield LATENCY
        return (
            done.value == "timeout"
            and f"AirflowSensorTimeout: Sensor has timed out after {task.timeout:.1f} s of waiting"
        )


def run_id_of(kind, due):
    return f"{kind}__{datetime.fromtimestamp(due, UTC).isoformat()}"
