"""With `include_prior_dates`, one task gives one value: the latest."""

from datetime import datetime

from airflow import DAG
from airflow.decorators import task

with DAG(
    "v2_xcom_prior_dates",
    schedule_interval="@daily",
    start_date=datetime(2024, 1, 1),
    end_date=datetime(2024, 1, 3),
    max_active_runs=1,
):

    @task
    def advance(ti, ds):
        last = ti.xcom_pull("advance", key="mark", include_prior_dates=True)
        ti.xcom_push("mark", ds)
        return [last]

    advance()
