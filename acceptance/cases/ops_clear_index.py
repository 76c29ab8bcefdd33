"""One map index can be cleared with what is upstream or downstream of it; a whole run can be cleared too."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task, task_group

with DAG("ops_clear_index"):

    @task
    def items():
        return [1, 2]

    @task
    def step(n):
        return n

    @task_group
    def lane(n):
        step.override(task_id="first")(n) >> step.override(task_id="second")(n)

    listed = items()
    [step.expand(n=listed), lane.expand(n=listed)] >> EmptyOperator(task_id="end")
