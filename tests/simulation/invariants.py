"""What must hold after every step, whenever all has come to rest, and in the end.

1. An instance has one live attempt at most, and a replaced attempt cannot write.
2. A slot of a schedule gets one run, and the next slot is always later.
3. An asset event is consumed once by each consumer, and needs no later event to flush it.
4. No runnable task waits while all that it needs is free, and none runs beyond a limit.
5. Every way of ending goes through the same retry, callback and teardown logic.
6. Every wait has a reason, and something that will end it.
7. One bad DAG, task, trigger or timetable affects no other.
8. What was acknowledged survives, and a recorded result never changes by itself.
9. No secret is stored in clear.
"""

from collections import Counter

from tests.rules.naive import NaiveRun
from tests.simulation.determinism import START, clock
from tests.simulation.estates import PERIOD, POISON, POOL, SECRET
from tests.simulation.picture import Picture
from tradewind.model.assets import AssetsAll
from tradewind.model.states import PARKED, UNFINISHED_RUNS
from tradewind.store.assets import leaves

_EVENTS = {"success": "success", "failed": "failure", "skipped": "skipped", "up_for_retry": "retry"}
# The reasons for which a try ends whatever it reports, and whatever retries are left.
_OVERRULED = ("marked", "fail_fast", "dagrun_timeout", "cannot handle it", "no longer", "other items", "bypassed")


class Violation(Exception):
    pass


def require(number, holds, problem, *evidence):
    if not holds:
        raise Violation(f"invariant {number}: {problem}" + "".join(f"\n    {each}" for each in evidence))


def _says(row, *phrases):
    return any(phrase in (row.reason or "") for phrase in phrases)


