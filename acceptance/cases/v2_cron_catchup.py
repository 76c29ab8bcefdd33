"""A cron run is dated, and named, by the start of its interval, and catchup is on by default."""

from datetime import datetime

from airflow import DAG
from airflow.decorators import task

with DAG(
    "v2_cron_catchup", schedule_interval="0 6 * * 1-5", start_date=datetime(2024, 2, 29), end_date=datetime(2024, 3, 5)
):

    @task
    def dates(run_id, execution_date, prev_execution_date, next_execution_date):
        return [
            run_id,
            *(date and date.isoformat() for date in (prev_execution_date, execution_date, next_execution_date)),
        ]

    dates()
