"""Intervals follow the wall clock of the start date's zone over a change of the clocks."""

import pendulum
from airflow import DAG
from airflow.decorators import task

start = pendulum.datetime(2024, 3, 29, tz="Europe/Amsterdam")
with DAG("v2_dst", schedule_interval="0 5 * * *", start_date=start, end_date=start.add(days=4)):

    @task
    def dates(run_id, execution_date, prev_execution_date, next_execution_date):
        return [
            run_id,
            *(date and date.isoformat() for date in (prev_execution_date, execution_date, next_execution_date)),
        ]

    dates()
