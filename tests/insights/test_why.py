"""Each state is brought about by the real scheduler, and each suggested command is run by the real CLI."""

import shlex
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.simulation import dag, task
from tradewind.cli import main
from tradewind.insights.why import Subject, explain
from tradewind.model.assets import AssetDef, AssetsAll, AssetsAny, Emission, TriggerDef
from tradewind.model.dag import FixedLength, GroupDef, OutputLength
from tradewind.model.errors import NotFound
from tradewind.model.jobs import RunTask
from tradewind.model.runs import Deferred, Failed, Question, Rescheduled, Skipped, Succeeded, Watch
from tradewind.model.states import RunState, TriggerRule
from tradewind.operations import backfills, dags, instances, pools, runs
from tradewind.parsing import once, record
from tradewind.schedules import CronInterval, CronTrigger
from tradewind.store import components
from tradewind.store import tables as t

BOOM = Failed(error="ValueError: boom")
DAILY = {"schedule": CronInterval("0 0 * * *"), "catchup": True}
ORDERS, RATES, STOCK = (AssetDef(name, f"s3://{name}") for name in ("orders", "rates", "stock"))


def day(n):
    return datetime(2024, 1, n, tzinfo=UTC)


def defer(until, **options):
    return Deferred(until=until, method="go", **options)


def watch(dag_id, *task_ids, n=1):
    return Watch(dag_id=dag_id, logical_dates=(day(n),), task_ids=task_ids, allowed=("success",))


class Asked:
    def __init__(self, sim, answer):
        self.sim, self.answer = sim, answer
        self.kinds = [step.kind for step in answer.steps]
        self.text = "\n".join(step.text for step in answer.steps)
        self.command = answer.remedies[0].command if answer.remedies else None

    def obey(self):
        program, *arguments = shlex.split(self.command)
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        assert (program, stop.value.code) == ("tradewind", 0)
        self.sim.step()


@pytest.fixture
def why(sim, settings, monkeypatch):
    monkeypatch.setenv("TRADEWIND_HOME", settings.home)
    monkeypatch.setenv("TRADEWIND__DATABASE__URL", settings.database_url)
    monkeypatch.setattr(once, "refresh", lambda *_: None)  # The simulated DAGs have no files.

    def ask(*subject, heartbeat=True):
        with sim.store.write() as db:
            if heartbeat:
                components.join(db, "scheduler", 30, seen_at=sim.now())
            return Asked(sim, explain(db, sim.settings, Subject(*subject), sim.now()))

    return ask


def start(sim, *tasks, **options):
    sim.add(dag("d", *tasks, **options))
    sim.trigger("d")


def backfill(sim, dag_id, last, **options):
    request = backfills.Request(dag_id, day(1), day(last), **options)
    return sim.do(backfills.create, request, backfills.slots_of(sim.store, request, None))


def backfill_run(n):
    return f"backfill__{day(n + 1).isoformat()}"


def test_upstream_is_followed_to_the_task_that_really_blocks(sim, why):
    start(sim, task("busy"), task("a", pool="erp's"), task("b", "a"), task("c", "b"), task("z", "busy", "c"))
    asked = why("d", "r", "z")
    assert asked.kinds == ["upstream", "pool_missing"]
    assert "waits for upstream busy, c (all_success), and through them for a" in asked.text
    assert asked.answer.needs_action
    assert why("d").kinds == ["no_schedule", "unfinished_runs", "run_running", "pool_missing"]
    asked.obey()
    assert sim.states()["a"] == "running"
    asked = why("d", "r", "z")
    assert (asked.kinds, asked.command, asked.answer.needs_action) == (["upstream", "running"], None, False)
    assert why("d").command is None


def test_a_full_pool_names_the_backfill_that_holds_it(sim, why):
    sim.do(pools.create, "erp", 3, "-the ERP; $(keep)", True)
    sim.add(dag("orders", task("load", pool="erp"), **DAILY))
    made = backfill(sim, "orders", 3)
    start(sim, task("a", pool="erp"))
    asked = why("d", "r", "a")
    since = min(row.queued_dttm for row in sim.rows(t.task_instance, dag_id="orders"))
    assert asked.kinds == ["pool", "running"]
    assert f"waits for pool erp, 3 of 3 held by backfill {made} of orders since {since:%Y-%m-%d %H:%M:%S}" in asked.text
    asked.obey()
    assert sim.states()["a"] == "running"
    assert sim.rows(t.pool, name="erp") == [("erp", 4, "-the ERP; $(keep)", True)]


