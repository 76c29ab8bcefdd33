"""When a DAG's schedule changes, a queued event stays, and may start a run, only if its asset is still in it."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, task

EDITED = False
a, b, c = (Asset(f"asset_schedule_change__{name}") for name in "abc")
with DAG("asset_schedule_change"):
    EmptyOperator(task_id="edited" if EDITED else "original", outlets=[a, b, c])
for name, schedule in {"loosened": a | b, "moved": b & c, "single": c}.items():
    with DAG(f"asset_schedule_change__{name}", schedule=schedule if EDITED else a & b):

        @task
        def consume(triggering_asset_events):
            return sorted(asset.name[-1] for asset in triggering_asset_events)

        consume()
