"""Time the API and a chain of tasks on top of a long history: at rest, under 20 polling clients, and during `db clean`.

    python -m benchmarks.long_history [--postgres] [--scale 0.2] [--all]

Scale 1 is five million task instances. The calls are every GET of the OpenAPI document that shows stored things,
on recent runs, and the lists again across all DAGs with the filters and orders that people use.
"""

import argparse
import contextlib
import random
import re
import statistics
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import httpx
import psutil

from acceptance.engine import Engine, scratch_postgres, wait_for
from benchmarks.bench import Bench, timed

PROGRAM = str(Path(sys.executable).with_name("tradewind"))
ALL_RUNS, ALL = "/dags/~/dagRuns", "/dags/~/dagRuns/~/taskInstances"
OF_DAG = "/dags/{dag_id}/dagRuns/~/taskInstances"
MORE = [
    *(
        f"{path}?{query}"
        for path in (ALL, OF_DAG)
        for query in [
            "", "offset=5000", "cursor=&order_by=-start_date", "order_by=-start_date", "order_by=-run_after",
            "order_by=logical_date", "order_by=state", "state=failed", "state=success", "state=running",
            "state=failed&order_by=-end_date", "state=failed&start_date_gte={week}", "end_date_lte={week}",
            "start_date_gte={week}&start_date_lte={day}", "logical_date_gte={day}", "updated_at_gte={day}",
            "pool=default_pool", "pool=absent", "operator=BashOperator", "try_number=2", "task_id=publish",
        ]
    ),
    *(
        f"{path}?{query}"
        for path in (ALL_RUNS, "/dags/{dag_id}/dagRuns")
        for query in [
            "", "order_by=-start_date", "order_by=-run_after", "order_by=-logical_date", "state=running",
            "state=failed&order_by=-end_date", "start_date_gte={week}", "run_after_gte={day}", "run_type=manual",
        ]
    ),
    f"{ALL}/~/xcomEntries", f"{OF_DAG}/~/xcomEntries", "/dags?order_by=-last_run_start_date",
    "/dags?last_dag_run_state=failed", "/assets/events?order_by=-timestamp", "/assets/events?source_dag_id={dag_id}",
    "/assets/events?asset_id={asset_id}", "/eventLogs?order_by=-when", "/eventLogs?dag_id={dag_id}",
    "/eventLogs?after={day}",
]  # fmt: skip
# What an open page asks for again and again.
POLLED = ["/dags", "/dags/{dag_id}/dagRuns?order_by=-run_after", "/dags/{dag_id}/dagRuns/{dag_run_id}/taskInstances"]
POLL_SECONDS = 1


def subjects(engine):
    """What to put into paths: the busiest DAG, as one in four, and others."""
    now = datetime.now(UTC)
    latest = engine.api("GET", ALL_RUNS, order_by="-id", state="success", offset=200, limit=100)["dag_runs"]
    counts = {
        row["dag_id"]: sum(each["count"] for each in row["stats"]) for row in engine.api("GET", "/dagStats")["dags"]
    }
    busiest = max(latest, key=lambda run: counts[run["dag_id"]])
    fixed = {"task_id": "publish", "map_index": -1, "try_number": 1, "task_try_number": 1, "version_number": 1}
    fixed |= {"asset_id": 1, "pool_name": "default_pool", "xcom_key": "return_value"}
    fixed |= {"event_log_id": engine.api("GET", "/eventLogs", order_by="-id", limit=1)["event_logs"][0]["event_log_id"]}
    fixed |= {"day": (now - timedelta(days=1)).isoformat(), "week": (now - timedelta(days=7)).isoformat()}
    return [
        {
            name: quote(str(value))
            for name, value in (fixed | {key: run[key] for key in ("dag_id", "dag_run_id")}).items()
        }
        for n in range(20)
        for run in [busiest if n % 4 == 0 else latest[n * 5]]
    ]


def calls_of(engine, subject):
    paths = [path for path, methods in engine.http.get("/openapi.json").json()["paths"].items() if "get" in methods]
    paths = [path.removeprefix("/api/v2") for path in paths if re.match("/api/v2(?!/auth/|/insights/|.*/wait$)", path)]
    return [path for path in paths if subject.keys() >= set(re.findall(r"{(\w+)}", path))] + MORE


def get(http, call, subject):
    """A thing that is not there is a fair answer; a refusal or a fault is not."""
    path = "/api/v2" + call.format(**subject) + ("&" if "?" in call else "?") + "limit=100"
    reply = http.get(path)
    assert reply.status_code in ((200,) if call in MORE else (200, 400, 403, 404, 422, 501)), (path, reply.text)


