"""The processes of an installation, and the work that passes between them."""

from sqlalchemy import Boolean, Column, Double, Index, Integer, Table, Text, text

from tradewind.model.remote import Wants
from tradewind.store.columns import Id, Json, Moment, Name
from tradewind.store.tables.base import key, metadata, required

_LIVE, _CLAIMED = text("ended_at IS NULL"), text("worker_id IS NOT NULL")
# One life of one process. An id is never used again, so it is also the generation that fences the process's writes.
component = Table(
    "component",
    metadata,
    key("id", Id),
    required("kind", Text),
    required("hostname", Text),
    required("pid", Integer),
    required("started_at", Moment),
    required("seen_at", Moment),
    # For how long `seen_at` may stay the same before the others give this one up.
    required("lease_seconds", Double),
    # It left, or was given up.
    Column("ended_at", Moment),
    # It is a component of a fleet, and no part of `standalone`.
    required("is_shared", Boolean, False),
    # Of a scheduler: what it waits for from the others.
    Column("wants", Json(Wants)),
    # Of a server in a fleet: a Fernet token, by which the next to join sees whether it has the same key.
    Column("key_sample", Text),
    # Of a worker: the queues that it serves, and the digest of its key.
    Column("queues", Json(list[str])),
    Column("digest", Text),
    Index("component_live_ix", "kind", sqlite_where=_LIVE, postgresql_where=_LIVE),
    sqlite_autoincrement=True,
)

# Which scheduler has a DAG.
lease = Table("lease", metadata, key("dag_id", Name), required("scheduler_id", Id))

# An attempt that is queued for a worker or runs on one. It outlives its run if need be, until its processes are gone.
assignment = Table(
    "assignment",
    metadata,
    key("dag_run_id", Id),
    key("serial", Integer),
    required("launch", Integer),
    required("dag_id", Name),
    required("task_id", Name),
    required("executor", Text),
    required("pool", Name),
    # 0 once its outcome is in.
    required("pool_slots", Integer),
    required("is_backfill", Boolean),
    # Of the attempt's credential.
    Column("digest", Name, nullable=False, unique=True),
    # An `Errand`, as a Fernet token.
    required("errand", Text),
    required("log", Text),
    Column("worker_id", Id),
    Column("claim_number", Id),
    # Why it is to be stopped.
    Column("stop", Text),
    Column("verdict", Text),
    # Its last request that wrote, and the reply, so that one which is sent again is not carried out again.
    required("write_number", Integer, 0),
    Column("write_reply", Text),
    Index(None, "worker_id", sqlite_where=_CLAIMED, postgresql_where=_CLAIMED),
)

# News of attempts, on its way to the scheduler that has their DAG. `news` is a list of `News`, as a Fernet token.
report = Table("report", metadata, key("id", Id), required("dag_id", Name), required("news", Text))
