"""Clearing a running task stops it and starts another try; a clear gives a task all of its retries again."""

from datetime import timedelta

from airflow.sdk import DAG, task
from casekit import Scratch

scratch = Scratch("ops_clear_running")

with DAG("ops_clear_running", default_args={"retry_delay": timedelta(0)}):

    @task
    def stuck(ti):
        scratch.note(ti.try_number)
        if ti.try_number == 1:
            scratch.wait("never")
        return [ti.try_number, ti.max_tries]

    @task(retries=1)
    def hopeless():
        raise OSError

    stuck()
    hopeless()
