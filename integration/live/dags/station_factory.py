"""One DAG for each file in stations/. It is written for Airflow 2."""

from pathlib import Path

import pendulum
import shared.emulated  # noqa: F401
import yaml
from airflow import DAG, Dataset
from airflow.operators.empty import EmptyOperator
from airflow.providers.google.cloud.operators.bigquery import BigQueryCheckOperator
from airflow.providers.google.cloud.transfers.gcs_to_bigquery import GCSToBigQueryOperator
from shared.alerts import alert


def station_dag(station, team, schedule, table, required, by_day=False):
    standards = {
        "owner": team,
        "retries": 1,
        "retry_delay": pendulum.duration(seconds=1),
        "retry_exponential_backoff": True,
        "max_retry_delay": pendulum.duration(seconds=1),
        "execution_timeout": pendulum.duration(minutes=2),
        "on_failure_callback": alert,
    }
    with DAG(
        f"station_{station}",
        schedule=schedule,
        start_date=pendulum.datetime(2026, 3, 1),
        end_date=pendulum.datetime(2026, 3, 2, 23),
        is_paused_upon_creation=not by_day,
        catchup=False,
        max_active_runs=1,
        dagrun_timeout=pendulum.duration(minutes=5),
        tags=["stations", team],
        default_args=standards,
    ) as dag:
        load = GCSToBigQueryOperator(
            task_id="load",
            bucket="landing",
            source_objects=[f"{station if by_day else 'rides'}/{{{{ ds }}}}/*.parquet"],
            source_format="PARQUET",
            destination_project_dataset_table=table + ("${{ ds_nodash }}" if by_day else ""),
            time_partitioning={"type": "DAY", "field": "day"} if by_day else None,
            write_disposition="WRITE_TRUNCATE",
            pool="loads",
        )
        done = EmptyOperator(task_id="done", outlets=[Dataset(f"bigquery://cycles/{table.replace('.', '/')}")])
        for column in required:
            sql = f"SELECT COUNT(*) = COUNT({column}) FROM `{table}`"
            load >> BigQueryCheckOperator(task_id=f"has_{column}", sql=sql, use_legacy_sql=False) >> done
    return dag


for file in Path(__file__).with_name("stations").glob("*.yaml"):
    globals()[file.stem] = station_dag(**yaml.safe_load(file.read_text()))
