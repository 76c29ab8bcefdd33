"""Sequences that the simulation takes hundreds of seeds to come upon."""

import contextlib
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.simulation import dag, task
from tradewind.model.dag import DeadlineDef
from tradewind.model.errors import Conflict
from tradewind.model.jobs import RunCallback
from tradewind.model.orders import Exited
from tradewind.model.requests import Finish
from tradewind.model.runs import Failed, Succeeded
from tradewind.model.states import RunState, TriggerRule
from tradewind.operations import dags, instances, runs
from tradewind.operations.instances import Selection
from tradewind.rules import progress
from tradewind.sdk.timetables import CronDataIntervalTimetable, schedule_of
from tradewind.store import notices
from tradewind.store import tables as t
from tradewind.store.database import Unavailable


def test_a_launch_whose_commit_only_seemed_to_fail_still_gets_a_process(sim, monkeypatch):
    sim.add(dag("d", task("a", retries=1, retry_delay=0)))
    sim.trigger("d")
    first, write = sim.processes.pop(sim.running()["a"].id), sim.store.write

    @contextlib.contextmanager
    def unconfirmed():
        with write() as db:
            yield db
        raise Unavailable("the connection broke")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(sim.store, "write", unconfirmed)
        sim.step(Exited(first.id))
    sim.step()
    sim.finish("a")
    assert sim.run().state == "success"


@pytest.mark.parametrize(("before", "after", "state"), [(None, 10, "failed"), (10, None, "running")])
def test_a_run_has_the_timeout_of_the_code_that_it_is_pinned_to(sim, before, after, state):
    sim.add(dag("d", task("a"), task("b"), dagrun_timeout=before))
    sim.trigger("d")
    with sim.store.write() as db:
        db.execute(t.dag.update().values(has_import_errors=True))
    sim.restart()
    sim.do(instances.clear, Selection("d", "r", tasks=[("b", None)]))
    sim.add(dag("d", task("a"), task("b"), task("c"), dagrun_timeout=after))
    sim.pass_time(seconds=11)
    assert sim.run().state == state


@pytest.mark.parametrize("deleted", ["a", "z"])
def test_an_instance_can_be_deleted_while_its_process_is_being_stopped(sim, deleted):
    teardown = task("m", is_teardown=True, trigger_rule=TriggerRule.ALL_DONE_SETUP_SUCCESS)
    sim.add(dag("d", task("a"), teardown, task("z")))
    sim.trigger("d")
    sim.finish("m")
    sim.do(runs.mark_run, "d", "r", RunState.FAILED)
    stopping = list(sim.processes.values())
    sim.do(instances.delete, "d", "r", [(deleted, None)])
    sim.do(instances.clear, Selection("d", "r"))
    assert sim.running()["z"] in stopping
    for process in stopping:
        sim.exit(process)
    sim.finish_all()
    assert sim.run().state == "success"


def test_a_waiting_task_has_the_limits_of_the_code_that_its_run_is_pinned_to(sim):
    sim.add(dag("d", task("a", max_active_tis_per_dag=1), task("b")))
    sim.trigger("d", "first")
    sim.trigger("d", "second")
    with sim.store.write() as db:
        db.execute(t.dag.update().values(has_import_errors=True))
        notices.post(db, "dag", ["d"])
    sim.do(instances.clear, Selection("d", "second", tasks=[("b", None)]))
    assert "a" not in sim.running("second")
    sim.add(dag("d", task("a"), task("b")))
    assert "a" in sim.running("second")


def test_an_instance_is_not_deleted_while_its_callback_is_owed(sim):
    sim.add(dag("d", task("a", events=("success",))))
    sim.trigger("d")
    sim.ask(process := sim.running()["a"], Finish(Succeeded()))
    with pytest.raises(Conflict, match="callbacks have yet to run"):
        sim.do(instances.delete, "d", "r", [("a", None)])
    sim.exit(process)
    sim.exit(*sim.of_kind(RunCallback))
    sim.do(instances.delete, "d", "r", [("a", None)])
    assert sim.states() == {}


def test_a_retry_outlasts_a_clock_that_is_set_back(sim):
    sim.add(dag("d", task("a", retries=1, retry_delay=0)))
    sim.trigger("d")
    sim.ask(first := sim.running()["a"], Finish(Failed(error="no")))
    sim.offset -= timedelta(seconds=30)
    sim.exit(first)
    sim.pass_time(seconds=31)
    assert sim.states() == {"a": "running"}


def test_a_deadline_that_is_met_takes_no_other_callback_with_it(sim):
    deadline = DeadlineDef(reference="queued_at", interval=600)
    sim.add(dag("d", task("a", events=("success",)), task("b"), deadlines=(deadline,)))
    sim.trigger("d")
    sim.ask(sim.running()["a"], Finish(Succeeded()))
    sim.offset -= timedelta(seconds=30)
    sim.finish("b")
    assert [row.key for row in sim.rows(t.callback)] == ["task 0 1"]


def test_any_number_of_runs_that_break_the_rules_stop_no_other(sim, monkeypatch):
    def advance(run, *arguments, advance=progress.advance):
        assert run.record.dag_id == "good"
        advance(run, *arguments)

    monkeypatch.setattr(progress, "advance", advance)
    sim.add(dag("good", task("a")), dag("bad", task("a")), paused=True)
    for n in range(8):
        sim.trigger("bad", f"bad{n}")
    sim.trigger("good")
    sim.do(dags.set_paused, ["good", "bad"], False)
    daily = schedule_of(CronDataIntervalTimetable("0 0 * * *", timezone="UTC"))
    sim.add(dag("scheduled", task("a"), schedule=daily, start_date=datetime(2024, 1, 1, tzinfo=UTC)))
    sim.finish("a")
    assert [row.state for row in sim.rows(t.dag_run)] == ["failed"] * 8 + ["success"]
    assert "cannot handle it" in sim.rows(t.dag, dag_id="scheduled")[0].warning
