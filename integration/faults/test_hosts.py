"""The processes that jobs are forked from die at the worst moments, or turn out to be of another version."""

import pytest

from integration.faults.support import PRELUDE, is_alive, said
from tests.support.server import until

LIBRARY = """
import os, signal, time
from pathlib import Path
FORKED_FROM = os.getpid()

def once(name):
    try:
        Path(os.environ["SCRATCH"], name).unlink()
    except FileNotFoundError:
        return False
    return True

def die_with_a_child_at_work():
    if once("die_after_fork"):
        while not Path(os.environ["SCRATCH"], "pid").exists():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGKILL)

os.register_at_fork(after_in_parent=die_with_a_child_at_work)
if once("die_while_loading"):
    os.kill(os.getpid(), signal.SIGKILL)
"""
DAG = f"""{PRELUDE}
import fcntl, library
os.getpid()  # So that the file gets no host of its own.
with DAG("hosted"):
    @task
    def work(dag_run):
        fcntl.flock(os.open(Path(os.environ["SCRATCH"], "lock"), os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
        if dag_run.conf.get("linger") and not Path(os.environ["SCRATCH"], "pid").exists():
            note("pid", os.getpid())
            time.sleep(600)
        return library.FORKED_FROM == os.getppid()
    work()
"""
# Python runs it at its start, and so in each base template before that loads.
AT_START = """
import os, sys
from pathlib import Path
if "tradewind.runtime" in sys.orig_argv and (order := Path(os.environ["SCRATCH"], "at_start")).exists():
    text = order.read_text()
    order.unlink()
    exec(text)
"""


@pytest.fixture
def server(new_server):
    server = new_server()
    server.write("site-packages/sitecustomize.py", AT_START)
    server.env["PYTHONPATH"] = str(server.write("site-packages/library.py", LIBRARY).parent)
    server.start()
    server.add_dag("hosted", DAG)
    return server


def kill_the_hosts(server):
    supervisor = next(each for each in server.processes() if each.name() == "tw-supervisor")
    hosts = supervisor.children()
    for host in hosts:
        host.kill()
    until("them to be gone", lambda: not supervisor.children())


def test_a_template_that_dies_between_a_fork_and_its_report_leaves_no_attempt_running(server):
    kill_the_hosts(server)
    (server.scratch / "die_after_fork").touch()
    run = server.trigger("hosted", conf={"linger": True}).wait()
    assert (run.state, is_alive(server.lines("pid")[0])) == ("success", False)


@pytest.mark.parametrize(("file", "text"), [("at_start", "os.kill(os.getpid(), 9)"), ("die_while_loading", "")])
def test_a_host_that_is_killed_while_it_loads_fails_no_task_and_is_replaced(server, file, text):
    kill_the_hosts(server)
    server.write(f"scratch/{file}", text)
    assert server.trigger("hosted").wait().state == "success"
    assert not (server.scratch / file).exists()
    assert server.trigger("hosted").wait().xcom("work") is True


def test_an_sdk_that_cannot_be_imported_fails_tasks_only_until_it_can(server):
    kill_the_hosts(server)
    server.write("scratch/at_start", "print('half installed', flush=True); os._exit(1)")
    server.trigger("hosted").wait()
    said(server, "the SDK's process exited with code 1\nhalf installed")
    assert server.trigger("hosted").wait().xcom("work") is True


def test_another_version_under_a_running_server_stops_it_and_fails_no_task(server):
    kill_the_hosts(server)
    server.write("scratch/at_start", "import tradewind.version as new; new.PROTOCOL += 1")
    parent = server.processes()[0]
    server.cli("dags", "trigger", "hosted")
    assert parent.wait(60) == 1
    assert "another version of Tradewind was installed under this server: start it again" in server.output()
    server.start()
    assert server.runs("hosted")[0].wait().state == "success"
