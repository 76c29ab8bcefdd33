import contextlib
import shutil
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.simulation import Simulation, dag, task
from tradewind.config import load_settings
from tradewind.insights.calendars import icalendar, month_view
from tradewind.insights.forecast import Forecast, Span, forecast, next_slots
from tradewind.model.assets import AssetDef
from tradewind.model.errors import Invalid, NotFound
from tradewind.schedules import BusinessSchedule, CronInterval, CronTrigger, DeltaInterval, Events, Once
from tradewind.sdk.calendars import Calendar, CalendarSchedule
from tradewind.store import tables as t
from tradewind.store.schema import open_store

NOW = datetime(2040, 3, 1, 12, tzinfo=UTC)
EMPTY = task("a", is_empty=True)
ZONES = ["UTC", "Europe/Helsinki", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"]


def ask(sim, *dag_ids, start=None, end=None, zone=None, **options):
    return forecast(sim.store, None, dag_ids, Span(start, end, zone), now=options.pop("now", NOW), **options)


@settings(max_examples=30)
@given(
    kind=st.sampled_from([CronTrigger, CronInterval]),
    cron=st.tuples(
        st.sampled_from(["0", "30", "15,45"]),
        st.sampled_from(["0", "2", "1-3", "*/8", "23"]),
        st.sampled_from(["*", "*", "*/2", "L", "1-15"]),
        st.just("*"),
        st.sampled_from(["*", "*", "0", "1-5"]),
    ).map(" ".join),
    zone=st.sampled_from(ZONES),
    # A few days before one of those zones changes its clocks.
    eve=st.sampled_from([(3, 9), (3, 23), (3, 30), (4, 5), (8, 31), (10, 5), (10, 26), (11, 2)]),
    start_hours=st.integers(-100, 30),
    end_hours=st.none() | st.integers(40, 100),
    catchup=st.booleans(),
)
def test_the_forecast_is_what_the_scheduler_then_creates(
    tmp_path_factory, migrated_sqlite, kind, cron, zone, eve, start_hours, end_hours, catchup
):
    home = tmp_path_factory.mktemp("forecast")
    shutil.copy(migrated_sqlite, home)
    installation = load_settings({"TRADEWIND_HOME": str(home)})
    now = datetime(2040, *eve, 7, 7, tzinfo=UTC)
    end, middle = now + timedelta(days=5), now + timedelta(days=2)
    dates = {
        "start_date": now + timedelta(hours=start_hours),
        "end_date": end_hours and now + timedelta(hours=end_hours),
    }
    with contextlib.closing(open_store(installation)) as store:
        sim = Simulation(store, installation)
        sim.jump_to(now)
        sim.add(dag("d", EMPTY, schedule=kind(cron, zone), catchup=catchup, **dates), paused=True)
        whole = ask(sim, "d", end=end.isoformat(), now=now).runs
        later = ask(sim, "d", start=middle.isoformat(), end=end.isoformat(), now=now).runs
        with store.write() as db:
            db.execute(t.dag.update().values(is_paused=False))
        sim.restart()
        sim.pass_time(days=5)
        created = [(run.run_after, run.logical_date, run.data_interval_end) for run in sim.rows(t.dag_run)]
        looking_back = ask(sim, "d", start=middle.isoformat(), end=end.isoformat(), now=end).runs
    assert [(run.run_after, run.logical_date, run.data_interval_end) for run in whole] == created
    assert later == [run for run in whole if run.run_after >= middle]
    assert [(run.run_after, run.status) for run in looking_back] == [(run.run_after, "exists") for run in later]


def test_bare_dates_are_whole_local_days(sim):
    sim.add(dag("d", EMPTY, schedule=CronTrigger("30 0,23 * * *", "Europe/Helsinki"), start_date=NOW))
    found = ask(sim, start="2040-03-25", end="2040-03-25").runs
    assert [run.local_time.isoformat() for run in found] == ["2040-03-25T00:30:00+02:00", "2040-03-25T23:30:00+03:00"]
    assert [f"{run.run_after:%d %H:%M}" for run in found] == ["24 22:30", "25 20:30"]
    elsewhere = ask(sim, start="2040-03-25", end="2040-03-25", zone="America/New_York").runs
    assert [f"{run.local_time:%H:%M}" for run in elsewhere] == ["16:30", "17:30"]


def test_each_slot_says_where_it_stands(sim):
    start = NOW - timedelta(days=3, hours=12)
    sim.add(dag("d", EMPTY, schedule=DeltaInterval(timedelta(days=1)), start_date=start), paused=True)
    sim.trigger("d", logical_date=start + timedelta(days=4))
    found = ask(sim, "d", start="2040-02-01", end="2040-03-04")
    assert [run.status for run in found.runs] == ["past", "past", "due", "coming", "exists", "coming"]
    assert "is paused" in found.notes[0].text
    assert ask(sim) == Forecast()


def test_irregular_schedules(sim):
    moments = tuple(NOW + timedelta(days=n) for n in (1, 30, 60))
    sim.add(
        dag("once", EMPTY, schedule=Once(), start_date=moments[0]),
        dag("events", EMPTY, schedule=Events(moments, restrict_to_events=True)),
        dag("fed", EMPTY, asset_condition=AssetDef("a", "a")),
    )
    assert [run.dag_id for run in ask(sim).runs] == ["events", "once"]
    assert [run.run_after for run in ask(sim, start="2040-03-03", end="2041-01-01").runs] == list(moments[1:])
    assert "asset events" in ask(sim, "fed").notes[0].text
    assert [slot.start for slot in next_slots(sim.store, None, "events", 9)[0]] == list(moments)


def test_a_calendar_explains_every_day(sim):
    timetable = CalendarSchedule(
        calendar=Calendar("XNYS"), day=3, roll="following", at="18:00", timezone="America/New_York"
    )
    schedule = timetable._as_schedule()
    assert isinstance(schedule, BusinessSchedule)
    sim.add(dag("d", EMPTY, schedule=schedule, start_date=datetime(2026, 7, 1, tzinfo=UTC)), paused=True)
    found = ask(sim, "d", start="2026-06-03", end="2026-07-06", explain=True, now=datetime(2026, 9, 9, tzinfo=UTC))
    days = {day.date: day.text for day in found.days}
    assert days[date(2026, 7, 3)] == "no run on 3 July: XNYS is closed; rolled to 6 July"
    assert "but the DAG starts later" in days[date(2026, 6, 3)]
    assert [run.local_time.isoformat() for run in found.runs] == ["2026-07-06T18:00:00-04:00"]
    with pytest.raises(Invalid, match="is known from"):
        ask(sim, "d", start="2099-01-01")


def test_refusals(sim, monkeypatch):
    monkeypatch.setattr("tradewind.insights.forecast.MAX_RUNS", 1000)
    sim.add(dag("d", EMPTY, schedule=CronTrigger("* * * * *"), start_date=NOW))
    for options, cause in [
        ({"end": "9998-12-31"}, "1000 runs at most"),
        ({"start": "03/04/2040"}, "is no date"),
        ({"start": "2040-05-02", "end": "2040-05-01"}, "before it starts"),
        ({"zone": "Mars/Olympus"}, "not a time zone"),
        ({"end": "2040-03-01", "explain": True}, "no calendar schedule"),
    ]:
        with pytest.raises(Invalid, match=cause):
            ask(sim, "d", **options)
    with pytest.raises(NotFound):
        ask(sim, "d", "other")
    assert len(ask(sim, start="9000-01-01T00:00", end="9000-01-01T00:59").runs) == 60


def test_the_month_view(sim):
    sim.add(dag("d", EMPTY, schedule=CronTrigger("0 6 1,5 * *", "Asia/Tokyo"), start_date=NOW))
    lines = list(month_view(ask(sim, start="2040-04-01", end="2040-04-30")))
    assert lines[0] == "d: April 2040 (Asia/Tokyo)"
    assert [lines[1].index("Sun") + 3, len(lines[2]), len(lines[3])] == [62, 62, 62]
    assert lines[1].index("Thu") + 3 == lines[4].index("5") + 1 == lines[5].index("06:00") + 5


def test_icalendar_is_escaped_and_folded(sim):
    name = "päivä" * 30 + ",;\\\nEND:VEVENT"
    sim.add(dag(name, EMPTY, schedule=CronTrigger("0 6 * * *", "Asia/Tokyo"), start_date=NOW))
    data = icalendar(ask(sim, end="2040-03-03"), NOW)
    assert data.endswith(b"END:VCALENDAR\r\n")
    for line in data.split(b"\r\n"):
        assert len(line) <= 75
        assert "\n" not in line.decode()
    lines = data.decode().replace("\r\n ", "").split("\r\n")
    assert lines.count("END:VEVENT") == len({line for line in lines if line.startswith("UID:")}) == 2
    assert "SUMMARY:" + "päivä" * 30 + r"\,\;\\\nEND:VEVENT" in lines
    assert [line for line in lines if line.startswith("DTSTART")] == [f"DTSTART:2040030{n}T210000Z" for n in (1, 2)]
