"""Assets and their events."""

from sqlalchemy import (
    Column,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from tradewind.store.columns import Id, Json, Moment, Name
from tradewind.store.tables.base import key, metadata, owner, required

asset = Table(
    "asset",
    metadata,
    key("id", Id),
    required("name", Name),
    required("uri", Name),
    required("group", Text),
    required("extra", Json),
    required("created_at", Moment),
    required("updated_at", Moment),
    UniqueConstraint("name", "uri"),
    Index(None, "uri"),
    sqlite_autoincrement=True,
)

asset_alias = Table("asset_alias", metadata, key("id", Id), Column("name", Name, nullable=False, unique=True))

# How a DAG mentions an asset. `role` is "schedule", "outlet" or "inlet"; `task_id` is empty for a schedule.
# `by` is "asset" (`value` is the asset's id), "name", "uri" or "alias".
asset_use = Table(
    "asset_use",
    metadata,
    owner("dag_id", "dag.dag_id", Name, primary=True),
    key("task_id", Name),
    key("role", Name),
    key("by", Name),
    key("value", Name),
    required("created_at", Moment),
    Index(None, "by", "value"),
)

asset_event = Table(
    "asset_event",
    metadata,
    key("id", Id),
    owner("asset_id", "asset.id"),
    required("timestamp", Moment),
    required("extra", Json),
    Column("source_dag_id", Name),
    Column("source_run_id", Name),
    Column("source_task_id", Name),
    required("source_map_index", Integer),
    Index(None, "asset_id", "timestamp"),
    Index(None, "timestamp"),
    Index(None, "source_dag_id", "timestamp"),
    sqlite_autoincrement=True,
)

asset_event_alias = Table(
    "asset_event_alias",
    metadata,
    owner("event_id", "asset_event.id", primary=True),
    key("alias", Name),
    Index(None, "alias"),
)

# One use of an event per consumer: queued until `dag_run_id` names the run that took it.
asset_delivery = Table(
    "asset_delivery",
    metadata,
    owner("dag_id", "dag.dag_id", Name, primary=True),
    owner("event_id", "asset_event.id", primary=True),
    Column("dag_run_id", Id, ForeignKey("dag_run.id", ondelete="CASCADE")),
    Index(None, "dag_run_id", "dag_id"),
    Index(None, "event_id"),
)
