"""Holds and bypasses under the real scheduler."""

from datetime import timedelta

import pytest

from tests.support.simulation import USER, dag, task
from tradewind.insights.why import Subject, explain
from tradewind.model.assets import AssetDef, TriggerDef
from tradewind.model.dag import FixedLength
from tradewind.model.jobs import RunCallback
from tradewind.model.runs import Deferred, Failed, Rescheduled
from tradewind.operations import holds, instances, pools, runs
from tradewind.scheduler.scheduler import Scheduler
from tradewind.store import components
from tradewind.store import tables as t

CHAIN = dag("d", task("a"), task("b", "a"), task("c", "b"))


def place(sim, kind="hold", **on):
    return sim.do(holds.place, kind, "the vendor is down", **({} if "tag" in on else {"dag_id": "d"}) | on)


def why(sim, *subject):
    with sim.store.read() as db:
        answer = explain(db, sim.settings, Subject(*subject), sim.now())
    return [step.text for step in answer.steps if step.kind != "no_scheduler"], answer.remedies


def audited(sim):
    return [(row.event, row.actor) for row in sim.rows(t.audit_event) if "hold_id" in row.extra]


def test_a_held_task_waits_through_a_restart_until_every_hold_is_released(sim):
    sim.add(CHAIN)
    first, second = place(sim, task_id="b"), place(sim)
    sim.trigger("d")
    assert not sim.running()
    sim.do(holds.release, second.id)
    said = f"held by ada (hold {first.id}): the vendor is down"
    assert why(sim, "d", "r", "b")[0][0].endswith(f"waits for upstream a (all_success), and is {said}")
    sim.finish_all()
    sim.restart()
    sim.pass_time(days=2)
    assert (sim.run().state, sim.instances()["b"].reason, sim.running()) == ("running", said, {})
    steps, remedies = why(sim, "d", "r")
    assert (steps[-1], remedies[0].command) == (f"Task b is {said}", f"tradewind holds release {first.id}")
    assert why(sim, "d")[0][0] == f"DAG d has task b {said}"
    sim.do(holds.release, first.id)
    sim.finish_all()
    assert sim.run().state == "success"
    assert audited(sim) == [("place_hold", "ada")] * 2 + [("release_hold", "ada")] * 2


@pytest.mark.parametrize("while_down", [False, True])
def test_a_task_that_waits_for_a_slot_is_taken_out_of_the_line(sim, while_down):
    sim.do(pools.put, "p", 0)
    sim.add(dag("d", task("a", pool="p")))
    sim.trigger("d")
    assert sim.states() == {"a": "scheduled"}
    with sim.store.write() as db:
        hold = holds.place(db, USER, "hold", "x", dag_id="d")
        pools.put(db, USER, "p", 1)
    sim.restart() if while_down else sim.step()
    assert (sim.states(), sim.running()) == ({"a": None}, {})
    sim.do(holds.release, hold.id)
    assert sim.running()["a"].job.instance.try_number == 1


def test_a_running_task_is_left_to_end_but_neither_retries_nor_resumes(sim):
    sim.add(dag("d", task("a", retries=1, retry_delay=0), task("b"), task("c")))
    sim.trigger("d")
    hold = place(sim)
    sim.finish("a", Failed(error="boom"))
    sim.finish("b", Deferred(until=sim.now(), method="go"))
    sim.finish("c", Rescheduled(at=sim.now()))
    sim.pass_time(minutes=1)
    assert (sim.running(), sim.stopped) == ({}, {})
    sim.do(holds.release, hold.id)
    jobs = {name: process.job for name, process in sim.running().items()}
    assert (jobs["a"].instance.try_number, jobs["b"].resume.method, jobs["c"].reschedule_count) == (2, "go", 1)


def test_a_window_holds_all_with_its_tag_between_its_times(sim):
    sim.add(dag("d", task("a"), tags=("dwh",)), dag("other", task("o")))
    place(sim, tag="dwh", starts_at=sim.now() + timedelta(hours=1), expires_at=sim.now() + timedelta(hours=3))
    sim.trigger("d", "before")
    sim.finish("a")
    sim.pass_time(hours=2)
    sim.trigger("d"), sim.trigger("other", "free")
    assert list(sim.running()) == ["o"]
    assert "with all that is tagged dwh" in why(sim, "d", "r", "a")[0][-1]
    sim.pass_time(minutes=61)
    assert (list(sim.running()), sim.rows(t.hold)) == (["o", "a"], [])
    assert audited(sim) == [("place_hold", "ada"), ("expire_hold", "scheduler")]


