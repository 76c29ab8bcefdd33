"""`depends_on_past` on a mapped task waits for all of its instances in the previous run."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowFailException

with DAG("flow_past_mapped"):

    @task(depends_on_past=True)
    def each(n, ds):
        if (n, ds) == (1, "2024-03-01"):
            raise AirflowFailException

    each.expand(n=[0, 1])
    EmptyOperator(task_id="free")
