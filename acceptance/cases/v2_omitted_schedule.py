"""A DAG that names no schedule runs daily, if it has a start date; `None` means never."""

from datetime import datetime

from airflow import DAG
from airflow.operators.dummy import DummyOperator

window = {"start_date": datetime(2024, 1, 1, 12), "end_date": datetime(2024, 1, 3)}
for dag_id, arguments in {
    "v2_omitted_schedule": window,
    "v2_omitted_schedule__no_start": {},
    "v2_omitted_schedule__none": {"schedule": None, **window},
}.items():
    with DAG(dag_id, **arguments):
        DummyOperator(task_id="nothing")
