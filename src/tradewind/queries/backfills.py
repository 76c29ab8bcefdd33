"""Backfills, their progress and their slots."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.queries import filters as f
from tradewind.queries.listing import Listing
from tradewind.store import tables as t

_b, _s, _r = t.backfill.c, t.backfill_slot.c, t.dag_run.c
_WITH_RUNS = t.backfill_slot.outerjoin(t.dag_run, _r.id == _s.dag_run_id)


class Progress(Struct):
    """Slots by the state of their runs. `skipped` are those whose run was left alone, or has been deleted."""

    total: int = 0
    queued: int = 0
    running: int = 0
    success: int = 0
    failed: int = 0
    skipped: int = 0

    def __str__(self) -> str:
        counts = [f"{count} {name}" for name in self.__struct_fields__[1:] if (count := getattr(self, name))]
        return f"{self.total - self.queued - self.running} of {self.total} done: {', '.join(counts)}"


class Backfill(Struct, kw_only=True):
    id: int
    dag_id: str
    from_date: datetime
    to_date: datetime
    dag_run_conf: dict[str, Any] | None
    is_paused: bool
    reprocess_behavior: str
    max_active_runs: int
    created_at: datetime
    completed_at: datetime | None
    updated_at: datetime
    dag_display_name: str
    run_backwards: bool
    progress: Progress


class BackfillRun(Struct, kw_only=True):
    id: int
    backfill_id: int
    dag_id: str
    dag_run_id: str | None
    logical_date: datetime
    partition_key: str | None = None
    sort_ordinal: int
    exception_reason: str | None
    dag_run_state: str | None


def progress(db: Connection, backfill_id: int, *, with_skipped: bool = False) -> Progress:
    """`with_skipped` counts the runs that were left alone by their states too."""
    is_own = _s.exception_reason.is_(None)
    query = sa.select(_r.state, is_own, sa.func.count()).select_from(_WITH_RUNS).where(_s.backfill_id == backfill_id)
    found = Progress()
    for state, own, count in db.execute(query.group_by(_r.state, is_own)):
        name = state if state and (own or with_skipped) else "skipped"
        setattr(found, name, getattr(found, name) + count)
        found.total += count
    return found


def _backfill(db: Connection, row: Any) -> Backfill:
    fields = row._asdict()
    return Backfill(
        dag_run_conf=fields.pop("conf"),
        **fields | {"is_paused": bool(row.is_paused), "run_backwards": bool(row.run_backwards)},
        progress=progress(db, row.id),
    )


BACKFILLS = Listing(
    t.backfill,
    lambda: sa.select(t.backfill, t.dag.c.display_name.label("dag_display_name")).join(t.dag),
    lambda db, rows: [_backfill(db, row) for row in rows],
    {
        "id": f.equals(_b.id, f.Int64),
        "dag_id": f.equals_or_every(_b.dag_id),
        "active": f.holds(_b.completed_at.is_(None)),
    },
    {"id": _b.id},
)

BACKFILL_RUNS = Listing(
    t.backfill_slot,
    lambda: sa.select(
        *_s["id", "backfill_id", "logical_date", "sort_ordinal", "exception_reason"],
        _b.dag_id,
        _r.run_id.label("dag_run_id"),
        _r.state.label("dag_run_state"),
    ).select_from(
        t.backfill_slot.join(t.backfill).outerjoin(t.dag_run, (_r.id == _s.dag_run_id) & _s.exception_reason.is_(None))
    ),
    lambda _, rows: [BackfillRun(**row._asdict()) for row in rows],
    {"backfill_id": f.equals(_s.backfill_id, f.Int64)},
    {"id": _s.id, "sort_ordinal": _s.sort_ordinal},
    ["sort_ordinal"],
)


def run_ids(db: Connection, backfill_id: int, state: str, limit: int) -> list[str]:
    """Of the runs in a backfill's range, its own or not."""
    query = sa.select(_r.run_id).select_from(_WITH_RUNS).where(_s.backfill_id == backfill_id, _r.state == state)
    return list(db.scalars(query.order_by(_s.sort_ordinal).limit(limit)))