@pytest.mark.parametrize(("slots", "needed"), [(0, 1), (2, 3)])
def test_a_pool_that_is_too_small(sim, why, slots, needed):
    sim.do(pools.create, "erp", slots, None, False)
    start(sim, task("a", pool="erp", pool_slots=needed))
    asked = why("d", "r", "a")
    assert asked.kinds == ["pool_too_small"]
    asked.obey()
    assert sim.states()["a"] == "running"


@pytest.mark.parametrize(
    ("of_task", "of_dag", "kind", "words"),
    [
        ({"max_active_tis_per_dag": 2}, {}, "task_limit", "max_active_tis_per_dag, 2 of 2 held by run r of d"),
        ({"max_active_tis_per_dagrun": 2}, {}, "task_limit", "max_active_tis_per_dagrun, 2 of 2 held by run r of d"),
        ({}, {"max_active_tasks": 2}, "run_task_limit", "max_active_tasks, 2 of 2 held by m since"),
    ],
)
def test_limits_on_tasks(sim, why, of_task, of_dag, kind, words):
    start(sim, task("m", length=FixedLength(3), **of_task), **of_dag)
    asked = why("d", "r", "m")
    assert asked.kinds == ["mapped", kind, "running"]
    assert "2 running, 1 scheduled" in asked.text
    assert words in asked.text
    assert why("d", "r", "m", 1).kinds == ["running"]


def test_workers_even_if_the_asker_has_other_settings(sim, why, settings):
    sim.restart(parallelism=2)
    start(sim, task("a"), task("b"), task("c"))
    sim.settings = settings
    asked = why("d", "r", "c")
    assert asked.kinds == ["workers", "running"]
    assert "a worker ([core] parallelism), 2 of 2 held by run r of d" in asked.text


@pytest.mark.parametrize("scarce", ["the workers", "pool erp"])
def test_the_backfills_share(sim, why, scarce):
    sim.restart(parallelism=4 if scarce == "the workers" else 32)
    sim.do(pools.create, "erp", -1 if scarce == "the workers" else 4, None, False)
    sim.add(dag("d", task("a", pool="erp"), **DAILY))
    backfill(sim, "d", 4)
    asked = why("d", backfill_run(4), "a")
    assert asked.kinds == ["backfill_share", "running"]
    assert f"share of {scarce}, 3 of 3 held by backfill" in asked.text
    if scarce == "pool erp":
        asked.obey()
        assert len(sim.of_kind(RunTask)) == 4


def test_a_backfills_limit_and_pause(sim, why):
    sim.add(dag("d", task("a"), **DAILY))
    made = backfill(sim, "d", 4, max_active_runs=1)
    sim.do(backfills.set_paused, made, True)
    asked = why("d", backfill_run(3), "a")
    assert asked.kinds == ["held", "backfill_paused"]
    asked.obey()
    asked = why("d", backfill_run(3))
    assert asked.kinds == ["backfill_limit", "run_running", "running"]
    assert "with 1 run ahead of it" in asked.text
    asked.obey()
    assert [sim.run(backfill_run(n)).state for n in (3, 4)] == ["running", "queued"]


def test_a_dags_run_limit_holds_back_queued_and_scheduled_runs(sim, why):
    start(sim, task("a"), max_active_runs=1)
    sim.trigger("d", "-second")
    asked = why("d", "-second")
    assert asked.kinds == ["run_limit", "run_running", "running"]
    asked.obey()
    sim.add(dag("d", task("a"), max_active_runs=1, start_date=day(1), **DAILY))
    asked = why("d")
    assert "has been due a run since 2024-01-02 00:00:00 UTC, but has reached max_active_runs: 1 of 1" in asked.text
    asked.obey()
    assert sim.run("-second").state == "failed"
    assert sim.rows(t.dag_run, run_type="scheduled", state="running")


def test_depends_on_past_leads_to_the_failure_many_runs_back(sim, why):
    sim.add(dag("d", task("a", depends_on_past=True), start_date=day(1), end_date=day(12), **DAILY))
    sim.finish("a", BOOM)
    asked = why("d", f"scheduled__{day(13).isoformat()}", "a")
    assert asked.kinds == ["past", "past", "past", "failed"]
    assert "as do 8 more" in asked.text
    assert "ValueError: boom" in asked.text
    asked.obey()
    sim.finish_all()
    assert {row.state for row in sim.rows(t.dag_run)} == {"success"}


def test_a_trail_that_is_too_long_says_how_to_go_on(sim, why, monkeypatch, capsys):
    monkeypatch.setattr("tradewind.insights.why._MOST_LOOKS", 2)
    sim.add(dag("d", task("a", depends_on_past=True), start_date=day(1), end_date=day(4), **DAILY))
    asked = why("d", f"scheduled__{day(5).isoformat()}", "a")
    assert asked.kinds == ["past", "past", "more"]
    asked.obey()
    assert "is running" in capsys.readouterr().out


