"""Whatever the summaries hold, a list is that of the plain query."""

import random
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from tests.support.simulation import SUCCESS, USER, dag, task
from tradewind.housekeeping.cleaning import Cleaning
from tradewind.model.runs import Failed
from tradewind.model.states import RunState, TaskState
from tradewind.operations import dags, instances, runs
from tradewind.queries.instances import INSTANCES
from tradewind.queries.listing import Listing, Search
from tradewind.store import summaries
from tradewind.store import tables as t

PLAIN = Listing(
    t.task_instance, INSTANCES._select, INSTANCES._shape, INSTANCES.filters, INSTANCES.orders, ["map_index"]
)


def searches(rng, db, count):
    rows = db.execute(sa.select(t.task_instance).where(t.task_instance.c.start_date.is_not(None))).all()
    for _ in range(count):
        row = rng.choice(rows)
        filters = {
            "state": rng.sample(["success", "failed", "upstream_failed", "none"], rng.randint(1, 2)),
            "dag_id": row.dag_id,
            "dag_id_prefix_pattern": row.dag_id[0],
            "task_id": row.task_id,
            "operator": [row.operator],
            "try_number": [rng.randint(0, 2)],
            "mapped": True,
            "duration_gte": row.duration,
        }
        for name in ("start_date", "end_date", "updated_at", "logical_date", "run_after"):
            filters[f"{name}_{rng.choice(['gte', 'gt', 'lte', 'lt'])}"] = rng.choice(rows).start_date
        order = [
            rng.choice(["", "-"]) + name for name in rng.sample(sorted(INSTANCES.orders), rng.choice([0, 1, 1, 2]))
        ]
        chosen = dict(rng.sample(sorted(filters.items()), rng.randint(0, 2)))
        yield Search(chosen, order, rng.choice([1, 7, 30]), rng.choice([0, 0, 150]), rng.choice([None, ""]))


def check(store, rng, count):
    with store.read() as db:
        for search in searches(rng, db, count):
            for turn in ("next_cursor", "next_cursor", "previous_cursor", "next_cursor"):
                page = INSTANCES.page(db, search)
                assert page == PLAIN.page(db, search), search
                if (search := search._replace(cursor=getattr(page, turn))).cursor is None:
                    break


def covered(store):
    with store.read() as db:
        return db.scalar(sa.select(sa.func.sum(t.instance_summary.c["count"])).filter_by(dag_id="")) or 0


def test_lists_stay_true_as_old_runs_change_and_go(old_store, settings):
    rng, store = random.Random(1), old_store
    assert covered(store) > 2300
    check(store, rng, 30)
    with store.write() as db:
        first, second, third, fourth = rng.sample(db.execute(sa.select(t.dag_run).filter_by(state="success")).all(), 4)
        instances.clear(db, USER, instances.Selection(first.dag_id, first.run_id), reset_runs=False)
        publish = instances.Selection(second.dag_id, second.run_id, tasks=[("publish", None)])
        instances.mark(db, USER, publish, TaskState.FAILED)
        runs.delete_run(db, USER, third.dag_id, third.run_id)
    check(store, rng, 10)
    summaries.summarise(settings, store)
    with store.write() as db:
        assert not db.scalar(sa.select(sa.func.count()).select_from(t.outdated_summary))
        dags.delete_dag(db, USER, db.scalar(sa.select(t.dag_run.c.dag_id).where(t.dag_run.c.dag_id != fourth.dag_id)))
    check(store, rng, 5)
    Cleaning(settings, store).runs(datetime.now(UTC) - timedelta(days=1))
    assert 0 < covered(store) < 1500
    check(store, rng, 15)


def test_the_scheduler_changes_no_run_behind_its_summary(sim, monkeypatch):
    monkeypatch.setattr(summaries, "INSTANCES_PER_SUMMARY", 1)
    rng, names, ever = random.Random(2), [], set()
    sim.add(dag("d", task("a", retries=1, retry_delay=0), task("b"), task("c", "a", is_teardown=True)))
    for step in range(50):
        action, processes = rng.random(), list(sim.processes.values())
        if not processes:
            names.append(f"r{step}")
            sim.trigger("d", names[-1])
        elif action < 0.2:
            sim.do(runs.mark_run, "d", rng.choice(names), rng.choice([RunState.FAILED, RunState.SUCCESS]))
        elif action < 0.25:
            sim.do(instances.clear, instances.Selection("d", rng.choice(names)))
        elif (process := rng.choice(processes)).id in sim.stopped:
            sim.exit(process, "was stopped")
        else:
            sim.finish(process, rng.choice([SUCCESS, Failed(error="no")]))
        summaries.summarise(sim.settings, sim.store)
        i, s = t.task_instance.c, t.instance_summary.c
        true = s.summary_id.not_in(sa.select(t.outdated_summary.c.summary_id)) & (s.dag_id == "")
        stored = sa.select(s.summary_id, s.state, sa.func.sum(s["count"]), sa.func.max(s.max_updated_at)).where(true)
        actual = sa.select(t.dag_run.c.summary_id, i.state, sa.func.count(), sa.func.max(i.updated_at))
        actual = actual.join_from(t.dag_run, t.task_instance).where(t.dag_run.c.summary_id != 0)
        with sim.store.read() as db:
            seen = set(db.execute(stored.group_by(s.summary_id, s.state)))
            assert seen == set(db.execute(actual.group_by(t.dag_run.c.summary_id, i.state)))
        ever |= seen
    assert len(ever) > 5
