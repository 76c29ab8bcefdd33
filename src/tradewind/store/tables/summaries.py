"""Summaries of finished runs' task instances, which stand in for the indexes that `task_instance` does without."""

from sqlalchemy import Column, Index, Table

from tradewind.store.columns import Id
from tradewind.store.tables.base import key, metadata, required
from tradewind.store.tables.runs import dag_run, task_instance

# A row stands for `count` instances that agree in these columns, and in whether they are mapped,
SUMMARY_GROUPS = [*task_instance.c["dag_id", "state", "pool", "queue", "operator", "try_number"]]
# and holds the least and the greatest of their values in these, which are all NULL or none.
SUMMARY_RANGES = [
    *task_instance.c["dag_run_id", "map_index", "start_date", "end_date", "updated_at", "duration"],
    *dag_run.c["run_after", "logical_date"],
]

# Each summary has rows for each of its DAGs and, with an empty `dag_id`, rows for all of them together.
instance_summary = Table(
    "instance_summary",
    metadata,
    key("id", Id),
    required("summary_id", Id),
    required("count", Id),
    *(Column(column.name, column.type) for column in SUMMARY_GROUPS),
    *(Column(f"{end}_{column.name}", column.type) for column in SUMMARY_RANGES for end in ("min", "max")),
    Index(None, "dag_id", "summary_id"),
    Index(None, "summary_id"),
)

# Summaries of which a run has changed or gone. Rows are only added, so that no two writers wait for each other.
outdated_summary = Table("outdated_summary", metadata, key("id", Id), required("summary_id", Id))
