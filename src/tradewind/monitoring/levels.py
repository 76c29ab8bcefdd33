"""How things stand at this moment."""

from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple, get_args

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.states import UNFINISHED_RUNS, TaskState
from tradewind.queries.health import SILENCE_LIMIT
from tradewind.queries.resources import POOLS, Pool
from tradewind.store import tables as t
from tradewind.store.components import LIVE, Kind

_d, _r, _i, _c = t.dag.c, t.dag_run.c, t.task_instance.c, t.component.c


class Levels(NamedTuple):
    components: dict[str, int]
    active_dags: int
    paused_dags: int
    import_errors: int
    # Of each file's latest parse.
    parse_seconds: dict[str, float]
    runs: dict[str, int]
    # By queue and state. An instance that waits for others has no state.
    tasks: Counter[tuple[str, str | None]]
    # For how long the first of a queue's instances has been queued.
    longest_queued: dict[str, float]
    pools: list[Pool]


def measure(db: Connection, now: datetime) -> Levels:
    def count_by(column: sa.ColumnElement[Any], *where: Any) -> dict[Any, int]:
        return dict(db.execute(sa.select(column, sa.func.count()).where(*where).group_by(column)).all())

    unfinished = _r.state.in_(UNFINISHED_RUNS)
    lines = db.execute(
        sa.select(_i.queue, _i.state, sa.func.count(), sa.func.min(_i.queued_dttm))
        .where(_i.dag_run_id.in_(sa.select(_r.id).where(unfinished)))
        .group_by(_i.queue, _i.state)
    ).all()
    parses = sa.select(_d.file, sa.func.max(_d.last_parse_duration)).where(~_d.is_stale).group_by(_d.file)
    dags = count_by(_d.is_paused, ~_d.is_stale)
    return Levels(
        dict.fromkeys(get_args(Kind), 0) | count_by(_c.kind, LIVE, _c.seen_at > now - SILENCE_LIMIT),
        dags.get(False, 0),
        dags.get(True, 0),
        db.execute(sa.select(sa.func.count()).select_from(t.import_error)).scalar_one(),
        {file: seconds or 0 for file, seconds in db.execute(parses)},
        dict.fromkeys(map(str, UNFINISHED_RUNS), 0) | count_by(_r.state, unfinished),
        Counter({(queue, state): count for queue, state, count, _ in lines}),
        {queue: (now - at).total_seconds() for queue, state, _, at in lines if state == TaskState.QUEUED and at},
        POOLS.all(db),
    )
