import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from tradewind.model.errors import Invalid
from tradewind.schedules import (
    Bounds,
    Continuous,
    CronInterval,
    CronTrigger,
    DeltaInterval,
    DeltaTrigger,
    Events,
    MultipleCron,
    Once,
    Relative,
    Slot,
    forecast,
    slots_between,
)

NEW_YORK = "America/New_York"
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
MONTH = Relative((("months", 1),))


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def exact(moment):
    return Slot(moment, moment, moment)


def starts(schedule, start, end):
    return [f"{slot.start:%d %H:%M}" for slot in slots_between(schedule, utc(start), utc(end))]


def test_daytime_hours_resume_at_the_local_hour_after_clocks_go_back():
    schedule = CronTrigger("0 7-21 * * *", "Europe/Paris")
    assert starts(schedule, "2023-10-28 18:00", "2023-10-29 07:00") == ["28 18:00", "28 19:00", "29 06:00", "29 07:00"]


def test_interval_can_be_asked_for_at_each_minute_of_the_day_that_clocks_go_forward():
    schedule = CronInterval("20 */4 * * *", "America/Los_Angeles")
    for minute in range(24 * 60):
        now = utc("2023-03-12") + minute * MINUTE
        slot = schedule.next_slot(None, Bounds(utc("2023-01-01")), now)
        assert slot.end <= now < schedule.next_slot(slot, Bounds(), now).end
    assert starts(schedule, "2023-03-12 08:00", "2023-03-12 12:00") == ["12 08:20", "12 11:20"]


START = utc("2026-06-01")
EVERY_MINUTE = [
    CronTrigger("* * * * *"),
    CronInterval("* * * * *"),
    MultipleCron(("*/2 * * * *", "1-59/2 * * * *")),
    DeltaTrigger(MINUTE),
    DeltaInterval(MINUTE),
    Events(tuple(START + n * MINUTE for n in range(20))),
]


@pytest.mark.parametrize("schedule", EVERY_MINUTE, ids=lambda schedule: type(schedule).__name__)
class TestCatchupOff:
    def test_only_the_newest_missed_slot_runs(self, schedule):
        last = schedule.next_slot(None, Bounds(START), START)
        now = last.run_after + 5 * MINUTE + timedelta(seconds=20)
        (slot,) = forecast(schedule, last, Bounds(START), now, now)
        assert now - MINUTE < slot.run_after <= now

    def test_slot_is_the_same_just_after_its_tick(self, schedule):
        bounds, last, now = Bounds(START), None, START - HOUR
        for _ in range(3):
            slot = schedule.next_slot(last, bounds, now)
            now = slot.run_after + timedelta(milliseconds=7)
            assert schedule.next_slot(last, bounds, now) == slot
            last = slot


def test_first_tick_without_start_date_survives_a_window_of_zero():
    schedule = CronTrigger("0 0 * * *", run_immediately=timedelta(0))
    assert schedule.next_slot(None, Bounds(), START + timedelta(milliseconds=7)) == exact(START)


@pytest.mark.parametrize(
    ("schedule", "start", "end", "expected"),
    [
        (MultipleCron(("30 2 * * *", "0 3 * * *"), NEW_YORK), "03-08 00:00", "03-08 12:00", ["08 07:00", "08 07:30"]),
        (
            MultipleCron(("30 1 * * *", "45 * * * *"), NEW_YORK),
            "11-01 05:00",
            "11-01 07:00",
            ["01 05:45", "01 06:30", "01 06:45"],
        ),
        (CronTrigger("30 2 * * *", NEW_YORK), "03-08 07:10", "03-09 07:00", ["08 07:30", "09 06:30"]),
        (CronTrigger("30 1 * * *", NEW_YORK), "11-01 05:45", "11-01 12:00", ["01 06:30"]),
        (CronTrigger("15,30 2 * * *", "Australia/Lord_Howe"), "10-03 12:00", "10-03 18:00", ["03 15:30", "03 15:45"]),
        (CronTrigger("*/20 2 * * *", NEW_YORK), "03-08 00:00", "03-08 12:00", ["08 07:00", "08 07:20", "08 07:40"]),
    ],
)
def test_no_run_is_lost_at_a_clock_change(schedule, start, end, expected):
    assert starts(schedule, f"2026-{start}", f"2026-{end}") == expected


def test_day_that_a_country_skipped_merges_with_the_next():
    assert starts(CronTrigger("0 12 * * *", "Pacific/Apia"), "2011-12-29", "2012-01-01") == [
        "29 22:00",
        "30 22:00",
        "31 22:00",
    ]


def test_editing_an_interval_schedule_neither_repeats_a_date_nor_leaves_a_gap():
    daily, bounds = CronInterval("0 0 * * *"), Bounds(utc("2026-01-01"), catchup=True)
    was_hourly = Slot(START + 4 * HOUR, START + 3 * HOUR, START + 4 * HOUR)
    assert daily.next_slot(was_hourly, bounds, START) == Slot(START + DAY, START + 4 * HOUR, START + DAY)
    for schedule in daily, DeltaInterval(DAY):
        assert schedule.next_slot(exact(START), bounds, START).start == START + DAY


@pytest.mark.parametrize(
    "schedule", [CronTrigger("0 0 * * *"), CronInterval("0 0 * * *"), DeltaTrigger(DAY), DeltaInterval(DAY)]
)
def test_start_date_moved_past_the_last_run_holds(schedule):
    last = Slot(START, START - DAY, START)
    assert schedule.next_slot(last, Bounds(START + 9 * DAY, catchup=True), START).start == START + 9 * DAY


