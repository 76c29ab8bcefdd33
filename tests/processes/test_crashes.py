"""SIGKILL of any process, or of all, loses no recorded result, leaves no orphan and finishes every run."""

import contextlib
import signal
import time

import psutil
import pytest

from tests.support.databases import outage
from tests.support.server import until

# The second task notes its own process and a daemon that has left its session and its environment behind. On a later
# try it fails if either is still there.
DAG = """
import os, subprocess, time
from datetime import timedelta
from pathlib import Path
import psutil
from airflow.sdk import DAG, task

def note(name, line):
    with open(Path(os.environ["SCRATCH"], name), "a") as file:
        print(line, file=file)

with DAG("crash", default_args={"retries": RETRIES, "retry_delay": timedelta(0)}):
    @task
    def first():
        note("first", "ran")
        return 41

    @task
    def second(value, ti):
        if ti.try_number == 1:
            daemon = subprocess.check_output("setsid sleep 600 >/dev/null 2>&1 & echo $!", shell=True, env={})
            note("pids", f"{os.getpid()} {int(daemon)}")
            time.sleep(600)
        for pid in map(int, Path(os.environ["SCRATCH"], "pids").read_text().split()):
            assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"
        return value + 1

    second(first())
"""

OUTAGE = """
import os, time
from pathlib import Path
from airflow.sdk import DAG, task
with DAG("outage"):
    @task
    def slow():
        while not Path(os.environ["SCRATCH"], "gate").exists():
            time.sleep(0.01)
        with open(Path(os.environ["SCRATCH"], "slow"), "a") as file:
            print("ran", file=file)
        return 1
    task(lambda n: n + 1, task_id="after")(slow())
"""


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def begin(server, retries=0):
    server.write("dags/crash.py", DAG.replace("RETRIES", str(retries)))
    server.start()
    server.wait_for_dag("crash")
    run = server.trigger("crash")
    task, daemon = (psutil.Process(int(pid)) for pid in until("the task", lambda: server.lines("pids"))[0].split())
    return run, task, daemon


def assert_recovered(server, run, *gone):
    assert run.wait().state == "success"
    assert (run.xcom("second"), server.lines("first")) == (42, ["ran"])
    until("the old processes to be gone", lambda: not any(map(is_alive, gone)))


def component(server, name):
    root = server.processes()[0]
    return next(child for child in root.children() if child.name() == name)


def test_a_killed_task_uses_a_retry(new_server):
    server = new_server()
    run, task, daemon = begin(server, retries=1)
    task.kill()
    assert_recovered(server, run, daemon)
    assert "was killed by SIGKILL" in run.log("second")


@pytest.mark.parametrize("victim", ["template", "tw-supervisor", "tw-scheduler", "tw-processor"])
def test_a_killed_component_comes_back_by_itself(new_server, victim):
    server = new_server()
    run, task, daemon = begin(server)
    (task.parent() if victim == "template" else component(server, victim)).kill()
    assert_recovered(server, run, task, daemon)


def test_a_killed_api_server_comes_back_and_no_task_notices(new_server):
    server = new_server()
    run, task, _ = begin(server)
    api = component(server, "tw-api")
    api.kill()
    until("another API process", lambda: any(p.name() == "tw-api" and p != api for p in server.processes()))
    assert (run.states()["second"], is_alive(task)) == ("running", True)


def test_when_the_server_is_killed_everything_goes_with_it(new_server):
    server = new_server()
    run, _, daemon = begin(server)
    processes = server.processes()
    processes[0].kill()
    until("every process to be gone", lambda: not any(map(is_alive, [*processes, daemon])))
    server.start()
    assert_recovered(server, run)


def test_after_all_are_killed_at_once(new_server, database_url):
    server = new_server(database_url=database_url)
    run, *_ = begin(server)
    server.kill()
    server.start()
    assert_recovered(server, run)


def test_tasks_that_survive_a_crash_are_killed_before_their_retry(new_server):
    server = new_server()
    run, task, daemon = begin(server)
    victims = [process for process in server.processes() if process not in (task, daemon)]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in victims:
            process.send_signal(number)
    until("the engine to be gone", lambda: not any(map(is_alive, victims)))
    assert is_alive(task) and is_alive(daemon)
    server.start()
    assert_recovered(server, run, task, daemon)


def test_ctrl_c_stops_cleanly_and_the_task_runs_again_at_the_next_start(new_server):
    server = new_server()
    run, _, daemon = begin(server)
    processes = server.processes()
    processes[0].send_signal(signal.SIGINT)
    assert processes[0].wait(20) == 0
    assert not any(map(is_alive, [*processes, daemon]))
    assert "Traceback" not in server.output()
    server.start()
    assert_recovered(server, run)
    assert "Tradewind is stopping" in run.log("second")


def test_a_second_server_in_the_same_home_is_refused_and_harms_nothing(new_server):
    server = new_server()
    _, task, _ = begin(server)
    second = server.cli("standalone")
    assert (second.returncode, is_alive(task)) == (1, True)
    assert "already runs in" in second.stderr


def test_a_second_server_on_the_same_database_is_refused(new_server, database_url):
    server = new_server(database_url=database_url)
    run, task, _ = begin(server)
    second = new_server(database_url=database_url).cli("standalone")
    assert (second.returncode, is_alive(task), run.states()["second"]) == (1, True, "running")
    assert "another Tradewind is scheduling" in second.stderr


def test_a_result_that_arrives_while_the_database_is_away_is_stored_when_it_is_back(new_server, database_url):
    server = new_server(database_url=database_url)
    server.start()
    server.add_dag("outage", OUTAGE)
    run = server.trigger("outage").wait_task("slow", "running")
    with outage(database_url):
        (server.scratch / "gate").touch()
        until("the task to end", lambda: server.lines("slow"))
        time.sleep(1)
    assert (run.wait().state, run.xcom("after"), server.lines("slow")) == ("success", 2, ["ran"])
    server.add_dag("later", OUTAGE.replace("outage", "later"))