def time_calls(engine, calls, chosen, title, show_all):
    p95 = {}
    for call in calls:
        get(engine.http, call, chosen[1])
        times = [timed(lambda: get(engine.http, call, subject)) * 1e3 for subject in chosen]  # noqa: B023
        p95[call] = statistics.quantiles(times, n=20, method="inclusive")[-1]
    slow = sum(ms > 100 for ms in p95.values())
    median = statistics.median(p95.values())
    print(f"{title}: {slow} of {len(calls)} calls over 100 ms at p95 (target 0); median {median:.0f} ms")
    for call in sorted(p95, key=p95.get, reverse=True)[: None if show_all else max(3, slow)]:
        print(f"  {p95[call]:7.1f} ms  {call}", flush=True)


def chains(new, old, calm):
    """Milliseconds per hop of each. They take turns, to meet equal noise, and `calm` spares the new one any load."""

    def hop(bench, circumstances):
        with circumstances():
            return bench._per_task("chain", bench.size["hops"])

    rounds = [(hop(new, calm), hop(old, contextlib.nullcontext)) for _ in range(9)]
    return map(statistics.median, zip(*rounds, strict=True))


@contextlib.contextmanager
def between(before, after):
    before()
    yield
    after()


def settle(bench):
    """A server that meets a history for the first time adds it up for reports."""

    def is_idle():
        before = bench._cpu_seconds()
        time.sleep(1)
        helpers = [each for each in bench.engine.processes() if "tradewind.insights.apart" in each.cmdline()]
        return not helpers and bench._cpu_seconds() - before < 0.05

    wait_for("the server to be idle", is_idle, 300)


@contextlib.contextmanager
def polling(engine, chosen):
    stop, allowed = threading.Event(), threading.Event()
    allowed.set()

    def client(number):
        rng = random.Random(number)
        with httpx.Client(base_url=engine.http.base_url, headers=engine.http.headers, trust_env=False) as http:
            while not stop.wait(POLL_SECONDS * rng.uniform(0.5, 1.5)):
                if allowed.is_set():
                    get(http, rng.choice(POLLED), chosen[number])

    clients = [threading.Thread(target=client, args=(number,)) for number in range(20)]
    for each in clients:
        each.start()
    try:
        yield lambda: between(allowed.clear, allowed.set)
        assert all(each.is_alive() for each in clients), "a polling client failed"
    finally:
        stop.set()


@contextlib.contextmanager
def cleaning(engine):
    def oldest():
        return engine.api("GET", ALL_RUNS, limit=1, order_by="run_after", run_type="scheduled")

    first, now = oldest(), datetime.now(UTC)
    before = now - (now - datetime.fromisoformat(first["dag_runs"][0]["run_after"])) * 0.1
    command = [PROGRAM, "db", "clean", "--clean-before-timestamp", before.isoformat(), "-t", "dag_run", "-y"]
    with subprocess.Popen([*command, "--skip-archive"], env=engine.env, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for("the cleaning", lambda: oldest()["total_entries"] < first["total_entries"], 300)
            yield lambda: between(psutil.Process(process.pid).suspend, psutil.Process(process.pid).resume)
            state = "was still at work" if process.poll() is None else "HAD ENDED EARLY: use a larger scale"
            print(f"`db clean` had deleted {first['total_entries'] - oldest()['total_entries']:,} runs, and {state}")
        finally:
            process.terminate()


@contextlib.contextmanager
def installation(postgres, instances):
    with (
        scratch_postgres() if postgres else contextlib.nullcontext() as url,
        Engine(PROGRAM, database_url=url, settings={"core.dags_are_paused_at_creation": False}) as engine,
    ):
        if instances:
            filler = [sys.executable, str(Path(__file__).with_name("history.py")), "--instances", str(instances)]
            subprocess.run(filler, env=engine.env, check=True)
        bench = Bench(engine, 5, [])
        list(bench.start())
        wait_for("the chain", lambda: engine.request("GET", "/dags/chain").is_success, 60)
        bench._per_task("chain", bench.size["hops"])
        yield bench


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--all", action="store_true", help="print every call's figure")
    options, began = parser.parse_args(), time.monotonic()
    with (
        installation(options.postgres, int(5_000_000 * options.scale)) as old,
        installation(options.postgres, 0) as new,
    ):
        engine = old.engine
        chosen = subjects(engine)
        calls = calls_of(engine, chosen[0])
        settle(old)
        for title, circumstances, samples in [
            ("At rest", contextlib.nullcontext(contextlib.nullcontext), 20),
            ("Under 20 polling clients", polling(engine, chosen), 8),
            ("During `db clean`", cleaning(engine), 8),
        ]:
            with circumstances as calm:
                base, hop = chains(new, old, calm)
                print(f"{title}: chain {hop:.2f} ms per hop, {hop / base:.2f} times a new installation's (target 1.2)")
                time_calls(engine, calls, chosen[:samples], title, options.all)
    print(f"This took {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    main()
