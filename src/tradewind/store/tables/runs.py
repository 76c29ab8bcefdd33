"""Runs, their task instances, and what those leave behind."""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from tradewind.model.runs import Question
from tradewind.store.columns import Id, Json, Moment, Name
from tradewind.store.tables.base import key, metadata, of_instance, owner, required


def _try_columns() -> list[Column[Any]]:
    """What `task_instance` holds of the latest try, and `attempt` of each earlier one."""
    return [
        Column("state", Text),
        required("max_tries", Integer),
        required("operator", Text),
        required("pool", Name),
        required("pool_slots", Integer),
        required("queue", Text),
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
        required("version_id", Id),
    ]


_NOT_OVER = text("completed_at IS NULL")
backfill = Table(
    "backfill",
    metadata,
    key("id", Id),
    owner("dag_id", "dag.dag_id", Name),
    required("from_date", Moment),
    required("to_date", Moment),
    Column("conf", Json),
    required("reprocess_behavior", Text),
    required("max_active_runs", Integer),
    required("run_backwards", Boolean),
    required("is_paused", Boolean, False),
    required("created_at", Moment),
    required("updated_at", Moment),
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
    key("id", Id),
    owner("backfill_id", "backfill.id"),
    required("sort_ordinal", Integer),
    required("logical_date", Moment),
    Column("dag_run_id", Id),
    Column("exception_reason", Text),
    UniqueConstraint("backfill_id", "sort_ordinal"),
)

dag_run = Table(
    "dag_run",
    metadata,
    key("id", Id),
    # Names its log folder. Unlike `id`, it is not used again in another database.
    required("uid", Text),
    owner("dag_id", "dag.dag_id", Name),
    required("run_id", Name),
    required("run_type", Text),
    required("state", Text),
    Column("logical_date", Moment),
    Column("data_interval_start", Moment),
    Column("data_interval_end", Moment),
    required("run_after", Moment),
    Column("queued_at", Moment),
    Column("start_date", Moment),
    Column("end_date", Moment),
    required("conf", Json),
    Column("note", Text),
    required("triggered_by", Text),
    Column("triggering_user_name", Text),
    required("clear_number", Integer),
    Column("backfill_id", Id),
    required("version_id", Id),
    # NULL until the scheduler pins the run to the latest code.
    Column("snapshot", Text),
    # The state that a mark or a timeout decided on. The run takes it once its teardowns are done.
    Column("ending", Text),
    Column("reason", Text),
    # Raised by every change to the run or to one of its instances.
    required("revision", Integer),
    required("updated_at", Moment),
    # The `instance_summary` that covers its instances, or 0.
    Column("summary_id", Id, nullable=False, server_default=text("0")),
    UniqueConstraint("dag_id", "run_id"),
    # One run per schedule slot.
    UniqueConstraint("dag_id", "logical_date"),
    Index(None, "dag_id", "run_after"),
    Index(None, "state", "dag_id"),
    Index(None, "backfill_id"),
    Index(None, "summary_id", "dag_id"),
    # For lists across all DAGs. These change only with the state, so they cost a task nothing.
    *(Index(None, name) for name in ("run_after", "logical_date", "start_date", "end_date")),
    sqlite_autoincrement=True,
)

# No index covers a column that changes, which keeps updates cheap: find unfinished instances through their runs.
task_instance = Table(
    "task_instance",
    metadata,
    owner("dag_run_id", "dag_run.id", primary=True),
    # Numbers the instances of a run, whatever tells them apart.
    key("serial", Integer),
    required("dag_id", Name),
    required("run_id", Name),
    required("task_id", Name),
    required("map_index", Integer),
    required("try_number", Integer),
    *_try_columns(),
    # The fence: raised whenever a process starts or loses the right to write.
    required("launch", Integer),
    required("interruptions", Integer),
    required("reschedules", Integer),
    Column("wake_at", Moment),
    # What a deferred or rescheduled try waits for, as a Fernet token.
    Column("suspension", Text),
    Column("result_length", Integer),
    Column("skips", Json(tuple[str, ...])),
    Column("note", Text),
    required("updated_at", Moment),
    # Not led by the run: lacking statistics, PostgreSQL would take it for the key and scan the run at each update.
    UniqueConstraint("task_id", "dag_run_id", "map_index"),
    Index(None, "dag_id", "task_id"),
)

# Tries that were retried or cleared. A task that runs once writes no row here.
attempt = Table("attempt", metadata, *of_instance(), key("try_number", Integer), *_try_columns())

xcom = Table(
    "xcom",
    metadata,
    owner("dag_run_id", "dag_run.id", primary=True),
    key("task_id", Name),
    key("map_index", Integer),
    key("key", Name),
    required("dag_id", Name),
    required("run_id", Name),
    # JSON text.
    required("value", Text),
    required("timestamp", Moment),
    # The order in which the API lists them.
    Index(None, "dag_id", "task_id", "run_id", "map_index", "key"),
)

task_store = Table(
    "task_store",
    metadata,
    *of_instance(),
    key("key", Name),
    required("value", Text),
    Column("updated_at", Moment),
    Column("expires_at", Moment),
)

question = Table(
    "question",
    metadata,
    *of_instance(),
    required("asked", Json(Question)),
    required("asked_at", Moment),
    Column("answer", Json),
    Column("answered_at", Moment),
    Column("answered_by", Text),
)

# Callbacks that are owed. A row goes once they have run; a deadline's row waits for `due_at`.
callback = Table(
    "callback",
    metadata,
    owner("dag_run_id", "dag_run.id", primary=True),
    # Tells a run's callbacks apart: the event, and which attempt or deadline it is about.
    key("key", Name),
    required("due_at", Moment),
    required("data", Text),
)
