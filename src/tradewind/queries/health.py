"""Whether the parts of an installation are alive."""

from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.store import tables as t
from tradewind.store.components import LIVE, Kind
from tradewind.store.database import Store, Unavailable

SILENCE_LIMIT = timedelta(seconds=30)
_c = t.component.c


def serves_as(kind: str) -> sa.ColumnElement[bool]:
    """Under `standalone`, the scheduler hosts the triggers."""
    hosts_triggers = (_c.kind == "scheduler") & ~_c.is_shared
    return (_c.kind == kind) | hosts_triggers if kind == "triggerer" else _c.kind == kind


def last_heard(db: Connection, kind: Kind, now: datetime) -> tuple[datetime | None, bool]:
    """When any component of this kind last gave a sign of life, and whether one is alive."""
    latest = db.execute(
        sa.select(_c.seen_at, LIVE).where(serves_as(kind)).order_by(LIVE.desc(), _c.seen_at.desc())
    ).first()
    return (latest[0], bool(latest[1]) and now - latest[0] < SILENCE_LIMIT) if latest else (None, False)


def report(store: Store) -> dict[str, Any]:
    parts: dict[Kind, tuple[datetime | None, bool]] = dict.fromkeys(
        ("scheduler", "triggerer", "dag_processor"), (None, False)
    )
    try:
        with store.read() as db:
            parts = {part: last_heard(db, part, datetime.now(UTC)) for part in parts}
        health: dict[str, Any] = {"metadatabase": {"status": "healthy"}}
    except Unavailable:
        health = {"metadatabase": {"status": "unhealthy"}}
    for part, (beat, alive) in parts.items():
        health[part] = {
            "status": "healthy" if alive else "unhealthy",
            f"latest_{part}_heartbeat": beat and beat.isoformat(),
            "detailed_status": "healthy" if alive else "down",
            "instances": None,
        }
    return health
