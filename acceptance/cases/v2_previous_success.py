"""`prev_execution_date_success` is the date of the last run that succeeded."""

from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG(
    "v2_previous_success",
    schedule_interval="@daily",
    start_date=datetime(2024, 1, 1),
    end_date=datetime(2024, 1, 3),
    max_active_runs=1,
):
    BashOperator(task_id="last", bash_command="echo {{ prev_execution_date_success }}")
    BashOperator(task_id="fails_once", bash_command="test {{ ds }} != 2024-01-02", do_xcom_push=False)
