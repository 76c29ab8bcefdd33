"""A fleet on PostgreSQL and Redis: beside Airflow's CeleryExecutor, at size, and when a part is lost.

    python -m benchmarks.fleet [--airflow PROGRAM] [--only celery,size,takeover,outage] [--scale 0.1]

That Airflow needs its Celery provider. `outage` takes five minutes, and runs only when it is named.
"""

import argparse
import base64
import contextlib
import json
import multiprocessing
import signal
import statistics
import sys
import time
from collections import deque
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import psutil
import redis

from acceptance.engine import AIRFLOW_TUNED, Engine, free_port, scratch_postgres, wait_for
from acceptance.fleet import Programs
from benchmarks.bench import Bench
from integration.fleet.installation import Installation
from tests.support.databases import Postgres
from tests.support.databases import outage as database_outage
from tradewind.config import load_settings
from tradewind.model.remote import PROTOCOL, Exchange, Gone, Instructions, News, Update
from tradewind.model.requests import Finish
from tradewind.model.runs import Succeeded
from tradewind.remote.client import Client

SETTINGS = {"core.dags_are_paused_at_creation": False, "core.max_map_length": 10**6, "core.executor": "CeleryExecutor"}
ONE_OF_EACH = {"api_server": 1, "dag_processor": 1, "scheduler": 1, "triggerer": 0}
WIDE = """
from airflow.sdk import DAG, task
with DAG("wide", max_active_tasks=10**6, max_active_runs=10**6):
    task(lambda n: None, task_id="each").expand(n=list(range(1000)))
"""
WAITS = """
import os, time
from airflow.sdk import DAG, task
for number in range(8):
    with DAG(f"waits_{number}"):
        @task
        def wait(ti=None):
            open(os.environ["SCRATCH"] + "/began " + ti.dag_id, "x").close()
            while not os.path.exists(os.environ["SCRATCH"] + "/go"):
                time.sleep(0.05)
            return os.getpid()
        wait()
"""


class OnCelery(Engine):
    """Either engine, as one of each component and one worker."""

    def start(self) -> None:
        self.programs = Programs(self.home / "fleet")
        self.env["AIRFLOW__CELERY__BROKER_URL"] = self.programs.start_broker()
        self.cli("db", "migrate").check_returncode()
        for name in ("api-server", "dag-processor", "scheduler", "celery worker"):
            self.programs.commands[name] = [str(self.program), *name.split()], self.env
            self.programs.start(name)
        self._process = self.programs.running["api-server"]
        self.log_in()

    def kill(self) -> None:
        self.programs.close()


def celery(args: argparse.Namespace) -> None:
    figures = {}
    # Airflow's chain is fastest on a busy scheduler loop, and its fan-out on the default one.
    trials = [("tradewind", ["chain", "mapped"], {})]
    if args.airflow:
        shared = {"celery.worker_concurrency": 8, "api_auth.jwt_secret": "s" * 64}
        trials += [("airflow", ["chain"], shared | AIRFLOW_TUNED), ("airflow", ["mapped"], shared)]
    for name, workloads, tuning in trials:
        program = args.airflow if name == "airflow" else str(Path(sys.executable).with_name(name))
        with scratch_postgres() as url, OnCelery(program, database_url=url, settings=SETTINGS | tuning) as engine:
            bench = Bench(engine, args.scale, [*workloads, "single"])
            list(bench.start())
            bench._run("single", tasks=1)  # Until now the worker may not have been up.
            for workload in workloads:
                repeats = [dict(getattr(bench, workload)()) for _ in range(1 if name == "airflow" else 3)]
                for label in repeats[0]:
                    figures.setdefault(label, {})[name] = statistics.median(each[label] for each in repeats)
    for (label, by_engine), target in zip(figures.items(), (15, 25), strict=True):
        ours, theirs = by_engine["tradewind"], by_engine.get("airflow")
        beside = f"; Airflow {theirs:.0f}: {theirs / ours:.1f} times (target {target})" if theirs else ""
        print(f"Celery, {label}: {ours:.2f}{beside}", flush=True)


def pretend_to_work(broker_url: str, api_url: str, key: str, holds: int, finishing) -> None:
    """Take tickets from the real broker and claim them. Once `finishing`, end the oldest beyond `holds`."""
    broker = redis.Redis.from_url(broker_url)
    client = Client(load_settings({"AIRFLOW__CORE__EXECUTION_API_SERVER_URL": api_url}))
    held, worker, listened = deque(), 0, 0.0
    for number in range(1, 10**9):
        messages = broker.rpop("default", 100) or []
        claims = [json.loads(base64.b64decode(json.loads(message)["body"]))[0][0] for message in messages]
        ended = [held.popleft() for _ in range(min(100, len(held) - holds) if finishing.is_set() else 0)]
        news = (Finish(Succeeded()), Gone("its process exited"))
        listens = time.monotonic() > listened + 2
        if not (claims or ended or listens):
            time.sleep(0.01)
            continue
        listened = time.monotonic() if listens else listened
        updates = [Update(each.credential, news=[News(each.attempt, what) for what in news]) for each in ended]
        exchange = Exchange(
            protocol=PROTOCOL, now=datetime.now(UTC), worker_id=worker, hostname=key, queues=["default"],
            claims=claims, claim_number=number, updates=updates, listens=listens,
        )  # fmt: skip
        given = msgspec.msgpack.decode(
            client.call("exchange", key, msgspec.msgpack.encode(exchange)), type=Instructions
        )
        worker = given.worker_id
        held.extend(errand.ticket for errand in given.errands.values())


