"""Clearing and marking task instances."""

from msgspec import UNSET, UnsetType
from sqlalchemy import Connection

from tradewind.api import inputs
from tradewind.api.errors import Malformed
from tradewind.api.inputs import Note
from tradewind.api.routes.instances import Instances, listed
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Conflict, NotFound
from tradewind.model.states import TaskState
from tradewind.operations import instances as operations
from tradewind.operations.instances import Selection
from tradewind.queries import instances, runs
from tradewind.queries.filters import Int32
from tradewind.queries.ids import instance_key
from tradewind.queries.instances import INSTANCES
from tradewind.queries.moments import parse_moment

router = Router("/api/v2/dags/{dag_id}")
_TASK = "/dagRuns/{dag_run_id}/taskInstances/{task_id}"
_GROUP = "/dagRuns/{dag_run_id}/taskGroupInstances/{group_id}"


class Reach(inputs.Body):
    include_upstream: bool = False
    include_downstream: bool = False
    include_future: bool = False
    include_past: bool = False

    def applied_to(self, selection: Selection) -> Selection:
        return selection._replace(
            upstream=self.include_upstream,
            downstream=self.include_downstream,
            past=self.include_past,
            future=self.include_future,
        )


class Clear(Reach):
    dry_run: bool = True
    dag_run_id: str | None = None
    start_date: str | None = None
    end_date: str | None = None
    only_failed: bool = True
    only_running: bool = False
    reset_dag_runs: bool = True
    task_ids: list[str | tuple[str, Int32]] | None = None
    task_group_id: str | None = None
    run_on_latest_version: bool | None = None
    prevent_running_task: bool = False
    note: Note | None = None
    task_instance_ids: list[str] | None = None
    whole_expansion_ids: list[str] = []
    include_later_loop_iterations: bool = True
    keep_task_state: bool = False


class Mark(Reach):
    new_state: str | None = None
    note: Note | UnsetType | None = UNSET
    region_id: str | None = None
    region_index: Int32 | None = None


def _selection(dag_id: str, body: Clear) -> Selection:
    start, end = (parse_moment(text) if text else None for text in (body.start_date, body.end_date))
    for wrong, message in [
        (start and end and start > end, "start_date is after end_date: swap them"),
        (body.dag_run_id is not None and (start or end), "give dag_run_id or dates, not both"),
        (body.task_ids == [], "task_ids is empty: name tasks, or leave it out to mean all"),
    ]:
        if wrong:
            raise Malformed(("body",), message)
    tasks = [(task, None) if isinstance(task, str) else task for task in body.task_ids or ()]
    return body.applied_to(Selection(dag_id, body.dag_run_id, start, end, tasks or None, body.task_group_id))


def _by_ids(db: Connection, selection: Selection, body: Clear) -> Selection:
    keys, whole = (
        {instance_key(text) for text in ids or ()} for ids in (body.task_instance_ids, body.whole_expansion_ids)
    )
    if (
        selection.tasks
        or selection.group_id
        or selection.start_date
        or selection.end_date
        or not keys >= whole
        or not keys
    ):
        raise Malformed(("body",), "give task_instance_ids without tasks or dates, and whole_expansion_ids among them")
    found = instances.by_keys(db, keys)
    of_runs = {(each.dag_id, each.dag_run_id) for each in found}
    if len(found) < len(keys) or of_runs != {(selection.dag_id, selection.run_id or found[0].dag_run_id)}:
        raise NotFound("these are not all instances of one run of this DAG: list the run's to see their ids")
    tasks = [(each.task_id, None if instance_key(each.id) in whole else each.map_index) for each in found]
    return selection._replace(run_id=found[0].dag_run_id, tasks=tasks)


