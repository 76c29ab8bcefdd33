"""The DAGs of the browser tests. A test steers their tasks with files in the installation's home."""

import logging
import os
import time
from datetime import datetime
from pathlib import Path

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import DAG, Asset, Param, TaskGroup, task

from tradewind import Calendar, CalendarSchedule

HOME = Path(os.environ["TRADEWIND_HOME"])
ORDERS, RATES = Asset("orders", "s3://lake/orders"), Asset("rates", "s3://lake/rates")
PAST = {"start_date": datetime(2024, 1, 1), "end_date": datetime(2024, 1, 31), "catchup": False}

with DAG("greet", params={"name": Param("world", type="string"), "times": Param(1, type="integer", maximum=5)}):

    @task
    def say(params=None, run_id=None, ti=None):
        print(f"Hello {params['name']}! " * params["times"])
        while params["name"] == "Ada" and not (HOME / "go_on").exists():
            time.sleep(0.05)
        print("Goodbye")
        return ti.log_url

    say()

with DAG("nightly", tags=["sales"], doc_md="# Nightly load\n\nLoads **orders** into the warehouse."):

    @task
    def extract():
        return ["emea", "apac", "amer"]

    @task
    def clean(region):
        return region.upper()

    @task(outlets=[ORDERS])
    def load(run_id=None):
        for n in range(3000):
            logging.info("Loaded batch %s", n)
        if not (HOME / f"mended_{run_id}").exists():
            raise ConnectionError("the warehouse refused the connection")

    regions = extract()
    with TaskGroup("transform") as transform:
        clean.expand(region=regions)
    transform >> load()

with DAG("revenue", schedule=ORDERS & RATES):
    task(lambda: None, task_id="report", outlets=[Asset("revenue")])()

with DAG("daily", schedule="@daily", **PAST):
    task(lambda: None, task_id="count")()

with DAG(
    "close",
    schedule=CalendarSchedule(business_day=1, of="week", at="18:30", calendar=Calendar("XNYS")),
    start_date=datetime(2024, 1, 1),
):
    task(lambda: None, task_id="post")()

with DAG("release"):
    ApprovalOperator(task_id="sign_off", subject="Publish the figures?") >> task(lambda: None, task_id="publish")()
