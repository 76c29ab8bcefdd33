"""Marking the only failed task of an ended run changes that task; marking one skipped or failed leaves what succeeded below it."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

with DAG("ops_mark_leaf"):
    BashOperator(task_id="leaf", bash_command="false")
with DAG("ops_mark_leaf__undo"):
    EmptyOperator(task_id="first") >> EmptyOperator(task_id="last")
