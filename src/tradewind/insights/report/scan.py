"""Adding up runs into `Day`s. The database sums the instances; only tries that failed or were replaced are read."""

import operator
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.insights.deadlines import Deadlines
from tradewind.insights.report.failures import LONGEST, Cause, classify, was_retried
from tradewind.model.states import RunState, RunType, TaskState
from tradewind.queries.sql import AmongIds, DateOf, SecondsUntil
from tradewind.store import dags
from tradewind.store import tables as t

_r, _i, _a, _u = t.dag_run.c, t.task_instance.c, t.attempt.c, t.task_usage.c
_RAN = (TaskState.SUCCESS, TaskState.FAILED, TaskState.SKIPPED)
_BY_ITSELF = (RunType.SCHEDULED, RunType.ASSET_TRIGGERED, RunType.OPERATOR_TRIGGERED)
# A failure that is rerun weeks later did not hold anything up for weeks.
_LONGEST_LOSS = 86400
# No try of a run is older than this. A clear resets its start.
BEGAN = sa.func.coalesce(sa.case((_r.clear_number == sa.literal_column("0"), _r.start_date)), _r.run_after)
# A DAG, and the UTC date on which its runs began.
Key = tuple[str, str]


class Sums(NamedTuple):
    """Times are in seconds."""

    instances: float = 0
    failed: float = 0
    tries: float = 0
    retried: float = 0
    reruns: float = 0
    working: float = 0
    poking: float = 0
    sensing: float = 0
    pool_wait: float = 0
    queue_wait: float = 0
    rows: float = 0
    bytes: float = 0
    cost: float = 0


def total(many: Sequence[Sequence[float]]) -> Sums:
    return Sums(*map(sum, zip(*many, strict=True)))


class TaskDay(Struct, gc=False):
    sums: list[float]
    # In microseconds, between commas.
    durations: str = ""
    finish: float | None = None
    successes: int = 0


class TaskColumns(Struct, array_like=True, gc=False):
    """A day's `TaskDay`s side by side, so that days add up a column at a time."""

    task_ids: tuple[str, ...] = ()
    # One task's after another's.
    sums: tuple[float, ...] = ()
    # Each an array of doubles: seconds, in order.
    durations: tuple[bytes, ...] = ()
    finishes: tuple[float | None, ...] = ()

    @classmethod
    def of(cls, by_id: dict[str, TaskDay]) -> "TaskColumns":
        task_ids, tasks = zip(*sorted(by_id.items()), strict=True)
        micros = msgspec.json.decode(f"[{','.join([f'[{task.durations[1:]}]' for task in tasks])}]")
        durations = tuple(array("d", [each / 1e6 for each in sorted(some)]).tobytes() for some in micros)
        sums = tuple(chain.from_iterable([task.sums for task in tasks]))
        return cls(task_ids, sums, durations, tuple(task.finish for task in tasks))


class Error(Struct, array_like=True, gc=False):
    """One task's tries that failed alike, and the last of them."""

    task_id: str
    cause: Cause
    signature: str
    tries: int = 0
    # Those that no retry or rerun has followed.
    final: int = 0
    lost: float = 0
    last_at: float = 0
    run_id: str = ""
    text: str = ""


class Day(Struct, array_like=True, gc=False):
    sums: tuple[float, ...] = Sums()
    runs: int = 0
    failed_runs: int = 0
    reruns: int = 0
    missed: int = 0
    late: float = 0
    durations: list[float] = []
    # When the runs that nobody started by hand succeeded.
    finishes: list[float] = []
    # By task: the mean duration of its successes or, for one that only waits, the slot time that it held.
    paces: dict[str, float] = {}
    poking: dict[str, float] = {}
    # By pool: instances, and the time that they waited.
    pools: dict[str, tuple[int, float]] = {}
    errors: list[Error] = []
    # In the order of `paces`.
    successes: tuple[int, ...] = ()
    tasks: bytes = msgspec.msgpack.encode(TaskColumns())


