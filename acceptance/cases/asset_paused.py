"""A paused consumer misses an event; with catchup, the next event brings it the ones that it missed."""

from datetime import datetime

from airflow.sdk import DAG, Asset, task

feed = Asset("asset_paused__feed")
for dag_id, catchup in {"asset_paused": False, "asset_paused__catchup": True}.items():
    with DAG(dag_id, schedule=[feed], catchup=catchup, start_date=datetime(2024, 1, 1)):

        @task
        def consume(triggering_asset_events):
            return [event.extra["n"] for event in triggering_asset_events[feed]]

        consume()
