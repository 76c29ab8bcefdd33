"""What can go wrong between a scheduler and a Celery worker, on a real Redis."""

import contextlib
import json
import re
import signal

import psutil
import pytest
import redis

from integration.fleet.installation import Installation
from tests.support.server import until

LEASE = 25
PLUGIN = """
import os
from airflow.secrets import BaseSecretsBackend
from airflow.triggers.base import BaseTrigger, TriggerEvent

class Vault(BaseSecretsBackend):
    def get_variable(self, key):
        return os.environ["TRADEWIND_MIRROR"].split("/")[-2] if key == "asker" else None

class Soon(BaseTrigger):
    def serialize(self):
        return "vault.Soon", {}

    async def run(self):
        self.log.info("in the triggerer")
        yield TriggerEvent(None)
"""
DAGS = """
import os, pathlib, subprocess, time
from datetime import timedelta
from tradewind import BaseOperator, Variable, dag, task

scratch = pathlib.Path(os.environ["SCRATCH"])

def note(name, text):
    with open(scratch / name, "a") as file:
        file.write(f"{text}\\n")

class Gate(BaseOperator):
    '''Runs until the file named as its run exists.'''

    def execute(self, context):
        self.run = context["run_id"]
        print("at the gate")
        note(f"{self.run}.began", os.getpid())
        while not (scratch / self.run).exists():
            time.sleep(0.05)
        context["ti"].xcom_push("try", context["ti"].try_number)
        return os.getpid()

    def on_kill(self):
        note(f"{self.run}.killed", Variable.get("nothing", "asked from afar"))

@dag
def gate():
    Gate(task_id="gate")

@dag
def parked():
    Gate(task_id="gate", queue="parked")

@dag
def unserved():
    Gate(task_id="gate", queue="nobody", retries=1, retry_delay=timedelta(0),
         on_failure_callback=lambda context: note("unserved", context["ti"].try_number))

@dag
def surroundings():
    @task
    def look():
        Variable.set("api_key", "hunter2-hunter2")
        print("the key is", Variable.get("api_key"))
        return {
            "data": pathlib.Path(__file__).with_name("data.txt").read_text(),
            "folder": os.listdir(scratch.parent / "dags"),
            "secrets": [name for name, value in os.environ.items() if "postgresql:" in value or "redis:" in value],
            "command": subprocess.check_output(["airflow", "variables", "get", "api_key"], text=True)[:7],
        }

    @task(executor="LocalExecutor")
    def local():
        print("beside the scheduler")
        return os.getpid()

    @task(executor="KubernetesExecutor")
    def nowhere(): ...

    look(), local(), nowhere()

class Defers(BaseOperator):
    def execute(self, context):
        from vault import Soon
        print("before")
        self.defer(trigger=Soon(), method_name="resume")

    def resume(self, context, event):
        print("after")
        return Variable.get("asker")

@dag(on_success_callback=lambda context: print("in the callback"))
def defers():
    Defers(task_id="defers")

@dag
def local_gate():
    Gate(task_id="gate", executor="LocalExecutor")

defers(), local_gate(), gate(), parked(), unserved(), surroundings()
"""


@pytest.fixture(scope="module")
def fleet(postgres):
    settings = {
        "core.executor": "CeleryExecutor,LocalExecutor",
        "scheduler.task_instance_heartbeat_timeout": LEASE,
        "secrets.backend": "vault.Vault",
        "scheduler.task_queued_timeout": 7,
        "celery_broker_transport_options.visibility_timeout": 1,
    }
    sizes = {"api_server": 1, "dag_processor": 1, "scheduler": 1, "triggerer": 1}
    with Installation(postgres.new_database(), settings, **sizes) as fleet:
        fleet.write("plugins/vault.py", PLUGIN)
        fleet.write("dags/data.txt", "first")
        fleet.write("dags/all.py", DAGS)
        fleet.wait_for_dag("gate")
        yield fleet


