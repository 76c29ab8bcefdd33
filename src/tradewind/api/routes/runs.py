"""DAG runs."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType
from sqlalchemy import Connection

from tradewind.api import inputs
from tradewind.api.errors import Malformed
from tradewind.api.inputs import AwareMoment, Note
from tradewind.api.paging import Paged, paged
from tradewind.api.routes.instances import Instances
from tradewind.api.routing import Call, Router
from tradewind.model.states import RunState, RunType
from tradewind.operations import instances as instance_operations
from tradewind.operations import runs as operations
from tradewind.operations.draining import set_state
from tradewind.queries import dags, instances, runs
from tradewind.queries.listing import Search
from tradewind.queries.runs import RUNS, Run

router = Router("/api/v2/dags/{dag_id}/dagRuns")


class Trigger(inputs.Body, kw_only=True):
    logical_date: AwareMoment | None
    dag_run_id: str | None = None
    data_interval_start: AwareMoment | None = None
    data_interval_end: AwareMoment | None = None
    run_after: AwareMoment | None = None
    conf: dict[str, Any] | None = None
    note: Note | None = None
    partition_key: str | None = None
    bundle_version: str | None = None
    drain_dag: bool = False


class RunPatch(inputs.Body):
    state: Literal["queued", "success", "failed"] | None = None
    note: Note | UnsetType | None = UNSET


class RunClear(inputs.Body):
    dry_run: bool = True
    only_failed: bool = False
    only_new: bool = False
    run_on_latest_version: bool | None = None
    note: Note | None = None


class Runs(Paged):
    dag_runs: list[Run]


class NewTask(Struct):
    task_id: str
    task_display_name: str


class NewTasks(Struct):
    task_instances: list[NewTask]
    total_entries: int


RunQuery = inputs.batch_body("RunQuery", RUNS, states="state")


def _page(db: Connection, dag_id: str, search: Search) -> Runs:
    page = RUNS.page(db, search.within(dag_id=dag_id))
    if not page.items:
        dags.require(db, dag_id)
    return paged(Runs, page, search)


@router.route("GET", "", lists=RUNS, cursors=True)
def get_dag_runs(call: Call, dag_id: str, search: Search) -> Runs:
    with call.store.read() as db:
        return _page(db, dag_id, search)


@router.route("POST", "/list")
def get_list_dag_runs_batch(call: Call, dag_id: Literal["~"], body: RunQuery) -> Runs:  # type: ignore[valid-type]
    with call.store.read() as db:
        return _page(db, dag_id, inputs.batch_search(body, RUNS, call.settings, states="state"))


@router.route("POST", "")
def trigger_dag_run(call: Call, dag_id: str, body: Trigger) -> Run:
    return create_run(call, dag_id, body, RunType.MANUAL)


def create_run(call: Call, dag_id: str, body: Trigger, run_type: RunType) -> Run:
    inputs.refuse_unsupported(body, "partition_key", "bundle_version")
    start, end = body.data_interval_start, body.data_interval_end
    if (start is None) != (end is None):
        raise Malformed(("body",), "give both data_interval_start and data_interval_end, or neither")
    with call.store.write() as db:
        if body.drain_dag:
            set_state(db, call.by, [dag_id], "draining")
        run_pk = operations.trigger(
            db,
            call.by,
            dag_id,
            run_id=body.dag_run_id or None,
            logical_date=body.logical_date,
            run_after=body.run_after,
            data_interval=(start, end) if start and end else None,
            conf=body.conf,
            note=body.note,
            run_type=run_type,
        )
        return RUNS.all(db, id=run_pk)[0]


@router.route("GET", "/{dag_run_id}")
def get_dag_run(call: Call, dag_id: str, dag_run_id: str) -> Run:
    with call.store.read() as db:
        return runs.get(db, dag_id, dag_run_id)


@router.route("PATCH", "/{dag_run_id}")
def patch_dag_run(
    call: Call, dag_id: str, dag_run_id: str, body: RunPatch, update_mask: list[str] | None = None
) -> Run:
    with call.store.write() as db:
        patch_run(call, db, dag_id, dag_run_id, inputs.changes(body, update_mask))
        return runs.get(db, dag_id, dag_run_id)


def patch_run(call: Call, db: Connection, dag_id: str, run_id: str, sent: dict[str, Any]) -> None:
    if sent.get("state"):
        operations.mark_run(db, call.by, dag_id, run_id, RunState(sent["state"]))
    if "note" in sent:
        operations.set_run_note(db, call.by, dag_id, run_id, sent["note"] or None)


@router.route("DELETE", "/{dag_run_id}")
def delete_dag_run(call: Call, dag_id: str, dag_run_id: str) -> None:
    with call.store.write() as db:
        operations.delete_run(db, call.by, dag_id, dag_run_id)


@router.route("POST", "/{dag_run_id}/clear")
def clear_dag_run(call: Call, dag_id: str, dag_run_id: str, body: RunClear) -> Run | Instances | NewTasks:
    """By default it is a dry run, which lists what would be cleared."""
    with call.store.write() as db:
        found = clear_run(call, db, dag_id, dag_run_id, body)
        return to_clear(body, found) if body.dry_run else runs.get(db, dag_id, dag_run_id)


def to_clear(body: RunClear, found: list[Any]) -> Instances | NewTasks:
    return NewTasks(found, len(found)) if body.only_new else Instances(found, total_entries=len(found))


def clear_run(call: Call, db: Connection, dag_id: str, run_id: str, body: RunClear) -> list[Any]:
    """In a dry run, what it would clear or add."""
    found: list[Any]
    if body.only_new:
        if body.only_failed:
            raise Malformed(("body",), "a new task cannot have failed: give only_new or only_failed")
        new = instance_operations.add_new_tasks(db, call.by, dag_id, run_id, dry_run=body.dry_run)
        found = [NewTask(task.task_id, task.display_name or task.task_id) for task in new]
    else:
        cleared = instance_operations.clear(
            db,
            call.by,
            instance_operations.Selection(dag_id, run_id),
            only_failed=body.only_failed,
            latest_code=body.run_on_latest_version is not False,
            dry_run=body.dry_run,
        )
        found = instances.by_keys(db, cleared if body.dry_run else [])
    if body.note is not None and not body.dry_run:
        operations.set_run_note(db, call.by, dag_id, run_id, body.note or None)
    return found
