"""The schema. `dag_run`, `task_instance` and their common columns keep Airflow's names, so that people's SQL runs.

A change here needs a migration in `migrations/versions`; a test compares the two.
"""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from tradewind.model.code import Source
from tradewind.model.runs import Question
from tradewind.schedules import Slot
from tradewind.store.columns import Id, Json, Moment, Name

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
    }
)


def _required(name: str, kind: Any, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=name == "id")


def _owner(name: str, target: str, kind: Any = Id, *, key: bool = False) -> Column[Any]:
    """A reference to the row whose deletion takes this one along."""
    return Column(name, kind, ForeignKey(target, ondelete="CASCADE"), nullable=False, primary_key=key)


def _of_instance() -> list[Any]:
    names = ["dag_run_id", "serial"]
    return [
        _key("dag_run_id", Id),
        _key("serial", Integer),
        ForeignKeyConstraint(names, [f"task_instance.{name}" for name in names], ondelete="CASCADE"),
    ]


def _try_columns() -> list[Column[Any]]:
    """What `task_instance` holds of the latest try, and `attempt` of each earlier one."""
    return [
        Column("state", Text),
        _required("max_tries", Integer),
        _required("operator", Text),
        _required("pool", Name),
        _required("pool_slots", Integer),
        _required("queue", Text),
        Column("priority_weight", Id),
        Column("scheduled_dttm", Moment),
        Column("queued_dttm", Moment),
        Column("start_date", Moment),
        Column("end_date", Moment),
        Column("duration", Double),
        Column("hostname", Text),
        Column("pid", Integer),
        # Why it waits or, once it has ended, why it did not succeed.
        Column("reason", Text),
        # Masked JSON text.
        Column("rendered_fields", Text),
        Column("rendered_map_index", Text),
        _required("version_id", Id),
    ]


# The installation.

installation = Table("installation", metadata, _key("key", Name), Column("value", Text), Column("updated_at", Moment))

# What changed behind the scheduler's back. It is written with the change, so a lost wake-up loses nothing.
notice = Table("notice", metadata, _key("id", Id), _required("topic", Text), _required("key", Text))

user = Table(
    "app_user",
    metadata,
    _key("username", Name),
    _required("password_hash", Text),
    _required("role", Text),
    _required("created_at", Moment),
)

revoked_token = Table("revoked_token", metadata, _key("jti", Name), _required("expires_at", Moment))

audit_event = Table(
    "audit_event",
    metadata,
    _key("id", Id),
    _required("at", Moment),
    _required("event", Text),
    _required("actor", Text),
    Column("dag_id", Name),
    Column("run_id", Name),
    Column("task_id", Name),
    Column("map_index", Integer),
    Column("extra", Json),
    Index(None, "dag_id", "id"),
)

# `value`, `password` and `extra` are Fernet tokens.
variable = Table("variable", metadata, _key("key", Name), _required("value", Text), Column("description", Text))

connection = Table(
    "connection",
    metadata,
    _key("conn_id", Name),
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
    _key("name", Name),
    # -1 means no limit.
    _required("slots", Integer),
    Column("description", Text),
    _required("include_deferred", Boolean, False),
)

# DAGs and their code.

# Files and snapshot manifests, each stored once under the digest of its content.
code = Table("code", metadata, _key("digest", Name), _required("content", LargeBinary), _required("stored_at", Moment))

import_error = Table(
    "import_error",
    metadata,
    _key("id", Id),
    Column("file", Name, nullable=False, unique=True),
    _required("stack_trace", Text),
    _required("timestamp", Moment),
)

dag = Table(
    "dag",
    metadata,
    _key("dag_id", Name),
    _required("is_paused", Boolean),
    # No file defines it any more.
    _required("is_stale", Boolean, False),
    _required("has_import_errors", Boolean, False),
    # Its file's name in a snapshot, and its path.
    _required("file", Name),
    _required("fileloc", Text),
    Column("version_id", Id),
    _required("last_parsed_time", Moment),
    Column("last_parse_duration", Double),
    # Copied from the latest version, for lists.
    _required("display_name", Name),
    Column("description", Text),
    _required("owners", Json(list[str])),
    Column("timetable_summary", Text),
    Column("timetable_description", Text),
    _required("max_active_runs", Integer),
    _required("max_active_tasks", Integer),
    _required("max_consecutive_failed_dag_runs", Integer),
    _required("has_task_concurrency_limits", Boolean),
    _required("has_asset_schedule", Boolean),
    # Written by the scheduler: the last slot that it dealt with, and the next.
    Column("last_slot", Json(Slot)),
    Column("next_run_after", Moment),
    Column("next_interval_start", Moment),
    Column("next_interval_end", Moment),
    Column("warning", Text),
    Index(None, "file"),
)

