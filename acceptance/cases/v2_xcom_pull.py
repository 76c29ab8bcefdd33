"""`xcom_pull` without task ids takes the latest of any task, leaves out gaps, and lists a mapped task."""

from datetime import datetime

from airflow import DAG
from airflow.decorators import task

with DAG("v2_xcom_pull", schedule_interval=None, start_date=datetime(2024, 1, 1)):

    @task
    def push(value, ti):
        ti.xcom_push("shared", value)
        return value

    @task
    def silent():
        pass

    @task
    def mapped(n):
        return n

    @task
    def pull(ti):
        return {
            "any task": ti.xcom_pull(key="shared"),
            "nobody": ti.xcom_pull(key="absent", default="default"),
            "one": ti.xcom_pull("push"),
            "gaps": list(ti.xcom_pull(["push__1", "silent", "push"])),
            "mapped once": list(ti.xcom_pull("mapped")),
            "index": ti.xcom_pull("mapped", map_indexes=0),
        }

    push("first") >> push("second") >> silent() >> mapped.expand(n=[7]) >> pull()
