"""Telling a deadline's `early` callback as soon as its run is likely to miss it."""

from datetime import UTC, datetime

import msgspec
import sqlalchemy as sa

from tradewind.config import Settings
from tradewind.model.states import UNFINISHED_RUNS
from tradewind.operations import runs as run_operations
from tradewind.rules.state import Callback
from tradewind.store import dags
from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.statements import upsert

_c, _r, _sent = t.callback.c, t.dag_run.c, t.early_alert.c


def check(settings: Settings, store: Store, now: datetime | None = None) -> None:
    """Each deadline is warned of once, however many servers look. With none pending, this is one small query."""
    now = now or datetime.now(UTC)
    was_sent = sa.exists().where(_sent.dag_run_id == _c.dag_run_id, _sent.key == _c.key, _sent.due_at == _c.due_at)
    pending = sa.select(t.dag_run, _c.key, _c.due_at, _c.data).join(t.callback).where(_c.due_at > now, ~was_sent)
    with store.read() as db:
        wanted = []
        for row in db.execute(pending.where(_r.state.in_(UNFINISHED_RUNS))).all():
            number = msgspec.json.decode(row.data, type=Callback).deadline
            if number is not None and any(
                each.early for each in dags.version(db, row.version_id).dag.deadlines[number:][:1]
            ):
                wanted.append((row, number))
        if not wanted:
            return
        from tradewind.insights.path.history import Runs
        from tradewind.insights.path.outlook import Prophet

        prophet = Prophet(Runs(db), now)
        finishes = [prophet.outlook(row, row.due_at).expected_finish for row, _ in wanted]
    for (row, number), finish in zip(wanted, finishes, strict=True):
        if finish and finish > row.due_at:
            reason = msgspec.json.encode((row.due_at, finish)).decode()
            callback = Callback(key=f"early {number}", event="deadline", due_at=now, deadline=number, reason=reason)
            with store.write() as db:
                if not run_operations.lock(db, _r.id == row.id, _r.state.in_(UNFINISHED_RUNS)):
                    continue
                sent = upsert(db, t.early_alert).values(dag_run_id=row.id, key=row.key, due_at=row.due_at)
                if db.scalar(sent.returning(_sent.key)):
                    data = msgspec.json.encode(callback).decode()
                    db.execute(
                        upsert(db, t.callback), {"dag_run_id": row.id, "key": callback.key, "due_at": now, "data": data}
                    )
                    run_operations.touch(db, row.id)
