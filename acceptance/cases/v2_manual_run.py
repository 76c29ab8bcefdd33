"""A manual run always has a logical date, takes the interval before it, and is its own neighbour."""

from datetime import datetime, timedelta

import pendulum
from airflow import DAG
from airflow.decorators import task

with DAG("v2_manual_run", schedule_interval=None, start_date=datetime(2024, 1, 1)):

    @task
    def dated(run_id, ds, execution_date, next_ds, prev_ds, dag_run):
        is_now = abs(pendulum.now("UTC") - execution_date) < timedelta(hours=1)
        return [
            is_now,
            run_id == f"manual__{execution_date.isoformat()}",
            prev_ds == ds == next_ds,
            dag_run.external_trigger,
        ]

    dated()

with DAG(
    "v2_manual_run__cron",
    schedule_interval="30 2 * * *",
    start_date=datetime(2024, 1, 1),
    end_date=datetime(2024, 1, 1, 3),
):

    @task
    def dates(run_id, execution_date, prev_execution_date, next_execution_date):
        return [
            run_id,
            *(date and date.isoformat() for date in (prev_execution_date, execution_date, next_execution_date)),
        ]

    dates()
