"""Airflow 2's replies, and the names of its searches."""

from datetime import datetime
from typing import Any, TypeVar

from msgspec import Raw, Struct

from tradewind.api import inputs
from tradewind.api.routing import Call
from tradewind.model.states import RunType, TaskState
from tradewind.queries.instances import Instance
from tradewind.queries.listing import Search
from tradewind.queries.runs import Run

S = TypeVar("S", bound=Struct)
# As text, since scripts of that age expect +00:00 where v2 has Z.
Moment = str
OLD_FILTERS = {"execution_date_gte": "logical_date_gte", "execution_date_lte": "logical_date_lte"}
_RUN_TYPES = {
    RunType.SCHEDULED: "scheduled",
    RunType.BACKFILL_JOB: "backfill",
    RunType.ASSET_TRIGGERED: "dataset_triggered",
}


def made(kind: type[S], source: object, **own: Any) -> S:
    """Each field comes from `own`, or else from the field of the same name in v2's reply."""
    values = {name: getattr(source, name) for name in kind.__struct_fields__ if hasattr(source, name)} | own
    return kind(**{name: each.isoformat() if isinstance(each, datetime) else each for name, each in values.items()})


def translated(call: Call, search: Search, limit: int | None = None, **filters: Any) -> Search:
    order = [name.replace("execution_date", "logical_date") for name in search.order_by]
    search = search.within(**{name: each for name, each in filters.items() if each is not None})
    return search._replace(
        order_by=order, limit=search.limit if limit is None else inputs.page_size(limit, call.settings)
    )


class DagV1(Struct, kw_only=True):
    dag_id: str
    dag_display_name: str
    is_paused: bool
    is_active: bool
    is_subdag: bool = False
    root_dag_id: str | None = None
    last_parsed_time: Moment
    fileloc: str
    file_token: str
    owners: list[str]
    description: str | None
    schedule_interval: dict[str, Any] | None
    timetable_description: str | None
    tags: list[dict[str, str]]
    max_active_tasks: int
    max_active_runs: int
    max_consecutive_failed_dag_runs: int
    has_task_concurrency_limits: bool
    has_import_errors: bool
    next_dagrun: Moment | None
    next_dagrun_data_interval_start: Moment | None
    next_dagrun_data_interval_end: Moment | None
    next_dagrun_create_after: Moment | None


class RunV1(Struct):
    dag_run_id: str
    dag_id: str
    logical_date: Moment
    execution_date: Moment
    start_date: Moment | None
    end_date: Moment | None
    data_interval_start: Moment | None
    data_interval_end: Moment | None
    last_scheduling_decision: Moment | None
    run_type: str
    state: str
    external_trigger: bool
    conf: dict[str, Any]
    note: str | None


def run_v1(run: Run) -> RunV1:
    date, kind = run.logical_date or run.run_after, _RUN_TYPES.get(run.run_type, "manual")
    return made(RunV1, run, logical_date=date, execution_date=date, run_type=kind, external_trigger=kind == "manual")


class ReferenceV1(Struct):
    task_id: str
    dag_id: str
    dag_run_id: str
    execution_date: Moment


def reference_v1(instance: Instance) -> ReferenceV1:
    return made(ReferenceV1, instance, execution_date=instance.logical_date or instance.run_after)


class InstanceV1(ReferenceV1):
    task_display_name: str
    map_index: int
    start_date: Moment | None
    end_date: Moment | None
    duration: float | None
    state: str | None
    try_number: int
    max_tries: int
    hostname: str
    unixname: str
    pool: str
    pool_slots: int
    queue: str
    priority_weight: int | None
    operator: str
    queued_when: Moment | None
    pid: int | None
    executor: str | None
    executor_config: str
    rendered_map_index: str | None
    rendered_fields: Raw
    note: str | None
    trigger: None = None
    triggerer_job: None = None
    sla_miss: None = None


def instance_v1(instance: Instance) -> InstanceV1:
    state = TaskState.DEFERRED if instance.state == TaskState.AWAITING_INPUT else instance.state
    return made(
        InstanceV1, instance, execution_date=instance.logical_date or instance.run_after, state=state, unixname=""
    )


class XComV1(Struct):
    key: str
    timestamp: Moment
    execution_date: Moment
    map_index: int
    task_id: str
    dag_id: str
    value: Any


class ConnectionV1(Struct):
    connection_id: str
    conn_type: str
    description: str | None
    host: str | None
    login: str | None
    schema: str | None
    port: int | None
    extra: str | None


class DatasetV1(Struct):
    id: int
    uri: str
    extra: dict[str, Any]
    created_at: Moment
    updated_at: Moment
    consuming_dags: list[Any]
    producing_tasks: list[Any]


class CreatedRunV1(Struct):
    run_id: str
    dag_id: str
    logical_date: Moment
    start_date: Moment | None
    end_date: Moment | None
    data_interval_start: Moment | None
    data_interval_end: Moment | None
    state: str


class DatasetEventV1(Struct):
    id: int
    dataset_id: int
    dataset_uri: str
    extra: dict[str, Any]
    source_dag_id: str | None
    source_task_id: str | None
    source_run_id: str | None
    source_map_index: int
    created_dagruns: list[CreatedRunV1]
    timestamp: Moment
