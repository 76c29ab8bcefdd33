"""Measure the web UI in Chromium: beside Airflow's on the same DAGs, and by itself at size.

    python -m benchmarks.ui .venv/bin/tradewind [--airflow PROGRAM] [--scale 0.1]

Run `scripts/build-ui --with-packages` first. Times are from the start of a navigation until what a person came for has
been painted: the median of three visits, in a browser that has nothing cached unless a line says otherwise.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from acceptance.engine import Engine, wait_for
from tradewind.config import load_settings
from tradewind.model.logs import task_log
from tradewind.operations import runs
from tradewind.operations.audit import Actor
from tradewind.parsing.once import refresh
from tradewind.queries import instances
from tradewind.store import tables as t
from tradewind.store.schema import open_store

ROOT = Path(__file__).resolve().parent.parent

HEADER = """
import time
from datetime import datetime
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, chain

def add(dag_id, tasks, **options):
    with DAG(dag_id, start_date=datetime(2024, 1, 1), **options) as globals()[dag_id]:
        work = {"python_callable": time.sleep, "op_args": [0.4]}
        chain(*(PythonOperator(task_id=f"step_{n:04}", **work) for n in range(tasks)))
"""
MANY = """
for n in range({count}):
    add(f"dag_{{n:04}}", 2, schedule="@daily", tags=[f"team_{{n % 20}}"])
add("big", {tasks})
"""
SPECIAL = """
add("live", 1, is_paused_upon_creation=False)
with DAG("wide"):
    PythonOperator.partial(task_id="each", python_callable=print).expand(op_args=[[n] for n in range({width})])
"""
# For each page: its path, and what it shows once it can be used.
OURS = {
    "DAG list": ("/dags", ".recent a"),
    "Grid": ("/dags/big?limit=25", ".grid-cell"),
}
THEIRS = {
    "DAG list": ("/dags", "a[href*='/dags/big/runs/']"),
    "Grid": ("/dags/big?limit=25", "a[href*='/runs/'][href*='/tasks/step_']"),
}


def browse(engine, **work):
    """See ui/e2e/measure.js."""
    token = engine.http.headers["Authorization"].split()[1]
    given = {"url": str(engine.http.base_url), "token": token, "airflow": engine.program.name == "airflow", **work}
    script = ROOT / "ui/e2e/measure.js"
    return json.loads(subprocess.check_output(["node", script], input=json.dumps(given), text=True, timeout=600))


def usual_pages(program, pages, scale):
    count = max(5, round(100 * scale))
    with Engine(program) as engine:
        (engine.dags / "all.py").write_text(HEADER + MANY.format(count=count, tasks=max(5, round(50 * scale))))
        engine.start()
        wait_for("the DAGs", lambda: engine.api("GET", "/dags", limit=1)["total_entries"] > count, 300)
        for n in range(max(3, round(25 * scale))):
            engine.api("POST", "/dags/big/dagRuns", {"dag_run_id": f"r{n}", "logical_date": None})
            engine.api("PATCH", f"/dags/big/dagRuns/r{n}", {"state": "success"})
        return browse(
            engine, pages=[{"name": name, "path": path, "ready": ready} for name, (path, ready) in pages.items()]
        )


def fill(engine, scale):
    """Returns the pages to open. The runs are made by the product's own operations, and then declared done."""
    count, tasks, width, megabytes = (max(10, round(size * scale)) for size in (5000, 1000, 20_000, 500))
    (engine.dags / "all.py").write_text(HEADER + MANY.format(count=count, tasks=tasks) + SPECIAL.format(width=width))
    settings, by, now = load_settings(engine.env), Actor("benchmark", "cli"), datetime.now(UTC)
    with contextlib.closing(open_store(settings)) as store:
        refresh(settings, store)
        with store.write() as db:
            for dag_id, many in [*((f"dag_{n:04}", 3) for n in range(count)), ("big", 100), ("wide", 1)]:
                for n in range(many):
                    runs.trigger(db, by, dag_id, run_id=f"r{n}")
            done = {"start_date": now - timedelta(seconds=9), "end_date": now}
            db.execute(t.dag_run.update().values(state="success", **done))
            state = sa.case(
                ((t.task_instance.c.serial + t.task_instance.c.dag_run_id) % 97 == 0, "failed"), else_="success"
            )
            db.execute(t.task_instance.update().values(state=state, try_number=1, duration=9, **done))
            db.execute(t.task_instance.update().filter_by(dag_id="dag_0000").values(state="failed"))
            db.execute(t.notice.delete())
            row = instances.locate(db, "dag_0000", "r0", "step_0000", -1)
    log = settings.logs_folder / task_log("dag_0000", row.uid, "step_0000", row.serial, 1)
    log.parent.mkdir(parents=True)
    stamp = f"{now:%Y-%m-%dT%H:%M:%S.%f}Z "
    block = "".join(
        f"{stamp}INFO loader - Copied batch {n:05} of the orders into the warehouse: done\n" for n in range(10_000)
    )
    with log.open("w") as file:
        file.writelines([block] * round(megabytes * 1e6 / len(block)))
        file.write(f"{stamp}ERROR loader - The warehouse is full\n")
    pages = {
        f"{count:,} DAGs": ("/dags", ".recent a", ".virtual"),
        f"{tasks:,} tasks by 100 runs": ("/dags/big?limit=100", ".grid-cell", ".grid"),
        f"{width:,} map indexes": ("/dags/wide/runs/r0/tasks/each", "[role=listitem] a", ".virtual"),
        f"{megabytes} MB log, at its error": (
            "/dags/dag_0000/runs/r0/tasks/step_0000",
            "[role=log] [aria-current]",
            "[role=log]",
        ),
    }
    return [
        {"name": name, "path": path, "ready": ready, "scroller": scroller}
        for name, (path, ready, scroller) in pages.items()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--airflow", help="its program, to measure it on the same DAGs")
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()

    ours = usual_pages(options.program, OURS, options.scale)["pages"]
    theirs = usual_pages(options.airflow, THEIRS, options.scale)["pages"] if options.airflow else {}
    for name, page in ours.items():
        for key, title in [("cold", name), ("warm", f"{name}, scripts cached")]:
            beside = (
                f"; Airflow {theirs[name][key]:.0f} ms: {theirs[name][key] / page[key]:.1f} times sooner"
                if theirs
                else ""
            )
            print(f"{title}: {page[key]:.0f} ms{beside} (target: 5 times sooner than Airflow)")
    beside = f"; Airflow {theirs['DAG list']['script'] / 1000:.0f} kB" if theirs else ""
    print(f"Script for the first page, as sent: {ours['DAG list']['script'] / 1000:.0f} kB{beside} (target: under 300)")

    with Engine(options.program, settings={"core.max_map_length": 20_000}) as engine:
        pages = fill(engine, options.scale)
        engine.start()
        found = browse(engine, pages=pages, changes=max(5, round(20 * options.scale)))
    for name, page in found["pages"].items():
        frames = f"95% of frames within {page['frame']:.0f} ms while scrolling (60 a second is 17)"
        print(f"{name}: opens in {page['cold']:.0f} ms, at worst {page['worst']:.0f} (target: 1000); {frames}")
    delays = found["delays"]
    print(f"A change of state shows after {statistics.median(delays):.0f} ms, at worst {max(delays):.0f} (target: 250)")


if __name__ == "__main__":
    main()
