from airflow.providers.google.cloud.sensors.gcs import GCSObjectExistenceSensor
from airflow.sdk import DAG

with DAG("google_waits"):
    GCSObjectExistenceSensor(
        task_id="flag", bucket="flags", object="{{ ds }}/done", deferrable=True, poke_interval=0.5, timeout=120
    )
