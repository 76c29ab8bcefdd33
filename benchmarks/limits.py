"""Measure how Tradewind's costs hold up far beyond the sizes in bench.py, each beside its small twin in the same run.

python -m benchmarks.limits PROGRAM [--postgres] [--only floor,fan_out]
"""

from __future__ import annotations

import argparse
import contextlib
import os
import sqlite3
import statistics
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from acceptance.engine import Engine, scratch_postgres, wait_for
from benchmarks.bench import DAG_FILES, HEADER, Bench, Figures, timed

SLEEPER_FILE = """
import asyncio
from airflow.triggers.base import BaseTrigger, TriggerEvent
class Sleep(BaseTrigger):
    def serialize(self):
        return "sleeper.Sleep", {}
    async def run(self):
        while True:
            await asyncio.sleep(60)
        yield TriggerEvent(None)
"""

WAITERS_FILE = """
from airflow.sdk import DAG, BaseOperator
from sleeper import Sleep
class Wait(BaseOperator):
    def __init__(self, n, **kwargs):
        super().__init__(**kwargs)
    def execute(self, context):
        self.defer(trigger=Sleep(), method_name="execute")
with DAG("waiters", max_active_tasks=64):
    Wait.partial(task_id="wait").expand(n=list(range({count})))
"""

TICK_FILE = """
from datetime import datetime
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
with DAG("tick_{n}", schedule="* * * * *", start_date=datetime.fromisoformat("{start}"), tags=["tick"]):
    BashOperator(task_id="work", bash_command="true")
"""

BACKFILL_FILE = """
from datetime import datetime
with DAG("history", schedule="@daily", start_date=datetime(2021, 1, 1), end_date=datetime(2023, 12, 31)):
    @task
    def step(run_id=None, ti=None):
        witness(f"{run_id} {ti.task_id}")
    step() >> step() >> step()
"""


