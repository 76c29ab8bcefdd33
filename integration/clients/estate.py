"""DAGs that between them have one of everything that the API shows."""

from datetime import datetime, timedelta

from airflow.providers.standard.operators.hitl import HITLOperator
from airflow.sdk import DAG, Asset, AssetAlias, Param, TaskGroup, task

orders, never = Asset("s3://lake/orders", extra={"team": "sales"}), Asset("never")

with DAG("shop", tags=["sales"], params={"n": Param(1, type="integer")}, dagrun_timeout=timedelta(hours=1)):

    @task(outlets=[orders, AssetAlias("latest")], execution_timeout=timedelta(minutes=5))
    def extract():
        print("extracted 2 orders")
        return [1, 2]

    @task
    def load(order):
        return order

    with TaskGroup("group"):
        loads = load.expand(order=extract())

with DAG("report", schedule=orders & never):
    task(lambda: None, task_id="write")()

with DAG("daily", schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 3, 1), catchup=False):
    task(lambda: None, task_id="step")()

with DAG("approval"):
    HITLOperator(task_id="ask", subject="Ship?", options=["yes", "no"])
