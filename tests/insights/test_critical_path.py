"""The critical path and the outlook, over runs that the real scheduler made under a clock that the test moves."""

from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from tests.support.simulation import dag, label, task
from tradewind.insights import early_alerts
from tradewind.insights.path import Goal, critical_path
from tradewind.model import jobs
from tradewind.model.assets import AssetDef, Emission
from tradewind.model.dag import DagLink, DeadlineDef, FixedLength
from tradewind.model.errors import Invalid, NotFound
from tradewind.model.runs import Deferred, Failed, Succeeded, Watch
from tradewind.model.states import TriggerRule
from tradewind.operations import instances, pools

MART = AssetDef("mart", "mart")
MINUTES = {"extract": 10, "heavy": 40, "light": 25, "build": 20, "side": 5, "export": 15}


def play(sim, minutes, until=None):
    """Each attempt takes its task's minutes, and a sensor defers until `load` has ended."""
    ends = {}
    while attempts := sim.of_kind(jobs.RunTask):
        for process in attempts:
            ends.setdefault(process.id, sim.now() + timedelta(minutes=minutes.get(label(process.job.instance), 0)))
        process = min(attempts, key=lambda process: ends[process.id])
        if (name := process.job.instance.task_id) == until:
            return
        sim.jump_to(ends[process.id])
        if name == "wait" and not process.job.resume:
            watch = Watch(dag_id="load", logical_dates=(process.job.run.logical_date,), allowed=("success",))
            sim.finish(process, Deferred(until=watch, method="m"))
        else:
            sim.finish(process, Succeeded(emissions=(Emission(MART),) * (name == "build")))


@pytest.fixture
def night(sim):
    link = DagLink(kind="waits", dag_id="load", delta=0, waits=True)
    deadline = DeadlineDef(reference="logical_date", interval=80 * 60, early=True)
    sim.add(
        dag("load", task("extract"), task("heavy", "extract"), task("light", "extract")),
        dag(
            "mart",
            task("wait", sensor="deferred", link=link),
            task("side"),
            task("build", "wait", "side", outlets=(MART,)),
            deadlines=(deadline,),
        ),
        dag("serve", task("export"), asset_condition=MART),
    )

    def run(until=None, **changes):
        began = sim.now()
        for dag_id in ("load", "mart"):
            sim.trigger(dag_id, f"r{began:%H%M%S%f}", logical_date=began, run_after=began)
        play(sim, MINUTES | changes, until)
        return began

    return run


def path(sim, *goal, **options):
    with sim.store.read() as db:
        return critical_path(db, Goal(*goal, **options), UTC, sim.now())


def after(began, moment):
    return round((moment - began) / timedelta(minutes=1))


def chain(found):
    return [(step.task_id, step.kind, round(step.seconds / 60)) for step in found.steps if step.seconds > 30]


def test_shortening_the_path_moves_the_finish_as_predicted_and_nothing_else_does(sim, night):
    began = night()
    found = path(sim, "serve")
    assert [(step.task_id, round(step.gain_seconds / 60)) for step in found.steps if step.kind == "work"] == [
        ("extract", 10), ("heavy", 15), ("build", 20), ("export", 15),
    ]  # fmt: skip
    assert {each.task_id: round(each.slack_seconds / 60) for each in found.slack} == {"light": 15, "side": 45}
    assert path(sim, asset="mart").task_id == "build"
    wishes = [("load", "heavy", 10), ("load", "heavy", 30), ("load", "light", 20), ("mart", "side", 4)]
    predicted = [after(began, path(sim, "serve", shorten=[f"{d}.{t}={m * 60}"]).predicted_finish) for d, t, m in wishes]
    real = [after(night(**{name: MINUTES[name] - cut}), path(sim, "serve").finish) for _, name, cut in wishes]
    assert predicted == real == [75, 70, 85, 85]


def test_a_full_pool_makes_its_holder_count_and_not_what_came_before(sim):
    sim.do(pools.put, "one", 1)
    sim.add(dag("hog", task("hold", pool="one")), dag("d", task("first"), task("second", "first", pool="one")))
    sim.trigger("hog", "h")
    sim.trigger("d")
    play(sim, {"hold": 60, "first": 10, "second": 5})
    found = path(sim, "d")
    assert chain(found) == [("first", "work", 10), ("second", "pool", 50), ("second", "work", 5)]
    assert "hog.hold" in next(step.detail for step in found.steps if step.kind == "pool")
    gains = [
        after(path(sim, "d", shorten=[wish]).predicted_finish, found.finish) for wish in ("d.first=300", "hog.hold=300")
    ]
    assert gains == [0, 5]


