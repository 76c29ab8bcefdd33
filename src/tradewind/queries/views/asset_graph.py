"""Assets, what produces them, and what each of their consumers still waits for."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.assets import AssetCondition, AssetDef, AssetEvent, AssetRef, AssetsAll
from tradewind.queries import visibility
from tradewind.queries.assets import ASSETS
from tradewind.rules.assets import is_about, is_met
from tradewind.store import assets, dags, rights
from tradewind.store import tables as t

_d = t.dag.c


class Producer(Struct):
    dag_id: str
    task_id: str


class AssetNode(Struct):
    id: int
    name: str
    uri: str
    group: str
    last_event: datetime | None
    producers: list[Producer]
    consumers: list[str]


class Need(Struct):
    """A consumer's condition: one asset, or all or any of its parts."""

    kind: Literal["asset", "all", "any"]
    met: bool
    name: str = ""
    # When the asset's oldest unused event came.
    since: datetime | None = None
    parts: "list[Need]" = []


class Consumer(Struct):
    dag_id: str
    is_paused: bool
    need: Need


class AssetGraph(Struct):
    assets: list[AssetNode]
    consumers: list[Consumer]


def asset_graph(db: Connection) -> AssetGraph:
    scheduled = sa.select(_d.dag_id, _d.is_paused, _d.version_id).where(_d.has_asset_schedule, ~_d.is_stale)
    scheduled = scheduled.where(visibility.shown(db, _d.dag_id))
    consumers = [
        Consumer(dag_id, is_paused, _need(condition, assets.samples(db, dag_id)))
        for dag_id, is_paused, version_id in db.execute(scheduled.order_by(_d.dag_id)).all()
        if (condition := dags.version(db, version_id).dag.asset_condition)
    ]
    readable = rights.readable(db)
    nodes = [
        AssetNode(
            asset.id,
            asset.name,
            asset.uri,
            asset.group,
            asset.last_asset_event.timestamp,
            [Producer(task.dag_id, task.task_id) for task in asset.producing_tasks if task.dag_id in readable],
            sorted({dag.dag_id for dag in asset.scheduled_dags if dag.dag_id in readable}),
        )
        for asset in ASSETS.all(db, only_active=True)
    ]
    return AssetGraph(sorted(nodes, key=lambda node: node.name), consumers)


def _need(condition: AssetCondition, events: list[AssetEvent]) -> Need:
    met = is_met(condition, events)
    if isinstance(condition, AssetDef | AssetRef):
        since = min((event.timestamp for event in events if is_about(event, condition)), default=None)
        return Need("asset", met, condition.name if isinstance(condition, AssetDef) else condition.value, since)
    parts = [_need(part, events) for part in condition.parts]
    return Need("all" if isinstance(condition, AssetsAll) else "any", met, parts=parts)
