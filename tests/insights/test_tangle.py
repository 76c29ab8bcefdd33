"""The report, the estate graph and the critical path find what `examples/tangle` planted.

TANGLE_SEEDS=100-120 tries other seeds.
"""

import contextlib
import os
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from examples import tangle
from tests.support import databases
from tradewind.config import load_settings
from tradewind.insights.estate import survey
from tradewind.insights.path import Goal, critical_path
from tradewind.insights.report import Question, report
from tradewind.store import tables as t
from tradewind.store.schema import open_store

_FIRST, _, _LAST = os.environ.get("TANGLE_SEEDS", "2").partition("-")
ESTATES = [
    ("sqlite", seed, int(os.environ.get("TANGLE_DAGS", 300))) for seed in range(int(_FIRST), int(_LAST or _FIRST) + 1)
]
ESTATES += [("postgresql", 3, 60)] * ("postgresql" in databases.AVAILABLE and not _LAST)

BY_TASK = """
SELECT dag_id, task_id,
       COUNT(*)                                             AS runs,
       AVG(CASE WHEN state = 'failed' THEN 1 ELSE 0 END)    AS failure_rate,
       AVG(try_number - 1)                                  AS avg_retries,
       PERCENTILE_CONT(0.95) WITHIN GROUP (ORDER BY duration) AS p95_seconds
FROM task_instance
WHERE start_date > NOW() - INTERVAL '30 days'
GROUP BY dag_id, task_id
ORDER BY failure_rate DESC, p95_seconds DESC;
"""
SENSOR_HOURS = """
SELECT dag_id, SUM(duration)/3600 AS sensor_hours
FROM task_instance
WHERE operator LIKE '%Sensor%' AND start_date > NOW() - INTERVAL '30 days'
GROUP BY dag_id ORDER BY sensor_hours DESC;
"""


@pytest.fixture(scope="module", params=ESTATES, ids=lambda estate: "{}-seed{}".format(*estate))
def estate(request, tmp_path_factory):
    database, seed, size = request.param
    environment = {"TRADEWIND_HOME": str(tmp_path_factory.mktemp("tangle")), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}
    if database == "postgresql":
        environment["TRADEWIND__DATABASE__URL"] = request.getfixturevalue("postgres").new_database()
    # The last night is whole, whenever the test runs.
    now = datetime.now(UTC).replace(hour=20, minute=0, second=0, microsecond=0) - timedelta(days=1)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        settings = load_settings()
        plan = tangle.build(settings, seed, size, 30 if database == "sqlite" else 33, now)
    with contextlib.closing(open_store(settings)) as store:
        yield SimpleNamespace(store=store, settings=settings, plan=plan, now=now, **plan.planted)


def test_the_report_finds_each_cause(estate):
    found = report(estate.store, estate.settings, Question(sort="cost"), estate.now)
    named = {(finding.kind, finding.subject, finding.cause) for finding in found.findings}
    assert named >= {
        *(("failures", task, cause) for cause, task in estate.failures.items()),
        ("pool", estate.narrow_pool, None),
        ("poking", estate.poking_sensor, None),
        ("slower", estate.slower_task, None),
        ("deadline", estate.missed_deadline, None),
        ("parsing", estate.slow_file, None),
    }
    assert found.rows[0].name == estate.costly_dag
    assert [row.name for row in found.rows if row.reruns] == [estate.manual_reruns]
    assert [row.name for row in found.rows if row.missed_deadlines] == [estate.missed_deadline]
    assert [f"{each.dag_id}.{each.task_id}" for each in found.slower] == [estate.slower_task]
    assert [finding.subject for finding in found.findings if finding.kind == "pool"] == [estate.narrow_pool]
    overdue = {asset.name for asset in found.assets if asset.is_overdue}
    assert overdue >= {estate.stale_asset, *estate.held_up[estate.stale_asset]}
    assert overdue <= {
        estate.stale_asset,
        *estate.held_up[estate.stale_asset],
        *(task.split(".")[0] for task in estate.failures.values()),
    }
    # The broken load is blamed for the stale assets, and outranks every accident.
    (broken,) = (finding for finding in found.findings if finding.subject == estate.failures["code"])
    assert broken.rank <= 3 and f"So {estate.stale_asset} is" in broken.evidence


