"""Measure what importing the BigQuery operators costs a DAG file, and the plain files beside it.

    python -m benchmarks.heavy_imports TRADEWIND [AIRFLOW]

Each program needs the Google provider in its environment. No task contacts Google.
"""

from __future__ import annotations

import argparse
import statistics
import time

from acceptance.engine import AIRFLOW_TUNED, Engine
from benchmarks.bench import DAG_FILES, HEADER, Bench, Figures

HEAVY = "from airflow.providers.google.cloud.operators.bigquery import BigQueryInsertJobOperator\n"
# The files of an estate share a provider, but not quite the same modules of it.
OTHERS = [
    "",
    "from airflow.providers.google.cloud.operators.gcs import GCSListObjectsOperator\n",
    "from airflow.providers.google.cloud.sensors.gcs import GCSObjectExistenceSensor\n",
    "from airflow.providers.google.cloud.transfers.gcs_to_bigquery import GCSToBigQueryOperator\n",
    "from airflow.providers.google.cloud.transfers.bigquery_to_gcs import BigQueryToGCSOperator\n",
]
ESTATE_FILE = """
with DAG("estate_{n}", tags=["estate"]):
    BigQueryInsertJobOperator(task_id="query", configuration={{"query": {{"query": "SELECT {n}"}}}})
"""
HOPS, FILES = 10, 100


class HeavyImports(Bench):
    def chains(self, repeats: int) -> Figures:
        yield "plain chain alone, ms per hop", self._chain("chain", repeats)
        heavy = DAG_FILES["chain"].format(hops=HOPS).replace('"chain"', '"heavy"')
        (self.engine.dags / "heavy.py").write_text(HEAVY + HEADER + heavy)
        self._await_dags(2)
        yield "BigQuery chain, first run, ms per hop", self._chain("heavy", 1)
        if repeats > 1:  # Airflow keeps nothing warm, so its later runs would say nothing new.
            yield "BigQuery chain, later runs, ms per hop", self._chain("heavy", repeats)
            yield "plain chain beside it, ms per hop", self._chain("chain", repeats)

    def estate(self, files: int) -> float:
        """Seconds from starting the engine until it lists them all."""
        for n in range(files):
            text = HEAVY + OTHERS[n % len(OTHERS)] + HEADER + ESTATE_FILE.format(n=n)
            (self.engine.dags / f"estate_{n}.py").write_text(text)
        began = time.time()
        self.engine.start()
        self._await_dags(files, tags="estate")
        return time.time() - began

    def _chain(self, dag_id: str, repeats: int) -> float:
        hops = HOPS if dag_id == "heavy" else self.size["hops"]
        return statistics.median(self._per_task(dag_id, hops) for _ in range(repeats))


def measure(program: str) -> Figures:
    is_airflow = program.endswith("airflow")
    settings = {"core.dags_are_paused_at_creation": False}
    if is_airflow:
        settings |= AIRFLOW_TUNED | {"dag_processor.refresh_interval": 2}
    with Engine(program, settings=settings) as engine:
        bench = HeavyImports(engine, 1, [])
        list(bench.start())
        yield from bench.chains(repeats=1 if is_airflow else 7)
    for files in () if is_airflow else (1, FILES):
        with Engine(program, settings=settings) as engine:
            yield f"first start to {files} BigQuery files listed, s", HeavyImports(engine, 1, []).estate(files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", nargs="+", help="path of `tradewind` or `airflow`")
    for program in parser.parse_args().programs:
        print(program)
        for name, value in measure(program):
            print(f"  {name:48}{value:10.2f}", flush=True)


if __name__ == "__main__":
    main()
