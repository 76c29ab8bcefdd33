"""Whether the parts of an installation are alive."""

from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from tradewind.store import tables as t
from tradewind.store.database import Store, Unavailable

SILENCE_LIMIT = timedelta(seconds=30)
# Each of Airflow's components, and the heartbeat that stands for it. The scheduler starts the trigger host on demand.
_HEARTBEATS = {"scheduler": "scheduler", "triggerer": "scheduler", "dag_processor": "dag_processor"}


def report(store: Store) -> dict[str, Any]:
    beats: dict[str, datetime] = {}
    try:
        with store.read() as db:
            row = t.installation.c
            beats = dict(db.execute(sa.select(row.key, row.updated_at).where(row.key.in_(_HEARTBEATS.values()))).all())
        health: dict[str, Any] = {"metadatabase": {"status": "healthy"}}
    except Unavailable:
        health = {"metadatabase": {"status": "unhealthy"}}
    for part, key in _HEARTBEATS.items():
        alive = key in beats and datetime.now(UTC) - beats[key] < SILENCE_LIMIT
        health[part] = {
            "status": "healthy" if alive else "unhealthy",
            f"latest_{part}_heartbeat": beats[key].isoformat() if key in beats else None,
            "detailed_status": "healthy" if alive else "down",
            "instances": None,
        }
    return health
