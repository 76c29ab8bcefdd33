"""The runs that schedules will call for, and what they called for in the past."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import chain, islice, takewhile
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from msgspec import Struct

from tradewind import schedules
from tradewind.model.dag import DagDef
from tradewind.model.errors import Invalid, unknown_dag
from tradewind.operations.backfills import CustomSlots
from tradewind.queries import visibility
from tradewind.queries.moments import parse_moment
from tradewind.schedules import Bounds, BusinessSchedule, Continuous, Custom, DeltaInterval, DeltaTrigger, Slot
from tradewind.schedules.ticks import zone_info
from tradewind.store import dags
from tradewind.store import tables as t
from tradewind.store.database import Store

MAX_RUNS = 100_000
MAX_EXPLAINED_DAYS = 3660
DEFAULT_SPAN = timedelta(days=7)
# A schedule that counts from its previous run must be walked through to the start of the range.
_MOST_PASSED = 1_000_000
_Date = date  # For a field named `date`: from Python 3.14, its annotation would mean the field itself.
_d, _r = t.dag.c, t.dag_run.c


class Span(NamedTuple):
    """As typed. A time without an offset is local, and a bare date is the whole of that day."""

    start: str | None = None
    end: str | None = None
    # Whose local time is meant. By default, each DAG's own.
    timezone: str | None = None

    def within(self, zone: tzinfo | None, now: datetime) -> tuple[datetime, datetime]:
        start = parse_moment(self.start, zone) if self.start else now
        end = parse_moment(self.end, zone) if self.end else start + DEFAULT_SPAN
        if self.end and _is_bare_date(self.end):
            morrow = date.fromisoformat(self.end.strip()) + timedelta(days=1)
            end = datetime.combine(morrow, time(), zone).astimezone(UTC) - timedelta(microseconds=1)
        if end < start:
            raise Invalid(
                f"the range ends at {end.isoformat()}, before it starts at {start.isoformat()}: give both ends"
            )
        return start, end


class ForecastRun(Struct, kw_only=True):
    dag_id: str
    run_after: datetime
    # The same moment in `timezone`.
    local_time: datetime
    timezone: str
    logical_date: datetime
    data_interval_start: datetime
    data_interval_end: datetime
    # "exists": a run has this logical date. Otherwise the slot is "coming", "due" now, or "past" and will get no run.
    status: Literal["coming", "due", "exists", "past"]
    business_date: date | None = None


class Day(Struct):
    dag_id: str
    date: _Date
    text: str


class Note(Struct):
    dag_id: str
    text: str


class Forecast(Struct):
    runs: list[ForecastRun] = []
    days: list[Day] = []
    notes: list[Note] = []


def _is_bare_date(text: str) -> bool:
    try:
        date.fromisoformat(text.strip())
    except ValueError:
        return False
    return True


def forecast(
    store: Store,
    custom_slots: CustomSlots,
    dag_ids: Sequence[str],
    span: Span,
    *,
    explain: bool = False,
    now: datetime | None = None,
) -> Forecast:
    """With no DAG named, of all that are scheduled and not paused; one that fails then only gets a note."""
    now, result = now or datetime.now(UTC), Forecast()
    for text in filter(None, span[:2]):
        parse_moment(text)
    chosen_zone = zone_info(span.timezone) if span.timezone else None
    for row, dag in _definitions(store, dag_ids):
        own_zone = zone_info(getattr(dag.schedule, "timezone", dag.timezone))
        start, end = span.within(chosen_zone or own_zone, now)
        result.notes += [Note(dag.dag_id, text) for text in _notes(row, dag)]
        try:
            slots = _slots(dag, row.last_slot, custom_slots, start if span.start else None, end, now)
            result.runs += _runs(store, dag, list(islice(slots, MAX_RUNS + 1)), chosen_zone or own_zone, now)
            if explain:
                result.days += _days(
                    dag, start.astimezone(own_zone).date(), end.astimezone(own_zone).date(), bool(dag_ids)
                )
        except Invalid as error:
            if dag_ids:
                raise
            result.notes.append(Note(dag.dag_id, f"has no forecast: {error}"))
        if len(result.runs) > MAX_RUNS:
            raise Invalid(f"a forecast may have {MAX_RUNS} runs at most: shorten the range, or name fewer DAGs")
    result.runs.sort(key=lambda run: (run.run_after, run.dag_id))
    return result


def next_slots(store: Store, custom_slots: CustomSlots, dag_id: str, count: int) -> tuple[list[Slot], list[str]]:
    """The DAG's next slots, however far off, and what there is to say about them."""
    ((row, dag),) = _definitions(store, [dag_id])
    slots = _live(dag, row.last_slot, custom_slots, datetime.now(UTC), None)
    return list(islice(slots, count)), list(_notes(row, dag))


def _definitions(store: Store, dag_ids: Sequence[str]) -> list[tuple[Any, DagDef]]:
    active = ~_d.is_paused & ~_d.is_stale & _d.timetable_summary.is_not(None)
    with store.read() as db:
        rows = db.execute(
            sa.select(t.dag)
            .where(_d.dag_id.in_(dag_ids) if dag_ids else active, visibility.shown(db, _d.dag_id))
            .order_by(_d.dag_id)
        ).all()
        for missing in sorted(set(dag_ids).difference(row.dag_id for row in rows)):
            raise unknown_dag(missing)
        found = [(row, dags.version(db, row.version_id).dag) for row in rows]
    return [(row, dag) for row, dag in found if dag_ids or dag.schedule.summary is not None]


