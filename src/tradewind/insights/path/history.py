"""Turning stored runs into events: what each try and each run waited for."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.insights.estate.graph import Web
from tradewind.insights.path.network import Event, Place
from tradewind.insights.path.pools import PoolUse
from tradewind.insights.report.failures import was_retried
from tradewind.model.dag import DagLink
from tradewind.model.states import FAILURES, RunType, TaskState, TriggerRule
from tradewind.queries.visibility import shown
from tradewind.rules.graph import Graph
from tradewind.rules.reasons import some_of
from tradewind.store import dags
from tradewind.store import tables as t

_r, _i, _a, _e = t.dag_run.c, t.task_instance.c, t.attempt.c, t.asset_event.c
_TRY = (
    "serial",
    "try_number",
    "max_tries",
    "state",
    "pool",
    "pool_slots",
    "reason",
    "scheduled_dttm",
    "queued_dttm",
    "start_date",
    "end_date",
)
# Between clocks, and between an asset's event and the end of its task.
_TOLERANCE = timedelta(seconds=5)
# Input that is older than this belongs to another night, and did not wait for this schedule.
_SAME_NIGHT = timedelta(hours=12)
_NOTICEABLE = timedelta(seconds=0.5)
_FIRST_OF: dict[TriggerRule, frozenset[TaskState]] = {
    TriggerRule.ONE_SUCCESS: frozenset({TaskState.SUCCESS}),
    TriggerRule.ONE_FAILED: FAILURES,
    TriggerRule.ONE_DONE: frozenset({TaskState.SUCCESS, TaskState.FAILED}),
}


class Runs:
    """Loads each run once. Those that the caller may not read are not found."""

    def __init__(self, db: Connection) -> None:
        self.db, self._shown = db, shown(db, _r.dag_id)
        self._loaded: dict[int, PastRun] = {}
        # What a path covers, once that is known.
        self.period = datetime.now(UTC), datetime.now(UTC)
        self.pool = functools.cache(lambda name: PoolUse(db, name, *self.period))

    @functools.cached_property
    def web(self) -> Web:
        return Web(self.db, with_sql=True)

    def select(self, *conditions: Any) -> sa.Select[Any]:
        return sa.select(t.dag_run).where(self._shown, *conditions)

    def of(self, row: Any) -> "PastRun":
        if row.id not in self._loaded:
            self._loaded[row.id] = PastRun(self, row)
        return self._loaded[row.id]

    def by_id(self, number: int) -> "PastRun | None":
        return self._loaded.get(number) or self.last(_r.id == number)

    def last(self, *conditions: Any, by: Any = _r.run_after) -> "PastRun | None":
        row = self.db.execute(self.select(*conditions).order_by(by.desc()).limit(1)).first()
        return self.of(row) if row else None


class PastRun:
    def __init__(self, runs: Runs, row: Any) -> None:
        self._runs, self._db, self.row = runs, runs.db, row
        self.place = Place(row.dag_id, row.run_id)
        self.graph: Graph = dags.version(self._db, row.version_id).graph
        self.instances: dict[str, list[Any]] = defaultdict(list)
        self._indexed: dict[tuple[str, int], list[Any]] = {}
        self._tries: dict[int, list[Any]] = defaultdict(list)
        for one in self._db.execute(sa.select(*_a[_TRY]).where(_a.dag_run_id == row.id).order_by(_a.try_number)):
            self._tries[one.serial] += [one] * bool(one.start_date and one.end_date)
        query = sa.select(*_i[_TRY], _i.task_id, _i.map_index, _i.operator, _i.wake_at).where(_i.dag_run_id == row.id)
        for one in self._db.execute(query).all():
            self.instances[one.task_id].append(one)
            self._indexed[one.task_id, one.map_index] = [one]
            # One that awaits its next try still has the times of the one before.
            if one.start_date and one.end_date and one.state in ("success", "skipped", *FAILURES):
                self._tries[one.serial].append(one)
        self._events: dict[int, list[tuple[Event, Event]]] = {}
        self._joins: dict[str, Event | None] = {}

    # Runs.

    @functools.cached_property
    def _began(self) -> datetime:
        """A clear resets a run's own times."""
        firsts = [
            min(filter(None, (one.scheduled_dttm, one.start_date))) for each in self._tries.values() for one in each[:1]
        ]
        began: datetime = min(filter(None, [self.row.start_date, *firsts]), default=self.row.run_after)
        return began

    @functools.cached_property
    def start(self) -> Event:
        row, began = self.row, self._began
        if row.run_type == RunType.SCHEDULED:
            summary = self.graph.dag.schedule.summary
            due = Event(
                min(row.run_after, began).timestamp(), "schedule", self.place, self._ready_inputs, f"due by {summary}"
            )
        else:
            born = min(began, max(row.queued_at or began, row.run_after) if not row.clear_number else row.run_after)
            inputs = functools.partial(self._causes, born)
            due = Event(born.timestamp(), "other", self.place, inputs, f"{row.run_type.replace('_', ' ')} run")

        def waited_for() -> Iterator[Event | None]:
            yield due
            if began.timestamp() - due.at > 1:  # It may have had to wait for another, under max_active_runs.
                others = _r.dag_id == row.dag_id, _r.id != row.id, _r.end_date.between(began - 12 * _TOLERANCE, began)
                if (earlier := self._runs.last(*others, by=_r.end_date)) and earlier.row.end_date.timestamp() > due.at:
                    yield earlier.end

        return Event(began.timestamp(), "other", self.place, waited_for, "the run was queued")

    @functools.cached_property
    def end(self) -> Event | None:
        def tasks() -> list[Event | None]:
            return [self.start, *(self.task_end(task_id, self.row.end_date) for task_id in list(self.instances))]

        return (
            Event(self.row.end_date.timestamp(), "other", self.place, tasks, "the run ended")
            if self.row.end_date
            else None
        )

    def _causes(self, born: datetime) -> Iterator[Event | None]:
        """The tasks that sent a run's asset events, or else the one that triggered it."""
        taken = sa.select(t.asset_event).join(t.asset_delivery).where(t.asset_delivery.c.dag_run_id == self.row.id)
        for event in (events := self._db.execute(taken).all()):
            if source := self._runs.last(_r.dag_id == event.source_dag_id, _r.run_id == event.source_run_id):
                yield source.task_end(event.source_task_id, event.timestamp + _TOLERANCE, event.source_map_index)
        if events or self.row.run_type not in (RunType.MANUAL, RunType.OPERATOR_TRIGGERED):
            return
        for dag_id, task in self._runs.web.tasks():
            if task.link and task.link.kind == "triggers" and task.link.dag_id in (None, self.row.dag_id):
                was_running = (_i.start_date <= born) & (_i.end_date.is_(None) | (_i.end_date >= born - _TOLERANCE))
                has_it = sa.exists().where(_i.dag_run_id == _r.id, _i.task_id == task.task_id, was_running)
                if parent := self._runs.last(
                    _r.dag_id == dag_id, _r.run_after <= born, _r.end_date.is_(None) | (_r.end_date >= born), has_it
                ):
                    for instance in parent.instances[task.task_id]:
                        if any(run is self for run in parent.targets(instance)):
                            yield from (
                                start for start, _ in parent.events(instance)[-1:] if start.at <= born.timestamp()
                            )

    def _ready_inputs(self) -> Iterator[Event | None]:
        """What a scheduled run needs of other DAGs, if all of it was there before the run was due."""
        due, found = self.row.run_after, list[Event | None]()
        for task in self.graph.dag.tasks:
            for instance in self.instances.get(task.task_id, [])[:1] if task.link and task.link.kind == "waits" else ():
                found += self._awaited(instance, instance.end_date or due)
        if any(task.sql for task in self.graph.dag.tasks):
            for edge in self._runs.web.edges:
                if edge.kind == "table" and edge.target_dag_id == self.row.dag_id and edge.source_task_id:
                    writer = self._runs.last(_r.dag_id == edge.source_dag_id, _r.run_after <= due)
                    found.append(writer.task_end(edge.source_task_id, due) if writer else None)
        if all(each.at <= due.timestamp() for each in found if each):
            yield from (each for each in found if each and each.at >= (due - _SAME_NIGHT).timestamp())

    # Tasks.

    def _some(self, task_id: str, map_index: int) -> list[Any]:
        return self.instances.get(task_id, []) if map_index < 0 else self._indexed.get((task_id, map_index), [])

    def task_end(self, task_id: str, by: datetime | None, map_index: int = -1) -> Event | None:
        """The last end of a task's instances, or of the one with this index, that had come by then."""
        limit = by.timestamp() if by else float("inf")
        if map_index < 0 and (join := self._joins.get(task_id)) and join.at <= limit:
            return join
        instances = self._some(task_id, map_index)
        ends = [[end for _, end in self.events(one) if end.at <= limit] for one in instances]
        if len(last := [each[-1] for each in ends if each]) <= 1:
            return next(iter(last), None)
        join = Event(max(end.at for end in last), "other", self.place._replace(task_id=task_id), lambda: last)
        if map_index < 0 and len(last) == len(instances) and all(end.began is not None for end in last):
            self._joins[task_id] = join  # One event between two wide tasks, in place of an edge for each pair.
        return join

    def events(self, instance: Any) -> list[tuple[Event, Event]]:
        """The start and end of each try."""
        if instance.serial not in self._events:
            found = self._events[instance.serial] = []
            for number in range(len(self._tries[instance.serial])):
                found.append(self._try(instance, number, found[-1][1] if found else None))
        return self._events[instance.serial]

    def _try(self, instance: Any, number: int, before: Event | None) -> tuple[Event, Event]:
        tries, place = (
            self._tries[instance.serial],
            self.place._replace(task_id=instance.task_id, map_index=instance.map_index),
        )
        one, task = tries[number], self.graph.tasks.get(instance.task_id)

        def after(event: Event, *more: Callable[[], list[Event | None]]) -> Callable[[], list[Event | None]]:
            return lambda: [event, *(each for find in more for each in find())]

        # A try that deferred or rescheduled has only the times at which it last went on.
        scheduled = min(one.scheduled_dttm or one.queued_dttm or one.start_date, one.start_date)
        upstream = functools.partial(self._upstream, instance, one.start_date)
        ready = Event(scheduled.timestamp(), "other", place, after(before or self.start, upstream), "not yet scheduled")
        if before:
            is_retry = was_retried(tries[number - 1], one)
            ready.kind = "retry" if is_retry else "rerun"
            ready.detail = "the delay before the next try" if is_retry else "until it was cleared"

        def slot() -> list[Event | None]:
            queued = min(one.queued_dttm or one.start_date, one.start_date)
            if queued - scheduled > _NOTICEABLE:
                other = self._runs.pool(one.pool).made_room(scheduled, queued, one.pool_slots)
                if other and (run := self._runs.by_id(other.dag_run_id)):
                    start.behind = run.task_end(other.task_id, queued, other.map_index)
            return [start.behind]

        start = Event(one.start_date.timestamp(), "pool", place, after(ready, slot), one.pool)
        end = Event(one.end_date.timestamp(), "work", place, after(start))
        if one is not instance:
            end.kind, end.detail = (
                "retry" if one.state in FAILURES else "rerun",
                (one.reason or "").partition("\n")[0][:200],
            )
            return start, end
        end.began = start.at
        if task and task.link and task.link.waits:

            def awaited() -> list[Event | None]:
                found = [each for each in self._awaited(instance, one.end_date + _TOLERANCE) if each]
                names = sorted({".".join(filter(None, (each.place.dag_id, each.place.task_id))) for each in found})
                end.kind, end.detail = ("sensor_slack", f"after {some_of(names)}") if found else (end.kind, end.detail)
                return [*found]

            end.find_inputs = after(start, awaited)
        if (task and task.sensor) or "Sensor" in instance.operator:
            end.kind, end.detail = "outside", instance.operator
        return start, end

    def _upstream(self, instance: Any, by: datetime) -> list[Event | None]:
        if (task := self.graph.tasks.get(instance.task_id)) is None:
            return []
        found: list[Event | None] = []
        for gate in self.graph.gates[task.task_id].values():
            places = [*((name, -1) for name in gate.shared), *((name, instance.map_index) for name in gate.in_lane)]
            if states := _FIRST_OF.get(task.trigger_rule):
                ones = (one for place in places for one in self._some(*place))
                ends = [
                    end
                    for one in ones
                    if one.state in states
                    for _, end in self.events(one)[-1:]
                    if end.at <= by.timestamp()
                ]
                if ends:
                    found.append(min(ends, key=lambda end: end.at))
                    continue
            found += [self.task_end(name, by, index) for name, index in places]
        if task.depends_on_past and self.row.logical_date:
            earlier = _r.dag_id == self.row.dag_id, _r.logical_date < self.row.logical_date
            if previous := self._runs.last(*earlier, by=_r.logical_date):
                names = [task.task_id, *(self.graph.downstream[task.task_id] if task.wait_for_downstream else ())]
                found += [previous.task_end(name, by) for name in names]
        return found

    def link_of(self, instance: Any) -> DagLink | None:
        task = self.graph.tasks.get(instance.task_id)
        return task.link if task else None

    def targets(self, instance: Any) -> list["PastRun"]:
        """The runs that a sensor waited for or that a task triggered: as it recorded them, or as its dates have it."""
        if (link := self.link_of(instance)) is None:
            return []
        is_sensor, x = link.kind == "waits", t.xcom.c
        fields = sa.select(_i.rendered_fields).filter_by(dag_run_id=self.row.id, serial=instance.serial)
        dag_id = link.dag_id or _json(self._db.scalar(fields), dict).get(
            "external_dag_id" if is_sensor else "trigger_dag_id"
        )
        of_dag, date = _r.dag_id == str(dag_id), self.row.logical_date or self.row.run_after
        if is_sensor and link.delta is not None:
            return list(
                filter(None, [self._runs.last(of_dag, _r.logical_date == date - timedelta(seconds=link.delta))])
            )
        pushed = sa.select(x.value).filter_by(
            dag_run_id=self.row.id, task_id=instance.task_id, map_index=instance.map_index
        )
        noted = self._db.scalar(pushed.where(x.key == ("external_run_ids" if is_sensor else "trigger_run_id")))
        if run_ids := _json(noted, list[str]) or list(filter(None, [_json(noted, str)])):
            return [
                self._runs.of(row) for row in self._db.execute(self._runs.select(of_dag, _r.run_id.in_(run_ids))).all()
            ]
        if not (instance.start_date and instance.end_date):
            return []
        began = (
            _r.start_date <= instance.end_date
            if is_sensor
            else _r.queued_at.between(instance.start_date, instance.end_date)
        )
        return list(filter(None, [self._runs.last(of_dag, began)]))

    def awaited_tasks(self, link: DagLink) -> list[str]:
        """Empty for the whole run."""
        return [*link.task_ids, *(self.graph.members(link.group_id) if link.group_id else ())]

    def _awaited(self, instance: Any, by: datetime) -> Iterator[Event | None]:
        link = self.link_of(instance)
        for run in self.targets(instance) if link else ():
            if link and (names := run.awaited_tasks(link)):
                yield from (run.task_end(name, by) for name in names)
            elif run.row.end_date and run.row.end_date <= by:
                yield run.end


def _json(text: str | None, kind: Any) -> Any:
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(text or "", type=kind)
    return kind()
