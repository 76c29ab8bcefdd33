"""Assets and their aliases."""

import zlib
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.assets import AssetDef
from tradewind.queries import filters as f
from tradewind.queries import visibility
from tradewind.queries.listing import Listing
from tradewind.store import assets, dags
from tradewind.store import tables as t

_a, _e, _use, _alias = t.asset.c, t.asset_event.c, t.asset_use.c, t.asset_alias.c


class Alias(Struct):
    id: int
    name: str
    group: str = "asset"


class DagReference(Struct, kw_only=True):
    dag_id: str
    created_at: datetime
    updated_at: datetime
    team_name: str | None = None


class TaskReference(DagReference):
    task_id: str


class Watcher(Struct, frozen=True):
    name: str
    trigger_id: int
    created_date: datetime


class LastEvent(Struct):
    id: int | None
    timestamp: datetime | None


class Asset(Struct, kw_only=True):
    id: int
    name: str
    uri: str
    group: str
    extra: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    scheduled_dags: list[DagReference] = []
    producing_tasks: list[TaskReference] = []
    consuming_tasks: list[TaskReference] = []
    aliases: list[Alias] = []
    watchers: list[Watcher] = []
    last_asset_event: LastEvent


# A use names an asset by its id, or refers to it by name or by URI.
_MENTIONS = sa.or_(
    *(
        (_use.by == by) & (_use.value == column)
        for by, column in [("asset", sa.cast(_a.id, sa.Text)), ("name", _a.name), ("uri", _a.uri)]
    )
)
_LIVE_USES = t.asset_use.join(t.dag, (t.dag.c.dag_id == _use.dag_id) & ~t.dag.c.is_stale)
_USED = sa.select(_use.dag_id).select_from(_LIVE_USES).where(_MENTIONS).correlate(t.asset)
_ALIASED = t.asset_event.join(t.asset_event_alias).join(t.asset_alias, _alias.name == t.asset_event_alias.c.alias)
_ACTIVE = _USED.exists() | sa.select(_e.id).select_from(_ALIASED).where(_e.asset_id == _a.id).exists()
_PER_STATEMENT = 500


def _latest(column: f.Expression) -> f.Expression:
    latest = sa.select(column).where(_e.asset_id == _a.id).order_by(_e.timestamp.desc(), _e.id.desc())
    return latest.limit(1).scalar_subquery()


def _assets(db: Connection, rows: list[Any]) -> list[Asset]:
    found = {
        row.id: Asset(
            **{name: getattr(row, name) for name in _a.keys()},  # noqa: SIM118
            last_asset_event=LastEvent(row.event_id, row.event_time),
        )
        for row in rows
    }
    ids = list(found)
    for start in range(0, len(ids), _PER_STATEMENT):
        _add_references(db, found, ids[start : start + _PER_STATEMENT])
    return list(found.values())


def _add_references(db: Connection, found: dict[int, Asset], ids: list[int]) -> None:
    uses = sa.select(_a.id, t.asset_use, t.dag.c.version_id).select_from(t.asset.join(_LIVE_USES, _MENTIONS))
    uses = uses.where(visibility.shown(db, _use.dag_id))
    for use in db.execute(uses.where(_a.id.in_(ids)).order_by(_use.dag_id, _use.task_id)).all():
        asset = found[use.id]
        of_dag = {"dag_id": use.dag_id, "created_at": use.created_at, "updated_at": use.created_at}
        if use.role == "schedule":
            asset.scheduled_dags.append(DagReference(**of_dag))
            _add_watchers(asset, dags.version(db, use.version_id))
        else:
            tasks = asset.producing_tasks if use.role == "outlet" else asset.consuming_tasks
            tasks.append(TaskReference(use.task_id, **of_dag))
    aliases = (
        sa.select(_e.asset_id, _alias.id, _alias.name)
        .distinct()
        .select_from(_ALIASED)
        .where(visibility.shown_rows(db, t.asset_alias))
    )
    for asset_id, alias_id, name in db.execute(aliases.where(_e.asset_id.in_(ids)).order_by(_alias.id)):
        found[asset_id].aliases.append(Alias(alias_id, name))


def _add_watchers(asset: Asset, consumer: dags.Version) -> None:
    for leaf in assets.leaves(consumer.dag.asset_condition):
        if isinstance(leaf, AssetDef) and (leaf.name, leaf.uri) == (asset.name, asset.uri):
            for each in leaf.watchers:
                # A trigger has no row here, so its id is a checksum of what it is.
                trigger_id = zlib.crc32(f"{each.trigger.classpath} {each.name} {asset.id}".encode()) >> 1
                if (watcher := Watcher(each.name, trigger_id, asset.created_at)) not in asset.watchers:
                    asset.watchers.append(watcher)


ASSETS = Listing(
    t.asset,
    lambda: sa.select(t.asset, _latest(_e.id).label("event_id"), _latest(_e.timestamp).label("event_time")),
    _assets,
    {
        "id": f.equals(_a.id, f.Int64),
        "name": f.equals(_a.name),
        "uri": f.one_of(_a.uri),
        **f.patterns("name", _a.name),
        **f.patterns("uri", _a.uri),
        "dag_ids": f.Filter(
            list[str],
            lambda binds: _USED.where(_use.dag_id.in_(binds)).exists(),
            lambda values, _: [dag_id for value in values for dag_id in value.split(",") if dag_id],
        ),
        "only_active": f.switch(_ACTIVE),
    },
    {name: _a[name] for name in ["id", "name", "uri", "created_at", "updated_at"]},
)

ALIASES = Listing(
    t.asset_alias,
    lambda: sa.select(t.asset_alias),
    lambda _, rows: [Alias(row.id, row.name) for row in rows],
    {"id": f.equals(_alias.id, f.Int64), "name": f.equals(_alias.name), **f.patterns("name", _alias.name)},
    {"id": _alias.id, "name": _alias.name},
)
