"""The parts of logs that are not in the logs folder."""

from sqlalchemy import Column, LargeBinary, Table, Text

from tradewind.store.columns import Id, Moment, Name
from tradewind.store.tables.base import key, metadata, owner, required

# Output that came from another machine. Each writer, such as one launch of a try, counts its bytes from 0.
log_chunk = Table(
    "log_chunk",
    metadata,
    owner("dag_run_id", "dag_run.id", primary=True),
    key("name", Name),
    key("writer", Name),
    key("start", Id),
    required("stop", Id),
    required("received_at", Moment),
    required("data", LargeBinary),
)

# What has moved to a bucket: all of a log, or one more stretch each time that it was written to again.
log_object = Table(
    "log_object",
    metadata,
    owner("dag_run_id", "dag_run.id", primary=True),
    key("name", Name),
    key("start", Id),
    required("stop", Id),
    required("url", Text),
    # How much of which local file went into it. A file is known by its first line's time.
    required("file_size", Id),
    Column("file_head", LargeBinary),
)