def test_depends_on_past_for_a_new_task_and_after_a_cancelled_run(sim, why):
    sim.add(dag("d", task("old"), **DAILY))
    made = backfill(sim, "d", 3, max_active_runs=1)
    sim.do(backfills.cancel, made)
    sim.finish_all()
    sim.add(dag("d", task("new", depends_on_past=True), **DAILY))
    sim.trigger("d", "early", logical_date=day(1) + timedelta(hours=1))
    sim.trigger("d", "late", logical_date=day(4))
    assert (why("d", "early", "new").kinds, why("d", "early", "new").answer.needs_action) == (["past"], True)
    assert why("d", "late", "new").kinds == ["past", "run_failed"]
    assert "cancelled backfill" in why("d", "late", "new").text


def test_a_retry(sim, why):
    start(sim, task("a.b", retries=2), task("a_b", retries=2))
    sim.finish("a.b", BOOM)
    sim.finish("a_b", BOOM)
    asked = why("d", "r", "a.b")
    assert asked.kinds == ["retry"]
    assert asked.answer.remedies[0].effect == "try again now, though the wait may end by itself"
    assert "try 1 failed (ValueError: boom); the next is due at" in asked.text
    asked.obey()
    assert sim.states() == {"a.b": "running", "a_b": "up_for_retry"}


@pytest.mark.parametrize("kind", ["reschedule", "time", "trigger"])
def test_sensors(sim, why, kind):
    later = datetime(2100, 1, 1, tzinfo=UTC)
    trigger = defer(TriggerDef("my.S3Trigger", '{"token": "s3cret"}'), timeout_at=later)
    start(sim, task("wait"), task("load", "wait"))
    sim.finish("wait", {"reschedule": Rescheduled(at=later), "time": defer(later), "trigger": trigger}[kind])
    asked = why("d", "r", "load")
    assert asked.kinds == ["upstream", kind]
    assert "2100-01-01 00:00:00 UTC" in asked.text
    assert "s3cret" not in asked.text
    asked.obey()
    assert sim.states()["load"] == "running"


def test_human_input(sim, why):
    start(sim, task("ask", length=FixedLength(2)))
    sim.finish("ask[1]", defer(Question(subject="Ship it?", options=("--yes; it's fine", "No"))))
    asked = why("d", "r")
    assert asked.kinds == ["run_running", "human_input"]
    assert "'Ship it?'" in asked.text
    asked.obey()
    assert "--yes; it's fine" in sim.running()["ask[1]"].job.resume.event


@pytest.mark.parametrize("mode", ["deferred", "reschedule"])
def test_a_watch_is_followed_into_the_other_run(sim, why, mode):
    sim.add(dag("other", task("extract"), task("load", "extract")))
    start(sim, task("wait"))
    target = watch("other", "load")
    sim.finish("wait", defer(target) if mode == "deferred" else Rescheduled(at=day(1).replace(2100), watch=target))
    asked = why("d", "r", "wait")
    assert asked.kinds == ["missing_run"]
    asked.obey()
    sim.finish("extract", BOOM)
    asked = why("d", "r", "wait")
    assert asked.kinds == ["watch", "passed_on", "failed"]
    asked.obey()
    sim.finish("extract")
    sim.finish("load")
    assert sim.states()["wait"] == "running"


def test_a_watch_on_what_is_not_there(sim, why):
    sim.add(dag("paused", task("a"), start_date=day(1), **DAILY), paused=True)
    sim.add(
        dag("at_six", task("a"), schedule=CronTrigger("0 6 * * *"), start_date=day(1), end_date=day(3), catchup=True)
    )
    sim.finish_all()
    six = Watch(dag_id="at_six", logical_dates=(day(1) + timedelta(hours=6),), task_ids=("typo",), allowed=("success",))
    targets = {"a": watch("paused"), "b": watch("at_six", n=2), "c": watch("nothing"), "e": six}
    start(sim, *map(task, targets))
    for name, target in targets.items():
        sim.finish(name, defer(target))
    assert why("d", "r", "a").kinds == ["missing_run", "dag_paused"]
    assert "the one before is for 2024-01-01T06:00:00+00:00: check execution_delta" in why("d", "r", "b").text
    assert "there is no such DAG" in why("d", "r", "c").text
    assert "has no typo" in why("d", "r", "e").text


