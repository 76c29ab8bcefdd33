"""A task has no instance in a run whose logical date is outside the task's dates."""

from datetime import datetime

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

with DAG("flow_task_dates", start_date=datetime(2024, 1, 1)):
    EmptyOperator(task_id="always") >> EmptyOperator(task_id="new", start_date=datetime(2024, 3, 2))
    EmptyOperator(task_id="old", end_date=datetime(2024, 3, 1))
with DAG("flow_task_dates__behind", start_date=datetime(2024, 1, 1)):
    EmptyOperator(task_id="new", start_date=datetime(2024, 6, 1)) >> EmptyOperator(task_id="after")
with DAG("flow_task_dates__no_tasks"):
    pass
