"""`max_active_tasks` counts the tasks of all runs together."""

from datetime import datetime

from airflow import DAG
from airflow.decorators import task
from casekit import Scratch

with DAG("v2_max_active_tasks", schedule_interval=None, start_date=datetime(2024, 1, 1), max_active_tasks=3):

    @task
    def hold():
        Scratch("v2_max_active_tasks").note("started")
        Scratch("v2_max_active_tasks").wait()

    hold()
    hold()
