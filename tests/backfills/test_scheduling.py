from datetime import UTC, datetime, timedelta

import pytest

from tests.support.simulation import USER, dag, task
from tradewind.model.dag import DeadlineDef, ParamDef
from tradewind.model.errors import Conflict, Invalid, NotFound
from tradewind.model.jobs import RunTask
from tradewind.model.runs import Failed
from tradewind.operations import backfills, dags, instances, pools, runs
from tradewind.operations.backfills import Request
from tradewind.queries.backfills import BACKFILL_RUNS, BACKFILLS, Progress
from tradewind.schedules import Continuous, CronInterval, CronTrigger, Once, Unscheduled
from tradewind.store import tables as t

FAR = datetime(2100, 1, 1, tzinfo=UTC)


def day(n):
    return datetime(2024, 1, n, tzinfo=UTC)


def daily(*tasks, **options):
    """It has no scheduled run of its own, unless given a start date."""
    return dag("d", *tasks or [task("a")], **{"schedule": CronInterval("0 0 * * *"), "catchup": True} | options)


def backfill(sim, first, last, **options):
    request = Request("d", *(day(n) if isinstance(n, int) else n for n in (first, last)), **options)
    return sim.do(backfills.create, request, backfills.slots_of(sim.store, request, None))


def stored(sim, backfill_id):
    with sim.store.read() as db:
        return BACKFILLS.first(db, id=backfill_id)


def running_days(sim):
    return [process.job.run.logical_date.day for process in sim.of_kind(RunTask)]


def finish_first(sim, *outcome):
    sim.finish(sim.of_kind(RunTask)[0], *outcome)


def by_day(sim):
    return {row.logical_date.day: row for row in sim.rows(t.dag_run)}


@pytest.mark.parametrize(("backwards", "order"), [(False, [1, 2, 3, 4, 5]), (True, [5, 4, 3, 2, 1])])
def test_runs_start_in_order_within_the_backfills_own_limit(sim, backwards, order):
    sim.add(daily(max_active_runs=1))
    made = backfill(sim, 1, 5, max_active_runs=2, backwards=backwards, conf={"full": True})
    assert stored(sim, made).progress == Progress(total=5, queued=3, running=2)
    for n in range(5):
        assert running_days(sim) == order[n : n + 2]
        assert stored(sim, made).completed_at is None
        finish_first(sim)
    assert stored(sim, made).completed_at
    run = by_day(sim)[3]
    assert (run.run_id, run.data_interval_end, run.conf) == (f"backfill__{day(4).isoformat()}", day(4), {"full": True})
    assert (run.run_type, run.triggered_by, run.triggering_user_name) == ("backfill", "backfill", "ada")


@pytest.mark.parametrize(("reprocess", "again"), [("none", []), ("failed", [2]), ("completed", [1, 2])])
def test_existing_runs_are_reprocessed_as_asked_and_never_while_in_flight(sim, reprocess, again):
    sim.add(daily())
    for n in (1, 2, 3):
        sim.trigger("d", f"m{n}", logical_date=day(n), conf={"by": "hand"})
    finish_first(sim)
    finish_first(sim, Failed(error="no"))
    made = backfill(sim, 1, 4, reprocess=reprocess)
    assert running_days(sim) == [3, *again, 4]
    for n in again:
        run = by_day(sim)[n]
        assert (run.run_id, run.run_type, run.backfill_id, run.conf) == (f"m{n}", "backfill", made, {"by": "hand"})
        assert (run.data_interval_start, run.data_interval_end) == (day(n), day(n + 1))
        assert sim.instances(f"m{n}")["a"].try_number == 2
    with sim.store.read() as db:
        reasons = [slot.exception_reason for slot in BACKFILL_RUNS.all(db, backfill_id=made)]
    assert reasons == [*(None if n in again else "already exists" for n in (1, 2)), "in flight", None]


def test_only_the_failed_tasks_can_run_again(sim):
    sim.add(daily(task("a"), task("b", "a"), task("c", "b")))
    sim.trigger("d", logical_date=day(1))
    sim.finish("a")
    sim.finish("b", Failed(error="no"))
    backfill(sim, 1, 1, reprocess="failed", only_failed_tasks=True, conf={"n": 2})
    assert sim.states() == {"a": "success", "b": "running", "c": None}
    assert sim.running()["b"].job.run.conf == {"n": 2}


def test_a_backfill_with_nothing_to_do_is_over_at_once(sim):
    sim.add(daily())
    backfill(sim, 1, 1)
    sim.finish_all()
    second = stored(sim, backfill(sim, 1, 1))
    assert second.completed_at
    assert second.progress == Progress(total=1, skipped=1)


def test_pause_update_and_unpause(sim):
    sim.add(daily())
    made = backfill(sim, 1, 5, max_active_runs=1)
    sim.do(backfills.set_paused, made, True)
    sim.finish_all()
    sim.do(backfills.set_max_active_runs, made, 3)
    assert running_days(sim) == []
    assert {by_day(sim)[n].reason for n in (2, 3, 4, 5)} == {"its backfill is paused"}
    sim.do(backfills.set_paused, made, False)
    assert running_days(sim) == [2, 3, 4]
    assert by_day(sim)[5].reason == "its backfill has reached max_active_runs: 3"


