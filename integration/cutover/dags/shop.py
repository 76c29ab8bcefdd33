"""Catchup, mapping, a retry, depends_on_past, assets and a sensor, for Airflow 2 and 3 alike."""

import os
import time
from datetime import timedelta

import pendulum
from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.sensors.external_task import ExternalTaskSensor

try:
    from airflow.sdk import Asset, BaseHook, Variable, task
except ImportError:
    from airflow.datasets import Dataset as Asset
    from airflow.decorators import task
    from airflow.hooks.base import BaseHook
    from airflow.models import Variable

START = pendulum.datetime(2024, 3, 30, tz="Europe/Paris")
orders, returns = Asset("s3://shop/orders"), Asset("s3://shop/returns")

with DAG("shop", schedule="0 6 * * *", start_date=START, end_date=START.add(days=1, hours=12), catchup=True):

    @task(depends_on_past=True)
    def regions():
        return ["north", "süd"]

    @task(retries=1, retry_delay=timedelta(0))
    def load(region, ti=None, ds=None):
        print(f"loading {region}")
        if (region, ds, ti.try_number) == ("north", "2024-03-30", 1):
            raise RuntimeError("not yet")
        return {"region": region, "rows": 3}

    publish = BashOperator(task_id="publish", bash_command="echo {{ ds }} {{ data_interval_end }}", outlets=[orders])
    load.expand(region=regions()) >> publish

with DAG("invoices", schedule=[orders], start_date=START, catchup=False):

    @task
    def log_in():
        warehouse = BaseHook.get_connection("warehouse")
        return [warehouse.password[::-1], warehouse.extra_dejson["region"], Variable.get("greeting")]

    log_in()

with DAG("refunds", schedule=[orders, returns], start_date=START, catchup=False):
    BashOperator(task_id="refund", bash_command="true")

# Months from now, so that no run of it falls due during a test.
MONTH = (time.gmtime(int(os.environ["TICK_START"])).tm_mon + 5) % 12 + 1

with DAG("audit", schedule=f"30 7 1 {MONTH} *", start_date=START, catchup=False):
    ExternalTaskSensor(task_id="wait", external_dag_id="shop")