def test_runs_that_wait_for_each_other(sim, why):
    for own, other in ("xy", "yx"):
        sim.add(dag(own, task("wait"), task("work", "wait")))
        sim.trigger(own, own, logical_date=day(1))
        sim.finish("wait", defer(watch(other, "work")))
    asked = why("x", "x", "work")
    assert asked.kinds == ["upstream", "watch", "upstream", "watch", "deadlock"]
    asked.obey()
    sim.finish_all()
    assert {row.state for row in sim.rows(t.dag_run)} == {"success"}


def test_a_pool_is_no_deadlock_while_one_holder_gets_on(sim, why):
    sim.do(pools.create, "erp", 2, None, True)
    sim.add(dag("d", task("wait", pool="erp", priority_weight=9), task("busy", pool="erp"), task("work", pool="erp")))
    sim.trigger("d", logical_date=day(1))
    sim.finish("wait", defer(watch("d", "work")))
    assert why("d", "r", "work").kinds == ["pool", "running"]
    sim.finish("busy", defer(watch("d", "work")))
    assert sim.states()["work"] == "scheduled"
    assert why("d", "r", "work").kinds == ["pool", "watch", "deadlock"]


def test_a_failure_is_traced_through_a_mapped_group(sim, why):
    group = GroupDef(group_id="g", length=FixedLength(3))
    start(sim, task("a", group_id="g"), task("b", "a", group_id="g"), task("c", "b"), task("z", "c"), groups=(group,))
    sim.finish("a[0]")
    assert why("d", "r", "b", 2).answer.steps[-1].map_index == 2
    sim.finish("a[1]", BOOM)
    sim.finish_all()
    asked = why("d", "r", "z")
    assert "because of a[1], by way of c, b[1]" in asked.text
    assert why("d").kinds == ["no_schedule", "latest_run", "run_failed", "failed"]
    asked.obey()
    assert list(sim.running()) == ["a[1]"]
    sim.finish_all()
    assert (why("d", "r").kinds, why("d", "r", "z").kinds) == (["run_succeeded"], ["succeeded"])


def test_several_failures_are_cleared_together(sim, why):
    start(sim, task("a"), task("b"), task("ok"))
    sim.finish_all(lambda job: Succeeded() if job.instance.task_id == "ok" else BOOM)
    why("d", "r").obey()
    assert sorted(sim.running()) == ["a", "b"]


def test_skips_are_traced_to_a_branch_a_task_or_a_rule(sim, why):
    alarm = task("alarm", "pick", trigger_rule=TriggerRule.ONE_FAILED)
    start(sim, task("pick"), task("left", "pick"), task("after", "left"), alarm, task("shy"), task("next", "shy"))
    sim.finish("pick", Succeeded(skips=("left",)))
    sim.finish("shy", Skipped(reason="no file today"))
    assert why("d", "r", "next").kinds == ["passed_on", "skipped"]
    assert "no file today" in why("d", "r", "next").text
    assert why("d", "r", "alarm").kinds == ["trigger_rule"]
    assert "its trigger rule is one_failed, and pick ended success" in why("d", "r", "alarm").text
    asked = why("d", "r", "after")
    assert asked.kinds == ["passed_on", "branch"]
    asked.obey()
    assert list(sim.running()) == ["pick"]


def test_fail_fast(sim, why):
    start(sim, task("a"), task("b"), task("c", "b"), fail_fast=True)
    sim.finish("a", BOOM)
    assert [why("d", "r", name).answer.steps[-1].task_id for name in "bc"] == ["a", "a"]


def test_a_mapped_task_before_it_expands_and_after_it_shrinks(sim, why):
    start(sim, task("list"), task("m", "list", length=OutputLength("list")))
    assert why("d", "r", "m").kinds == ["upstream", "running"]
    sim.finish("list", Succeeded(result_length=2))
    sim.finish_all()
    sim.do(instances.clear, instances.Selection("d", "r"))
    sim.finish("list", Succeeded(result_length=1))
    assert why("d", "r", "m", 1).kinds == ["removed"]
    for subject in [("d", "r", "m", 2), ("d", "r", "nothing"), ("d", "nothing"), ("nothing",)]:
        with pytest.raises(NotFound):
            why(*subject)


def test_a_task_outside_its_dates(sim, why):
    sim.add(dag("d", task("late", start_date=day(5)), task("next", "late"), task("busy")))
    sim.trigger("d", logical_date=day(1))
    assert why("d", "r", "late").kinds == why("d", "r", "next").kinds == ["outside_dates"]


