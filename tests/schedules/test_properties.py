from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from tradewind.schedules import (
    Bounds,
    CronInterval,
    CronTrigger,
    DeltaInterval,
    DeltaTrigger,
    MultipleCron,
    forecast,
    slots_between,
)

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
STEP, DAY = timedelta(minutes=15), timedelta(days=1)
ZONES = [
    *("Europe/Helsinki", "Europe/Dublin", "America/New_York", "America/Santiago", "America/Havana", "America/Nuuk"),
    *("Australia/Lord_Howe", "Pacific/Chatham", "Africa/Casablanca", "Antarctica/Troll", "Asia/Kathmandu"),
]


@cache
def clock_changes(zone, year):
    days = [datetime(year, 1, 1, tzinfo=UTC) + n * DAY for n in range(365)]
    offset = {day: day.astimezone(ZoneInfo(zone)).utcoffset() for day in days}
    return [day for day, following in pairwise(days) if offset[day] != offset[following]] or days[:1]


@st.composite
def windows(draw):
    """A zone, and a few days that start shortly before or in the middle of one of its clock changes."""
    zone = draw(st.sampled_from(ZONES))
    day = draw(st.sampled_from(clock_changes(zone, draw(st.integers(2012, 2045)))))
    return zone, day + draw(st.integers(-96, 96)) * STEP, day + 3 * DAY


crons = st.tuples(
    st.sets(st.sampled_from([0, 15, 30, 45]), min_size=1),
    st.just(set(range(24))) | st.sets(st.sampled_from([0, 1, 2, 3, 4, 12, 22, 23]), min_size=1),
    st.just(set(range(7))) | st.sets(st.integers(0, 6), min_size=1),
)


def text(cron):
    minutes, hours, weekdays = (",".join(map(str, sorted(field))) for field in cron)
    return f"{minutes} {hours} * * {weekdays}"


def watch_the_clock(cron, zone, start, end):
    """The ticks, found by reading a wall clock every quarter of an hour."""
    minutes, hours, weekdays = cron
    moments = [start - DAY + n * STEP for n in range((end - start + 2 * DAY) // STEP)]
    walls = [moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None) for moment in moments]
    if len(hours) == 24:
        readings = list(zip(walls, moments, strict=True))
    else:
        latest = dict(zip(walls, moments, strict=True))
        for n in range((walls[-1] - walls[0]) // STEP):
            wall = walls[0] + n * STEP
            if wall not in latest:
                latest[wall] = latest[wall - STEP] + STEP
        readings = latest.items()
    return {
        moment
        for wall, moment in readings
        if wall.minute in minutes
        and wall.hour in hours
        and wall.isoweekday() % 7 in weekdays
        and start <= moment <= end
    }


@seeded
@given(st.lists(crons, min_size=1, max_size=3), windows())
def test_each_tick_runs_once_and_in_order(several, window):
    zone, start, end = window
    expected = set().union(*(watch_the_clock(cron, *window) for cron in several))
    schedule = MultipleCron(tuple(map(text, several)), zone)
    assert [slot.start for slot in slots_between(schedule, start, end)] == sorted(expected)


@seeded
@given(crons, windows())
def test_intervals_tile_between_the_ticks_and_read_the_same_backwards(cron, window):
    zone, start, end = window
    schedule = CronInterval(text(cron), zone)
    slots = list(slots_between(schedule, start, end))
    assert [slot.start for slot in slots] == sorted(watch_the_clock(cron, *window))
    assert all(slot.end == following.start for slot, following in pairwise(slots))
    assert all(schedule.manual_slot(slot.end) == slot for slot in slots)


@seeded
@given(crons, st.integers(1, 100), st.integers(0, 3), windows(), st.booleans(), st.integers(-50, 50))
def test_forecast_is_what_a_scheduler_that_wakes_a_little_late_creates(cron, steps, kind, window, catchup, head_start):
    zone, now, until = window
    schedule = [
        CronTrigger(text(cron), zone),
        CronInterval(text(cron), zone),
        DeltaTrigger(steps * STEP),
        DeltaInterval(steps * STEP),
    ][kind]
    bounds = Bounds(now - head_start * STEP, catchup=catchup)
    created, clock = [None], now
    while (slot := schedule.next_slot(created[-1], bounds, clock)).run_after <= until:
        if slot.run_after <= clock:
            created.append(slot)
        else:
            clock = slot.run_after + timedelta(milliseconds=30)
    assert list(forecast(schedule, None, bounds, now, until)) == created[1:]
    assert all(slot.start < following.start for slot, following in pairwise(created[1:]))


@seeded
@given(crons, windows(), st.sampled_from([CronTrigger, CronInterval]))
def test_without_catchup_a_late_scheduler_gets_the_last_slot_that_catchup_would_give(cron, window, kind):
    zone, now, _ = window
    schedule, start = kind(text(cron), zone), now - 22 * DAY
    last, *missed = forecast(schedule, None, Bounds(start, catchup=True), now, now)
    assert list(forecast(schedule, last, Bounds(start), now, now)) == missed[-1:]
