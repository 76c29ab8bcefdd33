"""DAGs: what they are, their tasks, versions and source, and pausing and deleting them."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from starlette.responses import PlainTextResponse

from tradewind.api import inputs
from tradewind.api.errors import Malformed
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Invalid, NotFound
from tradewind.model.states import SchedulingState
from tradewind.operations import dags as operations
from tradewind.operations.draining import set_state
from tradewind.queries import dags, definitions, differences, files, runs, versions
from tradewind.queries.dags import DAGS, TAGS, WARNINGS, Dag, DagWarning
from tradewind.queries.definitions import DagDetails, Task
from tradewind.queries.differences import VersionDiff
from tradewind.queries.filters import Int32
from tradewind.queries.listing import Search
from tradewind.queries.versions import VERSIONS, DagSource, DagVersion

router = Router()


class DagPatch(inputs.Body):
    is_paused: bool | None = None
    scheduling_state: SchedulingState | None = None


class Dags(Struct):
    dags: list[Dag]
    total_entries: int


class Tasks(Struct):
    tasks: list[Task]
    total_entries: int


class Tags(Struct):
    tags: list[str]
    total_entries: int


class Versions(Struct):
    dag_versions: list[DagVersion]
    total_entries: int


class Warnings(Struct):
    dag_warnings: list[DagWarning]
    total_entries: int


class Stats(Struct):
    dags: list[runs.DagStats]
    total_entries: int


def wanted_state(body: DagPatch, update_mask: list[str] | None) -> SchedulingState:
    sent = inputs.changes(body, update_mask)
    paused, state = sent.get("is_paused"), sent.get("scheduling_state")
    if (paused is None) == (state is None):
        raise Malformed(("body",), "give either is_paused or scheduling_state")
    return state or ("paused" if paused else "active")


@router.route("GET", "/dags", lists=DAGS)
def get_dags(call: Call, search: Search, exclude_stale: bool = True) -> Dags:
    with call.store.read() as db:
        return Dags(*DAGS.page(db, search.within(exclude_stale=exclude_stale, viewer=call.by.name))[:2])


@router.route("PATCH", "/dags", lists=DAGS)
def patch_dags(
    call: Call, body: DagPatch, search: Search, exclude_stale: bool = True, update_mask: list[str] | None = None
) -> Dags:
    state = wanted_state(body, update_mask)
    if not (
        search.filters.get("dag_id_pattern", "").strip("| ")
        or search.filters.get("dag_id_prefix_pattern", "").strip("| ")
    ):
        raise Invalid("say which DAGs to change with dag_id_pattern or dag_id_prefix_pattern: ~ means all")
    with call.store.write() as db:
        page = DAGS.page(db, search.within(exclude_stale=exclude_stale, viewer=call.by.name))
        set_state(db, call.by, [dag.dag_id for dag in page.items], state)
    paused = state == "paused"
    return Dags([msgspec.structs.replace(d, is_paused=paused, scheduling_state=state) for d in page.items], page.total)


@router.route("GET", "/dags/{dag_id}")
def get_dag(call: Call, dag_id: str) -> Dag:
    with call.store.read() as db:
        return dags.get(db, dag_id)


@router.route("PATCH", "/dags/{dag_id}")
def patch_dag(call: Call, dag_id: str, body: DagPatch, update_mask: list[str] | None = None) -> Dag:
    with call.store.write() as db:
        set_state(db, call.by, [dag_id], wanted_state(body, update_mask))
        return dags.get(db, dag_id)


@router.route("DELETE", "/dags/{dag_id}")
def delete_dag(call: Call, dag_id: str) -> None:
    with call.store.write() as db:
        operations.delete_dag(db, call.by, dag_id)


@router.route("GET", "/dags/{dag_id}/details")
def get_dag_details(call: Call, dag_id: str) -> DagDetails:
    with call.store.read() as db:
        details = definitions.details(db, dag_id, call.settings.core.sensitive_words)
        details.is_favorite = bool(DAGS.count(db, {"dag_id": dag_id, "is_favorite": True, "viewer": call.by.name}))
    return details


@router.route("POST", "/dags/{dag_id}/favorite", "/dags/{dag_id}/unfavorite", needs="read")
def mark_dag(call: Call, dag_id: str) -> None:
    """Add a DAG to your favourites, or take it off them."""
    with call.store.write() as db:
        operations.set_favorite(db, call.by, dag_id, call.route.endswith("/favorite"))


@router.route("GET", "/dags/{dag_id}/tasks")
def get_tasks(call: Call, dag_id: str, order_by: str = "task_id") -> Tasks:
    with call.store.read() as db:
        tasks = definitions.tasks(db, dag_id, order_by)
    return Tasks(tasks, len(tasks))


@router.route("GET", "/dags/{dag_id}/tasks/{task_id}")
def get_task(call: Call, dag_id: str, task_id: str, version_number: Int32 | None = None) -> Task:
    with call.store.read() as db:
        return definitions.task(db, dag_id, task_id, version_number)


@router.route("GET", "/dags/{dag_id}/dagVersions", lists=VERSIONS)
def get_dag_versions(call: Call, dag_id: str, search: Search) -> Versions:
    with call.store.read() as db:
        dags.require(db, dag_id)
        return Versions(*VERSIONS.page(db, search.within(dag_id=dag_id))[:2])


@router.route("GET", "/dags/{dag_id}/dagVersions/{version_number}")
def get_dag_version(call: Call, dag_id: str, version_number: Int32) -> DagVersion:
    with call.store.read() as db:
        version = VERSIONS.first(db, dag_id=dag_id, version_number=version_number)
    if version is None or version.dag_id != dag_id:
        raise versions.unknown_version(dag_id, version_number)
    return version


@router.route("GET", "/dags/{dag_id}/dagVersions/diff")
def get_dag_version_diff(
    call: Call,
    dag_id: str,
    base_version_number: Int32,
    target_version_number: Int32,
    max_changes: Annotated[int, Meta(ge=1, le=5000)] = 500,
) -> VersionDiff:
    """Each setting, task and file that differs, under its JSON pointer."""
    with call.store.read() as db:
        base, target = (versions.numbered(db, dag_id, n) for n in (base_version_number, target_version_number))
    return differences.between(base, target, max_changes, call.settings.core.sensitive_words)


@router.route("GET", "/dagSources/{dag_id}")
def get_dag_source(call: Call, dag_id: str, version_number: Int32 | None = None) -> DagSource | PlainTextResponse:
    with call.store.read() as db:
        source = versions.source(db, dag_id, version_number)
    return (
        PlainTextResponse(source.content) if call.request.headers.get("accept", "").startswith("text/plain") else source
    )


@router.route("PUT", "/parseDagFile/{file_token}", status=201)
def reparse_dag_file(call: Call, file_token: str) -> None:
    with call.store.write() as db:
        dag = DAGS.first(db, file=files.file_of(file_token))
        if dag is None:
            raise NotFound("no DAG comes from this file: take the token from a DAG's file_token")
        operations.request_parse(db, call.by, dag.dag_id)


@router.route("GET", "/dagTags", lists=TAGS)
def get_dag_tags(call: Call, search: Search) -> Tags:
    with call.store.read() as db:
        return Tags(*TAGS.page(db, search)[:2])


@router.route("GET", "/dagWarnings", lists=WARNINGS)
def list_dag_warnings(call: Call, search: Search) -> Warnings:
    with call.store.read() as db:
        return Warnings(*WARNINGS.page(db, search)[:2])


@router.route("GET", "/dagStats")
def get_dag_stats(call: Call, dag_ids: list[str] | None = None) -> Stats:
    with call.store.read() as db:
        stats = runs.stats(db, dag_ids or [])
    return Stats(stats, len(stats))