def test_a_marked_run_waits_for_its_teardown(sim, why):
    down = task("down", "up", "work", is_teardown=True, trigger_rule=TriggerRule.ALL_DONE_SETUP_SUCCESS)
    start(sim, task("up", is_setup=True), task("work", "up"), down)
    sim.finish("up")
    sim.do(runs.mark_run, "d", "r", RunState.FAILED)
    asked = why("d", "r")
    assert asked.kinds == ["run_ending", "starting"]
    assert "waits for the work that was stopped to end" in asked.text
    sim.finish_all()
    assert why("d", "r").kinds == ["run_failed"]
    why("d", "r").obey()
    assert list(sim.running()) == ["up"]


def test_a_paused_dag(sim, why):
    start(sim, task("a"), task("b", "a"))
    sim.do(dags.set_paused, ["d"], True)
    sim.trigger("d", "queued")
    sim.finish("a")
    assert why("d", "queued").kinds == why("d", "r", "b").kinds == ["held", "dag_paused"]
    assert "is paused, by ada since" in why("d").text
    why("d", "r", "b").obey()
    assert sim.states()["b"] == "running"


def test_a_run_that_is_not_due(sim, why):
    sim.add(dag("d", task("a")))
    sim.trigger("d", run_after=day(1).replace(2100))
    assert why("d", "r", "a").kinds == ["held", "not_due"]


def test_a_broken_or_missing_file(sim, why):
    sim.add(dag("d", task("a")), dag("gone", task("a")))
    with sim.store.write() as db:
        for name in ("d", "new"):
            record.set_error(db, f"dags/{name}.py", "Traceback:\n  line 3\nNameError: x\n", sim.now())
        record.flag_dags(db, ["d"], has_import_errors=True)
        record.flag_dags(db, ["gone"], is_stale=True)
    assert why("d").kinds == why("new").kinds == ["broken_file"]
    assert why("d").text.endswith("it failed with NameError: x")
    assert why("gone").kinds == ["missing_file"]


def test_a_dag_with_no_run(sim, why):
    sim.add(
        dag("coming", task("a"), schedule=CronTrigger("0 6 * * *"), start_date=day(1).replace(2100)),
        dag("ended", task("a"), schedule=CronTrigger("0 6 * * *"), start_date=day(1), end_date=day(2)),
        dag("warned", task("a"), schedule=CronTrigger("0 6 * * * 0 2024"), start_date=day(1).replace(2025)),
        dag("manual", task("a")),
    )
    assert (why("coming").kinds, why("coming").command) == (["next_slot"], None)
    assert "has its next run at 2100-01-01 06:00:00 UTC" in why("coming").text
    assert why("ended").kinds == ["schedule_ended"]
    assert "its end_date is 2024-01-02" in why("ended").text
    assert why("warned").kinds == ["warning", "schedule_ended"]
    why("manual").obey()
    assert list(sim.running()) == ["a"]


def test_missing_assets_are_named_and_followed_to_their_producer(sim, why):
    condition = AssetsAll((ORDERS, AssetsAny((RATES, STOCK))))
    sim.add(dag("report", task("sum"), asset_condition=condition, batch_asset_events=True))
    sim.add(dag("d", task("load", outlets=(ORDERS,))))
    assert "waits for the assets orders and (rates or stock)" in why("report").text
    assert why("report").kinds == ["assets", "no_schedule"]
    sim.trigger("d")
    sim.finish("load", BOOM)
    assert why("report").kinds == ["assets", "failed"]
    why("report").obey()
    sim.finish("load", Succeeded(emissions=(Emission(ORDERS),)))
    asked = why("report")
    assert "waits for the assets rates or stock; it has orders (since" in asked.text
    assert "no task produces rates, stock" in asked.text
    asked.obey()
    assert list(sim.running()) == ["sum"]


def test_dags_that_wait_for_each_others_assets(sim, why):
    sim.add(dag("x", task("a", outlets=(ORDERS,)), asset_condition=RATES))
    sim.add(dag("y", task("a", outlets=(RATES,)), asset_condition=ORDERS))
    assert why("x").kinds == ["assets", "assets", "deadlock"]


def test_a_scheduler_that_is_not_running(sim, why):
    start(sim, task("a"), task("b", pool="none"), task("c"))
    sim.finish("c")
    assert "has ever run" in why("d", "r", "a", heartbeat=False).text
    assert why("d", "r", "a").kinds == ["running"]
    sim.offset += timedelta(minutes=1)
    assert why("d", "r", "a", heartbeat=False).command == "tradewind standalone"
    asked = why("d", "r", "b", heartbeat=False)
    assert asked.kinds == ["pool_missing", "no_scheduler"]
    assert [each.command for each in asked.answer.remedies] == ["tradewind pools set none 1 ''", "tradewind standalone"]
    assert why("d", "r", "c", heartbeat=False).kinds == ["succeeded"]
