"""Steps that fail, and what the scheduler finds after a crash."""

import contextlib

import pytest

from tests.support.simulation import USER, dag, task
from tradewind.model.orders import Heard, Start
from tradewind.model.requests import Asked, Finish
from tradewind.model.runs import Succeeded
from tradewind.model.states import TaskState
from tradewind.model.wire import encode
from tradewind.operations import instances
from tradewind.operations.instances import Selection
from tradewind.rules import attempts, progress
from tradewind.store import tables as t
from tradewind.store.database import Unavailable


def report_success(sim, name):
    sim.scheduler.receive([Heard(sim.running()[name].id, encode(Asked(1, Finish(Succeeded()))))])


def test_a_crash_costs_no_retry_and_no_result(sim):
    sim.add(dag("d", task("done"), task("cut_short", "done")))
    sim.trigger("d")
    sim.finish("done", Succeeded(xcoms={"return_value": "7"}))
    sim.restart()
    assert list(sim.running()) == ["cut_short"]
    sim.finish("cut_short")
    assert (sim.run().state, sim.rows(t.xcom)[0].value) == ("success", "7")
    assert [row.reason for row in sim.rows(t.attempt)] == ["Tradewind went down while it was running"]


def test_a_task_that_keeps_taking_the_machine_down_fails_in_the_end(sim):
    sim.add(dag("d", task("poison")))
    sim.trigger("d")
    for _ in range(attempts.MAX_INTERRUPTIONS + 1):
        assert sim.running()
        sim.restart()
    assert sim.run().state == "failed"


def test_an_outcome_that_crosses_with_a_mark_does_not_overwrite_it(sim):
    sim.add(dag("d", task("a"), task("b", "a")))
    sim.trigger("d")
    with sim.store.write() as db:
        instances.mark(db, USER, Selection("d", "r", tasks=[("a", None)]), TaskState.FAILED)
    report_success(sim, "a")
    orders = sim.scheduler.step(notified=False)
    assert not [order for order in orders if isinstance(order, Start)]
    assert sim.states() == {"a": "failed", "b": "upstream_failed"}


def test_nothing_starts_before_its_commit_and_nothing_is_lost_in_an_outage(sim, monkeypatch):
    sim.add(dag("d", task("a"), task("b", "a")))
    sim.trigger("d")
    write = sim.store.write

    @contextlib.contextmanager
    def failing_to_commit():
        with write() as db:
            yield db
            raise Unavailable("gone")

    report_success(sim, "a")
    with monkeypatch.context() as patch:
        patch.setattr(sim.store, "write", failing_to_commit)
        for _ in range(2):
            with pytest.raises(Unavailable):
                sim.step()
    assert sim.states() == {"a": "running", "b": None}
    sim.step()
    assert [(row.state, row.try_number) for row in sim.instances().values()] == [("success", 1), ("running", 1)]
    assert len(sim.scheduler.jobs) == len(sim.processes) == 2


def test_a_run_that_breaks_the_rules_fails_alone(sim, monkeypatch):
    advance = progress.advance

    def faulty(run, *arguments):
        if run.record.dag_id == "bad":
            raise ZeroDivisionError("planted")
        advance(run, *arguments)

    monkeypatch.setattr(progress, "advance", faulty)
    sim.add(dag("good", task("a")), dag("bad", task("b")))
    sim.trigger("good")
    sim.trigger("bad", "doomed")
    sim.finish("a")
    assert (sim.run().state, sim.run("doomed").state) == ("success", "failed")
    assert "planted" in sim.run("doomed").reason
