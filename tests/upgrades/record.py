"""Keep an installation as this version leaves it after a power cut: `python -m tests.upgrades.record`.

Run it once for each release that changes the schema, and never change what it wrote for an earlier one.
"""

import contextlib
import sqlite3
from pathlib import Path

from tests.support.server import Server, until
from tradewind.store.schema import revisions

HERE = Path(__file__).parent
# It guards nothing but these files.
KEY = {"TRADEWIND__CORE__FERNET_KEY": "dGhlIGtleSBvZiB0aGUgc3RvcmVkIGZpeHR1cmVzISE="}
DAGS = """
import os
import time
from datetime import timedelta

from airflow.providers.standard.sensors.filesystem import FileSensor
from airflow.sdk import DAG, Asset, BaseHook, Variable, task

upgraded = "UPGRADED" in os.environ

with DAG("nightly"):
    @task(outlets=[Asset("early")])
    def numbers():
        return [1, 2, 3]

    @task
    def double(number):
        while number == 2 and not upgraded:
            time.sleep(1)
        return 2 * number

    @task(retries=1, retry_delay=timedelta(minutes=5))
    def flaky():
        assert upgraded

    @task(outlets=[Asset("late")])
    def total(values):
        return [sum(values), Variable.get("region"), BaseHook.get_connection("erp").password]

    sensor = FileSensor(task_id="sensor", filepath="arrived", poke_interval=0.1, deferrable=True, timeout=3e9)
    [flaky(), sensor] >> total(double.expand(number=numbers()))

with DAG("consumer", schedule=Asset("early") & Asset("late")):
    task(lambda: None, task_id="consume")()
"""
IN_FLIGHT = {"double[1]": "running", "double[2]": "success", "flaky": "up_for_retry", "sensor": "deferred"}


def main():
    with Server(env=KEY) as server:
        server.start()
        server.api("POST", "/variables", {"key": "region", "value": "north"})
        server.api("POST", "/connections", {"connection_id": "erp", "conn_type": "generic", "password": "s3cret"})
        server.api("POST", "/connections", {"connection_id": "fs_default", "conn_type": "fs", "extra": '{"path": "."}'})
        server.add_dag("nightly", DAGS)
        run = server.trigger("nightly", dag_run_id="in_flight")
        until("work to be in flight", lambda: IN_FLIGHT.items() <= run.states().items())
        server.kill()
        with contextlib.closing(sqlite3.connect(server.home / "tradewind.db")) as db:
            text = "\n".join(db.iterdump()).replace(str(server.home), "/srv/tradewind")
    (HERE / f"{revisions()[-1]}.sql").write_text(f"{text}\n")


if __name__ == "__main__":
    main()
