"""Marking a run gives its running tasks that state, and skips the waiting ones."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task
from casekit import Scratch

scratch = Scratch("ops_mark_run")

for dag_id in ["ops_mark_run", "ops_mark_run__success", "ops_mark_run__queued"]:
    with DAG(dag_id):

        @task
        def stuck():
            scratch.wait("never")

        EmptyOperator(task_id="done") >> stuck() >> EmptyOperator(task_id="waiting")
