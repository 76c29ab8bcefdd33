"""`concurrency` is `max_active_tasks`, and shows that the DAG is Airflow 2's."""

from datetime import datetime

from airflow import DAG
from airflow.decorators import task
from casekit import Scratch

with DAG("v2_concurrency", schedule=None, start_date=datetime(2024, 1, 1), concurrency=1):

    @task
    def hold():
        Scratch("v2_concurrency").note("started")
        Scratch("v2_concurrency").wait()

    hold()
