"""The report, over runs that the real scheduler made."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.simulation import dag, task
from tradewind.insights.report import Question, period_of, report, summaries
from tradewind.insights.report.failures import classify
from tradewind.insights.report.statistics import clock, step_up, usual_finish
from tradewind.model.dag import DeadlineDef
from tradewind.model.errors import Invalid, NotFound
from tradewind.model.requests import RecordUsage
from tradewind.model.runs import Deferred, Failed
from tradewind.operations import instances, pools
from tradewind.store import tables as t


def ask(sim, **options):
    return report(sim.store, sim.settings, Question(**options), sim.now() + timedelta(seconds=1))


def minutes(hours):
    return round(hours * 60)


def test_retries_reruns_and_usage_are_told_apart(sim):
    sim.add(dag("d", task("flaky", retries=1, retry_delay=600), task("fatal", retries=2), owners=("ada",), tags=("x",)))
    sim.trigger("d")
    sim.ask(sim.running()["flaky"], RecordUsage(5, None, 1.5))
    sim.pass_time(minutes=5)
    sim.finish("flaky", Failed(error="ConnectionError: db-7 refused"))
    sim.finish("fatal", Failed(error="KeyError: 'x'", retry=False))
    sim.pass_time(minutes=11)
    for _ in range(2):
        sim.ask(sim.running()["flaky"], RecordUsage(50, 1000, 1))
    sim.finish("flaky")
    assert [(each.cause, each.final) for each in ask(sim).failures] == [("infrastructure", 0), ("code", 1)]

    sim.do(instances.clear, instances.Selection("d", "r"), only_failed=True)
    sim.finish("fatal")
    found = ask(sim, by="task", sort="name")
    assert [(row.name, row.retry_rate, row.reruns, row.failed) for row in found.rows] == [
        ("d.fatal", 0, 1, 0),
        ("d.flaky", 1, 0, 0),
    ]
    assert (found.totals.rows, found.totals.bytes, found.totals.cost, found.totals.reruns) == (100, 2000, 3.5, 1)
    assert [(each.error, each.final, minutes(each.lost_hours)) for each in found.failures] == [
        ("ConnectionError: db-# refused", 0, 15),
        ("KeyError: 'x'", 0, 16),
    ]
    assert [[row.name for row in ask(sim, by=by).rows] for by in ("owner", "tag")] == [["ada"], ["x"]]


def test_a_crash_during_a_retry_is_no_rerun(sim):
    sim.add(dag("d", task("a", retries=1, retry_delay=0)))
    sim.trigger("d")
    sim.finish("a", Failed(error="boom"))
    sim.restart()
    sim.finish("a")
    found = ask(sim)
    assert (found.totals.reruns, found.totals.tries) == (0, 3)
    assert {each.cause for each in found.failures} == {"code", "infrastructure"}


def test_slots_are_charged_for_work_and_for_poking_but_not_for_deferring(sim):
    sim.do(pools.put, "one", 1)
    sensors = task("poke", sensor="poke"), task("defer", sensor="deferred")
    sim.add(
        dag("d", task("a", pool="one", priority_weight=9), task("b", pool="one"), task("wide", pool_slots=3), *sensors)
    )
    sim.trigger("d")
    sim.finish("defer", Deferred(until=sim.now() + timedelta(minutes=30), method="m"))
    sim.pass_time(minutes=20)
    sim.finish("a")
    sim.pass_time(minutes=10)
    sim.finish_all()
    found = ask(sim)
    hours = found.totals.slot_hours, found.totals.poking_hours, found.totals.sensor_hours, found.totals.pool_wait_hours
    assert list(map(minutes, hours)) == [20 + 10 + 90, 30, 60, 20]
    assert [(each.kind, each.subject) for each in found.findings] == [("poking", "d.poke"), ("pool", "one")]


def test_a_deadline_is_missed_by_its_run_and_an_sla_by_its_own_tasks(sim):
    for name, task_ids in [("run", ()), ("met", ("quick",)), ("unmet", ("slow",))]:
        deadline = DeadlineDef(reference="queued_at", interval=3600, task_ids=task_ids)
        sim.add(dag(name, task("quick"), task("slow"), deadlines=(deadline,)))
        sim.trigger(name, name)
        sim.finish("quick", run_id=name)
    assert ask(sim).totals.missed_deadlines == 0
    sim.pass_time(minutes=90)
    sim.finish_all()
    assert {row.name: row.missed_deadlines for row in ask(sim).rows} == {"run": 1, "met": 0, "unmet": 1}


def test_a_summary_is_used_only_while_its_runs_are_unchanged(sim):
    sim.add(dag("d", task("a")))
    sim.trigger("d")
    sim.finish("a", Failed(error="boom"))
    summaries.refresh(sim.store)
    assert len(sim.rows(t.day_summary)) == 1
    with sim.store.write() as db:  # Behind the run's back, which shows where the figure comes from.
        db.execute(t.task_instance.update().values(try_number=7))
    assert (ask(sim).totals.failed, ask(sim).totals.tries) == (1, 1)
    sim.do(instances.mark, instances.Selection("d", "r"), "success")
    assert (ask(sim).totals.failed, ask(sim).totals.tries) == (0, 7)


def test_a_run_of_an_old_date_counts_on_the_day_that_it_ran(sim):
    sim.add(dag("d", task("a")))
    sim.trigger("d", run_after=datetime(2020, 1, 1, tzinfo=UTC))
    sim.finish("a")
    assert [(day.name, day.runs) for day in ask(sim).days] == [(sim.run().start_date.date().isoformat(), 1)]


def test_periods_are_compared_and_a_run_is_split_by_when_its_tasks_began(sim):
    sim.add(dag("d", task("a"), task("b", "a")), dag("gone", task("a")))
    sim.trigger("gone", "g")
    sim.finish("a", Failed(error="boom"))
    sim.trigger("d")
    sim.pass_time(hours=30)
    sim.finish_all()
    found = ask(sim, days=1, compare=True, by="task", sort="name")
    pairs = [(row.name, row.before and row.before.instances, row.instances) for row in found.rows]
    assert pairs == [("d.a", 1, 0), ("d.b", None, 1), ("gone.a", 1, 0)]
    assert (found.totals.before.failure_rate, found.totals.failure_rate) == (0.5, 0)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"start": "yesterday"}, Invalid, "is no date"),
        ({"start": "2026-02-01", "end": "2026-01-01"}, Invalid, "must run forward"),
        ({"start": "2026-01-01", "end": "2026-02-01", "days": 3}, Invalid, "leave one out"),
        ({"days": float("nan")}, Invalid, "cannot have nan days"),
        ({"end": "0002-01-01", "days": 3000}, Invalid, "check its dates"),
        ({"sort": "speed"}, Invalid, "choose from"),
        ({"timezone": "Mars/Base"}, Invalid, "Mars/Base"),
        ({"dag_ids": ["nope"]}, NotFound, "no DAG 'nope'"),
        ({"owners": ["nobody"]}, NotFound, "--by owner"),
    ],
)
def test_bad_questions(options, error, words, store, settings):
    with pytest.raises(error, match=words):
        report(store, settings, Question(**options))


def test_a_bare_date_is_its_whole_local_day():
    start, end = period_of("2026-03-29", "2026-03-29", None, ZoneInfo("Europe/Paris"), datetime.now(UTC))
    assert (start.isoformat(), round((end - start) / timedelta(hours=1))) == ("2026-03-28T23:00:00+00:00", 23)


def test_finish_times_go_round_midnight_and_follow_summer_time():
    paris = ZoneInfo("Europe/Paris")
    times = [(23, 40), (23, 50), (23, 55), (0, 10), (0, 10)]
    moments = [datetime(2026, 3, 26 + n, *time, tzinfo=paris).timestamp() for n, time in enumerate(times)]
    assert list(map(clock, usual_finish(moments, paris))) == ["23:55", "00:10"]


@pytest.mark.parametrize(
    ("series", "at"),
    [
        ([60, 62, 59, 61, 60, 58, 95, 99, 97], 6),
        ([60, 62, 59, 61, 60, 58, 61, 60, 400], None),
        ([60, 62, 59, 61, 120, 125, 60, 61, 62], None),
        ([0.1] * 6 + [0.9] * 6, None),
        ([60, 60, 60, 60, 60, 200, 200] * 4, None),
        ([60] * 5, None),
    ],
    ids=["step", "one bad night", "mended", "too short to matter", "weekends", "too few days"],
)
def test_what_counts_as_slower(series, at):
    assert step_up(series) == at


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("AirflowSensorTimeout: Sensor has timed out after 60.1 s of waiting", "upstream"),
        ("ExternalTaskFailedError: Found ['a'] of DAG 'x' in one of the states ['failed']", "upstream"),
        ("FileNotFoundError: [Errno 2] No such file or directory: '/in/2026.csv'", "upstream"),
        ("NotFound: 404 Not found: Table p:raw.orders was not found in location EU", "upstream"),
        ("ValueError: could not convert string to float: 'n/a'", "data"),
        ('NotNullViolation: null value in column "id" violates not-null constraint', "data"),
        ('UniqueViolation: duplicate key value violates unique constraint "pk"', "data"),
        ("its process was killed by SIGKILL before the task had ended", "infrastructure"),
        ("AirflowTaskTimeout: the task ran past its execution_timeout", "infrastructure"),
        ("HTTPError: 503 Server Error: for url: https://x", "infrastructure"),
        ("Conflict: 409 Already Exists: Table p:d.tmp", "rerun"),
        ("TypeError: unexpected keyword argument 'timeout'", "code"),
        ("KeyError: 'quota'", "code"),
        ("ModuleNotFoundError: No module named 'pandas'", "code"),
        ("ada marked the run failed", "unknown"),
        (None, "unknown"),
    ],
)
def test_causes(reason, cause):
    assert classify(reason, is_sensor=False, is_repeat=False)[0] == cause


def test_errors_are_the_same_but_for_their_values():
    def signature(text):
        return classify(text, is_sensor=False, is_repeat=False)[1]

    one = "Job 3f2b9c1e-77aa-4c1d-9e55-0a1b2c3d4e5f failed at 2026-01-02T03:04:05 on 'a@b.c': Key (id)=(ab) \nat line 3"
    other = "Job bb2b9c1e-77aa-4c1d-9e55-0a1b2c3d4e00 failed at 2026-03-09T23:14:00 on 'x y': Key (id)=(7) "
    assert signature(one).strip() == signature(other)
    assert signature("KeyError: 'a'") != signature("KeyError: 'b'")
    assert classify("IntegrityError: UNIQUE constraint failed: t.id", is_sensor=False, is_repeat=True)[0] == "rerun"