def test_cancelling_fails_what_has_not_started_and_a_clear_revives_it(sim):
    sim.add(daily(deadlines=(DeadlineDef(reference="queued_at", interval=3600),)))
    made = backfill(sim, 1, 3, max_active_runs=1)
    assert len(sim.rows(t.callback)) == 3
    sim.do(backfills.cancel, made)
    assert stored(sim, made).progress == Progress(total=3, running=1, failed=2)
    assert len(sim.rows(t.callback)) == 1
    sim.finish_all()
    assert "ada cancelled backfill" in by_day(sim)[2].reason
    with pytest.raises(Conflict, match="is over"):
        sim.do(backfills.set_paused, made, False)
    sim.do(instances.clear, instances.Selection("d", by_day(sim)[2].run_id))
    assert running_days(sim) == [2]
    backfill(sim, 1, 3, reprocess="failed")
    assert running_days(sim) == [2, 3]


def test_a_dag_has_one_backfill_at_a_time(sim):
    sim.add(daily())
    made = backfill(sim, 1, 1)
    with pytest.raises(Conflict, match=f"tradewind backfill cancel {made}"):
        backfill(sim, 2, 2)
    sim.finish_all()
    backfill(sim, 2, 2)
    with pytest.raises(NotFound):
        sim.do(backfills.cancel, 99)


def test_a_backfill_ends_when_its_last_run_is_deleted_or_marked_with_no_scheduler(sim):
    sim.add(daily(), paused=True)
    first = backfill(sim, 1, 1)
    sim.do(runs.delete_run, "d", by_day(sim)[1].run_id)
    assert stored(sim, first).completed_at
    second = backfill(sim, 1, 1)
    run_id = by_day(sim)[1].run_id
    with sim.store.write() as db:
        runs.mark_run(db, USER, "d", run_id, runs.RunState.SUCCESS)
    sim.restart()
    assert stored(sim, second).completed_at


def test_a_backfill_goes_on_after_a_crash(sim):
    sim.add(daily())
    made = backfill(sim, 1, 4, max_active_runs=2, backwards=True)
    finish_first(sim)
    sim.restart()
    assert sorted(running_days(sim)) == [2, 3]
    sim.finish_all()
    assert stored(sim, made).progress == Progress(total=4, success=4)


@pytest.mark.parametrize("scarce", ["workers", "pool"])
def test_other_runs_never_wait_for_a_backfill(sim, scarce):
    sim.restart(parallelism=4 if scarce == "workers" else 32)
    sim.do(pools.create, "erp", 4 if scarce == "pool" else -1, None, False)
    sim.add(daily(task("a", pool="erp", priority_weight=99), max_active_runs=2))
    backfill(sim, 1, 9)
    assert running_days(sim) == [1, 2, 3]
    sim.trigger("d", "morning", logical_date=day(20))
    sim.trigger("d", "noon", logical_date=day(21))
    assert running_days(sim) == [1, 2, 3, 20]
    finish_first(sim)
    assert running_days(sim) == [2, 3, 20, 21]


def test_a_filled_slot_does_not_run_again_as_a_scheduled_run(sim):
    sim.add(daily(start_date=day(1), end_date=day(5), catchup=True), paused=True)
    backfill(sim, 2, 4)
    sim.do(dags.set_paused, ["d"], False)
    sim.finish_all()
    assert {n: run.run_type for n, run in by_day(sim).items()} == (
        dict.fromkeys([1, 5], "scheduled") | dict.fromkeys([2, 3, 4], "backfill")
    )
    assert {row.try_number for row in sim.rows(t.task_instance)} == {1}
    assert sim.rows(t.dag)[0].warning is None


def test_depends_on_past_orders_the_runs_but_not_the_first(sim):
    sim.add(daily(task("a", depends_on_past=True)))
    sim.trigger("d", logical_date=day(1))
    finish_first(sim, Failed(error="no"))
    backfill(sim, 2, 4, reprocess="failed")
    for n in (2, 3, 4):
        assert running_days(sim) == [n]
        finish_first(sim)


def test_intervals_that_have_not_ended_are_left_out(sim):
    sim.add(daily())
    now = datetime.now(UTC)
    backfill(sim, now - timedelta(days=3), FAR)
    ends = [run.data_interval_end for run in sim.rows(t.dag_run)]
    assert len(ends) == 2
    assert max(ends) < now


def test_a_run_id_that_another_date_holds_loses_no_slot(sim):
    sim.add(daily())
    backfill(sim, 1, 1)
    sim.finish_all()
    sim.add(daily(schedule=CronTrigger("0 0 * * *")))
    backfill(sim, 2, 2)
    assert running_days(sim) == [2]


def test_refusals_name_their_cause_and_store_nothing(sim):
    past = daily(task("a", depends_on_past=True))
    counted = daily(params={"n": ParamDef(value=1, schema={"type": "integer"})})
    for definition, first, last, options, cause in [
        *((daily(schedule=each), 1, 2, {}, "no periodic schedule") for each in (Unscheduled(), Once(), Continuous())),
        (daily(), 2, 1, {}, "swap the dates"),
        (daily(), FAR, FAR, {}, "in the future"),
        (daily(), day(1) + timedelta(hours=1), day(1) + timedelta(hours=2), {}, "widen the range"),
        (daily(), 1, 2, {"max_active_runs": 0}, "from 1 to"),
        (daily(allowed_run_types=("scheduled",)), 1, 2, {}, "allowed_run_types"),
        (past, 1, 2, {"reprocess": "failed", "backwards": True}, "cannot go backwards"),
        (past, 1, 2, {}, "failed or completed"),
        (counted, 1, 2, {"conf": {"n": "x"}}, "param 'n'"),
        (daily(schedule=CronTrigger("* * * * *")), 1, FAR, {}, "end it at 2024-02-04T17:19:00"),
    ]:
        sim.add(definition, paused=True)
        with pytest.raises(Invalid, match=cause):
            backfill(sim, first, last, **options)
    assert sim.rows(t.backfill) == sim.rows(t.dag_run) == []
