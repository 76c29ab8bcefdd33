"""Assets, their aliases and their events."""

from datetime import datetime
from typing import Any, TypeVar

from msgspec import Struct

from tradewind.api import inputs
from tradewind.api.inputs import AwareMoment
from tradewind.api.routes.runs import Trigger, create_run
from tradewind.api.routing import Call, Router
from tradewind.model.errors import NotFound
from tradewind.model.states import RunType
from tradewind.operations import assets as operations
from tradewind.queries import asset_events
from tradewind.queries.asset_events import EVENTS, Event, QueuedEvent
from tradewind.queries.assets import ALIASES, ASSETS, Alias, Asset
from tradewind.queries.filters import Int64
from tradewind.queries.listing import Search
from tradewind.queries.masking import masked
from tradewind.queries.runs import Run

router = Router()
_BY_ASSET, _BY_DAG = "/assets/{asset_id}/queuedEvents", "/dags/{dag_id}/assets/queuedEvents"
_BY_BOTH = "/dags/{dag_id}/assets/{asset_id}/queuedEvents"
WithExtra = TypeVar("WithExtra", Asset, Event)


class EventBody(inputs.Body):
    asset_id: Int64
    extra: dict[str, Any] | None = None
    partition_key: str | None = None
    access_control: dict[str, Any] | None = None


class Materialize(Trigger, kw_only=True):
    logical_date: AwareMoment | None = None


class Assets(Struct):
    assets: list[Asset]
    total_entries: int


class Aliases(Struct):
    asset_aliases: list[Alias]
    total_entries: int


class Events(Struct):
    asset_events: list[Event]
    total_entries: int


class QueuedEvents(Struct):
    queued_events: list[QueuedEvent]
    total_entries: int


def _shown(call: Call, items: list[WithExtra]) -> list[WithExtra]:
    for item in items:
        item.extra = masked(item.extra, call.settings.core.sensitive_words)
    return items


@router.route("GET", "/assets", lists=ASSETS)
def get_assets(call: Call, search: Search, only_active: bool = True) -> Assets:
    with call.store.read() as db:
        page = ASSETS.page(db, search.within(only_active=only_active))
    return Assets(_shown(call, page.items), page.total)


@router.route("GET", "/assets/{asset_id}")
def get_asset(call: Call, asset_id: Int64) -> Asset:
    with call.store.read() as db:
        for asset in _shown(call, ASSETS.all(db, id=asset_id)):
            return asset
    raise operations.unknown(asset_id)


@router.route("GET", "/assets/aliases", lists=ALIASES)
def get_asset_aliases(call: Call, search: Search) -> Aliases:
    with call.store.read() as db:
        return Aliases(*ALIASES.page(db, search)[:2])


@router.route("GET", "/assets/aliases/{asset_alias_id}")
def get_asset_alias(call: Call, asset_alias_id: Int64) -> Alias:
    with call.store.read() as db:
        if alias := ALIASES.first(db, id=asset_alias_id):
            return alias
    raise NotFound(f"there is no asset alias with the id {asset_alias_id}: see `tradewind assets list --alias`")


@router.route("GET", "/assets/events", lists=EVENTS)
def get_asset_events(call: Call, search: Search) -> Events:
    with call.store.read() as db:
        page = EVENTS.page(db, search)
    return Events(_shown(call, page.items), page.total)


@router.route("POST", "/assets/events")
def create_asset_event(call: Call, body: EventBody) -> Event:
    inputs.refuse_unsupported(body, "partition_key", "access_control")
    # As in Airflow, an event that is posted with no extra at all is not marked.
    extra = {} if body.extra is None else body.extra | {"from_rest_api": True}
    get_asset(call, body.asset_id)
    with call.store.write() as db:
        return _shown(call, EVENTS.all(db, id=operations.post_event(db, call.by, body.asset_id, extra)))[0]


@router.route("GET", "/dags/{dag_id}/dagRuns/{dag_run_id}/upstreamAssetEvents")
def get_upstream_asset_events(call: Call, dag_id: str, dag_run_id: str) -> Events:
    with call.store.read() as db:
        events = asset_events.upstream_of(db, dag_id, dag_run_id)
    return Events(_shown(call, events), len(events))


@router.route("POST", "/assets/{asset_id}/materialize")
def materialize_asset(call: Call, asset_id: Int64, body: Materialize) -> Run:
    get_asset(call, asset_id)
    with call.store.read() as db:
        dag_id = operations.producer(db, asset_id)
    call.require("edit", dag_id)
    return create_run(call, dag_id, body, RunType.ASSET_MATERIALIZATION)


@router.route("GET", _BY_ASSET, _BY_DAG)
def get_queued_events(
    call: Call, dag_id: str | None = None, asset_id: Int64 | None = None, before: datetime | None = None
) -> QueuedEvents:
    with call.store.read() as db:
        found = asset_events.queued(db, dag_id=dag_id, asset_id=asset_id, before=before)
    return QueuedEvents(found, len(found))


@router.route("GET", _BY_BOTH)
def get_dag_asset_queued_event(call: Call, dag_id: str, asset_id: Int64, before: datetime | None = None) -> QueuedEvent:
    for event in get_queued_events(call, dag_id, asset_id, before).queued_events:
        return event
    raise NotFound(f"no event of asset {asset_id} is queued for DAG {dag_id!r}: see `tradewind why {dag_id}`")


@router.route("DELETE", _BY_ASSET, _BY_DAG, _BY_BOTH)
def delete_queued_events(
    call: Call, dag_id: str | None = None, asset_id: Int64 | None = None, before: datetime | None = None
) -> None:
    with call.store.write() as db:
        operations.withdraw_queued(db, call.by, dag_id=dag_id, asset_id=asset_id, before=before)
