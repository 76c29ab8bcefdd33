"""Every part is stopped, killed and frozen in turn, under load. The tasks themselves witness what ran when."""

import collections
import itertools
import os
import signal
import time

import psycopg
import pytest

from acceptance.engine import scratch_postgres
from integration.fleet.installation import Installation
from tests.support.server import until

POOL_SLOTS = 3
# A lock on a file lasts exactly as long as its process, be that running or frozen.
DAGS = """
import fcntl, os, pathlib, time
from datetime import UTC, datetime, timedelta
from airflow.providers.standard.triggers.file import FileTrigger
from airflow.sdk import DAG, Asset, BaseOperator, task

scratch = pathlib.Path(os.environ["SCRATCH"])

def note(name, text):
    with open(scratch / name, "a") as file:
        file.write(f"{text}\\n")

def lock(name):
    file = open(scratch / f"{name}.lock", "a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return file
    except BlockingIOError:
        return None

def work(ti, seconds):
    name = f"{ti.dag_id} {ti.run_id} {ti.task_id} {ti.map_index}"
    held = lock(name) or note("faults", f"two attempts of {name}")
    time.sleep(seconds)
    note("done", name)

@task
def step(number=0, ti=None):
    ti.xcom_push("number", number)
    work(ti, 0.2)

@task(pool="erp")
def pooled(number, ti=None):
    slot = lock("slot 1") or lock("slot 2") or lock("slot 3") or note("faults", "the pool is exceeded")
    work(ti, 0.1)

class Defers(BaseOperator):
    def execute(self, context):
        self.defer(trigger=FileTrigger(str(scratch), poke_interval=0.1), method_name="resume")

    def resume(self, context, event):
        work(context["ti"], 0)

for number in range(8):
    with DAG(f"load_{number}", schedule=timedelta(seconds=4), start_date=datetime(2024, 1, 1, tzinfo=UTC),
             max_active_runs=1):
        last = step.override(task_id="last", outlets=[Asset(f"a{number}")], executor="LocalExecutor")()
        step() >> pooled.expand(number=[1, 2, 3]) >> Defers(task_id="defers") >> last

with DAG("consumer", schedule=[Asset("a0")]):
    step()
"""


@pytest.fixture(scope="module")
def database():
    with scratch_postgres() as url:
        yield url


@pytest.fixture(scope="module")
def fleet(database):
    with Installation(database, {"core.executor": "CeleryExecutor,LocalExecutor"}) as fleet:
        fleet.api("POST", "/pools", {"name": "erp", "slots": POOL_SLOTS})
        fleet.write("dags/load.py", DAGS)
        fleet.wait_for_dag("consumer")
        progress(fleet)
        yield fleet


def finished(fleet):
    try:
        return dict(fleet.sql("SELECT dag_id, count(*) FROM dag_run WHERE state = 'success' GROUP BY 1"))
    except psycopg.OperationalError:
        return {}


def progress(fleet):
    """Wait until every scheduled DAG has finished another run."""
    before = collections.Counter(finished(fleet))
    until("progress", lambda: all(finished(fleet).get(f"load_{n}", 0) > before[f"load_{n}"] for n in range(8)), 150)


def live(fleet, kind):
    return fleet.sql("SELECT id, pid FROM component WHERE kind = %s AND ended_at IS NULL ORDER BY id", kind)


def the_busier(fleet, kind):
    """For a scheduler, the one with more DAGs; else the oldest, which for DAG processors is the one that works."""
    rows = live(fleet, kind.replace("-", "_"))
    leases = dict(fleet.sql("SELECT scheduler_id, count(*) FROM lease GROUP BY 1"))
    row = max(rows, key=lambda row: leases.get(row.id, 0))
    return fleet.name_of(row.pid), row.id


def wait_for_end(fleet, components):
    query = "SELECT 1 FROM component WHERE id = ANY(%s) AND ended_at IS NULL"
    until("the others to give them up", lambda: not fleet.sql(query, list(components)), 90)


def wait_until_whole(fleet):
    kinds = ("api_server", "dag_processor", "scheduler", "triggerer")
    until("all to be back", lambda: all(len(live(fleet, kind)) == 2 for kind in kinds), 120)


