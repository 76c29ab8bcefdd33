"""Run 200,000 tasks on one `standalone` while its DAG files are edited, added, broken and deleted.

It fails unless memory, descriptors and processes level off, so that the second half of the soak adds none.
"""

import argparse
import contextlib
import itertools
import signal
import sys
import time
from collections import Counter

import psutil

from acceptance.engine import scratch_postgres, wait_for
from tests.support.server import Server

TASKS, SAMPLES, WIDTH = 200_000, 20, 180
# What a process may gain from the middle to the end: 20 bytes a task, or 4 KiB a deployment.
SLACK_MIB = 2
PARTS = ("parent", "api", "scheduler", "processor", "supervisor", "worker")
WIDE = f"""
import psutil, helper
from airflow.sdk import DAG, Asset, Variable, task

with DAG("wide"):
    @task
    def items():
        return list(range({WIDTH}))

    @task
    def work(n):
        print(n, helper.EDITION, Variable.get("password") if n % 10 == 0 else "")
        return n

    task(lambda parts: sum(parts), task_id="total_EDITION", outlets=[Asset("table")])(work.expand(n=items()))
"""
VARIED = """
from datetime import timedelta
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
from airflow.sdk import DAG, Asset, BaseOperator, task

class Pause(BaseOperator):
    def execute(self, context, event=None):
        if event is None:
            self.defer(trigger=TimeDeltaTrigger(timedelta(seconds=0.01)), method_name="execute")

ARGUMENTS = {"retries": 1, "retry_delay": timedelta(0), "execution_timeout": timedelta(hours=1)}
with DAG("varied_EDITION", default_args=ARGUMENTS, dagrun_timeout=timedelta(hours=1), on_success_callback=print):
    @task(on_retry_callback=print)
    def flaky(ti):
        assert ti.try_number > 1

    step = flaky() >> Pause(task_id="pause") >> BashOperator(task_id="daemon", bash_command="sleep 600 >&- 2>&- &")
    for n in range(14):
        step = step >> task(lambda: 1, task_id=f"step_{n}")()
"""
# Its tasks need no process, and so are not counted.
LARGE = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG
with DAG("large"):
    EmptyOperator(task_id="first_EDITION") >> [EmptyOperator(task_id=f"task_{n}") for n in range(300)]
"""
CONSUMER = """
from airflow.sdk import DAG, Asset, task
with DAG("consumer", schedule=[Asset("table")]):
    task(lambda: 1, task_id="use")()
"""
TASKS_PER_EDITION = (WIDTH + 2) + 17 + 1


def until(what, probe):
    return wait_for(what, probe, 120, every=0.1)


def deploy(server, edition):
    """Three files change, one comes, one goes, and one is broken or mended."""
    server.write("dags/helper.py", f"EDITION = {edition}")
    server.write("dags/wide.py", WIDE.replace("total_EDITION", f"total_{edition}"))
    server.write("dags/large.py", LARGE.replace("EDITION", str(edition)))
    server.write(f"dags/varied_{edition}.py", VARIED.replace("EDITION", str(edition)))
    server.write("dags/broken.py", f"# An Airflow DAG\n{edition} / {edition % 2}")
    (server.dags / f"varied_{edition - 2}.py").unlink(missing_ok=True)
    for path in (f"/dags/wide/tasks/total_{edition}", f"/dags/large/tasks/first_{edition}", f"/dags/varied_{edition}"):
        until(path, lambda path=path: server.status("GET", path) == 200)
    if edition >= 3:
        server.api("DELETE", f"/dags/varied_{edition - 3}")


def run_while_deploying(server, edition):
    wide, varied, large = map(server.trigger, ["wide", f"varied_{edition}", "large"])
    deploy(server, edition + 1)
    for run in (wide, varied, large):
        until(run.path, lambda run=run: run.state in ("success", "failed"))
        if run.state == "failed":
            sys.exit(f"{run.path} has failed")
    wide.tasks()
    varied.log("flaky")


def usage(server):
    """The least of several readings, since jobs and requests come and go."""
    readings = []
    for _ in range(10):
        reading = Counter()
        for process in server.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                name, memory = process.name(), process.memory_info()
                part = "parent" if name == "tradewind" else name.removeprefix("tw-")
                reading.update(
                    {part: (memory.rss - memory.shared) / 2**20, "descriptors": process.num_fds(), "processes": 1}
                )
        readings.append(reading)
        time.sleep(0.1)
    return {name: min(reading[name] for reading in readings) for name in (*PARTS, "descriptors", "processes")}


def growth(samples):
    """From the two samples at the middle to the last two. The API's pool of connections fills at its own pace."""
    middle, end = samples[SAMPLES // 2 - 1 : SAMPLES // 2 + 1], samples[-2:]
    allowed = dict.fromkeys(PARTS, SLACK_MIB) | {"descriptors": 4, "processes": 0}
    gained = {name: min(each[name] for each in end) - max(each[name] for each in middle) for name in allowed}
    return [f"{name} grew by {gained[name]:.1f}" for name in allowed if gained[name] > allowed[name]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--scale", type=float, default=1, help="of the tasks. Below 0.4, bounded caches are still filling"
    )
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped too.
    per_sample = max(1, round(TASKS * options.scale / SAMPLES / TASKS_PER_EDITION))
    database = scratch_postgres() if options.postgres else contextlib.nullcontext()
    with database as url, Server(database_url=url) as server:
        server.start()
        server.api("POST", "/variables", {"key": "password", "value": "a secret"})
        server.add_dag("consumer", CONSUMER)
        deploy(server, 0)
        print("Memory is in MiB, without mapped files. Workers are the templates and their spares.")
        print(*(f"{name:>11}" for name in ("tasks", *PARTS, "descriptors", "processes")))
        samples, editions = [], itertools.count()
        for number in range(1, SAMPLES + 1):
            for edition in itertools.islice(editions, per_sample):
                run_while_deploying(server, edition)
            samples.append(usage(server))
            figures = (f"{value:11.{1 if name in PARTS else 0}f}" for name, value in samples[-1].items())
            print(f"{number * per_sample * TASKS_PER_EDITION:11,}", *figures, flush=True)
        problems = growth(samples) + ["a component was restarted"] * ("ended unexpectedly" in server.output())
    print(f"{SAMPLES * per_sample:,} deployments.", "; ".join(problems) or "All have levelled off.")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
