"""Events wait for a consumer that is at its run limit. Then each gets a run, or with batching all share one."""

from airflow.sdk import DAG, Asset, task
from airflow.sdk.definitions.timetables.assets import AssetTriggeredTimetable
from casekit import Scratch

scratch, feed = Scratch("asset_run_limit"), Asset("asset_run_limit__feed")
for dag_id, batch in {"asset_run_limit": False, "asset_run_limit__batched": True}.items():
    with DAG(dag_id, schedule=AssetTriggeredTimetable(feed, batch_asset_events=batch), max_active_runs=1):

        @task
        def consume(triggering_asset_events):
            scratch.wait()
            return sorted(event.extra["n"] for event in triggering_asset_events[feed])

        consume()
