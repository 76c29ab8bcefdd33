"""DAGs, datasets, Variables, Connections and pools."""

from datetime import timedelta
from typing import Any

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from tradewind.api import inputs
from tradewind.api.inputs import Count
from tradewind.api.routes import assets, connections, dags, installation, pools, variables
from tradewind.api.routes.v1.shapes import (
    ConnectionV1,
    CreatedRunV1,
    DagV1,
    DatasetEventV1,
    DatasetV1,
    made,
    translated,
)
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Conflict, NotFound
from tradewind.queries.asset_events import EVENTS, Event
from tradewind.queries.assets import ASSETS
from tradewind.queries.dags import DAGS, IMPORT_ERRORS, Dag
from tradewind.queries.filters import Int64
from tradewind.queries.listing import Search
from tradewind.queries.resources import CONNECTIONS, POOLS, VARIABLES, Pool
from tradewind.store.dags import latest_version

router = Router("/api/v1")
_VARIABLE, _CONNECTION, _POOL = (
    "/variables/{variable_key:path}",
    "/connections/{connection_id}",
    "/pools/{pool_name:path}",
)

# These have kept their shapes.
router.route("GET", "/health", needs="public")(installation.get_health)
router.route("GET", "/version", needs="public")(installation.get_version)
router.route("GET", "/importErrors", lists=IMPORT_ERRORS)(installation.get_import_errors)
router.route("GET", _VARIABLE)(variables.get_variable)
router.route("POST", "/variables")(variables.post_variable)
router.route("PATCH", _VARIABLE)(variables.patch_variable)
router.route("DELETE", _VARIABLE)(variables.delete_variable)
router.route("DELETE", _CONNECTION)(connections.delete_connection)
router.route("GET", _POOL)(pools.get_pool)
router.route("POST", "/pools")(pools.post_pool)
router.route("DELETE", _POOL)(pools.delete_pool)


class ConnectionPatchV1(connections.ConnectionBody):
    connection_id: str = ""
    conn_type: str | UnsetType = UNSET  # type: ignore[assignment]


class PoolPatchV1(pools.PoolPatch):
    name: str | None = None


class EventBodyV1(inputs.Body):
    dataset_uri: str
    extra: dict[str, Any] | None = None


class DagsV1(Struct):
    dags: list[DagV1]
    total_entries: int


class ConnectionsV1(Struct):
    connections: list[ConnectionV1]
    total_entries: int


class DatasetsV1(Struct):
    datasets: list[DatasetV1]
    total_entries: int


class DatasetEventsV1(Struct):
    dataset_events: list[DatasetEventV1]
    total_entries: int


def _dag(call: Call, dag: Dag) -> DagV1:
    with call.store.read() as db:
        delta = getattr(latest_version(db, dag.dag_id).dag.schedule, "delta", None)
    schedule: Any = dag.timetable_summary and {"__type": "CronExpression", "value": dag.timetable_summary}
    if isinstance(delta, timedelta):
        schedule = {"__type": "TimeDelta"} | {
            unit: getattr(delta, unit) for unit in ("days", "seconds", "microseconds")
        }
    return made(
        DagV1,
        dag,
        is_active=not dag.is_stale,
        schedule_interval=schedule,
        tags=[{"name": tag.name} for tag in dag.tags],
        next_dagrun=dag.next_dagrun_logical_date,
        next_dagrun_create_after=dag.next_dagrun_run_after,
    )


@router.route("GET", "/dags", lists=DAGS)
def get_dags(call: Call, search: Search, limit: Count = 100, only_active: bool = True) -> DagsV1:
    page = dags.get_dags(call, translated(call, search, limit), only_active)
    return DagsV1([_dag(call, dag) for dag in page.dags], page.total_entries)


@router.route("PATCH", "/dags", lists=DAGS)
def patch_dags(call: Call, body: dags.DagPatch, search: Search, limit: Count = 100, only_active: bool = True) -> DagsV1:
    page = dags.patch_dags(call, body, translated(call, search, limit), only_active)
    return DagsV1([_dag(call, dag) for dag in page.dags], page.total_entries)