def _gap(later: Any, earlier: Any) -> Any:
    return sa.case((later > earlier, SecondsUntil(later, earlier)), else_=0.0)


def _waits(c: Any) -> list[Any]:
    return [_gap(c.queued_dttm, c.scheduled_dttm), _gap(c.start_date, c.queued_dttm)]


def _slot_time(c: Any) -> Any:
    """A try that deferred or rescheduled was queued anew, and only its last stretch in a slot is known."""
    held = sa.case((c.queued_dttm > c.start_date, _gap(c.end_date, c.queued_dttm)), else_=c.duration)
    return sa.case((c.state.in_(_RAN), sa.func.coalesce(held, 0) * c.pool_slots), else_=0.0)


class Scan:
    """Of the runs with these ids, whatever started within the period if one is given."""

    def __init__(self, db: Connection, ids: str, period: tuple[datetime, datetime] | None, now: datetime) -> None:
        self._db, self._ids, self._period, self._now = db, ids, period, now
        self._days: dict[Key, Day] = defaultdict(Day)
        self._tasks: dict[Key, dict[str, TaskDay]] = defaultdict(dict)
        self._waiters: dict[int, dict[str, tuple[bool, bool]]] = {}
        self._any_failed = False
        # Runs in which something was run again by hand, and whether that had failed.
        self._cleared: dict[int, bool] = {}

    def days(self, deadlines: Deadlines) -> dict[Key, Day]:
        self._instances()
        self._tries()
        self._usage()
        self._runs(deadlines)
        for key, tasks in self._tasks.items():
            day = self._days[key]
            day.sums = total([task.sums for task in tasks.values()])
            day.tasks = msgspec.msgpack.encode(TaskColumns.of(tasks))
            day.successes = tuple(tasks[task_id].successes for task_id in day.paces)
        return self._days

    def _within(self, start: Any) -> Any:
        return (start > self._period[0]) & (start <= self._period[1]) if self._period else start.is_not(None)

    def _select(self, table: sa.Table, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
        query = sa.select(_r.dag_id, DateOf(BEGAN).label("day"), *columns)
        return query.select_from(t.dag_run.join(table, table.c.dag_run_id == _r.id)).where(AmongIds(_r.id, self._ids))

    def _waiting(self, version_id: int, task_id: str, operator: str) -> tuple[bool, bool]:
        """Whether all that a task does is wait, and whether it is a sensor."""
        if version_id not in self._waiters:
            tasks = dags.version(self._db, version_id).dag.tasks
            waiters = (task for task in tasks if task.sensor or (task.link and task.link.waits))
            self._waiters[version_id] = {task.task_id: (True, bool(task.sensor)) for task in waiters}
        return (True, True) if "Sensor" in operator else self._waiters[version_id].get(task_id, (False, False))

    def _add(self, key: Key, task_id: str, sums: Sequence[float]) -> TaskDay:
        if task := self._tasks[key].get(task_id):
            task.sums = list(map(operator.add, task.sums, sums))
        else:
            task = self._tasks[key][task_id] = TaskDay(list(sums))
        return task

    def _note_slots(self, key: Key, task_id: str, pool: str, count: int, poking: float, waited: float) -> None:
        day = self._days[key]
        before = day.pools.get(pool, (0, 0))
        day.pools[pool] = before[0] + count, before[1] + waited
        if poking:
            day.poking[task_id] = day.poking.get(task_id, 0) + poking

    def _instances(self) -> None:
        f, succeeded = sa.func, _i.state == TaskState.SUCCESS
        query = self._select(
            t.task_instance, _i.task_id, _i.operator, _i.pool, f.max(_r.version_id), f.count(),
            f.count().filter(_i.state == TaskState.FAILED), f.sum(_i.try_number), f.sum(_slot_time(_i)),
            f.sum(_i.duration), *map(f.sum, _waits(_i)), f.count().filter(succeeded),
            f.avg(_i.duration).filter(succeeded),
            f.aggregate_strings(sa.cast(sa.cast(_i.duration * 1e6, sa.BigInteger), sa.Text), ","),
            f.max(_i.end_date).filter(succeeded, _r.run_type.in_(_BY_ITSELF)),
        )  # fmt: skip
        query = query.where(self._within(_i.start_date)).group_by(_r.dag_id, "day", _i.task_id, _i.operator, _i.pool)
        for row in self._db.execute(query).all():
            task_id, kind, pool, version, count, failed, tries, slots, seconds, for_pool, in_queue = row[2:13]
            key, (successes, mean, durations, finish) = row[:2], row[13:]
            waits, is_sensor = self._waiting(version, task_id, kind)
            times = (0, slots, (seconds or 0) * is_sensor) if waits else (slots, 0, 0)
            task = self._add(key, task_id, (count, failed, tries, 0, 0, *times, for_pool, in_queue, 0, 0, 0))
            self._note_slots(key, task_id, pool, count, times[1], for_pool + in_queue)
            if mean and not waits:
                self._days[key].paces[task_id], task.successes = mean, successes
            task.durations += f",{durations}" if durations else ""
            task.finish = max(task.finish or 0, finish.timestamp()) if finish else task.finish
            self._any_failed |= failed > 0

    def _histories(self) -> Iterator[list[Any]]:
        """The tries of each instance that has failed or has had several, with the instance's own row last."""

        def columns(c: Any) -> list[Any]:
            names = "dag_run_id serial try_number max_tries state operator pool version_id scheduled_dttm start_date"
            computed = [_slot_time(c), *_waits(c), self._within(c.start_date), sa.func.substr(c.reason, 1, 4 * LONGEST)]
            labels = ("slots", "for_pool", "in_queue", "counts", "reason")
            return [*c[tuple(names.split())], c.duration, *map(sa.label, labels, computed)]

        tries: dict[tuple[int, int], list[Any]] = defaultdict(list)
        for row in self._db.execute(self._select(t.attempt, *columns(_a)).order_by(_a.try_number)).all():
            tries[row.dag_run_id, row.serial].append(row)
        if tries or self._any_failed:
            eventful = (_i.state == TaskState.FAILED) | (_i.try_number > 1)
            query = self._select(t.task_instance, *columns(_i), _i.task_id, _r.run_id).where(eventful)
            yield from ([*tries.get((row.dag_run_id, row.serial), ()), row] for row in self._db.execute(query).all())

    def _tries(self) -> None:
        errors: dict[tuple[Key, str, Cause, str], Error] = {}
        for history in self._histories():
            own, retried = history[-1], False
            key, task_id = own[:2], own.task_id
            is_sensor = self._waiting(own.version_id, task_id, own.operator)[0]
            for one, after in zip(history, [*history[1:], None], strict=True):
                has_failed = one.state == TaskState.FAILED and one.reason != "it was cleared"
                is_retry = bool(after and was_retried(one, after))
                retried |= is_retry
                if after and not is_retry and one.state in (TaskState.SUCCESS, TaskState.FAILED) and after.counts:
                    self._add(key, task_id, Sums(reruns=1))
                    self._cleared[own.dag_run_id] = self._cleared.get(own.dag_run_id, False) or has_failed
                if after and one.counts:
                    working, poking = (0, one.slots) if is_sensor else (one.slots, 0)
                    self._add(
                        key,
                        task_id,
                        Sums(working=working, poking=poking, pool_wait=one.for_pool, queue_wait=one.in_queue),
                    )
                    self._note_slots(key, task_id, one.pool, 0, poking, one.for_pool + one.in_queue)
                if has_failed and one.counts:
                    kind = classify(one.reason, is_sensor=is_sensor, is_repeat=one.try_number > 1)
                    if (error := errors.get((key, task_id, *kind))) is None:
                        error = errors[key, task_id, *kind] = Error(task_id, *kind)
                        self._days[key].errors.append(error)
                    _count(error, one, after, own.run_id)
            if retried and own.counts:
                self._add(key, task_id, Sums(retried=1))

    def _usage(self) -> None:
        """Every try costs, but only the last one's rows and bytes are delivered."""
        same_try = (_a.dag_run_id == _u.dag_run_id) & (_a.serial == _u.serial) & (_a.try_number == _u.try_number)
        delivered = (_u.try_number == _i.try_number) & (_i.state == TaskState.SUCCESS)
        sums = [sa.func.sum(sa.cast(column, sa.Double)).filter(delivered) for column in (_u.rows, _u.bytes)]
        query = self._select(t.task_usage, _i.task_id, *sums, sa.func.sum(_u.cost))
        query = query.join(t.task_instance, (_i.dag_run_id == _u.dag_run_id) & (_i.serial == _u.serial))
        query = query.outerjoin(t.attempt, same_try).where(self._within(sa.func.coalesce(_a.start_date, _i.start_date)))
        for dag_id, date, task_id, rows, size, cost in self._db.execute(
            query.group_by(_r.dag_id, "day", _i.task_id)
        ).all():
            self._add((dag_id, date), task_id, Sums(rows=rows or 0, bytes=size or 0, cost=cost or 0))

    def _runs(self, deadlines: Deadlines) -> None:
        names = "id state run_type version_id clear_number start_date end_date"
        query = sa.select(_r.dag_id, DateOf(BEGAN), self._within(_r.start_date), *_r[tuple(names.split())])
        for dag_id, date, counts, number, state, kind, version, clears, start, end in self._db.execute(
            query.where(AmongIds(_r.id, self._ids))
        ).all():
            day = self._days[dag_id, date]
            day.reruns += number in self._cleared
            if not counts:
                continue
            day.runs += 1
            day.failed_runs += state == RunState.FAILED
            # A run that went again has lost its first times. Unless it had failed, it was not late for that.
            if clears and not self._cleared.get(number):
                continue
            if state == RunState.SUCCESS and end:
                day.durations += [(end - start).total_seconds()] * (not clears)
                day.finishes += [end.timestamp()] * (kind in _BY_ITSELF)
            if deadlines.defined(version):
                run = self._db.execute(sa.select(t.dag_run).filter_by(id=number)).one()
                delays = [self._delay(run, deadline.task_ids, due) for deadline, due in deadlines.of(run)]
                if misses := [delay for delay in delays if delay is not None]:
                    day.missed, day.late = day.missed + 1, day.late + min(max(misses), _LONGEST_LOSS)

    def _delay(self, run: Any, task_ids: Sequence[str], due: datetime) -> float | None:
        """By how much a run or its tasks missed a deadline, or None if they did not."""
        ends = [(run.state, run.end_date)]
        if task_ids:
            query = sa.select(_i.state, _i.end_date).where(_i.dag_run_id == run.id, _i.task_id.in_(task_ids))
            ends = [(state, end) for state, end in self._db.execute(query) if state not in ("skipped", "removed")]
        delay = max((((end or self._now) - due).total_seconds() for _, end in ends), default=0)
        return max(delay, 0) if delay > 0 or any("failed" in (state or "") for state, _ in ends) else None


def _count(error: Error, one: Any, after: Any, run_id: str) -> None:
    """A failure costs the time from its start until the next try is ready."""
    resumed = after and after.start_date and min(after.scheduled_dttm or after.start_date, after.start_date)
    lost = max(one.duration or 0, (resumed - one.start_date).total_seconds() if resumed else 0)
    error.tries, error.final, error.lost = (
        error.tries + 1,
        error.final + (not after),
        error.lost + min(lost, _LONGEST_LOSS),
    )
    if (at := one.start_date.timestamp()) >= error.last_at:
        error.last_at, error.run_id, error.text = at, run_id, (one.reason or "").strip()[:LONGEST]
