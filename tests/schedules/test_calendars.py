import json
import runpy
import subprocess
import sys
from datetime import UTC, date, datetime, time

import msgspec
import pytest

from tradewind.model.errors import Invalid
from tradewind.schedules import Bounds, forecast, slots_between
from tradewind.schedules.date_files import parse_dates
from tradewind.sdk.calendars import Calendar, CalendarSchedule
from tradewind.sdk.timetables import AssetOrTimeSchedule, schedule_of, timetable_for


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def runs(timetable, start, end):
    return [f"{slot.start:%m-%d %H:%M}" for slot in slots_between(schedule_of(timetable), utc(start), utc(end))]


def test_arithmetic():
    both = Calendar("XNYS") & Calendar("XFED")
    assert both.add("2026-10-09", 1) == date(2026, 10, 13)
    assert both.add(date(2026, 7, 6), -1) == date(2026, 7, 2)
    assert (Calendar("XNYS") | "XFED").is_open(utc("2026-07-03"))
    assert both.roll("2026-05-30", "modified_following") == date(2026, 5, 29)
    assert [day.day for day in both.open_days("2026-07-02", "2026-07-06")] == [2, 6]
    assert Calendar("CN").is_open("2025-09-28")
    assert not Calendar("SA").is_open("2026-01-09")


def test_times_follow_the_dags_zone_and_its_clock_changes():
    shared = CalendarSchedule(business_day="every", at=["02:30", time(18)], calendar={"weekend": []})
    new_york = timetable_for(AssetOrTimeSchedule(timetable=shared, assets=[]), "America/New_York")
    assert runs(new_york, "2026-03-07 12:00", "2026-03-09") == ["03-07 23:00", "03-08 07:30", "03-08 22:00"]
    assert runs(timetable_for(shared, UTC), "2026-03-07 12:00", "2026-03-08") == ["03-07 18:00"]


def test_business_date_is_local_and_a_manual_run_takes_that_of_the_latest_run():
    close = CalendarSchedule(
        business_day=5, after="month_end", at="21:00", calendar="XNYS", timezone="America/New_York"
    )
    assert close.context(utc("2026-02-07 02:00")) == {"business_date": date(2026, 1, 31), "calendar": close.calendar}
    assert close.business_date(utc("2026-02-06 02:00")) == date(2025, 12, 31)
    assert close.context(None)["business_date"] is None


def test_run_that_a_clock_change_pushes_past_midnight_keeps_its_business_date():
    nightly = CalendarSchedule(business_day="every", at="23:30", calendar={"weekend": []}, timezone="America/Nuuk")
    (slot,) = slots_between(schedule_of(nightly), utc("2026-03-29 00:00"), utc("2026-03-29 12:00"))
    assert nightly.business_date(slot.start) == date(2026, 3, 28)


@pytest.mark.parametrize(
    ("rule", "day", "text"),
    [
        ({"day": 3, "roll": "following"}, 3, "no run on 3 July: XNYS is closed; rolled to 6 July"),
        ({"day": 3, "roll": "following"}, 6, "run on 6 July at 00:00: rolled from 3 July, when XNYS is closed"),
        ({"day": 3, "roll": "skip"}, 3, "no run on 3 July: XNYS is closed; skipped"),
        ({"day": 2, "roll": "keep", "offset": 1}, 2, "no run on 2 July: its run is on 6 July"),
        ({"day": 2, "roll": "keep", "offset": 1}, 6, "run on 6 July at 00:00: 1 business day after 2 July"),
        ({"business_day": 1, "of": "month"}, 2, "no run on 2 July: the rule selects the 1st business day of the month"),
        (
            {"business_day": 3, "after": "month_end"},
            6,
            "run on 6 July at 00:00: the 3rd business day after month end, counted from 30 June",
        ),
        (
            {"business_day": "every", "exclude": {"dates": ["2026-07-02"]}},
            2,
            "no run on 2 July: excluded as the listed dates",
        ),
    ],
)
def test_explanation(rule, day, text):
    assert schedule_of(CalendarSchedule(**rule, calendar="XNYS")).explain(date(2026, 7, day)) == text


