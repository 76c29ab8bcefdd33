"""What the report and the early alerts keep."""

from sqlalchemy import Column, Date, Double, Integer, LargeBinary, Table, Text

from tradewind.store.columns import Id, Moment, Name
from tradewind.store.tables.base import key, metadata, of_instance, owner, required

# What a try passed to `record_usage`. Unlike an XCom it outlasts a retry or a clear, as the bill does.
task_usage = Table(
    "task_usage",
    metadata,
    *of_instance(),
    key("try_number", Integer),
    Column("rows", Id),
    Column("bytes", Id),
    Column("cost", Double),
)

# The runs of one DAG that began on one day, added up. A row is used only while `fingerprint` is that of the runs.
day_summary = Table(
    "day_summary",
    metadata,
    owner("dag_id", "dag.dag_id", Name, primary=True),
    key("day", Date),
    required("fingerprint", Text),
    required("data", LargeBinary),
    # Most of the row, which only a report by task reads.
    required("tasks", LargeBinary),
)

# The deadlines that someone has been warned of.
early_alert = Table(
    "early_alert", metadata, owner("dag_run_id", "dag_run.id", primary=True), key("key", Name), key("due_at", Moment)
)
