import contextlib

import psutil

from tests.support.server import PATIENCE, until

PRELUDE = """
import os, signal, subprocess, sys, threading, time
from datetime import timedelta
from pathlib import Path
from airflow.sdk import DAG, Asset, task

RETRY = {"retries": 1, "retry_delay": timedelta(0)}

def note(name, line=""):
    with open(Path(os.environ["SCRATCH"], name), "a") as file:
        print(line, file=file)

def wait_for(name):
    note(f"at_{name}")
    while not Path(os.environ["SCRATCH"], name).exists():
        time.sleep(0.02)
"""
# Its first task makes its result once the test opens the gate, and notes each time that it does.
GATED = f"""{PRELUDE}
with DAG("gated"):
    @task
    def first():
        print("before")
        wait_for("gate")
        print("during", "x" * 20_000)
        note("made")
        return "1" * 100_000

    task(lambda text: len(text), task_id="second")(first())
"""


def said(server, text, timeout=PATIENCE):
    until(f"the server to say {text!r}", lambda: text in server.output(), timeout)


def at_the_gate(server):
    server.add_dag("gated", GATED)
    run = server.trigger("gated")
    until("the task", lambda: server.lines("at_gate"))
    return run


def open_the_gate(server):
    (server.scratch / "gate").touch()
    until("the result", lambda: server.lines("made"))


def assert_nothing_was_lost(server, run):
    """The result that was made during the fault counts, no component died of it, and new code is taken in."""
    until("the run to end", lambda: server.request("GET", run.path).json().get("state") in ("success", "failed"))
    assert (run.state, run.xcom("second"), len(server.lines("made"))) == ("success", 100_000, 1)
    assert server.run("afterwards", GATED.replace('"gated"', '"afterwards"')).state == "success"
    assert "Traceback" not in server.output() and "ended unexpectedly" not in server.output()


def is_alive(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    return False
