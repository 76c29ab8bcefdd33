"""A dataset's run has a logical date, and an interval that spans those of the runs that produced it."""

from datetime import datetime

from airflow import DAG, Dataset
from airflow.decorators import task
from airflow.operators.bash import BashOperator

a, b = Dataset("v2_dataset_dates__a"), Dataset("v2_dataset_dates__b")
for name, dataset, day in [("a", a, datetime(2024, 1, 1)), ("b", b, datetime(2024, 1, 5))]:
    with DAG(f"v2_dataset_dates__{name}", schedule_interval="@daily", start_date=day, end_date=day):
        BashOperator(task_id="produce", bash_command="true", outlets=[dataset], do_xcom_push=False)

with DAG("v2_dataset_dates", schedule=[a, b], start_date=datetime(2024, 1, 1), default_view="graph"):

    @task
    def consume(triggering_dataset_events, run_id, execution_date, dag_run):
        sources = {
            uri: [
                [event.dataset.uri, event.source_dag_id, event.source_dag_run.execution_date.isoformat()]
                for event in events
            ]
            for uri, events in triggering_dataset_events.items()
        }
        is_named = run_id == f"dataset_triggered__{execution_date.isoformat()}"
        return [sources, is_named, dag_run.run_type == "dataset_triggered", dag_run.external_trigger]

    consume()
