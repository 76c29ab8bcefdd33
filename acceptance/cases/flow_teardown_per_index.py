"""In a mapped group each index has its own setup and teardown."""

from airflow.sdk import DAG, setup, task, task_group, teardown
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

with DAG("flow_teardown_per_index"):

    @setup
    def create(n):
        if n == "no setup":
            raise AirflowFailException
        if n == "skipped setup":
            raise AirflowSkipException

    @task
    def work(n):
        if n == "bad work":
            raise AirflowFailException

    @teardown
    def delete(n):
        return n

    @task_group
    def lane(n):
        created, deleted = create(n), delete(n)
        created >> work(n) >> deleted
        created >> deleted

    lane.expand(n=["fine", "no setup", "skipped setup", "bad work"])