def _notes(row: Any, dag: DagDef) -> Iterator[str]:
    if row.is_stale or row.has_import_errors:
        yield "gets no run until its file is restored" if row.is_stale else "gets no run until its file is mended"
    if row.is_paused:
        yield "is paused: these are its runs if it is unpaused now"
    if dag.asset_condition:
        yield "runs on asset events, which cannot be foreseen"
    elif dag.schedule.summary is None:
        yield "has no schedule"
    if isinstance(dag.schedule, Continuous):
        yield "runs again whenever a run ends"
    if row.warning:
        yield f"has a warning: {row.warning}"


def _live(
    dag: DagDef, last: Slot | None, custom_slots: CustomSlots, now: datetime, end: datetime | None
) -> Iterator[Slot]:
    """What the scheduler will create if it keeps up."""
    if dag.profile.unsettled:
        return iter(())
    schedule, bounds = dag.schedule, Bounds(dag.start_date, dag.end_date, dag.catchup)
    if isinstance(schedule, Custom):
        return takewhile(lambda slot: end is None or slot.run_after <= end, custom_slots(schedule, last, bounds))
    if end is None:
        known = schedule.run_days.last if isinstance(schedule, BusinessSchedule) else date(9000, 1, 1)
        end = datetime.combine(known, time(), UTC)
    return schedules.forecast(schedule, last, bounds, now, end)


def _regular(dag: DagDef, custom_slots: CustomSlots, start: datetime, end: datetime) -> Iterator[Slot]:
    """Every slot of the schedule from about `start` on, whenever the DAG has run."""
    schedule, earliest = dag.schedule, dag.start_date or start
    if isinstance(schedule, Custom):
        return custom_slots(schedule, None, Bounds(earliest, dag.end_date, catchup=True))
    if not schedule.periodic:
        return iter(())
    if not _counts_from_last(dag):
        latest_due = min(start, schedule.manual_slot(start).start)
        earliest = max(dag.start_date or latest_due, latest_due)
    schedule.check_range(max(start, earliest), None)
    return schedules.forecast(schedule, None, Bounds(earliest, dag.end_date, catchup=True), start, end)


def _counts_from_last(dag: DagDef) -> bool:
    return isinstance(dag.schedule, Custom | DeltaInterval | DeltaTrigger)


def _slots(
    dag: DagDef, last: Slot | None, custom_slots: CustomSlots, start: datetime | None, end: datetime, now: datetime
) -> Iterator[tuple[Slot, bool]]:
    """Each slot, and whether the scheduler has yet to deal with it. With no `start`, from the first that it has."""
    live = _live(dag, last, custom_slots, now, end)
    if first := next(live, None):
        live = chain([first], live)
    if start is None:
        yield from ((slot, True) for slot in live)
        return
    if start < now and (first is None or start < first.run_after):
        past = takewhile(
            lambda slot: slot.run_after <= min(now, end) and (first is None or slot.start < first.start),
            _regular(dag, custom_slots, start, end),
        )
        yield from ((slot, False) for slot in _from(start, past))
    if first and first.run_after < start and dag.schedule.periodic and not _counts_from_last(dag):
        live = (slot for slot in _regular(dag, custom_slots, start, end) if slot.start > first.start)
    yield from ((slot, True) for slot in _from(start, live))


def _from(start: datetime, slots: Iterator[Slot]) -> Iterator[Slot]:
    for passed, slot in enumerate(slots):
        if slot.run_after >= start:
            yield slot
            yield from slots
        elif passed > _MOST_PASSED:
            raise Invalid(f"the schedule has over {_MOST_PASSED} runs before the range begins: choose a nearer one")


def _runs(store: Store, dag: DagDef, slots: list[tuple[Slot, bool]], zone: tzinfo, now: datetime) -> list[ForecastRun]:
    if not slots:
        return []
    within = _r.logical_date.between(slots[0][0].start, slots[-1][0].start)
    with store.read() as db:
        taken = set(db.scalars(sa.select(_r.logical_date).where(_r.dag_id == dag.dag_id, within)))
    calendar = dag.schedule if isinstance(dag.schedule, BusinessSchedule) else None
    return [
        ForecastRun(
            dag_id=dag.dag_id,
            run_after=slot.run_after,
            local_time=slot.run_after.astimezone(zone),
            timezone=str(zone),
            logical_date=slot.start,
            data_interval_start=slot.start,
            data_interval_end=slot.end,
            status="exists"
            if slot.start in taken
            else "past"
            if not is_live
            else "due"
            if slot.run_after <= now
            else "coming",
            business_date=calendar.business_date(slot) if calendar else None,
        )
        for slot, is_live in slots
    ]


def _days(dag: DagDef, first: date, last: date, is_named: bool) -> list[Day]:
    if not isinstance(schedule := dag.schedule, BusinessSchedule):
        if is_named:
            raise Invalid(
                f"DAG {dag.dag_id!r} has no calendar schedule, so its dates need no explaining: leave that out"
            )
        return []
    if (count := (last - first).days + 1) > MAX_EXPLAINED_DAYS:
        raise Invalid(f"{MAX_EXPLAINED_DAYS} days at most can be explained at once: shorten the range")
    zone = zone_info(schedule.timezone)
    days = []
    for day in (first + timedelta(days=n) for n in range(count)):
        text = schedule.explain(day)
        if schedule.run_days.has(day):
            ticks = [datetime.combine(day, time(), zone) + timedelta(seconds=at) for at in schedule.times]
            if dag.start_date and ticks[-1] < dag.start_date:
                text = f"the calendar has a {text}; but the DAG starts later, at {dag.start_date.isoformat()}"
            elif dag.end_date and ticks[0] > dag.end_date:
                text = f"the calendar has a {text}; but the DAG has ended, at {dag.end_date.isoformat()}"
        days.append(Day(dag.dag_id, day, text))
    return days
