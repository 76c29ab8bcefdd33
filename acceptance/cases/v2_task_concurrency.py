"""`task_concurrency` is `max_active_tis_per_dag`, also in `default_args`."""

from datetime import datetime

from airflow import DAG
from airflow.decorators import task
from casekit import Scratch

with DAG(
    "v2_task_concurrency", schedule_interval=None, start_date=datetime(2024, 1, 1), default_args={"task_concurrency": 1}
):

    @task
    def hold():
        Scratch("v2_task_concurrency").note("started")
        Scratch("v2_task_concurrency").wait()

    hold()
