"""How a DAG here differs from the same DAG in Airflow: its settings, its graph and its slots."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from tradewind.cutover.client import path_of
from tradewind.cutover.records import Row
from tradewind.cutover.rest import Api, moment
from tradewind.executors.once import Timetables
from tradewind.model.dag import DagDef
from tradewind.rules.graph import Graph
from tradewind.schedules import Bounds, Custom, Slot
from tradewind.schedules.crontab import PRESETS

_DAG_FIELDS = ("catchup", "max_active_runs", "max_active_tasks")
_TASK_FIELDS = (
    "trigger_rule", "retries", "retry_delay", "execution_timeout", "pool", "pool_slots", "depends_on_past",
    "wait_for_downstream",
)  # fmt: skip


def unlike(what: str, theirs: object, ours: object) -> Iterator[str]:
    if theirs != ours:
        yield f"{what} is {theirs} in Airflow, and {ours} here"


def _plain(value: Any) -> Any:
    if isinstance(value, dict) and value.get("__type") == "TimeDelta":
        return timedelta(value["days"], value["seconds"], value["microseconds"]).total_seconds()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _described(slot: Slot | None) -> str:
    return f"{slot.start} to {slot.end}, due at {slot.run_after}" if slot else "none"


class Definitions:
    def __init__(self, api: Api, timetables: Timetables) -> None:
        self._api, self._timetables = api, timetables

    def next_slot(self, dag: DagDef, last: Slot | None, bounds: Bounds) -> Slot | None:
        if isinstance(dag.schedule, Custom):
            return next(self._timetables(dag.schedule, last, bounds), None)
        return dag.schedule.next_slot(last, bounds, datetime.now(UTC))

    def of_dag(self, graph: Graph) -> Iterator[str]:
        dag = graph.dag
        theirs = self._api.get(path_of("dags", dag.dag_id, "details"))
        for name in _DAG_FIELDS:
            yield from unlike(name, _plain(theirs[name]), getattr(dag, name))
        yield from unlike("dagrun_timeout", _timeout(theirs["dag_run_timeout"]), dag.dagrun_timeout)
        yield from self._schedule(dag, theirs)
        yield from self._tasks(graph)

    def _schedule(self, dag: DagDef, theirs: Row) -> Iterator[str]:
        """Airflow tells its next run alone. It calls every DAG's zone UTC, so only slots show the true one."""
        summary = theirs.get("timetable_summary") or (theirs.get("schedule_interval") or {}).get("value")
        if isinstance(seconds := _plain(theirs.get("schedule_interval")), float):
            summary = str(timedelta(seconds=seconds))
        if summary and dag.schedule.periodic and not dag.asset_condition:
            yield from unlike("the schedule", PRESETS.get(summary, summary), dag.schedule.summary)
        due = theirs.get("next_dagrun_run_after") or theirs.get("next_dagrun_create_after")
        ends = [moment(theirs[f"next_dagrun_data_interval_{end}"]) for end in ("start", "end")]
        if due and all(ends):
            yield from self.of_slot("the next run", dag, Slot(moment(due), *ends))
        elif not (theirs.get("timetable_summary") or theirs.get("schedule_interval")):
            yield from unlike("the schedule", None, dag.schedule.summary if dag.schedule.periodic else None)

    def of_slot(self, what: str, dag: DagDef, slot: Slot, before: Slot | None = None) -> Iterator[str]:
        """Under catchup it must follow the one before. Otherwise which slots are passed over depends on the moment."""
        if before and dag.catchup:
            ours = self.next_slot(dag, before, Bounds(dag.start_date, dag.end_date, True))
        else:
            earliest = max(slot.start, dag.start_date or slot.start)
            ours = self.next_slot(dag, None, Bounds(earliest, dag.end_date, True))
            if ours != slot and dag.start_date:  # A timetable may count from its start alone.
                first = self.next_slot(dag, None, Bounds(dag.start_date, dag.end_date, True))
                ours = first if first == slot else ours
        yield from unlike(what, _described(slot), _described(ours))

    def _tasks(self, graph: Graph) -> Iterator[str]:
        theirs = {task["task_id"]: task for task in self._api.get(path_of("dags", graph.dag.dag_id, "tasks"))["tasks"]}
        their_edges = {(name, after) for name, task in theirs.items() for after in task["downstream_task_ids"]}
        edges = {(before, task.task_id) for task in graph.dag.tasks for before in task.upstream}
        for place, tasks, pairs in (
            ("in Airflow", theirs.keys() - graph.tasks.keys(), their_edges - edges),
            ("here", graph.tasks.keys() - theirs.keys(), edges - their_edges),
        ):
            yield from (f"the task {name} is only {place}" for name in sorted(tasks))
            yield from (f"the edge {before} >> {after} is only {place}" for before, after in sorted(pairs))
        for name in sorted(theirs.keys() & graph.tasks.keys()):
            for field in _TASK_FIELDS:
                yield from unlike(f"{field} of {name}", _plain(theirs[name][field]), getattr(graph.tasks[name], field))


def _timeout(value: Any) -> float | None:
    """Airflow 3 gives it in ISO 8601."""
    return msgspec.convert(value, timedelta).total_seconds() if isinstance(value, str) else _plain(value)
