"""What old code reads through `dag`, `dag_run` and `ti`. Each class holds the attributes that one of them lacks."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from pendulum import DateTime

from tradewind.compat.airflow2.orm import Absent
from tradewind.model.requests import FindInstances, FindRuns, GetDag
from tradewind.model.runs import InstanceInfo, RunInfo
from tradewind.model.states import RunState, RunType
from tradewind.sdk import context as contexts
from tradewind.sdk import link
from tradewind.sdk.dag import DAG
from tradewind.sdk.instance import DagRun, TaskInstance
from tradewind.sdk.timetables import (
    CronDataIntervalTimetable,
    DagRunInfo,
    DataInterval,
    DeltaDataIntervalTimetable,
    TimeRestriction,
)
from tradewind.sdk.timezone import convert_to_utc, plain_utc

WITH_INTERVALS = (CronDataIntervalTimetable, DeltaDataIntervalTimetable)
_RUNS_PER_QUESTION = 500
_BY_HAND = (RunType.MANUAL, RunType.OPERATOR_TRIGGERED, RunType.ASSET_MATERIALIZATION)
# Code that is written for both versions tells them apart by these, so an Airflow 3 DAG must not have them.
_TELLING = ("execution_date", "schedule_interval")
_COLUMNS = frozenset(
    {*RunInfo.__struct_fields__, *InstanceInfo.__struct_fields__, "execution_date", "external_trigger", "id",
     "duration", "key", "timestamp", "updated_at", "value"}
)  # fmt: skip


class OldRunType(StrEnum):
    DATASET_TRIGGERED = "dataset_triggered"


def is_external(run: DagRun) -> bool:
    return run.info.run_type in _BY_HAND


def old_run_type(run: DagRun) -> StrEnum:
    if run.info.run_type is RunType.ASSET_TRIGGERED:
        return OldRunType.DATASET_TRIGGERED
    return RunType.MANUAL if is_external(run) else run.info.run_type


def _listed(value: Any) -> tuple[Any, ...] | None:
    """A filter that takes one value or several."""
    return (tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)) if value else None


def _definition(dag_id: str) -> DAG | None:
    return next((one.definition for one in contexts.current if one.definition.dag_id == dag_id), None)


def find(
    dag_id: str | Iterable[str] | None = None,
    run_id: str | Iterable[str] | None = None,
    execution_date: datetime | Iterable[datetime] | None = None,
    state: str | None = None,
    external_trigger: bool | None = None,
    no_backfills: bool = False,
    run_type: str | None = None,
    session: object = None,
    execution_start_date: datetime | None = None,
    execution_end_date: datetime | None = None,
) -> list[DagRun]:
    """Oldest first."""
    if not (dag_ids := _listed(dag_id)):
        raise ValueError("DagRun.find needs a dag_id: to search the runs of all DAGs, use the REST API")
    link.consulted.add("runs")
    dates = _listed(execution_date)
    question: dict[str, Any] = {
        "run_ids": _listed(run_id),
        "logical_dates": dates and tuple(map(plain_utc, dates)),
        "states": (RunState(state),) if state else None,
        "since": execution_start_date and plain_utc(execution_start_date),
        "before": execution_end_date and plain_utc(execution_end_date) + timedelta(microseconds=1),
    }
    runs = [
        run
        for one in dag_ids
        for run in map(DagRun, link.ask(FindRuns(one, **question)))
        if external_trigger in (None, is_external(run))
        and run_type in (None, run.info.run_type, old_run_type(run))
        and not (no_backfills and run.info.run_type is RunType.BACKFILL_JOB)
    ]
    return sorted(runs, key=lambda run: run.info.logical_date or run.info.run_after)


def _instances(
    runs: list[DagRun], state: Any = None, task_ids: tuple[str, ...] | None = None, dag: DAG | None = None
) -> list[TaskInstance]:
    states, found = _listed(state), []
    for start in range(0, len(runs), _RUNS_PER_QUESTION):
        by_id = {run.run_id: run for run in runs[start : start + _RUNS_PER_QUESTION]}
        dag = dag or _definition(runs[0].dag_id)
        for info in link.ask(FindInstances(runs[0].dag_id, tuple(by_id), task_ids=task_ids)):
            if states is None or info.state in states:
                found.append(ti := TaskInstance(info))
                ti.dag_run, ti.old_names = by_id[info.run_id], True
                if dag and info.task_id in dag.task_dict:
                    ti.task = dag.task_dict[info.task_id]
    return found


class OldDag:
    default_view, orientation, is_subdag, parent_dag, subdags = "grid", "LR", False, None, ()
    clear, create_dagrun, run = Absent("dag.clear"), Absent("dag.create_dagrun"), Absent("dag.run")

    def __init__(self, dag: DAG) -> None:
        self._dag = dag

    @property
    def schedule_interval(self) -> Any:
        dag = self._dag
        if dag.schedule is None:
            return timedelta(days=1) if dag.timetable.periodic else None
        if dag.timetable.asset_condition is not None and not dag.timetable.can_be_scheduled:
            return "Dataset"
        return getattr(dag.schedule, "summary", dag.schedule)

    @property
    def task_count(self) -> int:
        return len(self._dag.task_dict)

    @property
    def concurrency(self) -> int:
        return self._dag.max_active_tasks

    @property
    def full_filepath(self) -> str:
        return self._dag.fileloc

    def following_schedule(self, dttm: datetime) -> DateTime | None:
        timetable, date = self._dag.timetable, convert_to_utc(dttm)
        if isinstance(timetable, WITH_INTERVALS):
            return timetable._get_next(date)
        following = timetable.next_dagrun_info(
            last_automated_data_interval=DataInterval.exact(date), restriction=TimeRestriction(None, None, True)
        )
        return following.logical_date if following else None

    def next_dagrun_info(self, last_automated_dagrun: Any, *, restricted: bool = True) -> DagRunInfo | None:
        """After a run, given by its interval or its logical date."""
        dag, last = self._dag, last_automated_dagrun
        if isinstance(last, datetime):
            start, has_intervals = convert_to_utc(last), isinstance(dag.timetable, WITH_INTERVALS)
            last = DataInterval(start, dag.timetable._get_next(start) if has_intervals else start)
        starts = filter(None, (dag.start_date, *(task.start_date for task in dag.tasks)))
        ends = [task.end_date for task in dag.tasks] or [None]
        end = convert_to_utc(dag.end_date if None in ends else max(filter(None, ends)))
        first = convert_to_utc(min(starts, default=None))
        limits = TimeRestriction(first, end, dag.catchup) if restricted else TimeRestriction(None, None, True)
        found: DagRunInfo | None = dag.timetable.next_dagrun_info(last_automated_data_interval=last, restriction=limits)
        return found

    def get_tree_view(self) -> str:
        lines, pending = [], [(task, 0) for task in sorted(self._dag.roots, key=lambda task: task.task_id)[::-1]]
        while pending:
            task, depth = pending.pop()
            lines.append(f"{'    ' * depth}{task}\n")
            pending += [(later, depth + 1) for later in reversed(task.downstream_list)]
        return "".join(lines)

    def tree_view(self) -> None:
        print(self.get_tree_view(), end="")

    def previous_schedule(self, dttm: datetime) -> DateTime | None:
        timetable = self._dag.timetable
        return timetable._get_prev(convert_to_utc(dttm)) if isinstance(timetable, WITH_INTERVALS) else None

    def get_dagrun(self, execution_date: Any = None, run_id: str | None = None, session: object = None) -> Any:
        if not (execution_date or run_id):
            raise TypeError("get_dagrun needs an execution_date or a run_id")
        return next(iter(find(self._dag.dag_id, run_id, execution_date)), None)

    def get_dagruns_between(self, start_date: datetime, end_date: datetime, session: object = None) -> list[DagRun]:
        return find(self._dag.dag_id, execution_start_date=start_date, execution_end_date=end_date)

    def get_last_dagrun(self, session: object = None, include_externally_triggered: bool = False) -> DagRun | None:
        link.consulted.add("runs")
        return _latest(self._dag.dag_id, None, by_hand=include_externally_triggered)

    def get_latest_execution_date(self, session: object = None) -> DateTime | None:
        return getattr(self.get_last_dagrun(include_externally_triggered=True), "logical_date", None)

    latest_execution_date = property(get_latest_execution_date)

    def get_active_runs(self) -> list[DateTime]:
        return [run.logical_date for run in find(self._dag.dag_id, state="running")]

    def get_task_instances(
        self, start_date: Any = None, end_date: Any = None, state: Any = None, session: object = None
    ) -> list[TaskInstance]:
        """Of the last 30 days, unless told from when."""
        today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        runs = self.get_dagruns_between(start_date or today - timedelta(days=30), end_date)
        return _instances(runs, state, dag=self._dag)

    def get_is_paused(self, session: object = None) -> bool | None:
        link.consulted.add("runs")
        return getattr(link.ask(GetDag(self._dag.dag_id)), "is_paused", None)

    is_paused = property(get_is_paused)


def _latest(dag_id: str, before: datetime | None, *, by_hand: bool) -> DagRun | None:
    limit = 1
    while runs := [DagRun(info) for info in link.ask(FindRuns(dag_id, before=before, limit=limit))]:
        if found := next((run for run in runs if by_hand or not is_external(run)), None):
            return found
        if (before := runs[-1].info.logical_date) is None:
            break
        limit = 100
    return None


class OldRun:
    set_state, update_state = Absent("dag_run.set_state"), Absent("dag_run.update_state")

    def __init__(self, run: DagRun) -> None:
        self._run = run

    @property
    def execution_date(self) -> Any:
        return self._run.logical_date

    @property
    def external_trigger(self) -> bool:
        return is_external(self._run)

    @property
    def is_backfill(self) -> bool:
        return self._run.info.run_type is RunType.BACKFILL_JOB

    find = staticmethod(find)

    def get_state(self) -> Any:
        return self._run.state

    def get_dag(self) -> DAG:
        if dag := self._run.dag or _definition(self._run.dag_id):
            return dag
        raise LookupError(f"Only the tasks of DAG {self._run.dag_id!r} have its definition")

    def refresh_from_db(self, session: object = None) -> None:
        for fresh in find(self._run.dag_id, self._run.run_id):
            self._run.info = fresh.info

    def get_task_instances(self, state: Any = None, session: object = None) -> list[TaskInstance]:
        return _instances([self._run], state)

    def get_task_instance(self, task_id: str, session: object = None, *, map_index: int = -1) -> TaskInstance | None:
        return next((ti for ti in _instances([self._run], task_ids=(task_id,)) if ti.map_index == map_index), None)

    def get_previous_dagrun(self, state: str | None = None, session: object = None) -> DagRun | None:
        return self._run.previous(state)

    def get_previous_scheduled_dagrun(self, session: object = None) -> DagRun | None:
        date = self._run.info.logical_date
        return _latest(self._run.dag_id, date, by_hand=False) if date else None


class OldInstance:
    test_mode = False
    log = logging.getLogger("airflow.task")
    set_state, run = Absent("ti.set_state"), Absent("ti.run")

    def __init__(self, ti: TaskInstance) -> None:
        self._ti = ti

    @property
    def logical_date(self) -> Any:
        return vars(self._ti).get("logical_date") or self._ti.dag_run.logical_date

    execution_date = logical_date

    @property
    def duration(self) -> float | None:
        start, end = self._ti.start_date, self._ti.end_date
        return float((end - start).total_seconds()) if start and end else None

    @property
    def prev_attempted_tries(self) -> int:
        return self._ti.info.try_number

    _try_number = prev_attempted_tries

    @property
    def next_try_number(self) -> int:
        return self._ti.info.try_number + 1

    def is_eligible_to_retry(self) -> bool:
        return self._ti.info.try_number <= self._ti.info.max_tries

    def _stored(self) -> InstanceInfo | None:
        ti = self._ti
        found = link.ask(FindInstances(ti.dag_id, (ti.run_id,), task_ids=(ti.task_id,)))
        return next((info for info in found if info.map_index == ti.map_index), None)

    def current_state(self, session: object = None) -> Any:
        return getattr(self._stored(), "state", None)

    def refresh_from_db(self, session: object = None, lock_for_update: bool = False) -> None:
        self._ti.info = self._stored() or self._ti.info

    def _previous(self, state: str | None = None) -> TaskInstance | None:
        """This task in the previous run or, given a state, in the last run that ended in it."""
        run = self._ti.dag_run.previous(state)
        return OldRun(run).get_task_instance(self._ti.task_id) if run else None

    previous_ti = property(_previous)
    previous_ti_success = property(lambda self: self._previous("success"))

    def get_previous_execution_date(self, state: str | None = None, session: object = None) -> DateTime | None:
        return ti.dag_run.logical_date if (ti := self._previous(state)) else None

    def get_previous_start_date(self, state: str | None = None, session: object = None) -> DateTime | None:
        return getattr(self._previous(state), "start_date", None)


def attribute(owner: object, name: str) -> Any:
    """For an attribute that a DAG, a run or an instance turned out not to have."""
    old: Any = OldDag if isinstance(owner, DAG) else OldRun if isinstance(owner, DagRun) else OldInstance
    is_hidden = name in _TELLING and contexts.current and not contexts.current[-1].definition.profile.old_names
    if name.startswith("__") or name not in vars(old) or is_hidden:
        return object.__getattribute__(owner, name)  # Raises as if nobody had stepped in.
    return getattr(old(owner), name)


def class_attribute(kind: type, name: str) -> Any:
    if name == "find" and issubclass(kind, DagRun):
        return find
    if name == "__clause_element__":  # SQLAlchemy's `select` calls this.
        return Absent(f"A query of {kind.__name__}")
    if name in _COLUMNS:
        return Absent(f"{kind.__name__}.{name}")
    old: Any = OldRun if issubclass(kind, DagRun) else OldInstance if issubclass(kind, TaskInstance) else object
    if not name.startswith("_") and callable(vars(old).get(name)):  # So that a test can patch it.
        return lambda self, *args, **kwargs: getattr(old(self), name)(*args, **kwargs)
    raise AttributeError(f"type object {kind.__name__!r} has no attribute {name!r}")


def describe_instance(
    ti: TaskInstance, task: Any, execution_date: datetime | None = None, run_id: str | None = None, map_index: int = -1
) -> InstanceInfo:
    """For `TaskInstance(task, execution_date)`, which old code makes in order to ask about another task."""
    ti.task, ti.old_names = task, True
    if execution_date:
        vars(ti)["logical_date"] = convert_to_utc(execution_date)
    for run in find(task.dag_id, run_id, execution_date) if (run_id or execution_date) and link.is_linked() else ():
        ti.dag_run, run_id = run, run.run_id
    return InstanceInfo(dag_id=task.dag_id, run_id=run_id or "", task_id=task.task_id, map_index=map_index)
