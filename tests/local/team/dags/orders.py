from datetime import timedelta

import pendulum
from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from warehouse import LoadOperator

with DAG(
    "orders",
    schedule_interval="0 6 * * *",
    start_date=pendulum.datetime(2024, 1, 1, tz="Europe/Oslo"),
    catchup=False,
    tags=[Variable.get("team")],
    default_args={"owner": "sales", "retries": 2, "retry_delay": timedelta(minutes=30)},
) as dag:

    @task
    def extract(data_interval_start=None, data_interval_end=None):
        Variable.set("last_extract", data_interval_end.isoformat())
        return [data_interval_start.isoformat(), Variable.get("region", default_var="all")]

    extract() >> LoadOperator(task_id="load", sql="sql/load.sql") >> BashOperator(task_id="done", bash_command="true")
