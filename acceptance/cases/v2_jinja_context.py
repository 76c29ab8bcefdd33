"""Templates have `execution_date` and its kin, also on `ti` and `dag_run`."""

from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator

TEMPLATES = [
    "{{ execution_date }} {{ execution_date.strftime('%d.%m.') }} {{ execution_date | ds }} {{ execution_date.add(days=1) | ts }}",
    "{{ next_execution_date }} {{ next_ds }} {{ next_ds_nodash }}",
    "{{ prev_execution_date }} {{ prev_ds }} {{ prev_ds_nodash }}",
    "{{ yesterday_ds }} {{ yesterday_ds_nodash }} {{ tomorrow_ds }} {{ tomorrow_ds_nodash }}",
    "{{ ti.execution_date | ts }} {{ dag_run.execution_date | ts }} {{ dag_run.external_trigger }} {{ dag.schedule_interval }}",
    "{{ task_instance_key_str }} {{ test_mode }} {{ prev_execution_date_success }} {{ macros.ds_add(next_ds, -1) }}",
]
with DAG(
    "v2_jinja_context", schedule_interval="@monthly", start_date=datetime(2024, 3, 1), end_date=datetime(2024, 3, 2)
):
    PythonOperator(task_id="render", python_callable=lambda texts: texts, op_args=[TEMPLATES])
    BashOperator(task_id="environment", bash_command="echo $AIRFLOW_CTX_EXECUTION_DATE")
