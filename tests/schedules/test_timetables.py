import sys
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pendulum
import pytest
from dateutil.relativedelta import FR, relativedelta
from dateutil.tz import gettz

from tradewind import schedules
from tradewind.model.errors import Invalid
from tradewind.model.jobs import InferInterval, ListSlots
from tradewind.model.profile import Profile
from tradewind.runtime.timetables import infer_interval, list_slots
from tradewind.schedules import Bounds, Slot
from tradewind.sdk import timetables
from tradewind.sdk.assets import Asset
from tradewind.sdk.timetables import schedule_of, timetable_for

START, DAY = datetime(2026, 6, 5, tzinfo=UTC), timedelta(days=1)
PLUGIN = """
from tradewind.sdk.timetables import *

class Workdays(CronDataIntervalTimetable):
    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        info = super().next_dagrun_info(
            last_automated_data_interval=last_automated_data_interval, restriction=restriction
        )
        if info and info.logical_date.day_of_week > 4:
            return self.next_dagrun_info(last_automated_data_interval=info.data_interval, restriction=restriction)
        return info

class Stuck(Timetable):
    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        return DagRunInfo.exact(restriction.earliest)

class Naive(Timetable):
    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        return DagRunInfo.exact(restriction.earliest.naive())

class Backwards(Timetable):
    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        return DagRunInfo.interval(restriction.earliest, restriction.earliest.subtract(days=1))

class Forgetful(Timetable):
    def __init__(self, hour):
        self.hour = hour

class NotJson(Timetable):
    def serialize(self):
        return {"when": object()}

class OwnSteps(CronTriggerTimetable):
    def _get_next(self, current):
        return current.add(days=2)

class ByPartition(Timetable):
    partitioned = True
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (tmp_path / "own_timetables.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("own_timetables")
    sys.modules.pop("own_timetables", None)


def listing(timetable, count=3):
    return ListSlots(schedule=schedule_of(timetable), bounds=Bounds(START, catchup=True), last=None, count=count)


@pytest.mark.parametrize(
    ("argument", "zone", "expected"),
    [
        (None, UTC, schedules.Unscheduled()),
        ("@once", UTC, schedules.Once()),
        ("@continuous", UTC, schedules.Continuous()),
        ("@quarterly", UTC, schedules.CronTrigger("0 0 1 */3 *")),
        ("0 6 * * *", ZoneInfo("Asia/Tokyo"), schedules.CronTrigger("0 6 * * *", "Asia/Tokyo")),
        ("0 6 * * *", pendulum.timezone("Asia/Tokyo"), schedules.CronTrigger("0 6 * * *", "Asia/Tokyo")),
        ("0 6 * * *", timezone(timedelta(hours=-3)), schedules.CronTrigger("0 6 * * *", -10800)),
        ("0 6 * * *", pendulum.FixedTimezone(19800), schedules.CronTrigger("0 6 * * *", 19800)),
        ("0 6 * * *", gettz("Asia/Tokyo"), schedules.CronTrigger("0 6 * * *", "Asia/Tokyo")),
        ("0 6 * * *", "+05:30", schedules.CronTrigger("0 6 * * *", 19800)),
        ("0 6 * * *", "-03:30", schedules.CronTrigger("0 6 * * *", -12600)),
        (pendulum.duration(days=1), UTC, schedules.DeltaTrigger(DAY)),
    ],
)
def test_schedule_arguments(argument, zone, expected):
    assert schedule_of(timetable_for(argument, zone)) == expected


def test_the_profile_chooses_the_interval_forms_separately():
    for cron, kinds in (True, ["CronInterval", "DeltaTrigger"]), (False, ["CronTrigger", "DeltaInterval"]):
        profile = Profile(cron_intervals=cron, delta_intervals=not cron)
        assert [type(schedule_of(timetable_for(each, UTC, profile))).__name__ for each in ("@daily", DAY)] == kinds


def test_relativedelta_keeps_every_field():
    delta = relativedelta(months=1, day=31, hour=0, weekday=FR(-1))
    rebuilt = timetables.DeltaTriggerTimetable.deserialize(timetables.DeltaTriggerTimetable(delta).serialize())
    slot = schedule_of(rebuilt).next_slot(Slot(START, START, START), Bounds(catchup=True), START)
    assert slot.start == datetime(2026, 7, 31, tzinfo=UTC)


def test_asset_or_time_keeps_both_parts():
    inner, assets = timetables.CronTriggerTimetable("@daily", timezone="UTC"), Asset("feed")
    both = timetables.AssetOrTimeSchedule(timetable=inner, assets=assets)
    assert (both.timetable, both.asset_condition, both.summary) == (inner, assets, "Asset or 0 0 * * *")
    assert schedule_of(both) == schedules.CronTrigger("0 0 * * *")


def test_subclass_of_a_built_in_is_evaluated_by_its_own_code(plugin):
    job = listing(plugin.Workdays("@daily", "UTC"))
    assert (job.schedule.classpath, job.schedule.summary) == ("own_timetables.Workdays", "0 0 * * *")
    slots = list_slots(job)
    assert [slot.start.day for slot in slots] == [5, 8, 9]
    assert type(slots[0].start) is datetime
    moment = START + DAY / 2
    assert infer_interval(InferInterval(schedule=job.schedule, run_after=moment)) == Slot(moment, START - DAY, START)


@pytest.mark.parametrize(
    ("name", "message"), [("Stuck", "does not advance"), ("Naive", "time zone"), ("Backwards", "before it starts")]
)
def test_bad_slots_are_refused(plugin, name, message):
    with pytest.raises(Invalid, match=f"own_timetables.{name} .*{message}"):
        list_slots(listing(getattr(plugin, name)()))


def test_plugin_that_has_gone_is_named():
    with pytest.raises(Invalid, match=r"gone\.Workdays cannot be imported"):
        list_slots(ListSlots(schedule=schedules.Custom("gone.Workdays", "{}"), bounds=Bounds(), last=None, count=1))


def test_class_in_the_dag_file_is_refused(monkeypatch):
    module = type(sys)("a_dag_file")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(PLUGIN, vars(module))
    with pytest.raises(Invalid, match="plugins folder"):
        schedule_of(module.Stuck())


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda plugin: plugin.Forgetful(3), "Define serialize and deserialize"),
        (lambda plugin: plugin.NotJson(), "JSON"),
        (lambda plugin: plugin.OwnSteps("@daily", timezone="UTC"), "_get_next"),
        (lambda plugin: plugin.ByPartition(), "ByPartition needs asset partitions"),
        (lambda plugin: timetables.CronPartitionTimetable("@daily"), "CronPartitionTimetable needs asset partitions"),
        (lambda plugin: timetables.EventsTimetable([datetime(2026, 1, 1)]), "time zone"),
        (lambda plugin: timetable_for(5, UTC), "not a schedule"),
    ],
)
def test_timetable_that_cannot_work_is_refused_at_parse_time(plugin, build, message):
    with pytest.raises(Invalid, match=message):
        schedule_of(build(plugin))
