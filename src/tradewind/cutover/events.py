"""Importing asset events, which runs took them, and which are still queued."""

import itertools
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.cutover.records import EVENT_SOURCE, Event, Source
from tradewind.model.assets import AssetDef
from tradewind.store import assets
from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.statements import Prepared, upsert

_e, _d, _r = t.asset_event.c, t.asset_delivery.c, t.dag_run.c
_AT = Prepared(
    lambda _: sa.select(_e.id, *_e[EVENT_SOURCE]).where(
        _e.asset_id == sa.bindparam("asset"), _e.timestamp == sa.bindparam("at")
    )
)
_RUN = Prepared(lambda _: sa.select(_r.id).where(_r.dag_id == sa.bindparam("dag"), _r.run_id == sa.bindparam("run")))


def bring(
    store: Store, source: Source, dag_ids: Collection[str], consumers: list[str], since: datetime | None, dry_run: bool
) -> int:
    """Returns how many events were new. `consumers` are those of the DAGs that are scheduled on assets."""
    queues: dict[tuple[str, tuple[str, str]], list[datetime]] = defaultdict(list)
    for dag_id in consumers:
        for asset, at in source.queue(dag_id):
            queues[dag_id, asset].append(at)
    queued, new = {asset for _, asset in queues}, 0

    def is_wanted(event: Event) -> bool:
        if event.asset in queued or any(dag_id in dag_ids for dag_id, _ in event.consumers):
            return True
        producer = event.source["source_dag_id"]
        return (producer is None or producer in dag_ids) and not (since and event.timestamp < since)

    events = filter(is_wanted, source.events())
    while batch := list(itertools.islice(events, 500)):
        with store.read() if dry_run else store.write() as db:
            new += _store(db, batch, dag_ids, consumers, dry_run)
    if not dry_run:
        with store.write() as db:
            for (dag_id, asset), times in queues.items():
                _queue(db, dag_id, asset, times)
    return new


def _store(db: Connection, batch: list[Event], dag_ids: Collection[str], consumers: list[str], dry_run: bool) -> int:
    """An event is known by its asset, time and source."""
    asset_ids, ids, taken, new = dict[tuple[str, str], int | None](), [], [], 0
    for event in batch:
        if event.asset not in asset_ids:
            name, uri = event.asset
            found = db.scalar(sa.select(t.asset.c.id).filter_by(name=name, uri=uri))
            asset_ids[event.asset] = found if dry_run else assets.define(db, AssetDef(name, uri), event.timestamp)
        asset_id, source = asset_ids[event.asset], event.source
        if source["source_map_index"] is None:
            source["source_map_index"] = -1
        same_time = _AT.rows(db, asset=asset_id, at=event.timestamp)
        event_id = next((row[0] for row in same_time if list(row[1:]) == list(source.values())), None)
        new += event_id is None
        if dry_run:
            continue
        if event_id is None:
            row = source | {"asset_id": asset_id, "timestamp": event.timestamp, "extra": event.extra}
            event_id = db.scalar(t.asset_event.insert().returning(_e.id), row)
        ids.append(event_id)
        for alias in event.aliases:
            db.execute(upsert(db, t.asset_event_alias), {"event_id": event_id, "alias": alias})
        for dag_id, run_id in event.consumers:
            runs = _RUN.rows(db, dag=dag_id, run=run_id) if dag_id in dag_ids else []
            taken += [{"dag_id": dag_id, "event_id": event_id, "dag_run_id": run} for (run,) in runs]
    if ids:  # What is still queued in Airflow is queued again afterwards.
        db.execute(
            t.asset_delivery.delete().where(_d.event_id.in_(ids), _d.dag_id.in_(consumers), _d.dag_run_id.is_(None))
        )
    if taken:
        db.execute(upsert(db, t.asset_delivery), taken)
    return new


def _queue(db: Connection, dag_id: str, asset: tuple[str, str], times: list[datetime]) -> None:
    """Airflow queues an asset just after its event: once for the first of them or, from 3.4, once for each."""
    of_asset = _e.asset_id.in_(sa.select(t.asset.c.id).filter_by(name=asset[0], uri=asset[1]))
    earlier = sa.select(_e.timestamp).where(of_asset, _e.timestamp <= min(times)).order_by(_e.timestamp.desc())
    latest = sa.select(_e.timestamp).where(of_asset).order_by(_e.timestamp.desc()).offset(len(times) - 1)
    first = min(filter(None, [db.scalar(earlier.limit(1)), db.scalar(latest.limit(1))]), default=min(times))
    pending = db.scalars(sa.select(_e.id).where(of_asset, _e.timestamp >= first)).all()
    if pending:
        db.execute(upsert(db, t.asset_delivery), [{"dag_id": dag_id, "event_id": event} for event in pending])
