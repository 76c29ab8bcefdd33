"""`DatasetOrTimeSchedule` gives both kinds of run."""

from datetime import datetime

import pendulum
from airflow import DAG, Dataset
from airflow.decorators import task
from airflow.timetables.datasets import DatasetOrTimeSchedule
from airflow.timetables.events import EventsTimetable

timetable = DatasetOrTimeSchedule(
    timetable=EventsTimetable([pendulum.datetime(2024, 2, 1)]), datasets=[Dataset("v2_dataset_or_time__feed")]
)
with DAG("v2_dataset_or_time", timetable=timetable, start_date=datetime(2024, 1, 1)):

    @task
    def consume(triggering_dataset_events):
        return {uri: sorted(event.extra["n"] for event in events) for uri, events in triggering_dataset_events.items()}

    consume()
