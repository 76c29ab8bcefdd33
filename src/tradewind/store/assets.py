"""Assets, their events, and each consumer's queue of them."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec.structs import replace
from sqlalchemy import Connection

from tradewind.model.assets import AssetCondition, AssetDef, AssetEvent, AssetRef, Emission
from tradewind.model.dag import DagDef
from tradewind.model.jobs import Announce
from tradewind.model.runs import InstanceInfo
from tradewind.rules.assets import is_about
from tradewind.store import announcements, notices
from tradewind.store import tables as t
from tradewind.store.statements import Prepared, binds, upsert

_a, _e, _use = t.asset.c, t.asset_event.c, t.asset_use.c
_SOURCE = ["source_dag_id", "source_run_id", "source_task_id", "source_map_index"]
_FIND = Prepared(lambda _: sa.select(_a.id).where(_a.name == sa.bindparam("name"), _a.uri == sa.bindparam("uri")))
_ADD_EVENT = Prepared(
    lambda _: (
        t.asset_event.insert()
        .values(binds(t.asset_event, ["asset_id", "timestamp", "extra", *_SOURCE]))
        .returning(_e.id)
    )
)
_CONSUMERS = Prepared(
    lambda _: (
        sa.select(_use.dag_id)
        .join(t.dag, t.dag.c.dag_id == _use.dag_id)
        .where(_use.by == sa.bindparam("by"), _use.value == sa.bindparam("value"), _use.role == "schedule")
        # As in Airflow, a paused DAG misses what happens meanwhile. One whose file is away for a moment does not.
        .where(~t.dag.c.is_paused, ~t.dag.c.is_draining)
    )
)
_DELIVER = Prepared(lambda _: t.asset_delivery.insert().values(binds(t.asset_delivery, ["dag_id", "event_id"])))
_delivery = t.asset_delivery.c
_CONSUME = Prepared(
    lambda _: (
        t.asset_delivery.update()
        .where(_delivery.dag_id == sa.bindparam("the_dag"), _delivery.event_id == sa.bindparam("the_event"))
        .values(binds(t.asset_delivery, ["dag_run_id"]))
    )
)
_WAITING = (_delivery.dag_id == sa.bindparam("dag_id"), _delivery.dag_run_id.is_(None))
_alias = t.asset_event_alias.c
_SAMPLES = Prepared(
    lambda _: (
        sa.select(sa.func.min(_e.id), sa.func.min(_e.timestamp), _a.name, _a.uri, _alias.alias)
        .select_from(t.asset_delivery.join(t.asset_event).join(t.asset).outerjoin(t.asset_event_alias))
        .where(*_WAITING)
        .group_by(_a.name, _a.uri, _alias.alias)
    )
)
_QUEUE = sa.select(_e.id, _e.timestamp).join(t.asset_delivery).where(*_WAITING).order_by(_delivery.event_id)
_WHOLE_QUEUE = Prepared(lambda _: _QUEUE)
_HEAD_OF_QUEUE = Prepared(lambda _: _QUEUE.limit(1))


class Queued(NamedTuple):
    id: int
    timestamp: datetime


def leaves(condition: AssetCondition | None) -> Iterator[AssetDef | AssetRef]:
    if isinstance(condition, AssetDef | AssetRef):
        yield condition
    elif condition:
        for part in condition.parts:
            yield from leaves(part)


def record_uses(db: Connection, dag: DagDef, now: datetime) -> None:
    """Replace what is known of how this DAG mentions assets, and create those that it defines."""
    mentions = [("", "schedule", leaf) for leaf in leaves(dag.asset_condition)]
    for task in dag.tasks:
        mentions += [(task.task_id, "outlet", asset) for asset in task.outlets]
        mentions += [(task.task_id, "inlet", asset) for asset in task.inlets]
    db.execute(t.asset_use.delete().where(_use.dag_id == dag.dag_id))
    # As in Airflow, a queued event goes once the DAG is no longer scheduled on its asset.
    if unwanted := [
        {"dag_id": dag.dag_id, "event": event.id}
        for event in (queued(db, dag.dag_id) if queue_of(db, dag.dag_id, whole=False) else ())
        if not any(is_about(event, leaf) for leaf in leaves(dag.asset_condition))
    ]:
        db.execute(t.asset_delivery.delete().where(*_WAITING, _delivery.event_id == sa.bindparam("event")), unwanted)
    for task_id, role, asset in mentions:
        if isinstance(asset, AssetDef):
            by, value = "asset", str(define(db, asset, now, describes=bool(asset.extra) or asset.group != "asset"))
        else:
            by, value = asset.by, asset.value
        if by == "alias" and db.execute(upsert(db, t.asset_alias).returning(t.asset_alias.c.id), {"name": value}).all():
            announcements.post(db, Announce(topic="alias", about=value))
        use = {"dag_id": dag.dag_id, "task_id": task_id, "role": role, "by": by, "value": value, "created_at": now}
        db.execute(upsert(db, t.asset_use), use)


def define(db: Connection, asset: AssetDef, now: datetime, *, describes: bool = False) -> int:
    """The asset's id, creating it if need be. A bare mention does not erase the group and extra that another gave."""
    key = {"name": asset.name, "uri": asset.uri}
    if not (rows := _FIND.rows(db, **key)):
        announcements.post(db, Announce(topic="asset", about=replace(asset, watchers=())))
    if describes or not rows:
        statement = upsert(db, t.asset, ["group", "extra", "updated_at"] if describes else [], on=key)
        db.execute(statement, key | {"group": asset.group, "extra": asset.extra, "created_at": now, "updated_at": now})
        rows = _FIND.rows(db, **key)
    return int(rows[0][0])


