"""A day's rides, from files in GCS to a checked partition in BigQuery. It is written for Airflow 2."""

import io

import pendulum
import pyarrow.parquet
import shared.emulated  # noqa: F401
from airflow import DAG
from airflow.decorators import task
from airflow.providers.google.cloud.hooks.gcs import GCSHook
from airflow.providers.google.cloud.operators.bigquery import (
    BigQueryCheckOperator,
    BigQueryCreateEmptyDatasetOperator,
    BigQueryGetDataOperator,
    BigQueryInsertJobOperator,
    BigQueryValueCheckOperator,
)
from airflow.providers.google.cloud.operators.gcs import GCSCreateBucketOperator, GCSListObjectsOperator
from airflow.providers.google.cloud.sensors.gcs import GCSObjectExistenceSensor
from airflow.providers.google.cloud.transfers.gcs_to_bigquery import GCSToBigQueryOperator

TABLES = {
    "rides": {"ride": [1, 2, 3], "minutes": [10, 5, 7], "day": ["2026-03-02", "2026-03-02", "2026-03-01"]},
    "docks": {"dock": [1, 2], "day": ["2026-03-02", "2026-03-02"]},
}

with DAG(
    "google_rides", schedule=None, start_date=pendulum.datetime(2026, 1, 1), default_args={"use_legacy_sql": False}
):
    bucket = GCSCreateBucketOperator(task_id="bucket", bucket_name="landing")
    dataset = BigQueryCreateEmptyDatasetOperator(task_id="dataset", dataset_id="bikes", if_exists="ignore")

    @task
    def export(ds=None):
        for name, columns in TABLES.items():
            pyarrow.parquet.write_table(pyarrow.table(columns), content := io.BytesIO())
            GCSHook().upload("landing", f"{name}/{ds}/part-0.parquet", data=content.getvalue())

    landed = GCSObjectExistenceSensor(task_id="landed", bucket="landing", object="docks/{{ ds }}/part-0.parquet")
    tables = BigQueryInsertJobOperator(  # The emulator cannot take a schema from Parquet.
        task_id="tables", configuration={"query": {"query": "sql/create_tables.sql", "useLegacySql": False}}
    )
    load = GCSToBigQueryOperator.partial(
        task_id="load", bucket="landing", source_format="PARQUET", write_disposition="WRITE_TRUNCATE", pool="loads"
    ).expand_kwargs(
        [
            {"source_objects": [name + "/{{ ds }}/*.parquet"], "destination_project_dataset_table": f"bikes.{name}"}
            for name in TABLES
        ]
    )
    summarise = BigQueryInsertJobOperator(
        task_id="summarise",
        configuration={"query": {"query": "{% include 'sql/day_minutes.sql' %}", "useLegacySql": False}},
    )
    checks = [
        BigQueryCheckOperator(task_id="has_rows", sql="SELECT COUNT(*) > 0 FROM `bikes.rides` WHERE day = '{{ ds }}'"),
        BigQueryValueCheckOperator(task_id="total", sql="SELECT minutes FROM `bikes.day_minutes`", pass_value=15),
    ]
    rows = BigQueryGetDataOperator(task_id="rows", dataset_id="bikes", table_id="day_minutes", as_dict=True)
    is_empty = BigQueryCheckOperator(task_id="is_empty", sql="SELECT COUNT(*) = 0 FROM `bikes.docks`")

    bucket >> export() >> [landed, GCSListObjectsOperator(task_id="objects", bucket="landing", prefix="rides")]
    dataset >> tables
    [landed, tables] >> load >> summarise >> checks >> rows
    load >> is_empty
