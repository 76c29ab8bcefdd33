"""A paused consumer misses events for good, though catchup is on."""

from datetime import datetime

from airflow import DAG, Dataset
from airflow.decorators import task

with DAG(
    "v2_dataset_paused",
    schedule=[Dataset("v2_dataset_paused__feed")],
    start_date=datetime(2024, 1, 1),
    default_view="graph",
):

    @task
    def consume(triggering_dataset_events):
        return triggering_dataset_events["v2_dataset_paused__feed"][-1].extra["n"]

    consume()
