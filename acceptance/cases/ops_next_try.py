"""A clear or a retry numbers the next try at once, and a clear drops the task's XComs."""

from datetime import timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

with DAG("ops_next_try"):
    first = BashOperator(task_id="first", bash_command="exit {{ 0 if ti.try_number == 1 else 99 }}", do_xcom_push=False)
    first >> BashOperator(task_id="second", bash_command="echo dropped")
    BashOperator(task_id="fails", bash_command="false") >> EmptyOperator(task_id="never_ran")
with DAG("ops_next_try__retry"):
    BashOperator(task_id="waits", bash_command="false", retries=1, retry_delay=timedelta(hours=1))
