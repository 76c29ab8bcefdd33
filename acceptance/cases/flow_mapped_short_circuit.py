"""A short circuit in a mapped group skips below it for its own index only."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task, task_group

with DAG("flow_mapped_short_circuit"):

    @task.short_circuit
    def check(n):
        return n > 0

    @task
    def work(n):
        return n

    @task_group
    def lane(n):
        check(n) >> work.override(task_id="child")(n) >> work.override(task_id="far")(n)

    lane.expand(n=[0, 1]) >> EmptyOperator(task_id="after", trigger_rule="none_failed")
