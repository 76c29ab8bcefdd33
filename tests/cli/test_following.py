import json
import subprocess

from tests.support.server import until

FLAKY = """
import os, time
from airflow.sdk import DAG, task

with DAG("flaky"):
    @task(retries=1, retry_delay=0)
    def work(ti=None, dag_run=None):
        print(f"try {ti.try_number} begins", flush=True)
        while not os.path.exists(os.environ["SCRATCH"] + "/go"):
            time.sleep(0.02)
        assert ti.try_number == 2 and not dag_run.conf

    work()
"""


def test_a_run_and_a_log_are_followed_to_their_end(server):
    def start(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([server.program, *arguments], env=server.env, text=True, **pipes)

    server.add_dag("flaky", FLAKY)
    waiting = start("dags", "trigger", "flaky", "--wait", "-o", "json")
    until("the run", lambda: server.runs("flaky"))
    log = start("tasks", "logs", "flaky", "work", "-f")
    assert any("try 1 begins" in line for line in log.stdout)
    assert any(line.endswith(" work running\n") for line in waiting.stderr)
    (server.scratch / "go").touch()
    rest = log.stdout.read()
    assert (rest.count("try 1 begins"), rest.count("try 2 begins"), log.wait()) == (0, 1, 0)
    assert "AssertionError" in rest
    assert (json.loads(waiting.stdout.read())[0]["state"], waiting.wait()) == ("success", 0)

    failed = server.cli("dags", "trigger", "flaky", "--wait", "-c", '{"a": 1}')
    assert failed.returncode == 1 and "work failed: AssertionError" in failed.stderr
    (server.scratch / "go").unlink()
    assert server.cli("dags", "trigger", "flaky", "--timeout", "0").returncode == 124
