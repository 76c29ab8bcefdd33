"""ExternalTaskSensor's `execution_delta` goes by the starts of the intervals."""

from datetime import datetime, timedelta

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.sensors.external_task import ExternalTaskSensor

window = {"start_date": datetime(2024, 1, 1), "end_date": datetime(2024, 1, 2)}
with DAG("v2_external_task__load", schedule_interval="0 2 * * *", **window):
    BashOperator(task_id="load", bash_command="echo {{ ds }}")

with DAG("v2_external_task", schedule_interval="0 5 * * *", **window):
    ExternalTaskSensor(
        task_id="wait",
        external_dag_id="v2_external_task__load",
        external_task_id="load",
        execution_delta=timedelta(hours=3),
        poke_interval=1,
    )