@router.route("POST", "/clearTaskInstances")
def post_clear_task_instances(call: Call, dag_id: str, body: Clear) -> Instances:
    """By default it is a dry run, which lists what would be cleared, and takes only instances that failed."""
    selection = _selection(dag_id, body)
    with call.store.write() as db:
        if body.task_instance_ids is not None or body.whole_expansion_ids:
            selection = _by_ids(db, selection, body)
        if body.task_group_id is not None:
            instances.tasks_in_group(db, dag_id, body.task_group_id)
        careful = body.prevent_running_task and not body.dry_run and (body.only_running or not body.only_failed)
        if careful and operations.clear(db, call.by, selection, only_running=True, dry_run=True):
            raise Conflict("one of these tasks is running: wait for it, or leave out prevent_running_task")
        cleared = operations.clear(
            db,
            call.by,
            selection,
            only_failed=body.only_failed,
            only_running=body.only_running,
            reset_runs=body.reset_dag_runs,
            latest_code=body.run_on_latest_version is not False,
            keep_state=body.keep_task_state,
            dry_run=body.dry_run,
        )
        if body.note is not None and not body.dry_run:
            for each in instances.by_keys(db, cleared):
                operations.set_note(db, call.by, dag_id, each.dag_run_id, each.task_id, each.map_index, body.note)
        return listed(db, cleared)


def state_by_hand(text: str | None) -> TaskState | None:
    if text is not None and text.lower() not in ("success", "failed", "skipped"):
        raise Malformed(("body", "new_state"), f"{text!r} cannot be set by hand: choose success, failed or skipped")
    return None if text is None else TaskState(text.lower())


def named_instances(db: Connection, selection: Selection) -> list[instances.Instance]:
    """The instances that the path names, before any `include_` reaches further."""
    assert selection.run_id is not None and selection.tasks is not None
    runs.get(db, selection.dag_id, selection.run_id)
    scope = {"dag_id": selection.dag_id, "dag_run_id": selection.run_id}
    found = [
        instance
        for task_id, map_index in selection.tasks
        for instance in INSTANCES.all(db, **scope, task_id=task_id, region_index=map_index)
    ]
    if not found:
        raise NotFound(f"the run {selection.run_id!r} has no such task instance: list them to see which it has")
    return found


def _mark(call: Call, selection: Selection, body: Mark, update_mask: list[str] | None) -> Instances:
    sent, dry_run = inputs.changes(body, update_mask), call.route.endswith("/dry_run")
    state = state_by_hand(sent.get("new_state"))
    with call.store.write() as db:
        named = named_instances(db, selection)
        marked = operations.mark(db, call.by, body.applied_to(selection), state, dry_run=dry_run) if state else []
        if dry_run and state:
            return listed(db, marked)
        if state and not marked and "note" not in sent:
            raise Conflict(f"it is in the state {state} already: there is nothing to change")
        if "note" in sent and not dry_run:
            run_id = named[0].dag_run_id
            for task_id, map_index in {(each.task_id, each.map_index) for each in named}:
                operations.set_note(db, call.by, selection.dag_id, run_id, task_id, map_index, sent["note"] or None)
        return listed(db, [instance_key(each.id) for each in named])


@router.route("PATCH", _TASK, _TASK + "/{map_index}", _TASK + "/dry_run", _TASK + "/{map_index}/dry_run")
@inputs.by_region
def patch_task_instance(
    call: Call,
    dag_id: str,
    dag_run_id: str,
    task_id: str,
    body: Mark,
    map_index: Int32 | None = None,
    update_mask: list[str] | None = None,
) -> Instances:
    """Set the state or the note. Without a map index, of all the task's instances."""
    index = inputs.index_in_region(None, body.region_id, body.region_index) if map_index is None else map_index
    return _mark(call, Selection(dag_id, dag_run_id, tasks=[(task_id, index)]), body, update_mask)


@router.route("PATCH", _GROUP, _GROUP + "/dry_run")
@inputs.by_region
def patch_task_group_instances(
    call: Call,
    dag_id: str,
    dag_run_id: str,
    group_id: str,
    body: Mark,
    map_index: Int32 | None = None,
    update_mask: list[str] | None = None,
) -> Instances:
    """The same for every task in a group."""
    index = inputs.index_in_region(None, body.region_id, body.region_index) if map_index is None else map_index
    with call.store.read() as db:
        tasks = [(task_id, index) for task_id in instances.tasks_in_group(db, dag_id, group_id)]
    return _mark(call, Selection(dag_id, dag_run_id, tasks=tasks), body, update_mask)


@router.route("DELETE", _TASK, status=200)
@inputs.by_region
def delete_task_instance(call: Call, dag_id: str, dag_run_id: str, task_id: str, map_index: Int32 = -1) -> None:
    """Delete an instance of a run that has ended, with its tries and XComs."""
    with call.store.write() as db:
        operations.delete(db, call.by, dag_id, dag_run_id, [(task_id, map_index)])
