"""Reading task instances."""

from collections.abc import Iterable
from typing import Literal

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.api import inputs
from tradewind.api.errors import Problem
from tradewind.api.paging import Paged, paged
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Invalid, NotFound, unknown_try
from tradewind.model.requests import XComKey
from tradewind.model.states import ACTIVE, FINISHED
from tradewind.queries import instances, runs, xcoms
from tradewind.queries.filters import EVERY, Int32
from tradewind.queries.instances import INSTANCES, Instance, Try
from tradewind.queries.listing import Search
from tradewind.store import dags as stored

PREFIX = "/api/v2/dags/{dag_id}/dagRuns/{dag_run_id}/taskInstances"
router = Router(PREFIX)


class Instances(Paged):
    task_instances: list[Instance]


class Tries(Struct):
    task_instances: list[Try]
    total_entries: int


class Dependency(Struct):
    name: str
    reason: str


class Dependencies(Struct):
    dependencies: list[Dependency]


class Links(Struct):
    extra_links: dict[str, str | None]
    total_entries: int


InstanceQuery = inputs.batch_body("InstanceQuery", INSTANCES)


def listed(db: Connection, keys: Iterable[tuple[int, int]]) -> Instances:
    found = instances.by_keys(db, keys)
    return Instances(found, total_entries=len(found))


@router.route("GET", "", lists=INSTANCES, cursors=True)
def get_task_instances(
    call: Call, dag_id: str, dag_run_id: str, search: Search, task_group_id: str | None = None
) -> Instances:
    with call.store.read() as db:
        if task_group_id is not None:
            if dag_id == EVERY:
                raise Invalid("a task group belongs to one DAG: name the DAG in place of ~")
            search = search.within(task_ids=instances.tasks_in_group(db, dag_id, task_group_id) or [""])
        page = instances.page(db, search.within(dag_id=dag_id, dag_run_id=dag_run_id))
        if not page.items:
            runs.require(db, dag_id, dag_run_id)
        return paged(Instances, page, search)


@router.route("POST", "/list")
def get_task_instances_batch(
    call: Call,
    dag_id: Literal["~"],
    dag_run_id: Literal["~"],
    body: InstanceQuery,  # type: ignore[valid-type]
) -> Instances:
    search = inputs.batch_search(body, INSTANCES, call.settings)
    with call.store.read() as db:
        return paged(Instances, instances.page(db, search), search)


@router.route("GET", "/{task_id}/listMapped", lists=INSTANCES)
def get_mapped_task_instances(call: Call, dag_id: str, dag_run_id: str, task_id: str, search: Search) -> Instances:
    with call.store.read() as db:
        page = instances.page(db, search.within(dag_id=dag_id, dag_run_id=dag_run_id, task_id=task_id, mapped=True))
        if not page.items:
            runs.require(db, dag_id, dag_run_id)
            if task_id not in stored.latest_version(db, dag_id).graph.length:
                raise NotFound(f"the DAG {dag_id!r} has no mapped task {task_id!r}: leave out /listMapped")
        return paged(Instances, page, search)


@router.route("GET", "/{task_id}", "/{task_id}/{map_index}")
@inputs.by_region
def get_task_instance(call: Call, dag_id: str, dag_run_id: str, task_id: str, map_index: Int32 = -1) -> Instance:
    with call.store.read() as db:
        return instances.get(db, dag_id, dag_run_id, task_id, map_index)


@router.route("GET", "/{task_id}/tries", "/{task_id}/{map_index}/tries")
@inputs.by_region
def get_task_instance_tries(call: Call, dag_id: str, dag_run_id: str, task_id: str, map_index: Int32 = -1) -> Tries:
    tries = tries_of(call, dag_id, dag_run_id, task_id, map_index)
    return Tries(tries, len(tries))


def tries_of(call: Call, dag_id: str, run_id: str, task_id: str, map_index: int) -> list[Try]:
    with call.store.read() as db:
        return instances.tries(db, instances.locate(db, dag_id, run_id, task_id, map_index))


@router.route("GET", "/{task_id}/tries/{try_number}", "/{task_id}/{map_index}/tries/{try_number}")
@inputs.by_region
def get_task_instance_try_details(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, try_number: int, map_index: Int32 = -1
) -> Try:
    for each in tries_of(call, dag_id, dag_run_id, task_id, map_index):
        if each.try_number == try_number:
            return each
    raise unknown_try(task_id, try_number)


@router.route("GET", "/{task_id}/dependencies", "/{task_id}/{map_index}/dependencies")
@inputs.by_region
def get_task_instance_dependencies(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, map_index: Int32 = -1
) -> Dependencies:
    with call.store.read() as db:
        instance = instances.locate(db, dag_id, dag_run_id, task_id, map_index)
        if instance.state in FINISHED or instance.state in ACTIVE:
            return Dependencies([])
        reasons = {"Run": runs.get(db, dag_id, dag_run_id).reason, "Task instance": instance.reason}
    return Dependencies([Dependency(name, reason) for name, reason in reasons.items() if reason])


@router.route("GET", "/{task_id}/links")
@inputs.by_region
def get_extra_links(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, map_index: Int32 = -1, try_number: Int32 | None = None
) -> Links:
    """A link has an address only for the latest try, since a retry drops the XCom that holds it."""
    links: dict[str, str | None] = {}
    with call.store.read() as db:
        instance = instances.locate(db, dag_id, dag_run_id, task_id, map_index)
        if (try_number or 0) > instance.try_number:
            raise unknown_try(task_id, try_number or 0)
        task = stored.version(db, instance.version_id).graph.tasks.get(task_id)
        for name, key in task.extra_links.items() if task else ():
            address = msgspec.json.decode(xcoms.value(db, XComKey(dag_id, dag_run_id, task_id, key), map_index) or "0")
            links[name] = (
                address if address and isinstance(address, str) and try_number in (None, instance.try_number) else None
            )
    return Links(links, len(links))


@router.route("GET", "/{task_id}/externalLogUrl/{try_number}", status=400)
@inputs.by_region
def get_external_log_url(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, try_number: Int32, map_index: Int32 = -1
) -> Problem:
    """Always refused, as in Airflow with logs in files or buckets: no outside viewer has them."""
    with call.store.read() as db:
        instances.locate(db, dag_id, dag_run_id, task_id, map_index)
    return Problem("no outside viewer has Tradewind's logs: read them at .../logs/{try_number}")
