"""Time `tradewind airflow import` of a million task instances from PostgreSQL, and its memory against a tenth of them.

The source has the tables and keys of Airflow 2. Every other instance has an XCom.
"""

import argparse
import os
import subprocess
import sys
import time

import sqlalchemy as sa

from tests.support import airflow_database
from tests.support.databases import Postgres
from tests.support.server import Server

DAGS, TASKS = 10, 20
FILE = f"""
from airflow.sdk import DAG
from airflow.providers.standard.operators.empty import EmptyOperator

for number in range({DAGS}):
    with DAG(f"dag_{{number}}", schedule="@hourly"):
        [EmptyOperator(task_id=f"task_{{task}}") for task in range({TASKS})]
"""
FILL = f"""
INSERT INTO dag SELECT 'dag_' || d, false FROM generate_series(0, {DAGS - 1}) d;
INSERT INTO dag_run
  SELECT n, 'dag_' || mod(n, {DAGS}), 'scheduled__' || at, 'scheduled', 'success', at, at, at, at, at, at
  FROM generate_series(1, RUNS) n, LATERAL (SELECT timestamptz '2020-01-01Z' + n / {DAGS} * interval '1h' AS at) t;
INSERT INTO task_instance SELECT dag_id, 'task_' || n, run_id, -1, state, 1, 0, 'BashOperator', 'default_pool', 1,
  'default', 1, start_date, start_date, end_date, random(), 'worker-1', id, end_date
  FROM dag_run, generate_series(0, {TASKS - 1}) n;
INSERT INTO xcom SELECT id, 'task_' || n, -1, 'return_value', dag_id, run_id, '[1, "a value"]', end_date
  FROM dag_run, generate_series(0, {TASKS - 1}, 2) n;
ANALYZE
"""


def measure(postgres, instances, into_postgres):
    """Seconds, seconds of CPU, and peak megabytes."""
    url = postgres.new_database()
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    airflow_database.metadata.create_all(engine)
    with engine.begin() as db:
        db.exec_driver_sql(FILL.replace("RUNS", str(instances // TASKS)))
    engine.dispose()
    with Server(database_url=postgres.new_database() if into_postgres else None) as ours:
        ours.write("dags/many.py", FILE)
        ours.cli("dags", "list")
        began = time.monotonic()
        command = [ours.program, "airflow", "import", "--from", url]
        with subprocess.Popen(command, env=ours.env, stdout=subprocess.PIPE, text=True) as process:
            said, usage = process.stdout.read(), os.wait4(process.pid, 0)[2]
        assert f"task instances: {instances:,}" in said, said
        return time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--postgres", action="store_true", help="import into PostgreSQL instead of SQLite")
    options = parser.parse_args()
    tenth = max(1, round(5000 * options.scale)) * TASKS
    with Postgres() as postgres:
        (*_, small), (seconds, cpu, large) = (measure(postgres, n, options.postgres) for n in (tenth, 10 * tenth))
    print(f"{10 * tenth:,} task instances: {seconds:.1f} s, {cpu:.1f} s of CPU (target: {120 * options.scale:g} s)")
    print(f"peak memory: {large:.0f} MB, and {small:.0f} MB for a tenth: {large / small:.2f} times (target: 1.2)")
    return seconds > 120 * options.scale or large > 1.2 * small


if __name__ == "__main__":
    sys.exit(main())
