"""Random estates, outcomes, users and crashes against the real scheduler and store."""

import contextlib
import logging
import os
import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.simulation import USER, dag, task
from tradewind.model import jobs
from tradewind.model.dag import FixedLength, GroupDef, OutputLength
from tradewind.model.errors import NotFound
from tradewind.model.orders import Heard
from tradewind.model.requests import Asked, CallbacksDone, Finish
from tradewind.model.runs import Deferred, Failed, Rescheduled, Skipped, Succeeded
from tradewind.model.states import FINISHED, RunState, TaskState, TriggerRule
from tradewind.model.wire import encode
from tradewind.operations import dags, instances, runs
from tradewind.operations.instances import Selection
from tradewind.store import notices
from tradewind.store import tables as t

# In the later ones, a clear moves a run to a version that has other tasks, or maps them differently.
SEEDS = sorted({*range(int(os.environ.get("HISTORY_SEEDS", "4"))), 96, 113, 329, 418})
RULES = [TriggerRule.ALL_SUCCESS] * 9 + [rule for rule in TriggerRule if rule != TriggerRule.ALL_DONE_SETUP_SUCCESS]
RUN_IDS = ["r0", "r1", "r2"]
POOL_SLOTS, WORKERS = 2, 4


def random_dag(rng):
    tasks = [task("t0", is_setup=rng.random() < 0.3)]
    for n in range(1, rng.randint(3, 7)):
        upstream = {f"t{rng.randrange(n)}" for _ in range(rng.randint(0, 2))}
        options = {"trigger_rule": rng.choice(RULES), "retries": rng.randint(0, 1), "retry_delay": rng.choice([0, 5])}
        options |= rng.choice([{}, {"pool": "small"}, {"max_active_tis_per_dag": 1}, {"execution_timeout": 4}])
        options |= rng.choice([{}, {}, {"events": ("success", "failure", "retry")}, {"is_empty": True}])
        if n in (2, 3) and rng.random() < 0.5:
            options["group_id"] = "g"
        elif rng.random() < 0.3:
            options["length"] = rng.choice([FixedLength(2), OutputLength("t0")])
            upstream.add("t0")
        elif rng.random() < 0.2:
            options |= {"is_teardown": True, "trigger_rule": TriggerRule.ALL_DONE_SETUP_SUCCESS}
        tasks.append(task(f"t{n}", *sorted(upstream), **options))
    options = {"fail_fast": rng.random() < 0.2, "dagrun_timeout": rng.choice([None, None, 30]), "events": ("failure",)}
    return dag("d", *tasks, groups=(GroupDef(group_id="g", length=OutputLength("t0")),), max_active_runs=2, **options)


def random_outcome(rng, now):
    later = now + timedelta(seconds=rng.choice([-1, 3, 10]))
    others = [Failed(error="no"), Skipped(), Deferred(until=later, method="m"), Rescheduled(at=later)]
    return rng.choice([Succeeded(result_length=rng.randint(0, 3))] * 5 + others)


def process_acts(rng, sim, reported):
    """Events are only handed over here, so several may share a step, and may cross with what a user does."""
    process = rng.choice(list(sim.processes.values()))
    if isinstance(process.job, jobs.RunTask) and process.id not in reported and rng.random() < 0.9:
        reported.add(process.id)
        sim.scheduler.receive([Heard(process.id, encode(Asked(1, Finish(random_outcome(rng, sim.now())))))])
        return
    if process.id in reported and rng.random() < 0.7:
        sim.scheduler.receive([Heard(process.id, encode(Asked(0, CallbacksDone())))])
    sim.exit(process, lost=rng.random() < 0.05)


def user_acts(rng, sim):
    run_id, target = rng.choice(RUN_IDS), [(f"t{rng.randrange(4)}", rng.choice([None, None, 0]))]
    chosen = Selection("d", run_id, tasks=target, upstream=rng.random() < 0.2, downstream=rng.random() < 0.5)
    with contextlib.suppress(NotFound), sim.store.write() as db:
        match rng.randrange(6):
            case 0 | 1:
                instances.clear(db, USER, chosen, latest_code=rng.random() < 0.7)
            case 2 | 3:
                instances.mark(db, USER, chosen, rng.choice([TaskState.SUCCESS, TaskState.FAILED, TaskState.SKIPPED]))
            case 4:
                runs.mark_run(db, USER, "d", run_id, rng.choice([RunState.SUCCESS, RunState.FAILED, RunState.QUEUED]))
            case 5:
                dags.set_paused(db, USER, ["d"], rng.random() < 0.5)


def check(sim):
    attempts = [process.job.instance for process in sim.of_kind(jobs.RunTask)]
    live = {(each.run_id, each.task_id, each.map_index) for each in attempts}
    assert len(live) == len(attempts), "an instance has two processes"
    going = {row.run_id for row in sim.rows(t.dag_run, state="running")}
    rows = sim.rows(t.task_instance)
    running = [row for row in rows if row.state == "running"]
    assert all(row.run_id in going and (row.run_id, row.task_id, row.map_index) in live for row in running)
    assert len(going) <= 2 and len(running) <= WORKERS and sum(row.pool == "small" for row in running) <= POOL_SLOTS
    assert all(row.reason for row in rows if row.state not in FINISHED and row.state != "running")


@pytest.mark.parametrize("seed", SEEDS)
def test_limits_hold_throughout_and_every_run_ends(sim, seed, caplog):
    rng, reported = random.Random(seed), set()
    with sim.store.write() as db:
        db.execute(t.pool.insert().values(name="small", slots=POOL_SLOTS))
        notices.post(db, "pools")
    sim.restart(parallelism=WORKERS)
    sim.add(random_dag(rng))
    for n, run_id in enumerate(RUN_IDS):
        sim.trigger("d", run_id, logical_date=datetime(2024, 1, 1 + n, tzinfo=UTC))
    for _ in range(120):
        dice = rng.random()
        if dice < 0.7 and sim.processes:
            process_acts(rng, sim, reported)
        elif dice < 0.88:
            user_acts(rng, sim)
        elif dice < 0.9:
            reported.clear()
            sim.restart()
        elif dice < 0.92:
            sim.add(random_dag(rng))
        else:
            sim.pass_time(seconds=rng.randint(1, 6))
        if rng.random() < 0.6:
            sim.step(notified=False)
            sim.step()
            check(sim)
    sim.do(dags.set_paused, ["d"], False)
    for _ in range(2000):
        if sim.processes:
            process_acts(rng, sim, reported)
        elif any(row.wake_at for row in sim.rows(t.task_instance)):
            sim.pass_time(seconds=5)
        else:
            break
        sim.step()
    check(sim)
    assert {row.state for row in sim.rows(t.dag_run)} <= {"success", "failed"}
    assert [row.reason for row in sim.rows(t.dag_run) if "never run" in (row.reason or "")] == []
    assert (sim.rows(t.callback), sim.scheduler.jobs) == ([], {})
    assert [record.exc_text for record in caplog.records if record.levelno >= logging.ERROR] == []