@pytest.fixture
def broker(fleet):
    with contextlib.closing(
        redis.Redis.from_url(fleet.fleet.commands["scheduler 1"][1]["AIRFLOW__CELERY__BROKER_URL"])
    ) as client:
        yield client


def at_the_gate(fleet, name):
    run = fleet.trigger("gate", dag_run_id=name)
    return run, int(until("the task to begin", lambda: fleet.lines(f"{name}.began"), 90)[0])


def test_a_worker_has_the_code_but_no_folder_and_no_secret(fleet):
    run = fleet.trigger("surroundings").wait()
    assert run.xcom("look") == {"data": "first", "folder": [], "secrets": [], "command": "hunter2"}
    assert "the key is ***" in run.log("look")
    assert "beside the scheduler" in run.log("local")
    assert run.states() == {"look": "success", "local": "success", "nowhere": "failed"}
    assert (
        "add that to [core] executor"
        in fleet.sql("SELECT reason FROM task_instance WHERE task_id = 'nowhere'")[0].reason
    )
    fleet.write("dags/data.txt", "second")
    until("the edit to reach a worker", lambda: fleet.trigger("surroundings").wait().xcom("look")["data"] == "second")


def test_a_worker_that_cannot_store_the_code_says_so(fleet):
    obstacles = [fleet.home / f"fleet/worker-{number}/places/worker-1/code/draft" for number in (1, 2)]
    for obstacle in obstacles:
        obstacle.mkdir()
    before = fleet.sql("SELECT value FROM installation WHERE key = 'snapshot'")
    fleet.write("dags/new.txt", "new")
    until("the snapshot", lambda: fleet.sql("SELECT value FROM installation WHERE key = 'snapshot'") != before)
    assert fleet.trigger("gate", dag_run_id="unfit").wait().state == "failed"
    assert "could not store the code" in fleet.sql("SELECT reason FROM task_instance WHERE run_id = 'unfit'")[0].reason
    for obstacle in obstacles:
        obstacle.rmdir()


def test_triggers_callbacks_and_the_secrets_backend_need_no_shared_disk(fleet):
    run = fleet.trigger("defers").wait()
    assert run.xcom("defers") == "api-1"
    assert re.search("before.*in the triggerer.*after", run.log("defers"), re.DOTALL)
    until("the callback's log", lambda: fleet.sql("SELECT 1 FROM log_chunk WHERE data LIKE '%in the callback%'"))
    assert not list(fleet.home.glob("logs/**/*.log"))


def test_a_log_is_read_while_the_task_runs_and_a_mark_reaches_on_kill(fleet):
    run, pid = at_the_gate(fleet, "marked")
    until("the log", lambda: "at the gate" in run.log("gate"))
    run.mark("gate", "failed")
    until("the process to end", lambda: not psutil.pid_exists(pid))
    assert fleet.lines("marked.killed") == ["asked from afar"]


def test_a_doubled_message_runs_nothing_twice(fleet, broker):
    run = fleet.trigger("parked", dag_run_id="doubled")
    message = until("the message", lambda: broker.lindex("parked", 0))

    def deliver(times):
        for number in range(times):
            copy = json.loads(message)
            copy["properties"]["delivery_tag"] += str(number)
            broker.lpush("default", json.dumps(copy))
        until("workers to take them", lambda: not broker.llen("default"))

    deliver(6)
    until("the task to begin", lambda: fleet.lines("doubled.began"))
    deliver(6)  # As Redis does once a task has outlasted the visibility timeout.
    (fleet.scratch / "doubled").touch()
    assert run.wait().state == "success"
    deliver(6)
    until("all to be acknowledged", lambda: not broker.hlen("unacked"))
    assert len(fleet.lines("doubled.began")) == 1


def test_a_lost_message_is_sent_again_and_an_unserved_queue_uses_its_retries(fleet, broker):
    run = fleet.trigger("unserved")
    until("the message", lambda: broker.llen("nobody"))
    first = json.loads(broker.lpop("nobody"))["body"]
    assert "queue 'nobody'" in fleet.sql("SELECT reason FROM task_instance WHERE queue = 'nobody'")[0].reason
    assert json.loads(until("another", lambda: broker.lindex("nobody", -1)))["body"] == first
    assert run.wait().state == "failed"
    assert until("the callback", lambda: fleet.lines("unserved")) == ["2"]
    assert "task_queued_timeout" in fleet.sql("SELECT reason FROM task_instance WHERE queue = 'nobody'")[0].reason


