"""Runs, task instances, logs and XComs."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Struct
from starlette.responses import Response, StreamingResponse

from tradewind.api import inputs
from tradewind.api.errors import Malformed
from tradewind.api.inputs import AwareMoment, Count, Note
from tradewind.api.routes import instance_changes as changes
from tradewind.api.routes import instances, runs, xcoms
from tradewind.api.routes.v1.shapes import (
    OLD_FILTERS,
    InstanceV1,
    ReferenceV1,
    RunV1,
    XComV1,
    instance_v1,
    made,
    reference_v1,
    run_v1,
    translated,
)
from tradewind.api.routing import Call, Router
from tradewind.model.errors import NotFound
from tradewind.model.states import TaskState
from tradewind.operations import instances as operations
from tradewind.queries import logs
from tradewind.queries.filters import Int32
from tradewind.queries.instances import INSTANCES, by_keys
from tradewind.queries.listing import Search
from tradewind.queries.runs import RUNS

router = Router("/api/v1/dags/{dag_id}")
_RUN = "/dagRuns/{dag_run_id}"
_TASK = _RUN + "/taskInstances/{task_id}"
_LOG_BYTES_PER_REPLY = 16 * 2**20
RunQueryV1 = inputs.batch_body("RunQueryV1", RUNS, states="state", **OLD_FILTERS)
InstanceQueryV1 = inputs.batch_body("InstanceQueryV1", INSTANCES, **OLD_FILTERS)


class TriggerV1(inputs.Body):
    dag_run_id: str | None = None
    logical_date: AwareMoment | None = None
    execution_date: AwareMoment | None = None
    data_interval_start: AwareMoment | None = None
    data_interval_end: AwareMoment | None = None
    conf: dict[str, Any] | None = None
    note: Note | None = None


class ClearRunV1(inputs.Body):
    dry_run: bool = True


class ClearV1(changes.Clear):
    reset_dag_runs: bool = False
    include_subdags: bool = False
    include_parentdag: bool = False


class MarkOneV1(changes.Reach, kw_only=True):
    new_state: Literal["success", "failed", "skipped"]
    dry_run: bool = True


class MarkV1(MarkOneV1, kw_only=True):
    task_id: str
    dag_run_id: str | None = None
    execution_date: AwareMoment | None = None


class RunsV1(Struct):
    dag_runs: list[RunV1]
    total_entries: int


class InstancesV1(Struct):
    task_instances: list[InstanceV1]
    total_entries: int


class ReferencesV1(Struct):
    task_instances: list[ReferenceV1]


class LogV1(Struct):
    content: str
    continuation_token: str


def _runs(call: Call, dag_id: str, search: Search) -> RunsV1:
    page = runs.get_dag_runs(call, dag_id, search)
    return RunsV1([run_v1(run) for run in page.dag_runs], page.total_entries)


def _instances(page: instances.Instances) -> InstancesV1:
    return InstancesV1([instance_v1(each) for each in page.task_instances], page.total_entries)


@router.route("POST", "/dagRuns")
def post_dag_run(call: Call, dag_id: str, body: TriggerV1) -> RunV1:
    """Without a logical date, the run's is now."""
    if body.logical_date and body.execution_date not in (None, body.logical_date):
        raise Malformed(("body",), "logical_date and execution_date differ: give one of them")
    fields = inputs.changes(body, None, fixed=("logical_date", "execution_date"))
    date = body.logical_date or body.execution_date or datetime.now(UTC)
    return run_v1(runs.trigger_dag_run(call, dag_id, runs.Trigger(logical_date=date, **fields)))


@router.route("GET", "/dagRuns", lists=RUNS)
def get_dag_runs(
    call: Call,
    dag_id: str,
    search: Search,
    limit: Count = 100,
    execution_date_gte: datetime | None = None,
    execution_date_lte: datetime | None = None,
) -> RunsV1:
    dates = {"logical_date_gte": execution_date_gte, "logical_date_lte": execution_date_lte}
    return _runs(call, dag_id, translated(call, search, limit, **dates))


@router.route("POST", "/dagRuns/list")
def get_dag_runs_batch(call: Call, dag_id: Literal["~"], body: RunQueryV1) -> RunsV1:  # type: ignore[valid-type]
    search = inputs.batch_search(body, RUNS, call.settings, states="state", **OLD_FILTERS)
    return _runs(call, dag_id, translated(call, search))


@router.route("GET", _RUN)
def get_dag_run(call: Call, dag_id: str, dag_run_id: str) -> RunV1:
    return run_v1(runs.get_dag_run(call, dag_id, dag_run_id))


@router.route("PATCH", _RUN, _RUN + "/setNote")
def patch_dag_run(call: Call, dag_id: str, dag_run_id: str, body: runs.RunPatch) -> RunV1:
    return run_v1(runs.patch_dag_run(call, dag_id, dag_run_id, body))


router.route("DELETE", _RUN)(runs.delete_dag_run)


