"""`**kwargs` gets the old keys, with or without `provide_context`."""

from datetime import datetime

from airflow import DAG
from airflow.operators.python import PythonOperator

KEYS = (
    "conf execution_date expanded_ti_count next_ds next_ds_nodash next_execution_date prev_ds prev_ds_nodash "
    "prev_execution_date prev_execution_date_success test_mode tomorrow_ds tomorrow_ds_nodash "
    "triggering_dataset_events yesterday_ds yesterday_ds_nodash logical_date ds ts"
).split()


def read(ds, **kwargs):
    return {
        "missing": [key for key in KEYS if key not in kwargs],
        "values": [ds, str(kwargs["yesterday_ds"]), kwargs["execution_date"].year],
    }


with DAG("v2_context_keys", schedule_interval=None, start_date=datetime(2024, 1, 1)):
    PythonOperator(task_id="by_default", python_callable=read)
    PythonOperator(task_id="asked", python_callable=read, provide_context=True)
