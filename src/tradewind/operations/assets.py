"""Posting assets' events, withdrawing those that are queued, and finding what produces an asset."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.assets import AssetDef, Emission
from tradewind.model.errors import Conflict, NotFound
from tradewind.operations import audit
from tradewind.operations.audit import Actor
from tradewind.store import assets, notices, rights
from tradewind.store import tables as t

_delivery, _event, _use = t.asset_delivery.c, t.asset_event.c, t.asset_use.c


def unknown(asset_id: int) -> NotFound:
    return NotFound(f"there is no asset with the id {asset_id}: see `tradewind assets list --columns id,name,uri`")


def _stored(db: Connection, asset_id: int) -> AssetDef:
    row = db.execute(sa.select(t.asset).where(t.asset.c.id == asset_id)).first()
    if row is None:
        raise unknown(asset_id)
    return AssetDef(row.name, row.uri, row.group, row.extra)


def post_event(db: Connection, by: Actor, asset_id: int, extra: dict[str, Any]) -> int:
    asset = _stored(db, asset_id)
    event_id = assets.emit(db, Emission(asset, extra), datetime.now(UTC))
    assert event_id is not None
    audit.record(db, by, "create_asset_event", asset=asset.name, event_id=event_id)
    return event_id


def withdraw_queued(
    db: Connection, by: Actor, *, dag_id: str | None = None, asset_id: int | None = None, before: datetime | None = None
) -> None:
    """The events stay on record, but no longer count toward their consumers' next runs."""
    events = sa.select(_event.id).where(_event.id == _delivery.event_id)
    if asset_id is not None:
        events = events.where(_event.asset_id == asset_id)
    if before is not None:
        events = events.where(_event.timestamp < before)
    withdrawal = t.asset_delivery.delete().where(_delivery.dag_run_id.is_(None), events.exists())
    if dag_id is not None:
        withdrawal = withdrawal.where(_delivery.dag_id == dag_id)
    if not (readable := rights.readable(db)).is_everything:
        among = _delivery.dag_id.in_(readable.ids)
        withdrawal = withdrawal.where(~among if readable.all_but else among)
    consumers = db.scalars(withdrawal.returning(_delivery.dag_id)).all()
    if not consumers:
        raise NotFound("no such asset event is queued: a run may have taken it already")
    for consumer, count in Counter(consumers).items():
        audit.record(db, by, "delete_asset_queued_events", consumer, asset_id=asset_id, count=count)
    notices.post(db, "assets", sorted(set(consumers)))


def producer(db: Connection, asset_id: int) -> str:
    """The one DAG whose run materializes an asset."""
    asset = _stored(db, asset_id)
    uses = [("asset", str(asset_id)), ("name", asset.name), ("uri", asset.uri)]
    query = sa.select(_use.dag_id).distinct().join(t.dag).where(~t.dag.c.is_stale, _use.role == "outlet")
    dag_ids = sorted(db.scalars(query.where(sa.tuple_(_use.by, _use.value).in_(uses))))
    if not dag_ids:
        raise NotFound(f"no DAG produces the asset {asset.name!r}: name it among a task's outlets, or post an event")
    if len(dag_ids) > 1:
        readable = rights.readable(db)
        names = ", ".join(dag_id if dag_id in readable else "(hidden)" for dag_id in dag_ids)
        raise Conflict(f"the DAGs {names} all produce the asset {asset.name!r}: trigger one of them")
    return str(dag_ids[0])