def test_year_outside_the_data_is_an_error():
    helsinki = CalendarSchedule(business_day="every", calendar="XHEL")
    assert runs(helsinki, "2024-01-01", "2024-01-02") == ["01-02 00:00"]
    assert schedule_of(helsinki, Bounds(utc("2020-01-01"))).data_version.startswith("holidays ")
    for ask in (
        lambda: helsinki.calendar.add("2024-01-02", -1),
        lambda: helsinki.explain("2023-12-06"),
        lambda: helsinki.business_date(utc("2023-12-06")),
        lambda: runs(helsinki, "2023-12-01", "2024-02-01"),
        lambda: schedule_of(helsinki, Bounds(utc("2020-01-01"), catchup=True)),
        lambda: list(forecast(schedule_of(helsinki), None, Bounds(), utc("2026-01-01"), utc("2199-01-01"))),
        lambda: schedule_of(CalendarSchedule(dates=["2023-12-06"], roll="skip", calendar="XHEL")),
        lambda: Calendar("XNSE").is_open("2036-01-02"),
    ):
        with pytest.raises(Invalid, match="Keep to those"):
            ask()


def test_run_that_depends_on_a_day_before_the_data_is_an_error_too():
    settle = CalendarSchedule(business_day=-1, of="month", offset=2, calendar="XHEL")
    with pytest.raises(Invalid, match="known from"):
        runs(settle, "2024-01-01", "2024-03-01")
    assert runs(settle, "2024-01-10", "2024-03-01") == ["02-02 00:00"]


def test_calendar_warns_a_quarter_before_it_runs_out():
    listed = Calendar(weekend=["mon", "tue", "wed", "thu", "fri", "sat", "sun"], open=["2026-01-15", "2026-12-15"])
    schedule = schedule_of(CalendarSchedule(business_day="every", calendar=listed))
    assert schedule.warning(utc("2026-09-01")) is None
    assert "no run after 2026-12-15" in schedule.warning(utc("2026-09-20"))
    assert schedule.next_slot(None, Bounds(utc("2026-12-16")), utc("2026-12-16")) is None


def test_stored_form_is_small_and_survives_serialisation():
    calendar = Calendar("XNYS", closed={date(2026, 3, 2), date(2026, 3, 3)}) & "XFED"
    timetable = CalendarSchedule(business_day="every", at=time(18, 30), calendar=calendar)
    rebuilt = CalendarSchedule.deserialize(json.loads(json.dumps(timetable.serialize())))
    assert schedule_of(rebuilt) == schedule_of(timetable)
    assert len(msgspec.json.encode(schedule_of(timetable))) < 2500


def test_building_a_schedule_reads_nothing():
    code = (
        "import sys; from tradewind.sdk.calendars import *;"
        "CalendarSchedule(business_day='every', calendar=Calendar('FI', closed={'file': 'absent'}) & 'XECB');"
        "print('holidays' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({}, "exactly one of"),
        ({"day": 25}, "`roll`"),
        ({"day": 30, "months": 2, "roll": "keep"}, "matches no date"),
        ({"day": 0, "roll": "keep"}, "not 0"),
        ({"day": [], "roll": "keep"}, "whole number"),
        ({"day": 1, "roll": "next"}, "not 'next'"),
        ({"day": 1, "nth": 2, "roll": "keep"}, "`nth` has no meaning"),
        ({"weekday": "fry", "roll": "keep"}, "not a weekday"),
        ({"dates": ["01/02/2026"], "roll": "keep"}, "YYYY-MM-DD"),
        ({"business_day": 5}, "either `of`"),
        ({"business_day": -1, "after": "month_end"}, "from 1 to"),
        ({"business_day": 1, "of": "month", "year_starts": 4}, "`year_starts` has no meaning"),
        ({"business_day": "every", "at": 1110}, "in quotes"),
        ({"business_day": "every", "exclude": {"weekdy": "mon"}}, "no 'weekdy'"),
        ({"business_day": "every", "calendar": "GB"}, "GB-ENG"),
        ({"business_day": "every", "calendar": "NYSX"}, "no calendar named"),
        ({"business_day": "every", "calendar": "DE-XX"}, "these regions"),
        ({"business_day": "every", "calendar": False}, "name in quotes"),
        ({"business_day": "every", "calendar": {"base": "FI", "weekend": ["sun"]}}, "exactly one of"),
        ({"business_day": "every", "calendar": {"base": "FI", "closed": {"file": "absent"}}}, "cannot be read"),
        ({"business_day": "every", "calendar": {"base": "FI", "closed": "shutdown.txt"}}, "'file': path"),
    ],
)
def test_mistakes_are_named(words, message):
    with pytest.raises(Invalid, match=message):
        schedule_of(CalendarSchedule(**{"calendar": "weekdays"} | words))


