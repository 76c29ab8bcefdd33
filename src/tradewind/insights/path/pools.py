"""Who held a pool's slots while a task waited."""

import bisect
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.queries.visibility import shown
from tradewind.store import tables as t

_r, _i = t.dag_run.c, t.task_instance.c
# How soon a freed slot is taken, by the slowest of schedulers.
_HANDOVER = timedelta(seconds=30)


class PoolUse:
    """The last tries that ran in one pool between two moments."""

    def __init__(self, db: Connection, pool: str, start: datetime, end: datetime) -> None:
        self._slots = db.scalar(sa.select(t.pool.c.slots).filter_by(name=pool)) or -1
        alive = sa.select(_r.id).where(
            _r.run_after < end, _r.end_date.is_(None) | (_r.end_date > start), shown(db, _r.dag_id)
        )
        taken = sa.func.coalesce(_i.queued_dttm, _i.start_date).label("taken")
        query = sa.select(_i.dag_run_id, _i.dag_id, _i.task_id, _i.map_index, _i.pool_slots, taken, _i.end_date)
        query = query.where(
            _i.dag_run_id.in_(alive), _i.pool == pool, taken < end, _i.end_date > start, _i.duration > 0
        )
        self._by_end = db.execute(query.order_by(_i.end_date)).all()
        by_start = sorted(self._by_end, key=lambda row: row.taken)
        self._starts, self._ends = [row.taken for row in by_start], [row.end_date for row in self._by_end]
        self._taken, self._freed = (
            [0, *accumulate(row.pool_slots for row in rows)] for rows in (by_start, self._by_end)
        )

    def made_room(self, since: datetime, at: datetime, slots: int) -> Any | None:
        """The instance whose end let another have its slots at this moment, if the pool was too full until then."""
        if self._slots < 0 or not (count := bisect.bisect_right(self._ends, at)):
            return None
        end = self._ends[count - 1]
        used = self._taken[bisect.bisect_left(self._starts, end)] - self._freed[bisect.bisect_left(self._ends, end)]
        return self._by_end[count - 1] if end > max(since, at - _HANDOVER) and used + slots > self._slots else None

    def users(self, start: datetime, end: datetime) -> list[str]:
        """Those that held it longest first."""
        held: dict[str, timedelta] = defaultdict(timedelta)
        for row in self._by_end[bisect.bisect_right(self._ends, start) :]:
            if row.taken < end:
                held[f"{row.dag_id}.{row.task_id}"] += min(end, row.end_date) - max(start, row.taken)
        return sorted(held, key=held.__getitem__, reverse=True)
