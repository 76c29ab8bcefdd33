"""A DAG's calendar: for each day, the runs that it had, those that it will have, and whether the day is closed."""

from collections import Counter
from datetime import UTC, date, datetime, time, timedelta

import sqlalchemy as sa
from msgspec import Struct

from tradewind.insights.forecast import Span, forecast
from tradewind.model.errors import Invalid
from tradewind.model.states import RunState
from tradewind.operations.backfills import CustomSlots
from tradewind.schedules import BusinessSchedule
from tradewind.schedules.ticks import zone_info
from tradewind.store import dags
from tradewind.store import tables as t
from tradewind.store.database import Store

_MOST_LISTED = 24
_Date = date  # For a field named `date`: from Python 3.14, its annotation would mean the field itself.
_r = t.dag_run.c


class DayRun(Struct):
    at: datetime
    # None for a run that is yet to come.
    run_id: str | None = None
    state: RunState | None = None


class CalendarDay(Struct):
    date: _Date
    # By state, with "planned" for what is yet to come.
    counts: dict[str, int] = {}
    # All of them or, of many, first those that failed.
    runs: list[DayRun] = []
    closed: bool = False
    # Why a business calendar gives the day a run, or none.
    text: str | None = None


class Month(Struct):
    # A business calendar's days are those of its own time zone, whichever was asked for.
    timezone: str
    days: list[CalendarDay]
    notes: list[str]


def month(store: Store, custom_slots: CustomSlots, dag_id: str, first: date, timezone: str, now: datetime) -> Month:
    with store.read() as db:
        schedule = dags.latest_version(db, dag_id).dag.schedule
        calendar = schedule if isinstance(schedule, BusinessSchedule) else None
        zone = zone_info(calendar.timezone if calendar else timezone)
        following = (first + timedelta(days=31)).replace(day=1)
        start, end = (datetime.combine(day, time(), zone).astimezone(UTC) for day in (first, following))
        query = sa.select(_r.run_after, _r.run_id, _r.state).where(_r.run_after >= start, _r.run_after < end)
        runs = [DayRun(*row) for row in db.execute(query.where(_r.dag_id == dag_id).order_by(_r.run_after)).all()]
    notes = []
    if end > now:
        span = Span(max(start, now).isoformat(), (end - timedelta(microseconds=1)).isoformat())
        try:
            found = forecast(store, custom_slots, [dag_id], span, now=now)
            runs += [DayRun(run.run_after) for run in found.runs if run.status in ("coming", "due")]
            notes = [f"This DAG {note.text}." for note in found.notes]
        except Invalid as error:
            notes = [f"Coming runs are not shown: {error}"]
    by_day: dict[date, list[DayRun]] = {first + timedelta(days=n): [] for n in range((following - first).days)}
    for run in runs:
        by_day[run.at.astimezone(zone).date()].append(run)
    return Month(str(zone), [_day(day, of_day, calendar) for day, of_day in by_day.items()], notes)


def _day(day: date, runs: list[DayRun], calendar: BusinessSchedule | None) -> CalendarDay:
    listed = sorted(runs, key=lambda run: run.state != RunState.FAILED)[:_MOST_LISTED]
    found = CalendarDay(day, Counter(run.state or "planned" for run in runs), sorted(listed, key=lambda run: run.at))
    if calendar and calendar.run_days.first <= day <= calendar.run_days.last:
        found.closed, found.text = not calendar.open_days.has(day), calendar.explain(day)
    return found
