"""Every way in which a try or a run can end leads to the same retries, callbacks and teardowns."""

from datetime import timedelta

import pytest

from tests.support.simulation import dag, task
from tradewind.model import jobs
from tradewind.model.assets import TriggerDef
from tradewind.model.dag import FixedLength, GroupDef, OutputLength
from tradewind.model.errors import Conflict
from tradewind.model.requests import CallbacksDone, Finish, PushXCom
from tradewind.model.runs import Deferred, Failed, Question, Succeeded
from tradewind.model.states import RunState, TaskState
from tradewind.operations import dags, instances, runs
from tradewind.operations.instances import Selection
from tradewind.store import tables as t

BROKEN = Failed(error="ValueError: no")
SETUP = task("setup", is_setup=True)


def teardown(*upstream):
    return task("teardown", "setup", *upstream, is_teardown=True, trigger_rule="all_done_setup_success")


def test_backoff_doubles_with_some_spread_up_to_the_cap(sim):
    sim.add(dag("d", task("a", retries=4, retry_delay=10, retry_backoff=2, max_retry_delay=60)))
    sim.trigger("d")
    delays = []
    for _ in range(4):
        sim.finish("a", BROKEN)
        row = sim.instances()["a"]
        delays.append((row.wake_at - row.end_date).total_seconds())
        assert row.state == "up_for_retry"
        assert "ValueError: no" in row.reason
        sim.pass_time(seconds=delays[-1] - 1)
        assert not sim.running()
        sim.pass_time(seconds=1)
    assert 10 <= delays[0] < 20 <= delays[1] < 40 <= delays[2] <= delays[3] == 60
    sim.finish("a", BROKEN)
    assert (sim.run().state, sim.run().reason) == ("failed", "a failed")
    assert [(row.try_number, row.state) for row in sim.rows(t.attempt)] == [(n, "failed") for n in (1, 2, 3, 4)]


def test_a_killed_process_uses_a_retry_and_its_callback_runs_elsewhere_before_the_next_try(sim):
    sim.add(dag("d", task("a", retries=1, retry_delay=0, events=("retry", "failure"))))
    sim.trigger("d")
    heard = []
    for _ in range(2):
        sim.exit(sim.running()["a"], "was killed by SIGKILL")
        (callback,) = sim.of_kind(jobs.RunCallback)
        heard.append((callback.job.event, callback.job.instance.try_number, "SIGKILL" in callback.job.reason))
        assert not sim.running()
        sim.exit(callback)
    assert heard == [("retry", 1, True), ("failure", 2, True)]
    assert not sim.processes
    assert not sim.rows(t.callback)


@pytest.mark.parametrize("ran_them", [True, False])
def test_a_callback_runs_from_the_record_only_if_the_attempt_did_not_run_it(sim, ran_them):
    sim.add(dag("d", task("a", events=("success",))))
    sim.trigger("d")
    process = sim.running()["a"]
    assert sim.ask(process, Finish(Succeeded())).event == "success"
    if ran_them:
        sim.ask(process, CallbacksDone())
    sim.restart()
    assert [p.job.event for p in sim.of_kind(jobs.RunCallback)] == ([] if ran_them else ["success"])


def test_a_teardown_waits_for_slow_work_beside_a_quick_failure(sim):
    work = [task("quick", "setup"), task("slow", "setup"), task("join", "quick", "slow")]
    sim.add(dag("d", SETUP, *work, teardown("join")))
    sim.trigger("d")
    sim.finish("setup")
    sim.finish("quick", BROKEN)
    assert (sim.states()["join"], list(sim.running())) == ("upstream_failed", ["slow"])
    sim.finish("slow")
    sim.finish("teardown")
    assert sim.run().state == "failed"


@pytest.mark.parametrize(
    ("end", "work_becomes", "why"),
    [
        (lambda sim: sim.do(runs.mark_run, "d", "r", RunState.FAILED), "failed", "ada marked the run failed"),
        (lambda sim: sim.pass_time(seconds=61), "skipped", "the run outlasted its dagrun_timeout of 60 s"),
    ],
)
def test_ending_a_run_early_stops_the_work_and_then_tears_down(sim, end, work_becomes, why):
    sim.add(dag("d", SETUP, task("work", "setup"), task("more", "work"), teardown("more"), dagrun_timeout=60))
    sim.trigger("d")
    sim.finish("setup")
    work = sim.running()["work"]
    end(sim)
    assert sim.stopped == {work.id: why}
    assert "teardown" not in sim.running()
    assert sim.finish(work).state is None
    assert sim.run().state == "running"
    sim.finish("teardown")
    assert sim.states() == {"setup": "success", "work": work_becomes, "more": "skipped", "teardown": "success"}
    assert (sim.run().state, sim.run().reason) == ("failed", why)


