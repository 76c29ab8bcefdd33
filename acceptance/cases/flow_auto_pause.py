"""`max_consecutive_failed_dag_runs` pauses a DAG once that many runs in a row have failed."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("flow_auto_pause", max_consecutive_failed_dag_runs=2):
    BashOperator(task_id="work", bash_command="exit {{ dag_run.conf.code }}", do_xcom_push=False)