def test_date_file_is_found_beside_the_dag_file(tmp_path):
    (tmp_path / "shutdown.txt").write_text("2026-07-30\r\n", encoding="utf-8-sig")
    (tmp_path / "dag.py").write_text(
        "from tradewind.sdk.calendars import Calendar\nplant = Calendar('FI', closed=[{'file': 'shutdown.txt'}])"
    )
    assert runpy.run_path(str(tmp_path / "dag.py"))["plant"].add("2026-07-29", 1) == date(2026, 7, 31)
    (tmp_path / "shutdown.txt").write_text("2026-07-30\r\n", encoding="utf-16")
    with pytest.raises(Invalid, match="Save it as text or CSV in UTF-8"):
        runpy.run_path(str(tmp_path / "dag.py"))["plant"].is_open("2026-07-30")


@pytest.mark.parametrize(
    "text",
    [
        "# shutdown\n 2026-05-01 \n\n2026-12-24  # eve of 2026-12-25",
        "Holidays 2026\n\nDate;Name\n1.5.2026;Vappu\n24.12.2026;Jouluaatto\n;\n",
        'name,date\n"May Day, #1",5/1/2026\n"Christmas\nEve",12/24/2026\n',
        '"Friday, May 1, 2026"\n24th December 2026 Christmas Eve',
        "2026-05-01 00:00:00\t1\n2026-12-24T00:00:00Z\t2",
        "20260501\r24-Dec-2026\r2026/12/24",
    ],
)
def test_date_files_as_people_save_them(text):
    assert parse_dates(text, "days.txt") == {date(2026, 5, 1), date(2026, 12, 24)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2026-01-01\n01/02/2026", "line 2: in '01/02/2026' either the day or the month"),
        ("13/02/2026\n02/14/2026", "line 1: .* either the day or the month"),
        ("2026-02-30", "line 1: there is no such date"),
        ("2026-07-3O\n2026-08-01", "line 1: .* not a date"),
        ("24 December\n2026-08-01", "line 1: .* not a date"),
        ("2026-01-01\nEaster", "line 2: .* not a date"),
        ("date\n46028", "line 2: .* not a date"),
        ("1/5/26", "line 1: .* not a date"),
        ("2026-07-29T22:00:00Z", "line 1: .* not a date"),
        ("Exported 2026-01-05\n2026-08-01", "line 1: .* not a date"),
        ("Exported,2026-01-05\n2026-08-01", "line 2: .* another column"),
        ("2026-07-01,2026-07-15", "line 1: .* more than one date"),
        ('2026-07-01,"unclosed\n2026-07-15', "line 1: .* more than one date"),
        ("", "holds no dates"),
        ("date,name\n", "holds no dates"),
    ],
)
def test_doubtful_date_file_names_its_line(text, message):
    with pytest.raises(Invalid, match=f"days.txt.*{message}"):
        parse_dates(text, "days.txt")


def test_file_of_comments_is_an_empty_list():
    assert parse_dates("# no shutdown planned for 2026\n", "days.txt") == set()
