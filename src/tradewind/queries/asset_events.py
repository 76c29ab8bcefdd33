"""Assets' events, and those that are queued for a DAG."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.errors import Invalid, unknown_run
from tradewind.queries import filters as f
from tradewind.queries import visibility
from tradewind.queries.ids import REGION, as_uuid, instance_key
from tradewind.queries.listing import Listing
from tradewind.queries.sql import JsonHolds
from tradewind.store import tables as t

_a, _e, _r, _ti, _delivery = t.asset.c, t.asset_event.c, t.dag_run.c, t.task_instance.c, t.asset_delivery.c
_RUN_FIELDS = (
    "run_id", "dag_id", "logical_date", "start_date", "end_date", "state", "data_interval_start", "data_interval_end",
)  # fmt: skip
_PER_STATEMENT = 500


class CreatedRun(Struct, kw_only=True):
    run_id: str
    dag_id: str
    logical_date: datetime | None
    start_date: datetime | None
    end_date: datetime | None
    state: str
    data_interval_start: datetime | None
    data_interval_end: datetime | None
    partition_key: str | None = None
    # The event was the last of those that the run took.
    triggering: bool


class Event(Struct, kw_only=True):
    id: int
    asset_id: int
    uri: str
    name: str
    group: str
    extra: dict[str, Any]
    source_task_id: str | None
    source_dag_id: str | None
    source_run_id: str | None
    source_map_index: int
    source_task_instance_id: str | None = None
    source_region_id: str | None = None
    source_region_index: int | None = None
    created_dagruns: list[CreatedRun] = []
    timestamp: datetime
    partition_key: str | None = None


class QueuedEvent(Struct):
    dag_id: str
    asset_id: int
    created_at: datetime
    dag_display_name: str


_SOURCE_RUN = (_r.dag_id == _e.source_dag_id) & (_r.run_id == _e.source_run_id)
_SOURCE = (_ti.dag_run_id == _r.id) & (_ti.task_id == _e.source_task_id) & (_ti.map_index == _e.source_map_index)


def _events(db: Connection, rows: list[Any]) -> list[Event]:
    found = {}
    for row in rows:
        event = found[row.id] = Event(**{name: getattr(row, name) for name in [*_e.keys(), "uri", "name", "group"]})
        if row.serial is not None:
            event.source_task_instance_id = as_uuid(row.dag_run_id, row.serial)
            event.source_region_id, event.source_region_index = REGION, row.source_map_index
    taken = t.asset_delivery.alias()
    last = sa.select(sa.func.max(taken.c.event_id)).where(taken.c.dag_run_id == _r.id).scalar_subquery()
    runs = sa.select(_delivery.event_id, last, *_r[_RUN_FIELDS]).join(t.dag_run, _r.id == _delivery.dag_run_id)
    ids, runs = list(found), runs.where(visibility.shown(db, _r.dag_id))
    for start in range(0, len(ids), _PER_STATEMENT):
        some = runs.where(_delivery.event_id.in_(ids[start : start + _PER_STATEMENT])).order_by(_r.id)
        for event_id, last_id, *values in db.execute(some):
            run = CreatedRun(**dict(zip(_RUN_FIELDS, values, strict=True)), triggering=event_id == last_id)
            found[event_id].created_dagruns.append(run)
    return list(found.values())


def _pairs(values: list[str], _: object) -> list[str]:
    if any("=" not in value for value in values):
        raise Invalid("the filter extra takes key=value, as in extra=region=eu")
    return [part for value in f.few(values) for part in value.split("=", 1)]


def _of_asset(each: f.Filter) -> f.Filter:
    return each._replace(where=lambda b: _e.asset_id.in_(sa.select(_a.id).where(each.where(b)).correlate(None)))


def _emitted_by(binds: Sequence[Any]) -> f.Expression:
    source = sa.select(_ti.serial).where(_ti.dag_run_id == binds[0], _ti.serial == binds[1], _SOURCE_RUN, _SOURCE)
    return source.correlate(t.asset_event).exists()


def _taken_by(binds: Sequence[Any]) -> f.Expression:
    return _e.id.in_(sa.select(_delivery.event_id).where(_delivery.dag_run_id == binds[0]).correlate(None))


EVENTS = Listing(
    t.asset_event,
    lambda: sa.select(t.asset_event, _a.uri, _a.name, _a.group, _ti.dag_run_id, _ti.serial).select_from(
        t.asset_event.join(t.asset).outerjoin(t.dag_run, _SOURCE_RUN).outerjoin(t.task_instance, _SOURCE)
    ),
    _events,
    {
        "id": f.equals(_e.id, f.Int64),
        "asset_id": f.equals(_e.asset_id, f.Int64),
        **{name: f.equals(_e[name]) for name in ["source_dag_id", "source_task_id", "source_run_id"]},
        "source_map_index": f.equals(_e.source_map_index, f.Int32),
        "source_task_instance_id": f.Filter(str, _emitted_by, lambda value, _: instance_key(value)),
        **f.internal(taken_by=f.Filter(f.Int64, _taken_by)),
        **{name: _of_asset(each) for name, each in f.patterns("name", _a.name).items()},
        "extra": f.Filter(
            list[str],
            lambda binds: sa.and_(*(JsonHolds(_e.extra, *pair) for pair in zip(binds[::2], binds[1::2], strict=True))),
            _pairs,
        ),
        **f.ranges("timestamp", _e.timestamp),
        **dict.fromkeys(["partition_key", "partition_key_regexp_pattern"], f.matches_nothing()),
    },
    {name: _e[name] for name in ["source_task_id", "source_dag_id", "source_run_id", "source_map_index", "timestamp"]},
    ["timestamp"],
)


def upstream_of(db: Connection, dag_id: str, run_id: str) -> list[Event]:
    run = db.scalar(sa.select(_r.id).where(_r.dag_id == dag_id, _r.run_id == run_id))
    if run is None:
        raise unknown_run(dag_id, run_id)
    return EVENTS.all(db, taken_by=run)


def queued(
    db: Connection, *, dag_id: str | None = None, asset_id: int | None = None, before: datetime | None = None
) -> list[QueuedEvent]:
    query = (
        sa.select(_delivery.dag_id, _e.asset_id, _e.timestamp, t.dag.c.display_name)
        .select_from(t.asset_delivery.join(t.asset_event).join(t.dag))
        .where(_delivery.dag_run_id.is_(None), visibility.shown(db, _delivery.dag_id))
    )
    if dag_id is not None:
        query = query.where(_delivery.dag_id == dag_id)
    if asset_id is not None:
        query = query.where(_e.asset_id == asset_id)
    if before is not None:
        query = query.where(_e.timestamp < before)
    return [QueuedEvent(*row) for row in db.execute(query.order_by(_e.id, _delivery.dag_id))]
