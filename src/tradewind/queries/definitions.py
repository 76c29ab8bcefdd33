"""What a DAG's stored definition says of it and of its tasks."""

from datetime import datetime, timedelta
from typing import Any

import msgspec
from msgspec import Struct, field
from sqlalchemy import Connection

from tradewind.model.assets import AssetCondition, AssetDef, AssetRef, AssetsAll
from tradewind.model.dag import ParamDef, TaskDef
from tradewind.model.errors import Invalid, unknown_task
from tradewind.model.states import RunState
from tradewind.queries import dags, runs, versions
from tradewind.queries.masking import masked
from tradewind.rules.graph import Graph
from tradewind.store.dags import latest_version


class DagDetails(dags.Dag, kw_only=True):
    catchup: bool
    dag_run_timeout: str | None
    asset_expression: dict[str, Any] | None
    doc_md: str | None
    start_date: datetime | None
    end_date: datetime | None
    is_paused_upon_creation: bool | None
    params: dict[str, Any]
    render_template_as_native_obj: bool
    template_search_path: tuple[str, ...] | None
    timezone: str
    last_parsed: datetime
    default_args: dict[str, Any]
    rerun_with_latest_version: bool | None = None
    owner_links: dict[str, str]
    is_favorite: bool = False
    active_runs_count: int
    team_name: str | None = None
    latest_dag_version: versions.DagVersion | None
    concurrency: int
    profile: dict[str, Any]


class TimeDelta(Struct, kw_only=True):
    kind: str = field(default="TimeDelta", name="__type")
    days: int
    seconds: int
    microseconds: int


class Task(Struct, kw_only=True):
    task_id: str
    task_display_name: str
    owner: str
    start_date: datetime | None
    end_date: datetime | None
    trigger_rule: str
    depends_on_past: bool
    wait_for_downstream: bool
    retries: float
    queue: str
    pool: str
    pool_slots: float
    execution_timeout: TimeDelta | None
    retry_delay: TimeDelta | None
    retry_exponential_backoff: float
    priority_weight: float
    weight_rule: str
    ui_color: str
    ui_fgcolor: str
    template_fields: tuple[str, ...]
    downstream_task_ids: list[str]
    doc_md: str | None
    operator_name: str
    params: dict[str, Any]
    class_ref: dict[str, str | None]
    is_mapped: bool
    extra_links: list[str]


def details(db: Connection, dag_id: str, sensitive_words: tuple[str, ...]) -> DagDetails:
    row, version = dags.get(db, dag_id), latest_version(db, dag_id)
    dag = version.dag
    row.allowed_run_types = dag.allowed_run_types
    return DagDetails(
        **msgspec.structs.asdict(row),
        catchup=dag.catchup,
        dag_run_timeout=None if dag.dagrun_timeout is None else _iso_duration(dag.dagrun_timeout),
        asset_expression=_expression(dag.asset_condition) if dag.asset_condition else None,
        doc_md=dag.doc_md,
        start_date=dag.start_date,
        end_date=dag.end_date,
        is_paused_upon_creation=dag.is_paused_upon_creation,
        params=_params(dag.params, None),
        render_template_as_native_obj=dag.render_template_as_native_obj,
        template_search_path=dag.template_searchpath or None,
        timezone=dag.timezone,
        last_parsed=row.last_parsed_time,
        default_args=masked(dag.default_args, sensitive_words),
        owner_links=dag.owner_links,
        active_runs_count=runs.RUNS.count(db, {"dag_id": dag_id, "state": [RunState.RUNNING]}),
        latest_dag_version=versions.VERSIONS.first(db, id=version.id),
        concurrency=dag.max_active_tasks,
        profile=msgspec.structs.asdict(dag.profile),
    )


def tasks(db: Connection, dag_id: str, order_by: str = "task_id") -> list[Task]:
    graph = latest_version(db, dag_id).graph
    found = [_task(graph, task) for task in graph.dag.tasks]
    name = order_by.removeprefix("-")
    if name not in Task.__struct_fields__ or name in ("params", "class_ref", "execution_timeout", "retry_delay"):
        raise Invalid(f"cannot order tasks by {name!r}: name a plain field such as task_id, owner or start_date")
    found.sort(key=lambda task: (getattr(task, name) is None, getattr(task, name)), reverse=name != order_by)
    return found


def task(db: Connection, dag_id: str, task_id: str, version_number: int | None = None) -> Task:
    graph = versions.numbered(db, dag_id, version_number).graph
    if task_id not in graph.tasks:
        raise unknown_task(dag_id, task_id)
    return _task(graph, graph.tasks[task_id])


def _task(graph: Graph, task: TaskDef) -> Task:
    return Task(
        task_id=task.task_id,
        task_display_name=task.display_name or task.task_id,
        owner=task.owner,
        start_date=task.start_date or graph.dag.start_date,
        end_date=task.end_date or graph.dag.end_date,
        trigger_rule=task.trigger_rule,
        depends_on_past=task.depends_on_past,
        wait_for_downstream=task.wait_for_downstream,
        retries=float(task.retries),
        queue=task.queue,
        pool=task.pool,
        pool_slots=float(task.pool_slots),
        execution_timeout=_delta(task.execution_timeout),
        retry_delay=_delta(task.retry_delay),
        retry_exponential_backoff=float(task.retry_backoff),
        priority_weight=float(task.priority_weight),
        weight_rule=task.weight_rule,
        ui_color=task.ui_color,
        ui_fgcolor=task.ui_fgcolor,
        template_fields=task.template_fields,
        downstream_task_ids=sorted(graph.downstream[task.task_id]),
        doc_md=task.doc_md,
        operator_name=task.operator_name or task.operator,
        params=_params(graph.dag.params, "dag") | _params(task.params, "task"),
        class_ref={"module_path": task.operator_module, "class_name": task.operator},
        is_mapped=task.length is not None,
        extra_links=list(task.extra_links),
    )


def _delta(seconds: float | None) -> TimeDelta | None:
    if seconds is None:
        return None
    span = timedelta(seconds=seconds)
    return TimeDelta(days=span.days, seconds=span.seconds, microseconds=span.microseconds)


def _iso_duration(seconds: float) -> str:
    span = timedelta(seconds=seconds)
    parts = {"H": span.seconds // 3600, "M": span.seconds // 60 % 60, "S": span.seconds % 60 + span.microseconds / 1e6}
    time = "".join(f"{count:f}".rstrip("0").rstrip(".") + unit for unit, count in parts.items() if count)
    days = f"{span.days}D" if span.days else ""
    return f"P{days}T{time}" if time else f"P{days or 'T0S'}"


def _params(params: dict[str, ParamDef], source: str | None) -> dict[str, Any]:
    return {
        name: {"value": param.value, "schema": param.schema, "description": param.description, "source": source}
        for name, param in params.items()
    }


def _expression(condition: AssetCondition) -> dict[str, Any]:
    if isinstance(condition, AssetDef):
        return {"asset": {"uri": condition.uri, "name": condition.name, "group": condition.group}}
    if isinstance(condition, AssetRef):
        if condition.by == "alias":
            return {"alias": {"name": condition.value, "group": "asset"}}
        return {"asset_ref": {condition.by: condition.value}}
    return {"all" if isinstance(condition, AssetsAll) else "any": [_expression(part) for part in condition.parts]}
