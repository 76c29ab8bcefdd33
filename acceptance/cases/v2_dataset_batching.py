"""The events that arrive while a consumer is busy share its next run."""

from datetime import datetime

from airflow import DAG, Dataset
from airflow.decorators import task
from casekit import Scratch

with DAG(
    "v2_dataset_batching",
    schedule=Dataset("v2_dataset_batching__a") | Dataset("v2_dataset_batching__b"),
    start_date=datetime(2024, 1, 1),
    max_active_runs=1,
    concurrency=4,
):

    @task
    def consume(triggering_dataset_events):
        return {uri: sorted(event.extra["n"] for event in events) for uri, events in triggering_dataset_events.items()}

    @task
    def hold():
        Scratch("v2_dataset_batching").note("held")
        Scratch("v2_dataset_batching").wait()

    consume() >> hold()
