"""How long a 30-day report takes, what it does to the scheduler, and whether the critical path predicts real runs.

    python -m benchmarks.report [--postgres] [--scale 0.1] [--only report|path]

At scale 1, five million task instances lie within the 30 days, which takes about 2,100 DAGs.
"""

import argparse
import contextlib
import itertools
import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from acceptance.engine import Engine, scratch_postgres, wait_for

PROGRAM = str(Path(sys.executable).with_name("tradewind"))
SETTINGS = {"core.dags_are_paused_at_creation": False}
# What one of history.py's DAGs runs in a month.
INSTANCES_PER_DAG = 2350
CHAIN = """
from airflow.sdk import DAG, chain, task
with DAG("chain"):
    chain(*(task(lambda: None, task_id=f"t{n}")() for n in range(200)))
"""
ESTATE = """
import time
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import DAG, Asset, task

def sleeps(name, seconds, **options):
    def work(dag_run):
        time.sleep(seconds - dag_run.conf.get(name, 0))
    return task(work, task_id=name, **options)()

with DAG("load"):
    sleeps("extract", 0.5) >> [sleeps("heavy", 3), sleeps("light", 1.5)]
with DAG("mart"):
    wait = ExternalTaskSensor(task_id="wait", external_dag_id="load", deferrable=True)
    [wait, sleeps("side", 1.5)] >> sleeps("build", 0.5, outlets=[Asset("mart")])
with DAG("serve", schedule=[Asset("mart")]):
    sleeps("export", 0.5)
"""
failures = []


def show(name, value, unit, most=None):
    verdict = "" if most is None else f"  target <= {most:g}: {'met' if value <= most else 'MISSED'}"
    failures.extend([name] * ("MISSED" in verdict))
    print(f"{name:<62}{value:>9.2f} {unit}{verdict}", flush=True)


def timed(action):
    began = time.perf_counter()
    result = action()
    return time.perf_counter() - began, result


def command(engine, *arguments):
    done = engine.cli(*arguments, "-o", "json")
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def await_dag(engine, dag_id):
    wait_for(dag_id, lambda: engine.request("GET", f"/dags/{dag_id}").is_success, 120)


def await_run(engine, dag_id, number):
    """The DAG's nth run, once it has succeeded."""

    def ended():
        path = f"/dags/{dag_id}/dagRuns"
        return engine.api("GET", path, state="success", order_by="run_after", offset=number)["dag_runs"]

    return wait_for(f"a run of {dag_id}", ended, 120, every=0.1)[0]


def seconds(run, since=None):
    return (
        datetime.fromisoformat(run["end_date"]) - (since or datetime.fromisoformat(run["start_date"]))
    ).total_seconds()


def reports(engine, scale):
    count = int(5_000_000 * scale)
    fill = [sys.executable, Path(__file__).with_name("history.py"), f"--instances={count}"]
    subprocess.run([*fill, f"--dags={max(20, count // INSTANCES_PER_DAG + 1)}"], env=engine.env, check=True)
    took, found = timed(lambda: command(engine, "report", "--limit", "20"))
    print(f"The report covers {found['totals']['instances']:,} task instances of {found['counts']['rows']:,} DAGs")
    show("adding up the whole history, as an import or a restore does", took, "s")
    show("30-day report", timed(lambda: command(engine, "report", "--limit", "20"))[0], "s", 5)
    show("30-day report by task", timed(lambda: command(engine, "report", "--by", "task", "--limit", "20"))[0], "s", 5)

    (engine.dags / "chain.py").write_text(CHAIN)
    engine.start()
    await_dag(engine, "chain")
    numbers = itertools.count()

    def per_task():
        engine.api("POST", "/dags/chain/dagRuns", {"logical_date": None})
        return seconds(await_run(engine, "chain", next(numbers))) / 200

    def beside(action):
        """Chains are run for as long as the action takes, and it is repeated for as long as three chains take."""
        figures = []

        def repeat():
            while len(figures) < 3:
                action()

        with ThreadPoolExecutor() as pool:
            load = pool.submit(repeat)
            while not load.done():
                figures.append(per_task())
            load.result()
        return figures

    per_task()
    show("30-day report through the API", timed(lambda: engine.api("GET", "/insights/report"))[0], "s", 5)
    loads = {
        "alone": lambda: time.sleep(0.1),
        # Where the chain can fill the cores, any work at all slows it. This tells that from waiting for a report.
        "a busy loop": lambda: subprocess.run([sys.executable, "-c", "for _ in range(5 * 10**7): pass"]),
        "the command's reports": lambda: command(engine, "report"),
        "the API's reports": lambda: engine.api("GET", "/insights/report"),
    }
    rounds = [{name: beside(load) for name, load in loads.items()} for _ in range(2)]
    alone, busy, *others = (statistics.median(each for one in rounds for each in one[name]) for name in loads)
    show("a chain's time per task, alone", alone * 1000, "ms")
    show("beside a busy loop, as a ratio", busy / alone, "x")
    for name, figure in zip(list(loads)[2:], others, strict=True):
        show(f"beside {name}, as a ratio", figure / alone, "x")
        show("  and as a ratio to the busy loop", figure / busy, "x", 1.25)


def paths(engine):
    (engine.dags / "estate.py").write_text(ESTATE)
    engine.start()
    await_dag(engine, "serve")
    numbers = iter(range(100))

    def night(**cuts):
        began = datetime.now(UTC)
        for dag_id in ("load", "mart"):
            engine.api("POST", f"/dags/{dag_id}/dagRuns", {"logical_date": began.isoformat(), "conf": cuts})
        return seconds(await_run(engine, "serve", next(numbers)), began)

    night()
    usual = night()
    found = command(engine, "critical-path", "serve")
    print("The path is", " > ".join(step["task_id"] for step in found["steps"] if step["kind"] == "work"))
    for name, cut in [("load.heavy", 1), ("load.heavy", 2.5), ("load.light", 1), ("mart.side", 1)]:
        shortened = command(engine, "critical-path", "serve", "--run-id", found["run_id"], f"--shorten={name}={cut}")
        predicted = -seconds({"end_date": shortened["predicted_finish"]}, datetime.fromisoformat(found["finish"]))
        gain = usual - night(**{name.partition(".")[2]: cut})
        show(
            f"{name} {cut:g} s shorter: gains {gain:.2f} s, predicted {predicted:.2f} s, off by",
            abs(gain - predicted),
            "s",
            0.25,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--only", choices=["report", "path"])
    options = parser.parse_args()
    for name, measure in [("report", lambda engine: reports(engine, options.scale)), ("path", paths)]:
        if options.only in (None, name):
            database = scratch_postgres() if options.postgres else contextlib.nullcontext()
            with database as url, Engine(PROGRAM, database_url=url, settings=SETTINGS) as engine:
                measure(engine)
    sys.exit(f"Missed: {'; '.join(failures)}" if failures else 0)
