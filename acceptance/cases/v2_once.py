"""`@once` runs for the start date, and has no neighbours."""

from datetime import datetime

from airflow import DAG
from airflow.decorators import task

with DAG("v2_once", schedule_interval="@once", start_date=datetime(2024, 5, 1, 8)):

    @task
    def dates(run_id, execution_date, prev_execution_date, next_execution_date):
        return [
            run_id,
            *(date and date.isoformat() for date in (prev_execution_date, execution_date, next_execution_date)),
        ]

    dates()