def test_continuous_runs_tile_and_never_share_a_logical_date():
    first = Continuous().next_slot(None, Bounds(START), START - DAY)
    second = Continuous().next_slot(first, Bounds(START), START + MINUTE)
    third = Continuous().next_slot(second, Bounds(START), START + HOUR)
    assert first == exact(START)
    assert first.start < second.start
    assert third == Slot(START + HOUR, second.end, START + HOUR)
    assert Continuous().next_slot(third, Bounds(START, START + HOUR), START + DAY) is None
    assert Continuous().active_runs_limit == 1
    assert len(list(forecast(Continuous(), None, Bounds(START), START, START + DAY))) == 1


def test_backfill_picks_a_trigger_by_its_tick_and_an_interval_by_its_start():
    span = "2026-01-02 03:00", "2026-01-05"
    assert starts(CronTrigger("0 0 * * *", interval=DAY), *span) == ["02 00:00", "03 00:00", "04 00:00"]
    assert starts(CronInterval("0 0 * * *"), *span) == ["03 00:00", "04 00:00", "05 00:00"]
    assert starts(DeltaInterval(DAY), *span) == ["02 03:00", "03 03:00", "04 03:00"]
    assert starts(Once(), *span) == []


@pytest.mark.parametrize(
    ("schedule", "summary", "start", "end"),
    [
        (CronTrigger("0 0 * * *", interval=HOUR), "0 0 * * *", "03-04 04:06", "03-04 05:06"),
        (CronInterval("0 0 * * *"), "0 0 * * *", "03-03 00:00", "03-04 00:00"),
        (MultipleCron(("0 0 * * *", "1 1 * * *")), "0 0 * * *, 1 1 * * *", "03-04 05:06", "03-04 05:06"),
        (DeltaTrigger(DAY, MONTH), "1 day, 0:00:00", "02-04 05:06", "03-04 05:06"),
        (DeltaInterval(MONTH), "relativedelta(months=+1)", "02-04 05:06", "03-04 05:06"),
        (Events((utc("2026-03-01"), START), True), "2 events", "03-01 00:00", "03-01 00:00"),
        (Events((START,), True), "1 events", "06-01 00:00", "06-01 00:00"),
        (Once(), "@once", "03-04 05:06", "03-04 05:06"),
    ],
)
def test_summary_and_manual_interval_are_those_of_airflow(schedule, summary, start, end):
    moment = utc("2026-03-04 05:06")
    assert schedule.summary == summary
    assert schedule.manual_slot(moment) == Slot(moment, utc(f"2026-{start}"), utc(f"2026-{end}"))


@pytest.mark.parametrize(
    ("schedule", "description"),
    [
        (CronTrigger("@daily"), "At 00:00"),
        (CronTrigger("*/5 * * * *"), "Every 5 minutes"),
        (CronTrigger("*/7 * * * *"), "At minute 0, 7, 14, 21, 28, 35, 42, 49 and 56 of every hour"),
        (CronTrigger("0 7-21 * * 1-5"), "Every hour from 07:00 to 21:00 on Monday to Friday"),
        (CronTrigger("0 0 L * *"), "At 00:00 on the last day of the month"),
        (CronTrigger("0 0 15W * *"), "At 00:00 on the weekday nearest the 15th of the month"),
        (CronTrigger("0 9 * * 5#3"), "At 09:00 on the 3rd Friday of the month"),
        (CronTrigger("0 9 13 * 0"), "At 09:00 on the 13th and on Sunday"),
        (CronTrigger("@quarterly"), "At 00:00 on the 1st in January, April, July and October"),
        (DeltaTrigger(90 * MINUTE), "Every 1 hour and 30 minutes"),
        (DeltaInterval(MONTH), "Every month"),
    ],
)
def test_description(schedule, description):
    assert schedule.description == description


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        (CronTrigger("0 0 30 2 *"), "matches no date"),
        (CronInterval("0 0 15 * 1#1"), "matches no date"),
        (MultipleCron(("@daily", "0 0 31 4 *")), "matches no date"),
        (CronTrigger("61 * * * *"), "not valid"),
        (CronTrigger("H * * * *"), "not valid"),
        (CronTrigger("*/0 * * * *"), "not valid"),
        (CronTrigger("None"), "give None"),
        (CronTrigger(""), "five fields"),
        (CronTrigger("@daily", "Europe/Espoo"), "not a time zone"),
        (CronTrigger("@daily", interval=-HOUR), "negative"),
        (DeltaTrigger(timedelta(0)), "does not move forward"),
        (DeltaInterval(Relative((("day", 5),))), "does not move forward"),
    ],
)
def test_schedule_that_cannot_work_is_refused(schedule, message):
    with pytest.raises(Invalid, match=message):
        schedule.validate()


def test_cron_warnings():
    assert "random" in CronTrigger("R 3 * * *").warning(START)
    assert "write 5" in CronTrigger("0 5-5 * * *").warning(START)
    assert "runs out" in CronTrigger("0 0 1 1-7 * 0 2026").warning(START)
    assert CronTrigger("0 5-15 29 2 fri").warning(START) is None


def test_importing_schedules_loads_no_date_library():
    code = "import sys, tradewind.schedules; print({'croniter', 'holidays', 'pendulum', 'dateutil'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