def test_a_bypass_for_one_run_lets_successors_go_on_in_their_turn_and_ends_with_it(sim):
    mapped = task("b", "a", length=FixedLength(2), outlets=(AssetDef("x", "x"),), events=("success",))
    sim.add(dag("d", task("a"), mapped, task("c", "b")))
    sim.trigger("d"), sim.trigger("d", "other")
    bypass = place(sim, "bypass", task_id="b", run_id="r")
    assert sim.states()["b[0]"] is None
    sim.finish("a", run_id="r"), sim.finish("a", run_id="other")
    assert (list(sim.running("r")), list(sim.running("other"))) == (["c"], ["b[0]", "b[1]"])
    assert sim.instances()["b[1]"].reason == f"bypassed by ada (bypass {bypass.id}): the vendor is down"
    assert (sim.rows(t.asset_event), sim.of_kind(RunCallback)) == ([], [])
    sim.finish("c")
    assert (sim.run().state, sim.rows(t.hold)) == ("success", [])
    sim.do(instances.clear, instances.Selection("d", "r", tasks=[("b", 0)]))
    assert list(sim.running("r")) == ["b[0]"]


@pytest.mark.parametrize("state", ["deferred", "up_for_reschedule", "up_for_retry", "failed"])
def test_a_bypass_ends_a_wait_or_undoes_a_failure(sim, state):
    sim.add(dag("d", task("a", retries=1), task("b", "a")))
    sim.trigger("d")
    outcomes = {
        "deferred": Deferred(until=TriggerDef("never.Fires", "{}"), method="go"),
        "up_for_reschedule": Rescheduled(at=sim.now() + timedelta(hours=1)),
        "up_for_retry": Failed(error="boom"),
        "failed": Failed(error="boom", retry=False),
    }
    sim.finish("a", outcomes[state])
    assert sim.states()["a"] == state
    place(sim, "bypass", task_id="a", run_id="r")
    assert (sim.states(), list(sim.running())) == ({"a": "success", "b": "running"}, ["b"])


@pytest.mark.parametrize("retry", [True, False])
def test_a_try_that_never_ran_did_not_wait_since_the_one_before(sim, retry):
    sim.add(dag("d", task("a", retries=1, retry_delay=300)))
    sim.trigger("d")
    sim.finish("a", Failed(error="boom", retry=retry))
    sim.pass_time(seconds=10)
    place(sim, "bypass", task_id="a", run_id="r")
    (row,) = sim.rows(t.task_instance)
    assert (row.state, row.scheduled_dttm, row.queued_dttm) == ("success", row.start_date, None)


def test_a_bypass_hides_no_failure_before_it_and_a_hold_goes_first(sim):
    sim.add(CHAIN)
    place(sim, "bypass", task_id="b")
    sim.trigger("d", "broken")
    sim.finish("a", Failed(error="boom"))
    assert sim.states("broken") == {"a": "failed", "b": "upstream_failed", "c": "upstream_failed"}
    hold = place(sim, task_id="b")
    sim.trigger("d")
    sim.finish("a")
    assert sim.states()["b"] is None
    sim.do(holds.release, hold.id)
    assert list(sim.running()) == ["c"]


def test_every_scheduler_of_several_obeys_and_one_records_the_end(sim):
    names = [f"d{n}" for n in range(8)]
    sim.add(*(dag(name, task("a"), tags=("dwh",)) for name in names))
    pair = [Scheduler(sim.store, sim.settings, sim.now) for _ in range(2)]
    for scheduler in pair:
        with sim.store.write() as db:
            scheduler.member = components.join(db, "scheduler", 10, is_shared=True)

    def states():
        for scheduler in pair * 3:
            scheduler.step(notified=True)
        return {row.state for row in sim.rows(t.task_instance)}

    states()
    with sim.store.write() as db:
        holds.place(db, USER, "hold", "x", tag="dwh", expires_at=sim.now() + timedelta(hours=1))
        for name in names:
            runs.trigger(db, USER, name, run_id=name)
    assert (states(), len({row.scheduler_id for row in sim.rows(t.lease)})) == ({None}, 2)
    sim.offset += timedelta(hours=2)
    assert states() == {"queued"}
    assert audited(sim) == [("place_hold", "ada"), ("expire_hold", "scheduler")]
