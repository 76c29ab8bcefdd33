from datetime import UTC, datetime, timedelta

import pytest

from tests.support.simulation import dag, task
from tradewind.model.runs import Failed
from tradewind.model.states import TaskState
from tradewind.operations import dags, instances
from tradewind.operations.instances import Selection
from tradewind.sdk.timetables import CronDataIntervalTimetable, CronTriggerTimetable, schedule_of
from tradewind.store import tables as t

EVERY_MINUTE = schedule_of(CronTriggerTimetable("* * * * *", timezone="UTC"))
DAILY = schedule_of(CronDataIntervalTimetable("0 0 * * *", timezone="UTC"))
NOTHING = task("a", is_empty=True)


def day(n):
    return datetime(2024, 1, n, tzinfo=UTC)


def dates(sim):
    return [row.logical_date for row in sim.rows(t.dag_run)]


@pytest.mark.parametrize("absence", ["paused", "down"])
def test_without_catchup_only_the_newest_missed_slot_runs(sim, absence):
    first = sim.now().replace(second=0, microsecond=0) + timedelta(minutes=1)
    sim.add(dag("d", NOTHING, schedule=EVERY_MINUTE, start_date=first))
    sim.jump_to(first)
    if absence == "paused":
        sim.do(dags.set_paused, ["d"], True)
        sim.pass_time(minutes=5.5)
        sim.do(dags.set_paused, ["d"], False)
    else:
        sim.offset += timedelta(minutes=5.5)
        sim.restart()
    sim.pass_time(minutes=1)
    assert dates(sim) == [first + timedelta(minutes=n) for n in (0, 5, 6)]


def test_catchup_keeps_to_the_run_limit_and_repeats_no_slot_across_restarts(sim):
    sim.add(dag("d", task("a"), schedule=DAILY, start_date=day(1), end_date=day(6), catchup=True, max_active_runs=2))
    assert dates(sim) == [day(1), day(2)]
    sim.restart()
    sim.finish_all()
    sim.restart()
    assert dates(sim) == [day(n) for n in range(1, 7)]


@pytest.mark.parametrize(("interval", "warns"), [(None, True), ((day(2), day(3)), False)])
def test_a_slot_whose_date_a_manual_run_holds_is_not_lost_silently(sim, interval, warns):
    sim.add(dag("d", NOTHING, schedule=DAILY, start_date=day(1), end_date=day(3), catchup=True), paused=True)
    sim.trigger("d", "by_hand", logical_date=day(2), data_interval=interval)
    sim.do(dags.set_paused, ["d"], False)
    sim.restart()
    assert sorted(dates(sim)) == [day(1), day(2), day(3)]
    warning = sim.rows(t.dag)[0].warning or ""
    assert ("by_hand" in warning and "2024-01-02 00:00:00 UTC to 2024-01-03" in warning) == warns


def test_a_run_waits_for_its_run_after(sim):
    sim.add(dag("d", NOTHING))
    sim.trigger("d", run_after=sim.now() + timedelta(hours=1))
    assert sim.run().reason.startswith("it is due at")
    sim.pass_time(hours=1)
    assert sim.run().state == "success"


def test_depends_on_past_names_the_run_it_waits_for_and_goes_on_after_a_mark(sim):
    sim.add(dag("d", task("load", depends_on_past=True)))
    sim.trigger("d", "first", logical_date=day(1))
    sim.trigger("d", "second", logical_date=day(2))
    sim.finish("load", Failed(error="no"))
    assert sim.instances("second")["load"].reason == "depends_on_past: waits for load (failed) of run first"
    sim.do(instances.mark, Selection("d", "first", tasks=[("load", None)]), TaskState.SUCCESS)
    assert list(sim.running("second")) == ["load"]


def test_a_task_outside_its_dates_has_no_instance(sim):
    sim.add(
        dag("d", NOTHING, task("new", start_date=day(5), is_empty=True), task("old", end_date=day(4), is_empty=True))
    )
    sim.trigger("d", "early", logical_date=day(4))
    sim.trigger("d", "late", logical_date=day(5))
    assert (set(sim.states("early")), set(sim.states("late"))) == ({"a", "old"}, {"a", "new"})


@pytest.mark.parametrize(("reach", "cleared"), [({}, [2]), ({"past": True}, [1, 2]), ({"future": True}, [2, 3])])
def test_a_clear_reaches_into_the_past_or_the_future(sim, reach, cleared):
    sim.add(dag("d", NOTHING))
    for n in (1, 2, 3):
        sim.trigger("d", f"r{n}", logical_date=day(n))
    sim.do(instances.clear, Selection("d", "r2", **reach))
    assert [n for n in (1, 2, 3) if sim.instances(f"r{n}")["a"].try_number == 2] == cleared
