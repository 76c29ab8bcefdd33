"""Time each interface on DAGs of awkward shapes, at a usual size and at ten times that.

    python -m benchmarks.shapes [--postgres] [--only wide,logs] [--scale 0.1]

A cost that grows much more than tenfold is marked. The UI's rows are the requests from which its pages are drawn.
"""

import argparse
import contextlib
import statistics
import time
from datetime import datetime

from acceptance.engine import scratch_postgres, wait_for
from benchmarks.bench import timed
from tests.support.server import Server

HEADER = """
import logging
from airflow.sdk import DAG, TaskGroup, chain, cross_downstream, task, task_group

def step(name, *values):
    return task(lambda *_: 1, task_id=name)(*values)

with DAG("{dag_id}", max_active_tasks=64) as dag:
    SIZE = {size}
"""
# Each shape's usual size, the unit of that, and its tasks, which begin with `first` and end with `last`.
SHAPES = {
    "wide": (
        300,
        "tasks",
        """
    first = step("first")
    step("last", [step(f"t{n}", first) for n in range(SIZE)])
""",
    ),
    "deep": (
        300,
        "tasks",
        """
    value = step("first")
    for n in range(SIZE):
        value = step(f"t{n}", value)
    step("last", value)
""",
    ),
    "dense": (
        5000,
        "edges",
        """
    layers = [[step(f"t{layer}_{n}") for n in range(round((SIZE / 4) ** 0.5))] for layer in range(5)]
    for above, below in zip(layers, layers[1:]):
        cross_downstream(above, below)
    step("first") >> layers[0]
    layers[-1] >> step("last")
""",
    ),
    "groups": (
        60,
        "groups with a teardown",
        """
    groups = []
    for n in range(SIZE):
        with TaskGroup(f"g{n}") as group, TaskGroup("inner"):
            setup = step("setup")
            setup >> step("a") >> step("b") >> step("c") >> step("teardown").as_teardown(setups=setup)
        groups.append(group)
    chain(step("first"), *groups, step("last"))
""",
    ),
    "lanes": (
        100,
        "copies of a mapped group",
        """
    @task_group
    def lane(number):
        return step("c", step("b", step("a", number)))
    numbers = task(lambda: list(range(SIZE)), task_id="first")()
    task(lambda values: sum(values), task_id="last")(lane.expand(number=numbers))
""",
    ),
    "skips": (
        300,
        "branches not taken",
        """
    last = task(lambda: 1, task_id="last", trigger_rule="none_failed")()
    first = task.branch(lambda: "t0", task_id="first")()
    for n in range(SIZE):
        first >> step(f"t{n}") >> step(f"u{n}") >> last
""",
    ),
    "xcoms": (
        20_000,
        "rows of 100 bytes",
        """
    @task
    def first():
        return [{"id": n, "name": f"customer {n:040}", "amount": n / 7} for n in range(SIZE)]
    @task
    def last(rows):
        assert len(rows) == SIZE
    last(first())
""",
    ),
    "logs": (
        50_000,
        "lines, half printed and half logged",
        """
    @task
    def first():
        for n in range(SIZE // 2):
            print("copied batch", n, "of the orders into the warehouse")
            logging.getLogger("loader").info("checked batch %d of the orders", n)
    first() >> step("last")
""",
    ),
}


def measure(server, dag_id, source):
    """Yields each action's name and its seconds."""
    dag, run = f"/dags/{dag_id}", f"/dags/{dag_id}/dagRuns/r"
    first = f"{run}/taskInstances/first"

    def call(method, path, body=None):
        return statistics.median(
            timed(lambda: server.http.request(method, path, json=body).raise_for_status()) for _ in range(3)
        )

    def command(*words):
        began, done = time.perf_counter(), server.cli(*words)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return time.perf_counter() - began

    def until_done(action):
        began = time.time()
        action()
        ended = wait_for("the run", lambda: server.api("GET", run)["end_date"], 1800, 0.1)
        assert server.api("GET", run)["state"] == "success"
        return datetime.fromisoformat(ended).timestamp() - began

    folder = str(server.write(f"dags/{dag_id}/dag.py", source).parent)
    yield "listed", timed(lambda: server.wait_for_dag(dag_id))
    yield "a run", until_done(lambda: server.trigger(dag_id, dag_run_id="r"))
    clear = {"dag_run_id": "r", "task_ids": ["first"], "include_downstream": True, "only_failed": False}
    mark = {"new_state": "failed", "include_downstream": True}
    yield "REST: tasks", call("GET", f"/api/v2{dag}/tasks")
    yield "REST: a page of instances", call("GET", f"/api/v2{run}/taskInstances?limit=100")
    yield "REST: XCom", call("GET", f"/api/v2{first}/xcomEntries" + "/return_value" * ("logs" not in dag_id))
    yield "REST: log", call("GET", f"/api/v2{first}/logs/1?full_content=true")
    yield "REST: preview a clear", call("POST", f"/api/v2{dag}/clearTaskInstances", clear)
    yield "REST: preview a mark", call("PATCH", f"/api/v2{first}/dry_run", mark)
    for name, path in [("graph", f"{dag}/structure"), ("grid", f"{dag}/grid"), ("Gantt", f"{run}/timeline")]:
        yield f"UI: {name}", call("GET", f"/ui{path}")
    yield "UI: log", call("GET", f"/ui{first}/log?try_number=1")
    yield "CLI: dags show", command("dags", "show", dag_id)
    yield "CLI: tasks states-for-dag-run", command("tasks", "states-for-dag-run", dag_id, "r")
    yield "CLI: tasks logs", command("tasks", "logs", dag_id, "first", "r")
    yield "CLI: why", command("why", dag_id, "r")
    yield "CLI: critical-path", command("critical-path", dag_id)
    yield "CLI: check", command("check", folder)
    yield "CLI: lint", timed(lambda: server.cli("lint", folder))
    yield (
        "clear, and the run again",
        until_done(lambda: server.api("POST", f"{dag}/clearTaskInstances", clear | {"dry_run": False})),
    )
    script = server.write("script.py", f"{source}\nassert dag.test().state == 'success'\n")
    yield "Python: dag.test()", command("python", str(script))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--postgres", action="store_true", help="a scratch PostgreSQL server instead of SQLite")
    parser.add_argument("--only", default=",".join(SHAPES), help="default: %(default)s")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    args = parser.parse_args()
    database = scratch_postgres() if args.postgres else contextlib.nullcontext()
    with database as url, Server({"core.max_map_length": 10**6}, database_url=url) as server:
        server.start()
        for shape in args.only.split(","):
            usual, unit, tasks = SHAPES[shape]
            sizes = [round(usual * args.scale * factor) for factor in (1, 10)]
            sources = {f"{shape}_{size}": HEADER.format(dag_id=f"{shape}_{size}", size=size) + tasks for size in sizes}
            small, large = (dict(measure(server, *each)) for each in sources.items())
            print(f"\n{f'{shape}, ms by {unit}':48}{sizes[0]:10,}{sizes[1]:10,}")
            for name in small:
                growth = large[name] / small[name]
                mark = "  <- over 15" * (growth > 15)
                print(f"  {name:46}{small[name] * 1e3:10.0f}{large[name] * 1e3:10.0f}{growth:8.1f}x{mark}", flush=True)


if __name__ == "__main__":
    main()
