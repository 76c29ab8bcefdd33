"""A daily load that goes on from where the run before it stopped. Tradewind runs all days but the last."""

import os
from datetime import UTC, datetime, timedelta

from airflow import DAG
from airflow.operators.empty import EmptyOperator

try:
    from airflow.sdk import Asset, Variable, task
except ImportError:
    from airflow.datasets import Dataset as Asset
    from airflow.decorators import task
    from airflow.models import Variable

START, ENGINE = datetime(2024, 1, 1, tzinfo=UTC), os.environ["ENGINE"]
END = START + timedelta(days=24 if ENGINE == "airflow" else 23)
books = Asset("s3://shop/books")

with DAG("ledger", schedule="@daily", start_date=START, end_date=END, catchup=True, max_active_runs=1):

    @task(depends_on_past=True, inlets=[books])
    def post(ti=None, ds=None, **context):
        found = {"variable": Variable.get("ledger", deserialize_json=True)["day"]}
        found["xcom"] = ti.xcom_pull(task_ids="post", key="day", include_prior_dates=True)
        if state := context.get("asset_state_store"):
            found["state"] = state[books].get("day")
            state[books].set("day", ds)
        Variable.set("ledger", {"day": ds}, serialize_json=True)
        ti.xcom_push("day", ds)
        ti.xcom_push("span", (ds, ds))
        return found

    post() >> EmptyOperator(task_id="tidy").as_teardown()