def resolve(db: Connection, ref: AssetRef) -> AssetDef | None:
    if ref.by == "alias":
        return None
    in_use = sa.exists().where(_use.by == "asset", _use.value == sa.cast(_a.id, sa.Text))
    row = db.execute(sa.select(t.asset).where(_a[ref.by] == ref.value).order_by(in_use.desc(), _a.id.desc())).first()
    return AssetDef(row.name, row.uri, row.group, row.extra) if row else None


def emit(db: Connection, emission: Emission, now: datetime, source: InstanceInfo | None = None) -> int | None:
    """Record an event and queue it for each consumer. None if it refers to an asset that nothing defines."""
    asset = emission.asset if isinstance(emission.asset, AssetDef) else resolve(db, emission.asset)
    if asset is None:
        return None
    asset_id = define(db, asset, now)
    origin = (source.dag_id, source.run_id, source.task_id, source.map_index) if source else (None, None, None, -1)
    values = dict(zip(_SOURCE, origin, strict=True))
    ((event_id,),) = _ADD_EVENT.rows(db, asset_id=asset_id, timestamp=now, extra=emission.extra, **values)
    names = [("asset", str(asset_id)), ("name", asset.name), ("uri", asset.uri)]
    for alias in emission.aliases:
        db.execute(upsert(db, t.asset_event_alias), {"event_id": event_id, "alias": alias})
        names.append(("alias", alias))
    consumers = sorted({dag_id for by, value in names for (dag_id,) in _CONSUMERS.rows(db, by=by, value=value)})
    _DELIVER.run(db, [{"dag_id": dag_id, "event_id": event_id} for dag_id in consumers])
    notices.post(db, "assets", consumers)
    if "event" in announcements.heard(db):
        (event,) = read_events(db, select_events().where(_e.id == event_id))
        announcements.post(db, Announce(topic="event", event=event))
    return int(event_id)


def select_events() -> sa.Select[Any]:
    return sa.select(t.asset_event, _a.name, _a.uri, _a.group, _a.extra.label("asset_extra")).join(t.asset)


def read_events(db: Connection, query: sa.Select[Any]) -> list[AssetEvent]:
    """Run a refinement of `select_events`."""
    rows = db.execute(query).all()
    aliases: dict[int, tuple[str, ...]] = {}
    if rows:
        chosen = t.asset_event_alias.c.event_id.in_(sa.select(query.subquery().c.id))
        for event_id, alias in db.execute(sa.select(t.asset_event_alias).where(chosen)):
            aliases[event_id] = (*aliases.get(event_id, ()), alias)
    return [
        AssetEvent(
            id=row.id,
            asset=AssetDef(row.name, row.uri, row.group, row.asset_extra),
            timestamp=row.timestamp,
            extra=row.extra,
            aliases=aliases.get(row.id, ()),
            **{name: getattr(row, name) for name in _SOURCE},
        )
        for row in rows
    ]


def taken_by(db: Connection, run: int) -> list[AssetEvent]:
    return read_events(db, select_events().join(t.asset_delivery).where(_delivery.dag_run_id == run).order_by(_e.id))


def queued(db: Connection, dag_id: str, limit: int | None = None) -> list[AssetEvent]:
    query = select_events().join(t.asset_delivery).where(_delivery.dag_id == dag_id, _delivery.dag_run_id.is_(None))
    return read_events(db, query.order_by(_e.id).limit(limit))


def samples(db: Connection, dag_id: str) -> list[AssetEvent]:
    """The first queued event of each asset and alias, without its extra or source: enough to judge a condition."""
    return [
        AssetEvent(id=event, timestamp=at, asset=AssetDef(name, uri), extra={}, aliases=(alias,) if alias else ())
        for event, at, name, uri, alias in _SAMPLES.rows(db, dag_id=dag_id)
    ]


def queue_of(db: Connection, dag_id: str, *, whole: bool) -> list[Queued]:
    """The DAG's queued events, oldest first, or just the oldest."""
    return [Queued(*row) for row in (_WHOLE_QUEUE if whole else _HEAD_OF_QUEUE).rows(db, dag_id=dag_id)]


def missed(dag: DagDef) -> Iterator[sa.Select[Any]]:
    """For each of the DAG's assets, the ids of the events that it has never been given."""
    given = sa.exists().where(_delivery.dag_id == dag.dag_id, _delivery.event_id == _e.id)
    events = sa.select(_e.id).select_from(t.asset_event.join(t.asset)).where(~given)
    for leaf in leaves(dag.asset_condition):
        if isinstance(leaf, AssetDef):
            yield events.where(_a.name == leaf.name, _a.uri == leaf.uri)
        elif leaf.by == "alias":
            yield events.join(t.asset_event_alias).where(_alias.alias == leaf.value)
        else:
            yield events.where(_a[leaf.by] == leaf.value)


def queue_missed(db: Connection, dag: DagDef) -> None:
    for events in missed(dag):
        rows = events.add_columns(sa.literal(dag.dag_id))
        db.execute(t.asset_delivery.insert().from_select(["event_id", "dag_id"], rows))


def consume(db: Connection, dag_id: str, events: Iterable[AssetEvent | Queued], run: int) -> None:
    _CONSUME.run(db, [{"the_dag": dag_id, "the_event": event.id, "dag_run_id": run} for event in events])