dag_tag = Table(
    "dag_tag", metadata, _owner("dag_id", "dag.dag_id", Name, key=True), _key("name", Name), Index(None, "name")
)

dag_version = Table(
    "dag_version",
    metadata,
    _key("id", Id),
    _owner("dag_id", "dag.dag_id", Name),
    _required("version_number", Integer),
    _required("created_at", Moment),
    # Digests of the graph with its code, of the data files that were read, and of `data`.
    _required("identity", Text),
    _required("inputs", Text),
    _required("digest", Text),
    # A `DagDef` as JSON or, if it holds a trigger's arguments, as a Fernet token.
    _required("data", Text),
    _required("source", Json(Source)),
    UniqueConstraint("dag_id", "version_number"),
    sqlite_autoincrement=True,
)

# Runs.

_NOT_OVER = text("completed_at IS NULL")
backfill = Table(
    "backfill",
    metadata,
    _key("id", Id),
    _owner("dag_id", "dag.dag_id", Name),
    _required("from_date", Moment),
    _required("to_date", Moment),
    Column("conf", Json),
    _required("reprocess_behavior", Text),
    _required("max_active_runs", Integer),
    _required("run_backwards", Boolean),
    _required("is_paused", Boolean, False),
    _required("created_at", Moment),
    _required("updated_at", Moment),
    Column("completed_at", Moment),
    Index(None, "dag_id"),
    # A DAG has one backfill at a time.
    Index("backfill_active_uq", "dag_id", unique=True, sqlite_where=_NOT_OVER, postgresql_where=_NOT_OVER),
    sqlite_autoincrement=True,
)

# What a backfill did about each date of its range. `exception_reason` says why it left the run `dag_run_id` alone.
backfill_slot = Table(
    "backfill_slot",
    metadata,
    _key("id", Id),
    _owner("backfill_id", "backfill.id"),
    _required("sort_ordinal", Integer),
    _required("logical_date", Moment),
    Column("dag_run_id", Id),
    Column("exception_reason", Text),
    UniqueConstraint("backfill_id", "sort_ordinal"),
)

dag_run = Table(
    "dag_run",
    metadata,
    _key("id", Id),
    # Names its log folder. Unlike `id`, it is not used again in another database.
    _required("uid", Text),
    _owner("dag_id", "dag.dag_id", Name),
    _required("run_id", Name),
    _required("run_type", Text),
    _required("state", Text),
    Column("logical_date", Moment),
    Column("data_interval_start", Moment),
    Column("data_interval_end", Moment),
    _required("run_after", Moment),
    Column("queued_at", Moment),
    Column("start_date", Moment),
    Column("end_date", Moment),
    _required("conf", Json),
    Column("note", Text),
    _required("triggered_by", Text),
    Column("triggering_user_name", Text),
    _required("clear_number", Integer),
    Column("backfill_id", Id),
    _required("version_id", Id),
    # NULL until the scheduler pins the run to the latest code.
    Column("snapshot", Text),
    # The state that a mark or a timeout decided on. The run takes it once its teardowns are done.
    Column("ending", Text),
    Column("reason", Text),
    # Raised by every change to the run or to one of its instances.
    _required("revision", Integer),
    _required("updated_at", Moment),
    UniqueConstraint("dag_id", "run_id"),
    # One run per schedule slot.
    UniqueConstraint("dag_id", "logical_date"),
    Index(None, "dag_id", "run_after"),
    Index(None, "state", "dag_id"),
    Index(None, "backfill_id"),
    sqlite_autoincrement=True,
)