def test_a_busy_worker_outlives_the_broker(fleet):
    run, pid = at_the_gate(fleet, "broker")
    fleet.fleet.kill("broker")
    until("the worker to notice", lambda: "Cannot connect" in fleet.fleet.output(fleet.name_of(pid)))
    fleet.fleet.start("broker")
    later, _ = at_the_gate(fleet, "later")
    for name, each in [("broker", run), ("later", later)]:
        (fleet.scratch / name).touch()
        assert (each.wait().state, each.xcom("gate", "try")) == ("success", 1)
    assert fleet.trigger("defers").wait().state == "success"
    fleet.check_alive()


def test_a_result_waits_out_an_outage_of_the_api(fleet):
    run, pid = at_the_gate(fleet, "outage")
    fleet.fleet.kill("api-server 1")
    (fleet.scratch / "outage").touch()
    worker = fleet.name_of(pid)
    until("the worker to notice", lambda: "keeps its results" in fleet.fleet.output(worker))
    fleet.fleet.start("api-server 1")
    fleet.log_in()
    assert (run.wait().state, run.xcom("gate"), run.xcom("gate", "try")) == ("success", pid, 1)


def test_a_worker_frozen_past_its_lease_causes_one_retry_and_its_result_is_refused(fleet):
    run, pid = at_the_gate(fleet, "frozen")
    worker = fleet.name_of(pid)
    fleet.fleet.send(worker, signal.SIGSTOP)
    (fleet.scratch / "frozen").touch()
    until("the retry to succeed", lambda: run.state == "success", 90)
    fleet.fleet.send(worker, signal.SIGCONT)
    until("the worker to start anew", lambda: "given up for dead" in fleet.fleet.output(worker))
    until("the old process to end", lambda: not psutil.pid_exists(pid))
    assert fleet.lines("frozen.began") == [str(pid), str(run.xcom("gate"))]
    assert run.xcom("gate", "try") == 2
    assert "was not heard from" in fleet.sql("SELECT reason FROM attempt ORDER BY end_date")[-1].reason


@pytest.mark.parametrize("dag_id", ["gate", "local_gate"])
def test_a_component_that_is_told_to_stop_at_once_gives_its_task_back(fleet, dag_id):
    run = fleet.trigger(dag_id, dag_run_id=dag_id)
    name = fleet.name_of(int(until("the task to begin", lambda: fleet.lines(f"{dag_id}.began"), 90)[0]))
    process = fleet.fleet.running[name]
    if dag_id == "local_gate":
        process.terminate()
        until("the handover", lambda: "second signal" in fleet.fleet.output(name))
    process.send_signal(signal.SIGTERM if dag_id == "local_gate" else signal.SIGQUIT)
    process.wait(60)
    assert fleet.lines(f"{dag_id}.killed") == ["asked from afar"]
    (fleet.scratch / dag_id).touch()
    fleet.fleet.start(name)
    until("the second try", lambda: run.state == "success", 90)
    assert run.xcom("gate", "try") == 2
    assert "has stopped" in fleet.sql("SELECT reason FROM attempt ORDER BY end_date")[-1].reason


def test_a_worker_that_is_told_to_stop_finishes_its_task_and_the_log_outlives_it(fleet):
    run, pid = at_the_gate(fleet, "drained")
    process = fleet.fleet.running[fleet.name_of(pid)]
    process.terminate()
    with pytest.raises(Exception, match="timed out"):
        process.wait(2)
    (fleet.scratch / "drained").touch()
    assert process.wait(30) == 0
    assert (run.wait().state, run.xcom("gate")) == ("success", pid)
    assert "at the gate" in run.log("gate")