class Invariants:
    def __init__(self, world):
        self._world, self.secrets = world, {SECRET}
        self._signed, self._acknowledged, self._verdicts, self._started = {}, set(), [], []
        self._slots, self._dates, self._owed, self._called = {}, set(), set(), set()
        # The most that a scheduler which is behind with its notices may believe the pool to have.
        self._pool_slots = 0
        with world.database.read() as db:
            self.seen = Picture(db)

    # What processes and workers witness.

    def signature_of(self, attempt):
        """All that an attempt writes carries this."""
        self._signed[signature := f'"{len(self._signed)}"'] = attempt
        return signature

    def outlets_of(self, attempt):
        task = (row := self.seen.instance_of(attempt)) and self.seen.task_of(row)
        return task.outlets if task else ()

    def on_start(self, process):
        twins = [
            other for other in self._world.processes() if other.attempt and other.attempt[:2] == process.attempt[:2]
        ]
        require(1, twins == [process], "an instance has two processes", *twins)
        self._started.append(process.attempt)

    def on_verdict(self, attempt, verdict):
        if verdict.state:
            self._verdicts.append((attempt, verdict.state))

    def on_success_acknowledged(self, attempt):
        self._acknowledged.add(attempt)

    def on_callback(self, run, instance, event):
        self._called.add(
            (run.dag_id, run.run_id, instance and instance.task_id, instance and instance.try_number, event)
        )

    # After each step.

    def after_step(self, by_user=False, has_written=True):
        if not has_written:
            self._check_orders()
            return
        with self._world.database.read() as db:
            before, self.seen = self.seen, Picture(db, self.seen, by_user)
        now = self.seen
        for row in now.xcoms - before.xcoms:
            self._check_writer(before, row.value)
        self._check_orders()
        if by_user:
            # The id of a deleted instance's attempt may be used again.
            self._acknowledged = {each for each in self._acknowledged if now.instance_of(each)}
            self._pool_slots = max(self._pool_slots, now.pools[POOL].slots)
            for dag_id in before.dags.keys() - now.dags.keys():
                self._slots.pop(dag_id, None)
        for run in now.changed:
            self._check_run(before, run, by_user)
            for row in now.instances[run.id].values():
                if row != (old := before.instances.get(run.id, {}).get(row.serial)):
                    self._check_instance(old, row, by_user, old and before.task_of(old))
        if now.changed or by_user:
            self._check_events(before)

    def _check_writer(self, before, signature):
        row = before.instance_of(attempt := self._signed[signature])
        require(1, row and row.launch == attempt.launch, "a replaced attempt wrote", attempt, row)

    def _check_orders(self):
        for attempt in self._started if not self._world.is_fleet else ():
            row = self.seen.instance_of(attempt)
            is_stored = row and row.launch >= attempt.launch
            require(1, is_stored, "a process started before its launch was committed", attempt, row)
        for attempt, state in self._verdicts if not self._world.is_fleet else ():
            row = self.seen.instance_of(attempt)
            require(
                8, row.launch > attempt.launch or not row.is_active, f"{state} was acknowledged and not stored", row
            )
        self._started, self._verdicts = [], []

    def _check_run(self, before, run, by_user):
        old, now = before.runs.get(run.id), self.seen
        require(7, run.dag_id == POISON or not _says(run, "cannot handle it"), "a sound run was set aside", run)
        require(6, not _says(run, "can never run"), "a run is stuck", run)
        self._dates.add((run.dag_id, run.logical_date))
        if old is None and run.run_type == "scheduled":
            slots = self._slots.setdefault(run.dag_id, [])
            require(2, not slots or slots[-1] < run.logical_date, "a slot is no later than the last", run, slots)
            slots.append(run.logical_date)
        if old is None and run.run_type == "asset_triggered":
            require(3, run.id in now.deliveries.values(), "a run consumed no event", run)
        if by_user:
            return
        require(8, not old or old.state in UNFINISHED_RUNS or old.state == run.state, "an ended run changed", old, run)
        if run.state == "running" and not (old and old.state == "running") and run.backfill_id is None:
            going = [
                r for r in now.runs.values() if (r.dag_id, r.state, r.backfill_id) == (run.dag_id, "running", None)
            ]
            require(4, len(going) <= self._world.estate[run.dag_id].max_active_runs, "too many runs", *going)

    def _check_instance(self, old, row, by_user, old_task):
        now, run, task = self.seen, self.seen.runs[row.dag_run_id], self.seen.task_of(row)
        require(9, SECRET not in f"{row.reason} {row.suspension}", "a secret is stored in clear", row)
        require(6, row.is_finished or row.state == "running" or row.reason, "a wait has no reason", row)
        require(6, not row.is_active or run.state == "running", "an instance is active outside a running run", row, run)
        if not task or run.dag_id == POISON:
            return
        is_same_try = old and old.try_number + (row.state == "up_for_retry") == row.try_number
        has_ended = is_same_try and old.has_begun and row.state in _EVENTS
        # A run may get the latest code in the same step, before the try ends or after.
        events = set(task.events).intersection(old_task.events if old_task else ())
        if has_ended and _EVENTS[row.state] in events and not _says(row, "bypassed"):
            self._owed.add((run.id, (run.dag_id, run.run_id, row.task_id, old.try_number, _EVENTS[row.state])))
        if by_user:
            return
        if old and old.is_finished and "removed" not in (old.state, row.state):
            require(8, (old.state, old.launch) == (row.state, row.launch), "a result changed by itself", old, row)
        if old and old.is_active and (old.dag_run_id, old.serial, old.launch) in self._acknowledged:
            goes_on = row.launch == old.launch and row.state in ("running", "success")
            require(8, goes_on or _says(row, *_OVERRULED), "an acknowledged success was lost", old, row)
        if has_ended and row.state == "failed" and not _says(row, *_OVERRULED):
            require(5, row.try_number > row.max_tries, "a try failed for good with retries left", row)
        if task.is_teardown and row.state in ("skipped", "upstream_failed") and not (old and old.has_begun):
            setups = [each for each in now.instances[run.id].values() if each.task_id == "t0"]
            require(5, all(each.state != "success" for each in setups), "a teardown was left out", row, *setups)
        if row.is_active and not (old and old.is_active and old.launch == row.launch):
            earlier = [each for each in self._world.processes() if each.attempt and each.attempt[:2] == row[:2]]
            require(1, all(each.attempt.launch == row.launch for each in earlier), "the last process lives on", row)
            active = [each for each in now.all_instances() if each.is_active]
            used = sum(each.pool_slots for each in active if each.pool == POOL)
            require(4, row.pool != POOL or used <= self._pool_slots, "the pool is overfull", *active)
            require(4, len(active) <= self._world.settings.core.parallelism, "too many tasks run", *active)

    def _check_events(self, before):
        now = self.seen
        for key, run in before.deliveries.items():
            require(3, run is None or now.deliveries.get(key, run) == run, "an event was consumed again", key)
        for event in (now.events[number] for number in now.events.keys() - before.events.keys()):
            if event.extra:
                self._check_writer(before, event.extra["by"])
                copies = [each for each in now.events.values() if each[1:] == event[1:]]
                require(3, len(copies) == 1, "an event was recorded twice", *copies)
            for dag_id, row in now.dags.items():
                wanted = [asset.name for asset in leaves(self._world.estate[dag_id].asset_condition)]
                if now.assets[event.asset_id] in wanted and not row.is_paused:
                    require(3, (dag_id, event.id) in now.deliveries, f"{dag_id} missed an event", event)

    # At rest: no message is under way, and nothing is frozen.

    def at_rest(self):
        now = self.seen
        self._pool_slots = now.pools[POOL].slots
        for run in now.runs.values():
            require(6, run.state != "queued" or run.reason, "a run waits without a reason", run)
            if run.state == "running" and run.snapshot and not now.dags[run.dag_id].is_paused:
                self._check_nothing_can_run(run)
        for dag_id, row in now.dags.items():
            if not (row.is_paused or row.has_import_errors):
                self._check_no_run_is_due(self._world.estate[dag_id])
        deferred = [row for row in now.all_instances() if row.state == "deferred" and _says(row, "its trigger")]
        waiting = Counter((now.runs[row.dag_run_id].run_id, row.task_id) for row in deferred)
        hosted = Counter(
            (i.run_id, i.task_id) for process in self._world.processes() for i in process.triggers.values()
        )
        require(6, waiting == hosted, "the triggers that run are not those that are waited for", waiting, hosted)

    def _check_nothing_can_run(self, run):
        now, naive = self.seen, NaiveRun(self.seen.definitions[run.version_id])
        rows = [row for row in now.instances[run.id].values() if row.task_id in naive.tasks]
        naive.states = {name: {r.map_index: r.state for r in rows if r.task_id == name} for name in naive.tasks}
        for row in rows:
            task = naive.tasks[row.task_id]
            if row.state == "scheduled":
                placed = {hold[1:4] for hold in now.holds if not hold.expires_at or hold.expires_at > clock.now()}
                is_held = placed & {(run.dag_id, run_id, row.task_id) for run_id in (None, run.run_id)}
                require(4, not is_held, "a task that is held or bypassed is in line", row)
                require(4, self._is_at_a_limit(run, row, task), "a task waits though there is room", row)
            elif row.state is None and _says(row, "its upstream tasks", "its run") and not naive.length_of(task):
                require(4, naive.verdict(task, row.map_index) is None, "a task waits for nothing", row, naive.states)

    def is_stopping_some(self):
        """Such an attempt keeps its slots until its worker has heard of that."""
        attempts = [process.attempt for process in self._world.processes() if process.attempt]
        return any(not (row := self.seen.instance_of(each)) or row.launch != each.launch for each in attempts)

    def _is_at_a_limit(self, run, row, task):
        now, pool = self.seen, self.seen.pools[row.pool]
        active = [each for each in now.all_instances() if each.is_active]
        begun = active + [each for each in now.all_instances() if each.state in PARKED]
        in_pool = sum(each.pool_slots for each in (begun if pool.include_deferred else active) if each.pool == row.pool)
        siblings = [
            each for each in begun if (now.runs[each.dag_run_id].dag_id, each.task_id) == (run.dag_id, row.task_id)
        ]
        return (
            self.is_stopping_some()
            or in_pool + row.pool_slots > pool.slots
            or len(active) >= self._world.settings.core.parallelism
            or sum(each.dag_run_id == run.id for each in active) >= now.definition_of(row).max_active_tasks
            or (task.max_active_tis_per_dag and siblings)
            or (run.backfill_id and any(now.runs[each.dag_run_id].backfill_id for each in active))
        )

    def _check_no_run_is_due(self, dag):
        now = self.seen
        own = [r for r in now.runs.values() if (r.dag_id, r.backfill_id) == (dag.dag_id, None)]
        if sum(run.state in UNFINISHED_RUNS for run in own) >= dag.max_active_runs:
            return
        queued = [event for (dag_id, event), run in now.deliveries.items() if dag_id == dag.dag_id and run is None]
        names = {now.assets[now.events[event].asset_id] for event in queued}
        require(3, len(names) < 1 + isinstance(dag.asset_condition, AssetsAll), "events wait for nothing", queued)
        if dag.dag_id == "scheduled" and dag.catchup:
            due = [START + n * PERIOD for n in (-1, 0, 1) if START + (n + 1) * PERIOD < clock.now()]
            require(2, all((dag.dag_id, date) in self._dates for date in due), "a slot got no run", due)

    def in_the_end(self):
        now = self.seen
        missed = [call for run, call in sorted(self._owed) if run in now.runs and call not in self._called]
        require(5, not missed, "callbacks were never run", *missed)

    def check_secrets(self):
        for table, rows in self._world.database.dump().items():
            require(9, len(rows) < 3 or not any(each in rows for each in self.secrets), f"{table} holds a secret")