def test_the_graph_finds_each_tangle_and_no_other(estate):
    with estate.store.read() as db:
        found = survey(db)
    assert sorted((problem.kind, problem.dag_ids) for problem in found.problems) == sorted(estate.problems.items())
    for origin, below in estate.held_up.items():
        assert sorted(each.dag_id for each in found.downstream if each.origin_dag_id == origin) == below
    assert not found.notes


def test_the_critical_path_names_the_chain_and_predicts_a_replay(estate):
    midnight = estate.now.replace(hour=0).timestamp()

    def replayed(shorter):
        night = tangle.Night(estate.plan, midnight, 0, shorter)
        return next(run["event"]["at"] for run in night.runs if run["dag"].id == estate.late_asset)

    with estate.store.read() as db:
        found = critical_path(db, Goal(asset=estate.late_asset), UTC)
        work = [f"{step.dag_id}.{step.task_id}" for step in found.steps if step.kind == "work"]
        assert [name for name in work if name in estate.critical_tasks] == estate.critical_tasks
        assert estate.task_with_slack not in work
        assert sum(part.seconds for part in found.parts) == pytest.approx((found.finish - found.start).total_seconds())

        def longest(kind):
            return max((step for step in found.steps if step.kind == kind), key=lambda step: step.seconds)

        assert longest("schedule").dag_id == estate.late_schedule
        assert estate.narrow_pool in longest("pool").detail and any(
            hog in longest("pool").detail for hog in estate.pool_hogs
        )
        assert "{0.dag_id}.{0.task_id}".format(longest("retry")) == estate.failures["infrastructure"]
        assert "{0.dag_id}.{0.task_id}".format(longest("sensor_slack")) == estate.poking_sensor
        slack = {f"{each.dag_id}.{each.task_id}": each.slack_seconds for each in found.slack}
        assert slack[estate.task_with_slack] > 1800

        for name, gain in [(estate.slower_task, 100), (estate.task_with_slack, 0), (estate.critical_tasks[0], 0)]:
            predicted = critical_path(db, Goal(asset=estate.late_asset, shorten=[f"{name}=100"]), UTC).predicted_finish
            assert (found.finish - predicted).total_seconds() == pytest.approx(gain, abs=0.01)
            assert replayed({name: 100}) == pytest.approx(predicted.timestamp(), abs=0.01)


def test_the_usual_queries_agree_with_the_report(estate):
    """On PostgreSQL they run as they are. NOW() stands still in a transaction."""
    if estate.store.is_sqlite:
        with estate.store.read() as db:
            count = db.exec_driver_sql("SELECT count(*) FROM task_instance").scalar()
        assert report(estate.store, estate.settings, Question(days=31), estate.now).totals.instances == count
        return
    with estate.store.write() as db:
        cursor = db.connection.driver_connection
        (now,), tasks, sensors = (
            cursor.execute("SELECT NOW()").fetchone(),
            cursor.execute(BY_TASK).fetchall(),
            dict(cursor.execute(SENSOR_HOURS)),
        )
    for _ in ("from the instances", "from their summaries"):
        rows = {
            (row.dag_id, row.task_id): row
            for row in report(estate.store, estate.settings, Question(by="task"), now).rows
        }
        assert len(rows) == len(tasks) > 200
        for dag_id, task_id, *figures in tasks:
            row = rows[dag_id, task_id]
            ours = [row.instances, row.failure_rate, row.tries / row.instances - 1, row.p95_seconds]
            assert ours == pytest.approx(list(map(float, figures)), abs=1e-5)
        by_dag = report(estate.store, estate.settings, Question(), now).rows
        assert {
            row.name: row.sensor_hours for row in by_dag if row.name in sensors or row.sensor_hours
        } == pytest.approx(sensors)


def test_a_history_from_airflow_2_gives_the_same_path(estate):
    """It has no errors, no earlier tries and no time of scheduling."""
    with contextlib.suppress(InterruptedError), estate.store.write() as db:
        before = critical_path(db, Goal(asset=estate.late_asset), UTC)
        db.execute(t.task_instance.update().values(scheduled_dttm=None, reason=None))
        db.execute(t.attempt.delete())
        after = critical_path(db, Goal(asset=estate.late_asset), UTC)
        raise InterruptedError
    tasks = [[(step.dag_id, step.task_id) for step in each.steps if step.kind == "work"] for each in (before, after)]
    assert tasks[0][-8:] == tasks[1][-8:]
    assert (before.start, before.finish) == (after.start, after.finish)
