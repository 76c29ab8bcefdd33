"""Task instances and their tries."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from msgspec import UNSET, Raw, Struct, UnsetType
from sqlalchemy import Connection

from tradewind.model.dag import TaskDef
from tradewind.model.errors import NotFound
from tradewind.model.states import ACTIVE, SUSPENDED, UNFINISHED_RUNS, TaskState
from tradewind.queries import filters as f
from tradewind.queries import runs
from tradewind.queries.ids import REGION, as_uuid
from tradewind.queries.listing import MAX_FILTER_VALUES, Listing, Page, Search
from tradewind.queries.sql import JsonItems, JsonText
from tradewind.queries.summarised import SummarisedListing
from tradewind.queries.versions import VERSIONS, DagVersion
from tradewind.store import dags as stored
from tradewind.store import tables as t

_i, _r, _a = t.task_instance.c, t.dag_run.c, t.attempt.c
# No run ends while one of its instances is in such a state.
_IN_PROGRESS = ACTIVE | SUSPENDED | {TaskState.SCHEDULED, TaskState.UP_FOR_RETRY}
_NO_FIELDS = Raw(b"{}")


class Try(Struct, kw_only=True):
    id: str
    task_id: str
    dag_id: str
    dag_run_id: str
    map_index: int
    region_id: str | UnsetType
    region_index: int | UnsetType
    loop_iteration: None = None
    start_date: datetime | None
    end_date: datetime | None
    duration: float | None
    state: TaskState | None
    try_number: int
    max_tries: int
    task_display_name: str
    dag_display_name: str
    hostname: str
    unixname: str | None = None
    pool: str
    pool_slots: int
    queue: str
    priority_weight: int | None
    operator: str
    operator_name: str
    queued_when: datetime | None
    scheduled_when: datetime | None
    pid: int | None
    executor: str | None
    executor_config: str = "{}"
    dag_version: DagVersion | None
    note: str | None
    state_reason: str | None
    retry_at: datetime | None
    reason: str | None


class Instance(Try, kw_only=True):
    in_loop: bool = False
    logical_date: datetime | None
    run_after: datetime
    rendered_map_index: str | None
    rendered_fields: Raw
    trigger: None = None
    triggerer_job: None = None
    team_name: str | None = None


class Definitions(dict[int, tuple[DagVersion | None, dict[str, TaskDef]]]):
    """The versions that one reply's rows refer to, each read once."""

    def __init__(self, db: Connection) -> None:
        self._db = db

    def __missing__(self, version_id: int) -> tuple[DagVersion | None, dict[str, TaskDef]]:
        version = VERSIONS.first(self._db, id=version_id)
        found = self[version_id] = version, stored.version(self._db, version_id).graph.tasks if version else {}
        return found


def _shaped(kind: Any, row: Any, definitions: Definitions, archived: bool = False, **more: Any) -> Any:
    version, tasks = definitions[row.version_id]
    task = tasks.get(row.task_id)
    return kind(
        id=as_uuid(row.dag_run_id, row.serial, row.try_number if archived else 0),
        task_id=row.task_id,
        dag_id=row.dag_id,
        dag_run_id=row.run_id,
        map_index=row.map_index,
        region_id=REGION if row.map_index >= 0 else UNSET,
        region_index=row.map_index if row.map_index >= 0 else UNSET,
        start_date=row.start_date,
        end_date=row.end_date,
        duration=row.duration,
        state=row.state,
        try_number=row.try_number,
        max_tries=row.max_tries,
        task_display_name=(task and task.display_name) or row.task_id,
        dag_display_name=version.dag_display_name if version else row.dag_id,
        hostname=row.hostname or "",
        pool=row.pool,
        pool_slots=row.pool_slots,
        queue=row.queue,
        priority_weight=row.priority_weight,
        operator=row.operator,
        operator_name=(task and task.operator_name) or row.operator,
        queued_when=row.queued_dttm,
        scheduled_when=row.scheduled_dttm,
        pid=row.pid,
        executor=task and task.executor,
        dag_version=version,
        note=row.note,
        state_reason=row.reason,
        retry_at=row.wake_at if row.state == TaskState.UP_FOR_RETRY and not archived else None,
        reason=row.reason,
        **more,
    )


