"""A branch may choose a group; a task that it skipped is skipped again if it alone is cleared."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, TaskGroup, task

with DAG("core_branch_again"):

    @task.branch
    def pick():
        return "chosen"

    with TaskGroup("chosen") as chosen:
        [EmptyOperator(task_id="a"), EmptyOperator(task_id="b")] >> EmptyOperator(task_id="c")
    pick() >> [chosen, EmptyOperator(task_id="other"), EmptyOperator(task_id="regardless", trigger_rule="always")]