@router.route("POST", _RUN + "/clear")
def clear_dag_run(call: Call, dag_id: str, dag_run_id: str, body: ClearRunV1) -> RunV1 | InstancesV1:
    with call.store.write() as db:
        found = runs.clear_run(call, db, dag_id, dag_run_id, runs.RunClear(dry_run=body.dry_run))
    return (
        InstancesV1(list(map(instance_v1, found)), len(found))
        if body.dry_run
        else get_dag_run(call, dag_id, dag_run_id)
    )


@router.route("GET", _RUN + "/taskInstances", _TASK + "/listMapped", lists=INSTANCES)
def get_task_instances(
    call: Call,
    dag_id: str,
    dag_run_id: str,
    search: Search,
    task_id: str | None = None,
    limit: Count = 100,
    execution_date_gte: datetime | None = None,
    execution_date_lte: datetime | None = None,
) -> InstancesV1:
    search = translated(call, search, limit, logical_date_gte=execution_date_gte, logical_date_lte=execution_date_lte)
    if task_id and call.route.endswith("/listMapped"):
        return _instances(instances.get_mapped_task_instances(call, dag_id, dag_run_id, task_id, search))
    return _instances(instances.get_task_instances(call, dag_id, dag_run_id, search))


@router.route("POST", _RUN + "/taskInstances/list")
def get_task_instances_batch(
    call: Call,
    dag_id: Literal["~"],
    dag_run_id: Literal["~"],
    body: InstanceQueryV1,  # type: ignore[valid-type]
) -> InstancesV1:
    search = translated(call, inputs.batch_search(body, INSTANCES, call.settings, **OLD_FILTERS))
    return _instances(instances.get_task_instances(call, dag_id, dag_run_id, search))


@router.route("GET", _TASK, _TASK + "/{map_index}")
def get_task_instance(call: Call, dag_id: str, dag_run_id: str, task_id: str, map_index: Int32 = -1) -> InstanceV1:
    task = {"dag_id": dag_id, "dag_run_id": dag_run_id, "task_id": task_id}
    return instance_v1(instances.get_task_instance(call, **task, map_index=map_index))


@router.route("POST", "/clearTaskInstances")
def post_clear_task_instances(call: Call, dag_id: str, body: ClearV1) -> ReferencesV1:
    return ReferencesV1(list(map(reference_v1, changes.post_clear_task_instances(call, dag_id, body).task_instances)))


def _mark(call: Call, selection: operations.Selection, body: MarkOneV1) -> list[ReferenceV1]:
    with call.store.write() as db:
        keys = operations.mark(db, call.by, body.applied_to(selection), TaskState(body.new_state), dry_run=body.dry_run)
        return list(map(reference_v1, by_keys(db, keys)))


@router.route("PATCH", _TASK, _TASK + "/{map_index}")
def patch_task_instance(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, body: MarkOneV1, map_index: Int32 = -1
) -> ReferenceV1:
    _mark(call, operations.Selection(dag_id, dag_run_id, tasks=[(task_id, map_index)]), body)
    return made(ReferenceV1, get_task_instance(call, dag_id, dag_run_id, task_id, map_index))


@router.route("POST", "/updateTaskInstancesState")
def post_set_task_instances_state(call: Call, dag_id: str, body: MarkV1) -> ReferencesV1:
    run_id, date = body.dag_run_id, body.execution_date
    if (run_id is None) == (date is None):
        raise Malformed(("body",), "give either dag_run_id or execution_date")
    if run_id is None:
        found = _runs(call, dag_id, Search({"logical_date_gte": date, "logical_date_lte": date}, limit=1)).dag_runs
        if not found:
            raise NotFound(f"the DAG {dag_id!r} has no run at {date}: list its runs to see their dates")
        run_id = found[0].dag_run_id
    return ReferencesV1(_mark(call, operations.Selection(dag_id, run_id, tasks=[(body.task_id, None)]), body))


@router.route("GET", _TASK + "/logs/{try_number}")
def get_log(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, try_number: Count, map_index: Int32 = -1, token: Count = 0
) -> LogV1 | Annotated[Response, "text/plain"]:
    """As text, unless only JSON is accepted. `content` is then Python's notation for `[(host, text)]`, as it was."""
    log = logs.of_try(call.store, call.settings, dag_id, dag_run_id, task_id, map_index, try_number)
    accept, blocks = call.request.headers.get("accept", ""), log.blocks(token, log.size)
    if "application/json" not in accept or "text/plain" in accept:
        return StreamingResponse(blocks, media_type="text/plain")
    data = bytearray()
    while len(data) < _LOG_BYTES_PER_REPLY and (block := next(blocks, None)):
        data += block
    host = get_task_instance(call, dag_id, dag_run_id, task_id, map_index).hostname
    return LogV1(repr([(host, data.decode(errors="replace"))]), str(token + len(data)))


@router.route("GET", _TASK + "/xcomEntries/{xcom_key:path}")
def get_xcom_entry(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, xcom_key: str, map_index: Int32 = -1, stringify: bool = True
) -> XComV1:
    place: dict[str, Any] = {"dag_id": dag_id, "dag_run_id": dag_run_id, "task_id": task_id, "xcom_key": xcom_key}
    entry = xcoms.get_xcom_entry(call, **place, map_index=map_index, stringify=stringify)
    return made(XComV1, entry, execution_date=entry.logical_date or entry.run_after)