# No index covers a column that changes, which keeps updates cheap: find unfinished instances through their runs.
task_instance = Table(
    "task_instance",
    metadata,
    _owner("dag_run_id", "dag_run.id", key=True),
    # Numbers the instances of a run, whatever tells them apart.
    _key("serial", Integer),
    _required("dag_id", Name),
    _required("run_id", Name),
    _required("task_id", Name),
    _required("map_index", Integer),
    _required("try_number", Integer),
    *_try_columns(),
    # The fence: raised whenever a process starts or loses the right to write.
    _required("launch", Integer),
    _required("interruptions", Integer),
    _required("reschedules", Integer),
    Column("wake_at", Moment),
    # What a deferred or rescheduled try waits for, as a Fernet token.
    Column("suspension", Text),
    Column("result_length", Integer),
    Column("skips", Json(tuple[str, ...])),
    Column("note", Text),
    _required("updated_at", Moment),
    # Not led by the run: lacking statistics, PostgreSQL would take it for the key and scan the run at each update.
    UniqueConstraint("task_id", "dag_run_id", "map_index"),
)

# Tries that were retried or cleared. A task that runs once writes no row here.
attempt = Table("attempt", metadata, *_of_instance(), _key("try_number", Integer), *_try_columns())

xcom = Table(
    "xcom",
    metadata,
    _owner("dag_run_id", "dag_run.id", key=True),
    _key("task_id", Name),
    _key("map_index", Integer),
    _key("key", Name),
    # JSON text.
    _required("value", Text),
    _required("timestamp", Moment),
)

task_store = Table("task_store", metadata, *_of_instance(), _key("key", Name), _required("value", Text))

question = Table(
    "question",
    metadata,
    *_of_instance(),
    _required("asked", Json(Question)),
    _required("asked_at", Moment),
    Column("answer", Json),
    Column("answered_at", Moment),
    Column("answered_by", Text),
)

# Callbacks that are owed. A row goes once they have run; a deadline's row waits for `due_at`.
callback = Table(
    "callback",
    metadata,
    _owner("dag_run_id", "dag_run.id", key=True),
    # Tells a run's callbacks apart: the event, and which attempt or deadline it is about.
    _key("key", Name),
    _required("due_at", Moment),
    _required("data", Text),
)

# Assets.

asset = Table(
    "asset",
    metadata,
    _key("id", Id),
    _required("name", Name),
    _required("uri", Name),
    _required("group", Text),
    _required("extra", Json),
    _required("created_at", Moment),
    _required("updated_at", Moment),
    UniqueConstraint("name", "uri"),
    Index(None, "uri"),
    sqlite_autoincrement=True,
)

asset_alias = Table("asset_alias", metadata, _key("id", Id), Column("name", Name, nullable=False, unique=True))

# How a DAG mentions an asset. `role` is "schedule", "outlet" or "inlet"; `task_id` is empty for a schedule.
# `by` is "asset" (`value` is the asset's id), "name", "uri" or "alias".
asset_use = Table(
    "asset_use",
    metadata,
    _owner("dag_id", "dag.dag_id", Name, key=True),
    _key("task_id", Name),
    _key("role", Name),
    _key("by", Name),
    _key("value", Name),
    _required("created_at", Moment),
    Index(None, "by", "value"),
)

asset_event = Table(
    "asset_event",
    metadata,
    _key("id", Id),
    _owner("asset_id", "asset.id"),
    _required("timestamp", Moment),
    _required("extra", Json),
    Column("source_dag_id", Name),
    Column("source_run_id", Name),
    Column("source_task_id", Name),
    _required("source_map_index", Integer),
    Index(None, "asset_id", "timestamp"),
    sqlite_autoincrement=True,
)

asset_event_alias = Table(
    "asset_event_alias",
    metadata,
    _owner("event_id", "asset_event.id", key=True),
    _key("alias", Name),
    Index(None, "alias"),
)

# One use of an event per consumer: queued until `dag_run_id` names the run that took it.
asset_delivery = Table(
    "asset_delivery",
    metadata,
    _owner("dag_id", "dag.dag_id", Name, key=True),
    _owner("event_id", "asset_event.id", key=True),
    Column("dag_run_id", Id, ForeignKey("dag_run.id", ondelete="CASCADE")),
    Index(None, "dag_run_id", "dag_id"),
    Index(None, "event_id"),
)
