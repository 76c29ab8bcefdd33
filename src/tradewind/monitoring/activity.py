"""What has happened since a reader last looked. Its place is in the database, so API servers share each span out."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from tradewind.model.states import FINISHED, UNFINISHED_RUNS, RunType
from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.statements import upsert

# A row's times are a little older than its commit.
SETTLING = timedelta(seconds=5)
# What nobody asked about for this long is passed over, so that a reader's return costs little.
LONGEST_SPAN = timedelta(minutes=15)
# A reader's first look comes a little after the server's start.
_FIRST_SPAN = timedelta(minutes=1)
_i, _r = t.installation.c, t.dag_run.c
_OF_RUN = ("uid", "dag_id", "run_id", "run_type", "clear_number")
_OF_TRY = (
    "try_number",
    "state",
    "operator",
    "pool",
    "queue",
    "scheduled_dttm",
    "queued_dttm",
    "start_date",
    "end_date",
)


class Place(NamedTuple):
    reader: str
    at: datetime | None
    # Whatever the reader keeps.
    kept: str | None


class Activity(NamedTuple):
    until: datetime
    tries: list[Any]
    ended_runs: list[Any]
    # Scheduled runs that began, for the first time.
    begun_runs: list[Any]


def place_of(db: Connection, reader: str) -> Place:
    row = db.execute(sa.select(_i.updated_at, _i.value).where(_i.key == f"seen by {reader}")).first()
    return Place(reader, *(row or (None, None)))


def since(db: Connection, place: Place, now: datetime) -> Activity:
    until = max(now - SETTLING, place.at or now - SETTLING)
    start = max(place.at or until - _FIRST_SPAN, until - LONGEST_SPAN)

    def within(column: Any) -> Any:
        return (column > start) & (column <= until)

    # No index covers an instance's times, so they are found through the runs that were under way.
    under_way = sa.union(
        sa.select(_r.id).where(_r.state.in_(UNFINISHED_RUNS)), sa.select(_r.id).where(_r.end_date > start)
    )
    i, runs = t.task_instance.c, sa.select(*_r[(*_OF_RUN, "state", "run_after", "start_date", "end_date")])
    tries = [
        sa.select(*_r[_OF_RUN], i.task_id, i.map_index, *table.c[_OF_TRY])
        .select_from(source.join(t.dag_run))
        .where(table.c.dag_run_id.in_(under_way), table.c.state.in_(FINISHED), within(table.c.end_date))
        for table, source in [(t.task_instance, t.task_instance), (t.attempt, t.attempt.join(t.task_instance))]
    ]
    first_time = (_r.run_type == RunType.SCHEDULED) & (_r.clear_number == 0)
    return Activity(
        until,
        list(db.execute(sa.union_all(*tries))),  # One statement, since a clear moves a try from one to the other.
        list(db.execute(runs.where(within(_r.end_date), _r.state.not_in(UNFINISHED_RUNS)))),
        list(db.execute(runs.where(_r.id.in_(under_way), within(_r.start_date), first_time))),
    )


def advance(db: Connection, place: Place, until: datetime, kept: str | None = None) -> bool:
    """Whether this server was the one to take the span. If not, it must drop what it read."""
    key = f"seen by {place.reader}"
    changes: dict[str, Any] = {"updated_at": until} | ({} if kept == place.kept else {"value": kept})
    if place.at is None:
        return db.execute(upsert(db, t.installation).returning(_i.key), {"key": key, **changes}).first() is not None
    return bool(db.execute(t.installation.update().where(_i.key == key, _i.updated_at == place.at), changes).rowcount)


def take(store: Store, reader: str, now: datetime) -> Activity | None:
    with store.read() as db:
        place = place_of(db, reader)
        activity = since(db, place, now)
    with store.write() as db:
        return activity if advance(db, place, activity.until) else None


def seconds(start: datetime | None, end: datetime | None) -> float | None:
    return max(0, (end - start).total_seconds()) if start and end else None