def test_retries_reruns_mapped_tasks_and_one_success(sim):
    tasks = task("flaky", retries=1, retry_delay=600), task("m", "flaky", length=FixedLength(2)), task("slow", "flaky")
    sim.add(dag("d", *tasks, task("any", "m", "slow", trigger_rule=TriggerRule.ONE_SUCCESS), task("all", "m")))
    sim.trigger("d")
    for wait in (10, 120):
        sim.pass_time(minutes=3)
        sim.finish("flaky", Failed(error="boom"))
        sim.pass_time(minutes=wait)
    sim.do(instances.clear, instances.Selection("d", "r"))
    play(sim, {"flaky": 4, "m[0]": 6, "m[1]": 9, "slow": 30, "any": 1, "all": 2})
    start = [
        ("flaky", "retry", 3),
        ("flaky", "retry", 10),
        ("flaky", "retry", 3),
        ("flaky", "rerun", 120),
        ("flaky", "work", 4),
    ]
    assert chain(path(sim, "d", "all")) == [*start, ("m", "work", 9), ("all", "work", 2)]
    assert chain(path(sim, "d", "any")) == [*start, ("m", "work", 6), ("any", "work", 1)]


@pytest.mark.parametrize("limit", [{"max_active_runs": 1}, {}])
def test_the_path_leads_into_the_run_before(sim, limit):
    sim.add(dag("d", task("a", depends_on_past=not limit), **limit))
    for day in (1, 2):
        sim.trigger("d", f"r{day}", logical_date=datetime(2026, 1, day, tzinfo=UTC))
    play(sim, {"a": 10})
    assert [step.run_id for step in path(sim, "d").steps if step.kind == "work"] == ["r1", "r2"]


def test_the_outlook_reaches_across_dags_and_the_early_alert_comes_once(sim, night):
    def alerts():
        early_alerts.check(sim.settings, sim.store, sim.now())
        sim.step()
        return [process.job for process in sim.of_kind(jobs.RunCallback) if process.job.reason]

    night(until="light")
    assert path(sim, "mart").in_flight[0].expected_finish is None and "3 successful runs" in path(sim).notes[0]
    play(sim, MINUTES)
    night(), night()
    began = night(until="light")
    (outlook,) = path(sim, "mart").in_flight
    assert (after(began, outlook.expected_finish), outlook.miss_rate) == (70, 0)
    assert outlook.remaining == ["load.heavy", "mart.wait", "mart.build"]
    assert not alerts()
    play(sim, MINUTES)

    began = night(until="light", extract=30)
    (alert,) = alerts()
    deadline, expected = msgspec.json.decode(alert.reason, type=list[datetime])
    assert [after(began, moment) for moment in (sim.now(), deadline, expected)] == [30, 80, 90]
    sim.exit(sim.of_kind(jobs.RunCallback)[0])
    assert not alerts()
    sim.pass_time(minutes=51)
    assert [process.job.reason for process in sim.of_kind(jobs.RunCallback)] == [None]


def test_bad_goals(sim, night):
    night()
    for goal, error, words in [
        ({"dag_id": "nope"}, NotFound, "no DAG"),
        ({"dag_id": "load", "task_id": "nope"}, NotFound, "no task"),
        ({"dag_id": "load", "run_id": "nope"}, NotFound, "no run"),
        ({"dag_id": "load", "on": "2001-01-01"}, NotFound, "ended on 2001-01-01"),
        ({"asset": "nope"}, NotFound, "no asset"),
        ({"asset": "mart", "dag_id": "load"}, Invalid, "one of the two"),
        ({"on": "2001-01-01"}, Invalid, "name the DAG"),
        ({"dag_id": "load", "shorten": ["load.heavy=soon"]}, Invalid, "DAG.TASK=SECONDS"),
        ({"dag_id": "load", "shorten": ["load.hevy=5"]}, NotFound, "no task 'load.hevy'"),
    ]:
        with pytest.raises(error, match=words):
            path(sim, **goal)
