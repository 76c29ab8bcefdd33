"""Without catchup, the one run is for the last interval that is over."""

from datetime import datetime

import pendulum
from airflow import DAG
from airflow.decorators import task

with DAG("v2_no_catchup", schedule_interval="@yearly", start_date=datetime(2015, 1, 1), catchup=False):

    @task
    def years_ago(execution_date, next_execution_date):
        return [pendulum.now("UTC").year - date.year for date in (execution_date, next_execution_date)]

    years_ago()