def shape_instances(db: Connection, rows: list[Any]) -> list[Instance]:
    definitions = Definitions(db)
    return [
        _shaped(
            Instance,
            row,
            definitions,
            logical_date=row.logical_date,
            run_after=row.run_after,
            rendered_map_index=row.rendered_map_index or (str(row.map_index) if row.map_index >= 0 else None),
            rendered_fields=Raw(row.rendered_fields) if row.rendered_fields else _NO_FIELDS,
        )
        for row in rows
    ]


def select_instances() -> sa.Select[Any]:
    unshown = ("launch", "interruptions", "reschedules", "suspension", "result_length", "skips", "updated_at")
    columns = [column for column in _i if column.name not in unshown]
    return sa.select(*columns, _r.logical_date, _r.run_after).join_from(t.task_instance, t.dag_run)


_v = t.dag_version.c
_TASK = JsonItems(sa.func.coalesce(_v.outline, _v.data), "tasks").table_valued("value", joins_implicitly=True).c.value


def _through_versions(each: f.Filter) -> f.Filter:
    """For a filter on `_TASK`: on what only the DAG's definition holds."""
    tasks = sa.select(_v.id, JsonText(_TASK, "task_id")).select_from(t.dag_version).correlate(None)

    def where(binds: Sequence[Any]) -> f.Expression:
        of_dag = (binds[0] == f.EVERY) | (_v.dag_id == binds[0])
        return sa.tuple_(_i.version_id, _i.task_id).in_(tasks.where(of_dag, each.where(binds[1:])))

    def bound(value: Any, given: Mapping[str, Any]) -> Sequence[Any]:
        terms = each.bound(value, given)
        return terms and (given.get("dag_id", f.EVERY), *terms)

    return f.Filter(each.kind, where, bound)


def _name_patterns(name: str, field: str, fallback: str) -> f.Filters:
    shown = sa.func.coalesce(JsonText(_TASK, field), JsonText(_TASK, fallback))
    return {parameter: _through_versions(each) for parameter, each in f.patterns(name, shown).items()}


MAP_LABEL = sa.func.coalesce(_i.rendered_map_index, sa.cast(_i.map_index, sa.Text))
INSTANCES = SummarisedListing(
    t.task_instance,
    select_instances,
    shape_instances,
    {
        **f.internal(run_pk=f.equals(_i.dag_run_id, f.Int64), serials=f.one_of(_i.serial, f.Int32)),
        **f.on_run(runs.RUN_FILTERS | f.internal(in_unfinished_run=f.switch(f.among(_r.state, UNFINISHED_RUNS)))),
        "task_id": f.equals(_i.task_id),
        "task_ids": f.one_of(_i.task_id),
        "mapped": f.holds(_i.map_index >= 0),
        "map_index": f.one_of(_i.map_index, f.Int32),
        **f.in_region(_i.map_index),
        **f.ranges("start_date", _i.start_date, open_ended=True),
        **f.ranges("end_date", _i.end_date, open_ended=True),
        **f.ranges("updated_at", _i.updated_at),
        **f.ranges("duration", _i.duration, float),
        "state": f.state_among(_i.state, TaskState, nullable=True),
        "pool": f.one_of(_i.pool),
        "queue": f.one_of(_i.queue),
        "operator": f.one_of(_i.operator),
        "try_number": f.one_of(_i.try_number, f.Int32),
        "version_number": runs.version_numbers(_i.version_id),
        **_name_patterns("task_display_name", "display_name", "task_id"),
        **f.patterns("pool_name", _i.pool),
        **f.patterns("queue_name", _i.queue),
        **_name_patterns("operator_name", "operator_name", "operator"),
        **f.patterns("rendered_map_index", MAP_LABEL),
        **dict.fromkeys(["loop_id", "iteration"], f.matches_nothing()),
        "executor": _through_versions(f.one_of(JsonText(_TASK, "executor"))),
    },
    {
        "id": _i.dag_run_id,
        **{name: _i[name] for name in ["state", "duration", "start_date", "end_date", "map_index", "try_number"]},
        **{name: _i[name] for name in ["operator", "rendered_map_index", "task_id"]},
        **{name: _r[name] for name in ["logical_date", "run_after", "data_interval_start", "data_interval_end"]},
    },
    ["map_index"],
)

