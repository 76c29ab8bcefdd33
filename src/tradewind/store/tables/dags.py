"""DAGs and their code."""

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from tradewind.model.access import Grants
from tradewind.model.code import Source
from tradewind.model.cutover import Cutover
from tradewind.schedules import Slot
from tradewind.store.columns import Id, Json, Moment, Name
from tradewind.store.tables.base import key, metadata, owner, required

# Files and snapshot manifests, each stored once under the digest of its content.
code = Table("code", metadata, key("digest", Name), required("content", LargeBinary), required("stored_at", Moment))

import_error = Table(
    "import_error",
    metadata,
    key("id", Id),
    Column("file", Name, nullable=False, unique=True),
    required("stack_trace", Text),
    # The file's text mentions `access_control`, so it may be meant for few.
    required("may_restrict", Boolean, False),
    required("timestamp", Moment),
)

_RESTRICTED = text("access_control IS NOT NULL")
dag = Table(
    "dag",
    metadata,
    key("dag_id", Name),
    required("is_paused", Boolean),
    # It creates no runs, and pauses once it has none under way.
    Column("is_draining", Boolean, nullable=False, server_default="0"),
    # No file defines it any more.
    required("is_stale", Boolean, False),
    required("has_import_errors", Boolean, False),
    # Its file's name in a snapshot, and its path.
    required("file", Name),
    required("fileloc", Text),
    Column("version_id", Id),
    required("last_parsed_time", Moment),
    Column("last_parse_duration", Double),
    # Copied from the latest version, for lists.
    required("display_name", Name),
    Column("description", Text),
    required("owners", Json(list[str])),
    Column("timetable_summary", Text),
    Column("timetable_description", Text),
    Column("timetable_type", Text),
    required("max_active_runs", Integer),
    required("max_active_tasks", Integer),
    required("max_consecutive_failed_dag_runs", Integer),
    required("has_task_concurrency_limits", Boolean),
    required("has_asset_schedule", Boolean),
    # NULL for a DAG that is open to the built-in roles.
    Column("access_control", Json(Grants)),
    # Written by the scheduler: the last slot that it dealt with, and the next.
    Column("last_slot", Json(Slot)),
    Column("next_run_after", Moment),
    Column("next_interval_start", Moment),
    Column("next_interval_end", Moment),
    Column("warning", Text),
    # NULL unless it has been imported from Airflow.
    Column("cutover", Json(Cutover)),
    Index(None, "file"),
    Index("dag_restricted_ix", "dag_id", sqlite_where=_RESTRICTED, postgresql_where=_RESTRICTED),
)

dag_tag = Table(
    "dag_tag", metadata, owner("dag_id", "dag.dag_id", Name, primary=True), key("name", Name), Index(None, "name")
)

dag_version = Table(
    "dag_version",
    metadata,
    key("id", Id),
    owner("dag_id", "dag.dag_id", Name),
    required("version_number", Integer),
    required("created_at", Moment),
    # Digests of the graph with its code, of the data files that were read, and of `data`.
    required("identity", Text),
    required("inputs", Text),
    required("digest", Text),
    # A `DagDef` as JSON or, if it holds a trigger's arguments, as a Fernet token.
    required("data", Text),
    # Where `data` is a token: the names of its tasks in the same form, for filters.
    Column("outline", Text),
    required("source", Json(Source)),
    UniqueConstraint("dag_id", "version_number"),
    sqlite_autoincrement=True,
)