def test_execution_timeout_spans_deferrals_and_is_retried(sim):
    sim.add(dag("d", task("a", execution_timeout=3, retries=1, retry_delay=60)))
    sim.trigger("d")
    sim.finish("a", Deferred(until=sim.now() + timedelta(seconds=2), method="again"))
    sim.pass_time(seconds=2)
    assert sim.running()["a"].job.resume.method == "again"
    sim.finish("a", Deferred(until=TriggerDef("never.Fires", "{}"), method="again"))
    sim.pass_time(seconds=1.1)
    row = sim.instances()["a"]
    assert (row.state, row.try_number, round(row.duration)) == ("up_for_retry", 2, 3)
    assert [type(message) for _, message in sim.sent] == [jobs.StartTrigger, jobs.CancelTrigger]


def test_a_cleared_attempt_cannot_write_and_the_next_waits_for_its_process(sim):
    sim.add(dag("d", task("a")))
    sim.trigger("d")
    old = sim.running()["a"]
    sim.do(instances.clear, Selection("d", "r"))
    assert (old.id in sim.stopped, sim.states(), sim.running()) == (True, {"a": "restarting"}, {"a": old})
    with pytest.raises(Conflict, match="can no longer write"):
        sim.ask(old, PushXCom("late", "1"))
    assert sim.finish(old, Succeeded(xcoms={"return_value": "1"})).state is None
    assert sim.running()["a"].job.instance.try_number == 2
    assert not sim.rows(t.xcom)


def test_marking_one_map_index_changes_only_that_index(sim):
    sim.add(dag("d", task("m", length=FixedLength(3))))
    sim.trigger("d")
    sim.do(instances.mark, Selection("d", "r", tasks=[("m", 1)]), TaskState.FAILED)
    assert sim.states() == {"m[0]": "running", "m[1]": "failed", "m[2]": "running"}
    assert list(sim.stopped) == [sim.running()["m[1]"].id]


def test_a_mapped_group_decides_each_index_apart_and_nothing_before_it_expands(sim):
    rules = ["one_failed", "all_success", "none_failed_min_one_success"]
    lane = [task("first", "items", group_id="g"), *(task(r, "first", group_id="g", trigger_rule=r) for r in rules)]
    sim.add(dag("d", task("items"), *lane, groups=(GroupDef(group_id="g", length=OutputLength("items")),)))
    sim.trigger("d")
    assert {state for name, state in sim.states().items() if name != "items"} == {None}
    sim.finish("items", Succeeded(result_length=4))
    for n in range(4):
        sim.finish(f"first[{n}]", Succeeded() if n else BROKEN)
    assert set(sim.running()) == {"one_failed[0]", *(f"{rule}[{n}]" for rule in rules[1:] for n in (1, 2, 3))}


def test_a_clear_expands_again_and_drops_the_results_of_removed_indexes(sim):
    sim.add(dag("d", task("items"), task("m", "items", length=OutputLength("items")), task("total", "m")))
    sim.trigger("d")
    for count in (3, 1, 2):
        sim.finish("items", Succeeded(result_length=count))
        sim.finish_all(lambda job: Succeeded(xcoms={"return_value": "1"}, result_length=1))
        assert [sim.states()[f"m[{n}]"] for n in range(3)] == ["success"] * count + ["removed"] * (3 - count)
        assert (len(sim.rows(t.xcom, task_id="m")), sim.run().state) == (count, "success")
        sim.do(instances.clear, Selection("d", "r", tasks=[("items", None)], downstream=True))


def test_a_dag_with_a_run_in_flight_is_not_deleted_and_the_scheduler_goes_on(sim):
    sim.add(dag("d", task("a")), dag("other", task("a")))
    sim.trigger("d")
    with pytest.raises(Conflict, match="in flight"):
        sim.do(dags.delete_dag, "d")
    sim.finish("a")
    sim.do(dags.delete_dag, "d")
    sim.trigger("other", "next")
    sim.finish("a")
    assert [(row.dag_id, row.state) for row in sim.rows(t.dag_run)] == [("other", "success")]


def test_consecutive_failed_runs_pause_the_dag(sim):
    sim.add(dag("d", task("a"), max_consecutive_failed_dag_runs=2))
    paused = []
    for n, outcome in enumerate([BROKEN, Succeeded(), BROKEN, BROKEN]):
        sim.trigger("d", f"r{n}")
        sim.finish("a", outcome)
        paused.append(sim.rows(t.dag)[0].is_paused)
    assert paused == [False, False, False, True]


def test_a_question_that_its_defaults_answer_is_no_longer_open(sim):
    sim.add(dag("d", task("ask")))
    sim.trigger("d")
    question = Question(subject="?", options=("yes", "no"), defaults=("no",))
    sim.finish("ask", Deferred(until=question, method="go_on", timeout_at=sim.now() + timedelta(minutes=1)))
    sim.pass_time(minutes=1)
    (row,) = sim.rows(t.question)
    assert (row.answer["chosen_options"], row.answered_by, bool(row.answered_at)) == (["no"], None, True)