def size(args: argparse.Namespace) -> None:
    running, finished, workers = round(50 * args.scale) * 1000, round(40 * args.scale) * 1000, 2
    settings = SETTINGS | {"core.parallelism": running + 2000, "core.default_pool_task_slot_count": 10**6}
    with scratch_postgres() as url, Installation(url, settings, worker=0, **ONE_OF_EACH) as fleet:

        def count(state: str) -> int:
            return fleet.sql("SELECT count(*) FROM task_instance WHERE state = %s", state)[0][0]

        def cpu_seconds() -> dict[str, float]:
            database = psutil.Process(
                fleet.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")[0][0]
            ).parent()
            parts = {name: fleet.fleet.tree(f"{name} 1") for name in ("scheduler", "api-server")}
            parts["couriers"] = [each for each in parts["scheduler"] if each.name() == "tw-couriers"]
            parts |= {"scheduler": parts["scheduler"][:1], "PostgreSQL": [database, *database.children()]}
            parts |= {"Redis": fleet.fleet.tree("broker"), "workers": [psutil.Process(each.pid) for each in pretenders]}
            seconds = dict.fromkeys(parts, 0.0)
            for name, processes in parts.items():
                for process in processes:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        seconds[name] += sum(process.cpu_times()[:4])
            return seconds

        fleet.add_dag("wide", WIDE)
        finishing, env = multiprocessing.Event(), fleet.fleet.commands["scheduler 1"][1]
        places = env["AIRFLOW__CELERY__BROKER_URL"], str(fleet.http.base_url)
        pretenders = [
            multiprocessing.Process(
                target=pretend_to_work, args=(*places, f"key-{free_port()}", running // workers, finishing), daemon=True
            )
            for _ in range(workers)
        ]
        for each in pretenders:
            each.start()
        began = time.monotonic()
        for _ in range(running // 1000):
            fleet.trigger("wide")
        wait_for("all to run", lambda: count("running") >= running, 600, 1)
        memory = fleet.fleet.tree("scheduler 1")[0].memory_info().rss >> 20
        print(f"{running} tasks run at once after {time.monotonic() - began:.0f} s; the scheduler has {memory} MiB")
        finishing.set()
        began, before = time.monotonic(), cpu_seconds()
        for _ in range(finished // 1000):
            fleet.trigger("wide")
        wait_for("the completions", lambda: count("success") >= finished, 600, 1)
        seconds, after = time.monotonic() - began, cpu_seconds()
        print(
            f"{finished / seconds:.0f} starts and completions a second, with {count('running')} running (target 1000)"
        )
        print(
            "  CPU per task, ms:",
            ", ".join(f"{name} {(after[name] - before[name]) * 1e3 / finished:.2f}" for name in after),
        )
        for each in pretenders:
            each.kill()


def takeover(args: argparse.Namespace) -> None:
    with scratch_postgres() as url, Installation(url, worker=1, **ONE_OF_EACH | {"scheduler": 2}) as fleet:
        runs = start_waiting(fleet)
        for fault in (signal.SIGSTOP, signal.SIGKILL):
            holders = "SELECT pid, id FROM component WHERE id IN (SELECT scheduler_id FROM lease)"
            wait_for("both to have DAGs", lambda: len(fleet.sql(holders)) == 2, 60)  # noqa: B023
            victim = fleet.sql(holders)[0]
            name, began = fleet.name_of(victim.pid), time.monotonic()
            fleet.fleet.send(name, fault)
            query = "SELECT 1 FROM lease WHERE scheduler_id <> %s"
            wait_for("the takeover", lambda: len(fleet.sql(query, victim.id)) == len(runs), 60, 0.1)  # noqa: B023
            print(f"Takeover after {fault.name}: {time.monotonic() - began:.1f} s (target 15)", flush=True)
            fleet.fleet.send(name, signal.SIGCONT)
        (fleet.scratch / "go").touch()
        check_first_tries(runs)


def outage(args: argparse.Namespace) -> None:
    for part in ("API", "database"):
        with Postgres() as postgres:
            url = postgres.new_database()
            # Kombu looks for overdue messages every 100 s, and so delivers each of these again.
            settings = {"celery_broker_transport_options.visibility_timeout": 1}
            with Installation(url, settings, worker=1, **ONE_OF_EACH) as fleet:
                runs = start_waiting(fleet)
                with database_outage(url) if part == "database" else contextlib.nullcontext():
                    if part == "API":
                        fleet.fleet.kill("api-server 1")
                    time.sleep(60 * args.scale)
                    (fleet.scratch / "go").touch()
                    time.sleep(60 * args.scale)
                began = time.monotonic()
                if part == "API":
                    fleet.fleet.start("api-server 1")
                wait_for("the results", lambda: not fleet.sql("SELECT 1 FROM dag_run WHERE end_date IS NULL"), 60, 0.1)
                print(f"{120 * args.scale:.0f} s without the {part}: results {time.monotonic() - began:.1f} s later")
                check_first_tries(runs)


def start_waiting(fleet: Installation) -> list:
    fleet.write("dags/waits.py", WAITS)
    fleet.wait_for_dag("waits_7")
    return [fleet.trigger(f"waits_{number}").wait_task("wait", "running") for number in range(8)]


def check_first_tries(runs: list) -> None:
    tries = [(task["state"], task["try_number"]) for run in runs for task in run.wait().tasks().values()]
    assert tries == [("success", 1)] * len(runs), tries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--airflow")
    parser.add_argument("--only", default="celery,size,takeover")
    parser.add_argument("--scale", type=float, default=1)
    args = parser.parse_args()
    for name in args.only.split(","):
        {"celery": celery, "size": size, "takeover": takeover, "outage": outage}[name](args)


if __name__ == "__main__":
    main()
