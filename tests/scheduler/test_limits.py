"""Pools, priorities and the other limits, and the reason that each gives."""

import pytest

from tests.support.simulation import dag, task
from tradewind.model.dag import FixedLength
from tradewind.model.runs import Deferred, Question
from tradewind.operations import dags
from tradewind.store import notices
from tradewind.store import tables as t


def set_pool(sim, name, slots, **options):
    with sim.store.write() as db:
        db.execute(t.pool.delete().filter_by(name=name))
        db.execute(t.pool.insert().values(name=name, slots=slots, **options))
        notices.post(db, "pools")
    sim.step()


def reason(sim, name, run_id="r"):
    return sim.instances(run_id)[name].reason


def test_a_successor_with_a_high_priority_gets_the_slot_before_a_task_that_was_waiting(sim):
    sim.restart(parallelism=1)
    sim.add(dag("d", task("first", priority_weight=9), task("low"), task("second", "first", priority_weight=9)))
    sim.trigger("d")
    assert reason(sim, "low") == "all workers are busy: 1 of 1 ([core] parallelism)"
    sim.finish("first")
    assert list(sim.running()) == ["second"]


@pytest.mark.parametrize(
    ("rule", "expected"), [("downstream", [7, 6, 4]), ("upstream", [1, 3, 7]), ("absolute", [1, 2, 4])]
)
def test_weight_rules_count_each_relative_once(sim, rule, expected):
    tasks = [("a", (), 1), ("b", ("a",), 2), ("c", ("a", "b"), 4)]
    sim.add(dag("d", *(task(name, *above, priority_weight=weight, weight_rule=rule) for name, above, weight in tasks)))
    sim.trigger("d")
    assert [row.priority_weight for row in sim.instances().values()] == expected


def test_a_task_that_cannot_run_hides_none_that_can(sim):
    set_pool(sim, "erp", 2)
    blocked = task("blocked", pool="erp", pool_slots=2, priority_weight=5, length=FixedLength(200))
    sim.add(dag("d", task("holder", pool="erp", priority_weight=9), blocked, task("small", pool="erp"), task("free")))
    sim.trigger("d")
    assert set(sim.running()) == {"holder", "small", "free"}
    assert reason(sim, "blocked[199]") == "pool erp is full: 2 of 2"
    sim.finish("small")
    sim.pass_time(seconds=3)
    assert reason(sim, "blocked[199]") == "pool erp lacks the 2 slots that the task needs: 1 of 2"
    sim.finish("holder")
    assert set(sim.running()) == {"blocked[0]", "free"}


def test_a_missing_or_too_small_pool_says_so_and_its_tasks_start_once_it_will_do(sim):
    sim.add(dag("d", task("a", pool="later", pool_slots=3)))
    sim.trigger("d")
    assert reason(sim, "a") == "pool later does not exist"
    set_pool(sim, "later", 2)
    sim.pass_time(seconds=3)
    assert reason(sim, "a") == "pool later has 2 slots in all, and the task needs 3"
    set_pool(sim, "later", -1)
    assert (list(sim.running()), reason(sim, "a")) == (["a"], None)


@pytest.mark.parametrize(
    ("on_dag", "on_task", "running", "why"),
    [
        ({"max_active_tasks": 2}, {}, (2, 2), "its run has reached max_active_tasks: 2 of 2"),
        ({}, {"max_active_tis_per_dag": 2}, (2, 0), "the task has reached max_active_tis_per_dag: 2"),
        ({}, {"max_active_tis_per_dagrun": 1}, (1, 1), "the task has reached max_active_tis_per_dagrun: 1"),
    ],
)
def test_limits_per_run_and_per_task(sim, on_dag, on_task, running, why):
    sim.add(dag("d", task("m", length=FixedLength(3), **on_task), **on_dag))
    sim.trigger("d", "one")
    sim.trigger("d", "two")
    assert (len(sim.running("one")), len(sim.running("two"))) == running
    assert reason(sim, "m[2]", "two") == why
    sim.finish_all()
    assert (sim.run("one").state, sim.run("two").state) == ("success", "success")


@pytest.mark.parametrize(("counts", "running"), [(True, []), (False, ["b"])])
def test_a_deferred_task_keeps_its_slot_only_if_the_pool_says_so(sim, counts, running):
    set_pool(sim, "p", 1, include_deferred=counts)
    sim.add(dag("d", task("a", pool="p", priority_weight=2), task("b", pool="p")))
    sim.trigger("d")
    sim.finish("a", Deferred(until=Question(subject="?"), method="resume"))
    assert list(sim.running()) == running


def test_runs_past_the_limit_wait_in_order_and_say_why(sim):
    sim.add(dag("d", task("a"), max_active_runs=1))
    for run_id in ("one", "two", "three"):
        sim.trigger("d", run_id)
    assert (sim.run("three").state, sim.run("three").reason) == ("queued", "the DAG has reached max_active_runs: 1")
    sim.finish("a")
    assert [sim.run(run_id).state for run_id in ("one", "two", "three")] == ["success", "running", "queued"]


def test_pausing_holds_back_what_was_already_waiting_for_a_slot(sim):
    sim.add(dag("d", task("a"), task("b"), task("c", "a"), max_active_tasks=1))
    sim.trigger("d")
    sim.do(dags.set_paused, ["d"], True)
    sim.finish("a")
    sim.pass_time(seconds=3)
    assert not sim.running()
    assert reason(sim, "b") == reason(sim, "c") == "the DAG is paused"
    sim.do(dags.set_paused, ["d"], False)
    sim.finish_all()
    assert sim.run().state == "success"


def test_every_waiting_instance_has_a_reason(sim):
    sim.add(dag("d", task("a"), task("b", "a"), task("c", "a", "b", trigger_rule="all_done")))
    sim.trigger("d")
    assert reason(sim, "c") == "waits for its upstream tasks (all_done): a, b"