def test_a_rolling_restart_fails_and_repeats_no_task(fleet):
    for number in (1, 2):
        names = [name for name in fleet.fleet.components if name.endswith(str(number))]
        for name in names:
            fleet.fleet.running[name].terminate()
        assert {name: fleet.fleet.running[name].wait(90) for name in names} == dict.fromkeys(names, 0)
        for name in names:
            fleet.fleet.start(name)
        wait_until_whole(fleet)
    progress(fleet)
    assert fleet.sql("SELECT reason FROM attempt") == []
    assert max(collections.Counter(fleet.lines("done")).values()) == 1


@pytest.mark.parametrize("fault", ["killed", "frozen"])
@pytest.mark.parametrize("kinds", [["scheduler"], ["api-server", "dag-processor", "triggerer"]], ids="+".join)
def test_the_others_take_over(fleet, kinds, fault):
    victims = dict(the_busier(fleet, kind) for kind in kinds)
    for name in victims:
        # Of a scheduler, only its own process: its local tasks go on, and are adopted.
        fleet.fleet.running[name].send_signal(signal.SIGKILL if fault == "killed" else signal.SIGSTOP)
    wait_for_end(fleet, victims.values())
    progress(fleet)
    for name in victims:
        fleet.fleet.start(name) if fault == "killed" else fleet.fleet.running[name].send_signal(signal.SIGCONT)
    wait_until_whole(fleet)
    assert fleet.sql("SELECT reason FROM attempt") == []


def test_workers_are_killed_and_frozen(fleet):
    pids = {fleet.fleet.running[name].pid for name in ("worker 1", "worker 2")}
    until("both to work", lambda: pids <= {row.pid for row in live(fleet, "worker")}, 90)
    for name, fault in itertools.product(("worker 1", "worker 2"), ("killed", "frozen")):
        if fault == "killed":
            fleet.fleet.kill(name)
            fleet.fleet.start(name)
        else:
            fleet.fleet.send(name, signal.SIGSTOP)
            time.sleep(2)
            fleet.fleet.send(name, signal.SIGCONT)
    progress(fleet)


def test_redis_restarts_empty(fleet):
    fleet.fleet.kill("broker")
    query = "SELECT 1 FROM task_instance WHERE reason LIKE 'waits for the broker redis://%'"
    until("a task to say why it waits", lambda: fleet.sql(query), 60)
    fleet.fleet.start("broker")
    progress(fleet)
    fleet.check_alive()


def test_postgres_crashes(fleet):
    with psycopg.connect(fleet.database_url, autocommit=True) as db:
        os.kill(db.info.backend_pid, signal.SIGKILL)  # PostgreSQL then ends every session, and recovers from its log.
    until("recovery", lambda: finished(fleet), 60)
    progress(fleet)
    fleet.check_alive()


def test_all_that_ran_ran_rightly(fleet):
    """After the faults above."""
    fleet.write("dags/load.py", DAGS.replace("schedule=timedelta(seconds=4)", "schedule=None"))
    open_runs = "SELECT 1 FROM dag_run WHERE end_date IS NULL UNION SELECT 1 FROM dag WHERE next_run_after IS NOT NULL"
    until("every run to end", lambda: not fleet.sql(open_runs), 120)
    assert fleet.lines("faults") == []
    assert {row.state for row in fleet.sql("SELECT state FROM dag_run")} == {"success"}
    instances = {
        " ".join(map(str, row)) for row in fleet.sql("SELECT dag_id, run_id, task_id, map_index FROM task_instance")
    }
    assert instances == set(fleet.lines("done"))
    assert not fleet.sql("SELECT 1 FROM dag_run GROUP BY dag_id, run_after HAVING count(*) > 1")
    assert not fleet.sql("SELECT 1 FROM asset_delivery WHERE dag_run_id IS NULL")
    assert finished(fleet)["consumer"] == finished(fleet)["load_0"]
    until("nothing to be left out", lambda: not fleet.sql("SELECT 1 FROM assignment UNION SELECT 1 FROM report"))
    assert not [name for name in fleet.fleet.components if "A step of the scheduler failed" in fleet.fleet.output(name)]