@router.route("GET", "/dags/{dag_id}")
def get_dag(call: Call, dag_id: str) -> DagV1:
    return _dag(call, dags.get_dag(call, dag_id))


@router.route("PATCH", "/dags/{dag_id}")
def patch_dag(call: Call, dag_id: str, body: dags.DagPatch, update_mask: list[str] | None = None) -> DagV1:
    return _dag(call, dags.patch_dag(call, dag_id, body, update_mask))


@router.route("GET", "/datasets", lists=ASSETS)
def get_datasets(call: Call, search: Search, limit: Count = 100) -> DatasetsV1:
    page = assets.get_assets(call, translated(call, search, limit))
    return DatasetsV1(
        [made(DatasetV1, each, consuming_dags=each.scheduled_dags) for each in page.assets], page.total_entries
    )


def _event(event: Event) -> DatasetEventV1:
    runs = [made(CreatedRunV1, run, logical_date=run.logical_date or event.timestamp) for run in event.created_dagruns]
    return made(DatasetEventV1, event, dataset_id=event.asset_id, dataset_uri=event.uri, created_dagruns=runs)


@router.route("GET", "/datasets/events", lists=EVENTS)
def get_dataset_events(
    call: Call, search: Search, limit: Count = 100, dataset_id: Int64 | None = None
) -> DatasetEventsV1:
    page = assets.get_asset_events(call, translated(call, search, limit, asset_id=dataset_id))
    return DatasetEventsV1(list(map(_event, page.asset_events)), page.total_entries)


@router.route("POST", "/datasets/events")
def create_dataset_event(call: Call, body: EventBodyV1) -> DatasetEventV1:
    # An asset's URI may have gained a slash that its author did not write.
    found = assets.get_assets(call, Search({"uri": [body.dataset_uri, body.dataset_uri + "/"]})).assets
    found = [each for each in found if each.uri == body.dataset_uri] or found
    if not found:
        raise NotFound(f"no dataset has the URI {body.dataset_uri!r}: see `tradewind assets list`")
    if len(found) > 1:
        raise Conflict(f"several assets have the URI {body.dataset_uri!r}: post to /api/v2/assets/events by id")
    return _event(assets.create_asset_event(call, assets.EventBody(asset_id=found[0].id, extra=body.extra or {})))


@router.route("GET", "/variables", lists=VARIABLES)
def get_variables(call: Call, search: Search, limit: Count = 100) -> variables.Variables:
    return variables.get_variables(call, translated(call, search, limit))


def _connection(shown: connections.ShownConnection) -> ConnectionV1:
    return made(ConnectionV1, shown, conn_type=shown.conn_type or "")


@router.route("GET", "/connections", lists=CONNECTIONS)
def get_connections(call: Call, search: Search, limit: Count = 100) -> ConnectionsV1:
    page = connections.get_connections(call, translated(call, search, limit))
    return ConnectionsV1(list(map(_connection, page.connections)), page.total_entries)


@router.route("GET", _CONNECTION)
def get_connection(call: Call, connection_id: str) -> ConnectionV1:
    return _connection(connections.get_connection(call, connection_id))


@router.route("POST", "/connections")
def post_connection(call: Call, body: connections.ConnectionBody) -> ConnectionV1:
    return _connection(connections.post_connection(call, body))


@router.route("PATCH", _CONNECTION)
def patch_connection(
    call: Call, connection_id: str, body: ConnectionPatchV1, update_mask: list[str] | None = None
) -> ConnectionV1:
    body = replace(body, connection_id=body.connection_id or connection_id)
    return _connection(connections.patch_connection(call, connection_id, body, update_mask))


@router.route("GET", "/pools", lists=POOLS)
def get_pools(call: Call, search: Search, limit: Count = 100) -> pools.Pools:
    return pools.get_pools(call, translated(call, search, limit))


@router.route("PATCH", _POOL)
def patch_pool(call: Call, pool_name: str, body: PoolPatchV1, update_mask: list[str] | None = None) -> Pool:
    return pools.patch_pool(call, pool_name, replace(body, pool=body.name), update_mask)
