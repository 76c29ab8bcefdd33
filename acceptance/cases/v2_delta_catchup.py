"""A timedelta's intervals count from the start date, which may come from `default_args`."""

from datetime import datetime, timedelta

from airflow import DAG
from airflow.decorators import task

window = {"start_date": datetime(2024, 1, 1, 3), "end_date": datetime(2024, 1, 5)}
with DAG("v2_delta_catchup", schedule_interval=timedelta(hours=36), default_args=window):

    @task
    def dates(run_id, execution_date, prev_execution_date, next_execution_date):
        return [
            run_id,
            *(date and date.isoformat() for date in (prev_execution_date, execution_date, next_execution_date)),
        ]

    dates()