class Limits(Bench):
    def floor(self) -> Figures:
        """What any engine must pay per task: one fork of a Python process, and one durable commit."""
        database = sqlite3.connect(self.engine.home / "floor.db", isolation_level=None)
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (n)")

        def fork_and_commit() -> None:
            if not (pid := os.fork()):
                os._exit(0)
            os.waitpid(pid, 0)
            database.execute("INSERT INTO t VALUES (1)")

        bare = statistics.median(timed(fork_and_commit) for _ in range(300)) * 1e3
        yield "bare fork and commit, ms", bare
        yield "chain, ms per hop", (hop := self._chain())
        yield "  times the bare fork and commit", hop / bare

    def fan_out(self) -> Figures:
        costs = []
        for width in (200, 20_000):
            self._add(
                f"mapped_{width}", DAG_FILES["mapped"].format(width=width).replace('"mapped"', f'"mapped_{width}"')
            )
            costs.append(self._per_task(f"mapped_{width}", width))
            yield f"fan-out of {width}, ms per task", costs[-1]
        yield "  wide / narrow", costs[1] / costs[0]

    def waiters(self) -> Figures:
        count, path = 10_000, "/dags/waiters/dagRuns/~/taskInstances"
        (self.engine.home / "library" / "sleeper.py").write_text(SLEEPER_FILE)
        self._add("waiters", WAITERS_FILE.format(count=count))
        alone, before = self._chain(), self._memory()
        self.engine.api("POST", "/dags/waiters/dagRuns", {"logical_date": None})
        wait_for("the deferrals", lambda: self._count(path, state="deferred") == count, 600, 1)
        time.sleep(10)
        yield "10,000 deferred: more memory, MiB", self._memory() - before
        yield "10,000 deferred: CPU, % of a core", self._cpu_percent(60)
        yield "chain alone, ms per hop", alone
        yield "chain beside them, ms per hop", self._chain()

    def tick(self) -> Figures:
        count = 2000
        first = (datetime.now(UTC) + timedelta(seconds=90)).replace(second=0, microsecond=0)
        for n in range(count):
            (self.engine.dags / f"tick_{n}.py").write_text(TICK_FILE.format(n=n, start=first.isoformat()))
        self._await_dags(count, tags="tick")
        assert datetime.now(UTC) < first, "parsing outlasted the wait for the first tick"
        for tick in (first, first + timedelta(minutes=1)):
            slot = {"logical_date_gte": tick.isoformat(), "logical_date_lte": tick.isoformat()}
            time.sleep(max(0, tick.timestamp() - time.time()))
            wait_for("the runs", lambda slot=slot: self._count("/dags/~/dagRuns", **slot) == count, 60, 0.05)
            yield f"2,000 DAGs due at {tick:%H:%M}: all runs exist, s", time.time() - tick.timestamp()
            wait_for(
                "the end", lambda slot=slot: self._count("/dags/~/dagRuns", state="success", **slot) == count, 50, 1
            )
            yield "  all have succeeded, s", time.time() - tick.timestamp()
        time.sleep(2)
        yield "  CPU between ticks, % of a core", self._cpu_percent(tick.timestamp() + 58 - time.time())

    def backfill(self) -> Figures:
        self._add("history", BACKFILL_FILE)
        plain = self._per_task("runs", self.size["runs"] * 4, runs=self.size["runs"])
        yield "many runs, ms per task", plain
        self.witness.write_text("")
        began = time.time()
        span = {"from_date": "2021-01-01T00:00:00Z", "to_date": "2023-12-31T00:00:00Z"}
        path = f"/backfills/{self.engine.api('POST', '/backfills', {'dag_id': 'history', **span})['id']}"
        done = wait_for("the backfill", lambda: self.engine.api("GET", path)["completed_at"], 600, 0.5)
        self._check_witness(1095 * 3)
        cost = (datetime.fromisoformat(done).timestamp() - began) * 1e3 / (1095 * 3)
        yield "backfill of 1,095 runs, ms per task", cost
        yield "  backfill / many runs", cost / plain

    def _add(self, dag_id: str, source: str) -> None:
        known = self._count("/dags")
        (self.engine.dags / f"{dag_id}.py").write_text(HEADER + source)
        self._await_dags(known + 1)

    def _count(self, path: str, **params: object) -> int:
        return self.engine.api("GET", path, limit=1, **params)["total_entries"]

    def _chain(self) -> float:
        return statistics.median(self._per_task("chain", self.size["hops"]) for _ in range(5))

    def _memory(self) -> float:
        return sum(self._each(lambda p: p.memory_full_info().pss)) / 2**20

    def _cpu_percent(self, seconds: float) -> float:
        before = self._cpu_seconds()
        time.sleep(seconds)
        return (self._cpu_seconds() - before) * 100 / seconds


WORKLOADS = ["floor", "fan_out", "waiters", "tick", "backfill"]


def measure(program: str, workload: str, postgres: bool) -> Iterator[tuple[str, float]]:
    settings = {"core.dags_are_paused_at_creation": False, "core.max_map_length": 1_000_000}
    with (
        scratch_postgres() if postgres else contextlib.nullcontext() as url,
        Engine(program, database_url=url, settings=settings) as engine,
    ):
        limits = Limits(engine, 1, ["runs"])
        list(limits.start())
        yield from getattr(limits, workload)()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", help="path of `tradewind`")
    parser.add_argument("--postgres", action="store_true", help="a scratch PostgreSQL server instead of SQLite")
    parser.add_argument("--only", default=",".join(WORKLOADS), help="default: %(default)s")
    args = parser.parse_args()
    if unknown := set(args.only.split(",")) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(unknown)}")
    for workload in args.only.split(","):
        for name, value in measure(args.program, workload, args.postgres):
            print(f"{name:48}{value:10.2f}", flush=True)


if __name__ == "__main__":
    main()
