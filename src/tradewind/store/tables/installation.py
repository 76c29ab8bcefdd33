"""The installation, its audit log, and what tasks look up."""

from sqlalchemy import (
    Boolean,
    Column,
    Index,
    Integer,
    Table,
    Text,
)

from tradewind.store.columns import Id, Json, Moment, Name
from tradewind.store.tables.base import key, metadata, required

installation = Table("installation", metadata, key("key", Name), Column("value", Text), Column("updated_at", Moment))

# What changed behind the scheduler's back. It is written with the change, so a lost wake-up loses nothing.
notice = Table(
    "notice", metadata, key("id", Id), required("recipient", Id), required("topic", Text), required("key", Text)
)

# An encoded `Announce`, written with the change that it tells of and kept until the listeners have been called.
announcement = Table("announcement", metadata, key("id", Id), required("job", Text))

audit_event = Table(
    "audit_event",
    metadata,
    key("id", Id),
    required("at", Moment),
    required("event", Text),
    required("actor", Text),
    Column("dag_id", Name),
    Column("run_id", Name),
    Column("task_id", Name),
    Column("map_index", Integer),
    Column("extra", Json),
    Index(None, "dag_id", "id"),
    Index(None, "at"),
)

# `value`, `password` and `extra` are Fernet tokens.
variable = Table("variable", metadata, key("key", Name), required("value", Text), Column("description", Text))

connection = Table(
    "connection",
    metadata,
    key("conn_id", Name),
    Column("conn_type", Name),
    Column("description", Text),
    Column("host", Name),
    Column("port", Integer),
    Column("schema", Text),
    Column("login", Text),
    Column("password", Text),
    Column("extra", Text),
)

pool = Table(
    "slot_pool",
    metadata,
    key("name", Name),
    # -1 means no limit.
    required("slots", Integer),
    Column("description", Text),
    required("include_deferred", Boolean, False),
)
