"""Variables, Connections and pools. Secrets come back in clear: see `masking`."""

from collections import Counter
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.model.states import UNFINISHED_RUNS, TaskState
from tradewind.operations import connections
from tradewind.queries import filters as f
from tradewind.queries.listing import Listing
from tradewind.store import tables as t
from tradewind.store.database import store_of
from tradewind.store.statements import Prepared

_v, _c, _p, _i = t.variable.c, t.connection.c, t.pool.c, t.task_instance.c
_COUNTED = (TaskState.RUNNING, TaskState.QUEUED, TaskState.SCHEDULED, TaskState.DEFERRED)
_POOL_USE = Prepared(
    lambda _: (
        sa.select(_i.pool, _i.state, sa.func.sum(_i.pool_slots))
        .where(_i.dag_run_id.in_(sa.select(t.dag_run.c.id).where(f.among(t.dag_run.c.state, UNFINISHED_RUNS))))
        .where(f.among(_i.state, _COUNTED))
        .group_by(_i.pool, _i.state)
    )
)


class Variable(Struct):
    key: str
    value: str
    description: str | None
    is_encrypted: bool = True
    team_name: str | None = None


class Pool(Struct, kw_only=True):
    name: str
    slots: int
    description: str | None
    include_deferred: bool
    occupied_slots: int
    running_slots: int
    queued_slots: int
    scheduled_slots: int
    open_slots: int
    deferred_slots: int
    team_name: str | None = None


def _pools(db: Connection, rows: list[Any]) -> list[Pool]:
    use = Counter({(pool, state): int(slots) for pool, state, slots in _POOL_USE.rows(db)})
    pools = []
    for name, slots, description, include_deferred in rows:
        running, queued, scheduled, deferred = (use[name, state] for state in _COUNTED)
        occupied = running + queued + (deferred if include_deferred else 0)
        pools.append(
            Pool(
                name=name,
                slots=slots,
                description=description,
                include_deferred=bool(include_deferred),
                occupied_slots=occupied,
                running_slots=running,
                queued_slots=queued,
                scheduled_slots=scheduled,
                open_slots=-1 if slots == -1 else slots - occupied,
                deferred_slots=deferred,
            )
        )
    return pools


VARIABLES = Listing(
    t.variable,
    lambda: sa.select(t.variable),
    lambda db, rows: [Variable(row.key, store_of(db).decrypt(row.value), row.description) for row in rows],
    {"key": f.equals(_v.key), **f.patterns("variable_key", _v.key)},
    {**dict.fromkeys(["id", "key", "_val", "is_encrypted", "team_name"], _v.key), "description": _v.description},
)

CONNECTIONS = Listing(
    t.connection,
    lambda: sa.select(t.connection),
    lambda db, rows: [connections.decrypted(db, row) for row in rows],
    {"conn_id": f.equals(_c.conn_id), **f.patterns("connection_id", _c.conn_id)},
    {
        **dict.fromkeys(["id", "conn_id", "connection_id", "team_name"], _c.conn_id),
        **{name: _c[name] for name in ["conn_type", "description", "host", "port"]},
    },
)

POOLS = Listing(
    t.pool,
    lambda: sa.select(_p.name, _p.slots, _p.description, _p.include_deferred),
    _pools,
    {"name": f.equals(_p.name), **f.patterns("pool_name", _p.name)},
    dict.fromkeys(["id", "pool", "name"], _p.name),
)
