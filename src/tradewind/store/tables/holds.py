"""Holds and bypasses. One that has ended is deleted, and lives on in the audit log."""

from sqlalchemy import Column, ForeignKey, Index, Table, Text

from tradewind.store.columns import Id, Moment, Name
from tradewind.store.tables.base import key, metadata, required

hold = Table(
    "hold",
    metadata,
    key("id", Id),
    required("kind", Name),
    Column("dag_id", Name, ForeignKey("dag.dag_id", ondelete="CASCADE")),
    Column("tag", Name),
    Column("task_id", Name),
    Column("run_id", Name),
    Column("dag_run_id", Id, ForeignKey("dag_run.id", ondelete="CASCADE")),
    required("reason", Text),
    required("placed_by", Name),
    required("placed_at", Moment),
    Column("starts_at", Moment),
    Column("expires_at", Moment),
    Index(None, "dag_run_id"),
    # An old id must not come to mean another hold.
    sqlite_autoincrement=True,
)
