"""Measure what specs cost: listing thousands of new ones, an edit, a restart, and a task beside its twin in Python.

python -m benchmarks.specs PROGRAM [--postgres] [--counts 2000,20000]

A third of the specs are written out in YAML, a third name a pattern, and a third are JSON documents that it claims.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import statistics
import time
from collections.abc import Iterator
from datetime import datetime

from acceptance.engine import Engine, scratch_postgres, wait_for

Figures = Iterator[tuple[str, float]]

SHARED = {
    "defaults.yaml": "timezone: Europe/Helsinki\nstart_date: 2026-01-01\ndefault_args: {retries: 2, retry_delay: 5m}\n",
    "work.py": "def load(source, day):\n    return source\n\n\ndef step():\n    pass\n",
    "patterns/ingest.pattern.yaml": """
claims: ["*/*.json"]
inputs:
  source: {type: string, pattern: "^[a-z0-9_]+$"}
  owner: string
  description: string
  schedule: {type: string, default: "@daily"}
  tables: {type: array, items: {type: string}}
dag:
  dag_id: <<source>>
  description: <<description>>
  schedule: <<schedule>>
  default_args: {owner: <<owner>>}
  tasks:
    - {id: fetch, bash: {$t: "echo <<source>> {{ ds }}"}}
    - {id: load, for_each: <<tables>>, needs: [fetch], call: work.load, with: {source: <<item>>, day: {$t: "{{ ds }}"}}}
    - id: publish
      needs: [load]
      checks: {conn_id: warehouse, table: <<source>>, not_null: [id], row_count_min: 1}
      outlets: ["warehouse://<<source>>"]
""",
}
WRITTEN_OUT = """
description: {description}
schedule: "{schedule}"
tags: [{owner}]
tasks:
  - {{id: fetch, bash: {{$t: "echo {source} {{{{ ds }}}}"}}}}
  - id: load
    needs: [fetch]
    call: work.load
    with: {{day: {{$t: "{{{{ ds }}}}"}}}}
    expand: {{source: [orders, refunds]}}
  - {{id: publish, needs: [load], outlets: ["warehouse://{source}"]}}
"""
HOPS = 30
CHAIN = f"""
from tradewind import DAG, chain, task
import work
with DAG("chain_python"):
    chain(*[task(work.step, task_id=f"t{{n}}")() for n in range({HOPS})])
"""


def spec(n: int, description: str = "first") -> tuple[str, str]:
    job = {"source": f"job_{n}", "owner": f"team_{n // 100}", "description": description}
    job |= {"schedule": f"{n % 60} {n % 24} * * *", "tables": ["orders", "refunds"]}
    path = f"{job['owner']}/job_{n}"
    if n % 3 == 0:
        return f"{path}.dag.yaml", WRITTEN_OUT.format(**job)
    if n % 3 == 1:
        return f"{path}.yaml", "pattern: ingest\n" + "".join(f"{key}: {json.dumps(job[key])}\n" for key in job)
    return f"{path}.json", json.dumps(job, indent=2)


class Specs:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        for name, text in SHARED.items():
            self.write(name, text)
        engine.start()

    def write(self, name: str, text: str) -> None:
        (self.engine.dags / name).parent.mkdir(exist_ok=True)
        (self.engine.dags / name).write_text(text)

    def listed(self) -> int:
        return self.engine.api("GET", "/dags", limit=1, has_import_errors=False)["total_entries"]

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:4]) for process in self.engine.processes() if process.is_running())

    def edit(self, n: int, description: str) -> float:
        began = time.perf_counter()
        self.write(*spec(n, description))
        wait_for("the edit", lambda: self.engine.api("GET", f"/dags/job_{n}")["description"] == description, 60, 0.01)
        return time.perf_counter() - began

    def many(self, count: int) -> Figures:
        began, before = time.perf_counter(), self.cpu_seconds()
        for n in range(count):
            self.write(*spec(n))
        wait_for(f"{count} DAGs", lambda: self.listed() == count, 1800, 0.25)
        yield f"{count:,} new specs listed, s", (seconds := time.perf_counter() - began)
        yield "  per file, ms", seconds * 1e3 / count
        time.sleep(1)
        yield "  CPU per file, ms", (self.cpu_seconds() - before) * 1e3 / count
        edits = [self.edit(n, "second") for n in range(9)]
        yield "  an edit shows, median, s", statistics.median(edits)
        yield "  an edit shows, slowest, s", max(edits)
        self.engine.kill()
        self.write(*spec(count - 1, "third"))
        began = time.perf_counter()
        self.engine.start()
        wait_for("the DAGs", lambda: self.listed() == count, 600, 0.01)
        yield "  restart: all are listed, s", time.perf_counter() - began
        self.edit(count - 1, "third")
        yield "  restart: an edit made meanwhile shows, s", time.perf_counter() - began
        assert not self.engine.api("GET", "/importErrors")["total_entries"]

    def attempts(self) -> Figures:
        tasks = [{"id": f"t{n}", "call": "work.step", "needs": [f"t{n - 1}"] * bool(n)} for n in range(HOPS)]
        self.write("chain_spec.dag.json", json.dumps({"is_paused_upon_creation": False, "tasks": tasks}))
        self.write("chain_python.py", CHAIN)
        wait_for("the chains", lambda: self.listed() == 2, 60, 0.05)
        self.engine.api("PATCH", "/dags/chain_python", {"is_paused": False})
        rounds = [[self._hop(f"chain_{kind}") for kind in ("python", "spec")] for _ in range(9)]
        python, of_spec = map(statistics.median, zip(*rounds, strict=True))
        yield "chain in Python, ms per hop", python
        yield "chain in a spec, ms per hop", of_spec
        yield "  spec / Python", of_spec / python

    def _hop(self, dag_id: str) -> float:
        path = f"/dags/{dag_id}/dagRuns"
        path += f"/{self.engine.api('POST', path, {'logical_date': None})['dag_run_id']}"
        wait_for("the run", lambda: self.engine.api("GET", path)["end_date"], 60, 0.2)
        run = self.engine.api("GET", path)
        assert run["state"] == "success", run
        seconds = datetime.fromisoformat(run["end_date"]) - datetime.fromisoformat(run["start_date"])
        return seconds.total_seconds() * 1e3 / HOPS


def measure(program: str, postgres: bool, count: int | None) -> Figures:
    with (
        scratch_postgres() if postgres else contextlib.nullcontext() as url,
        Engine(program, database_url=url) as engine,
    ):
        yield from Specs(engine).many(count) if count else Specs(engine).attempts()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", help="path of `tradewind`")
    parser.add_argument("--postgres", action="store_true", help="a scratch PostgreSQL server instead of SQLite")
    parser.add_argument("--counts", default="2000,20000", help="default: %(default)s")
    args = parser.parse_args()
    per_file = []
    for count in (None, *map(int, filter(None, args.counts.split(",")))):
        for name, value in measure(args.program, args.postgres, count):
            print(f"{name:48}{value:10.2f}", flush=True)
            per_file += [value] * (name == "  per file, ms")
    if len(per_file) > 1:
        print(f"{'per file, most specs / fewest':48}{per_file[-1] / per_file[0]:10.2f}")


if __name__ == "__main__":
    main()