_LOCATED = Listing(
    t.task_instance,
    lambda: select_instances().add_columns(_r.uid),
    lambda _, rows: rows,
    {
        **f.on_run({"dag_id": f.equals(_r.dag_id), "run_id": f.equals(_r.run_id)}),
        "task_id": f.equals(_i.task_id),
        "map_index": f.equals(_i.map_index, f.Int32),
    },
    {},
)


def page(db: Connection, search: Search) -> Page[Instance]:
    """`INSTANCES.page`, by way of the indexes wherever that gives the same answer."""
    if (states := search.filters.get("state")) and _IN_PROGRESS.issuperset(states):
        search = search.within(in_unfinished_run=True)
    return INSTANCES.page(db, search)


def locate(db: Connection, dag_id: str, run_id: str, task_id: str, map_index: int) -> Any:
    """The instance's row, with its run's `uid`."""
    if row := _LOCATED.first(db, dag_id=dag_id, run_id=run_id, task_id=task_id, map_index=map_index):
        return row
    runs.get(db, dag_id, run_id)
    name = f"the task {task_id!r} of the run {run_id!r}"
    if _LOCATED.first(db, dag_id=dag_id, run_id=run_id, task_id=task_id):
        raise NotFound(f"{name} has no map index {map_index}: list its instances to see which it has")
    raise NotFound(f"{name} does not exist: see `tradewind tasks states-for-dag-run {dag_id} {run_id}`")


def locate_all(db: Connection, dag_id: str, run_id: str, task_id: str) -> list[Any]:
    return _LOCATED.all(db, dag_id=dag_id, run_id=run_id, task_id=task_id) or [locate(db, dag_id, run_id, task_id, -1)]


def get(db: Connection, dag_id: str, run_id: str, task_id: str, map_index: int = -1) -> Instance:
    return shape_instances(db, [locate(db, dag_id, run_id, task_id, map_index)])[0]


def by_keys(db: Connection, keys: Iterable[tuple[int, int]]) -> list[Instance]:
    """The instances with these (dag_run_id, serial), as operations name them."""
    found = []
    for run_pk, group in groupby(sorted(keys), key=lambda key: key[0]):
        serials = [serial for _, serial in group]
        for start in range(0, len(serials), MAX_FILTER_VALUES):
            found += INSTANCES.all(db, run_pk=run_pk, serials=serials[start : start + MAX_FILTER_VALUES])
    return found


def tries(db: Connection, row: Any) -> list[Try]:
    """Of a row from `locate`, oldest first."""
    earlier = sa.select(t.attempt).filter_by(dag_run_id=row.dag_run_id, serial=row.serial).order_by(_a.try_number)
    definitions = Definitions(db)
    found = [_shaped(Try, row._replace(**each), definitions, True) for each in db.execute(earlier).mappings()]
    if not found or row.try_number > found[-1].try_number:
        found.append(_shaped(Try, row, definitions))
    return found


def tasks_in_group(db: Connection, dag_id: str, group_id: str) -> list[str]:
    graph = stored.latest_version(db, dag_id).graph
    if group_id not in graph.groups:
        raise NotFound(f"the DAG {dag_id!r} has no task group {group_id!r}: see `tradewind tasks list {dag_id}`")
    return graph.members(group_id)
