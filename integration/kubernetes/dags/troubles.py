import os
import time
from pathlib import Path

from airflow.sdk import DAG, BaseOperator, task


def container(**fields):
    return {"pod_override": {"spec": {"containers": [fields]}}}


class Waits(BaseOperator):
    """Until a file of its name appears."""

    def execute(self, context):
        print("waiting", flush=True)
        with Path(os.environ["SCRATCH"], f"{self.task_id}.starts").open("a") as starts:
            starts.write("started\n")
        while not Path(os.environ["SCRATCH"], self.task_id).exists():
            time.sleep(0.1)

    def on_kill(self):
        Path(os.environ["SCRATCH"], f"{self.task_id}.killed").write_text("killed")


with DAG("troubles"):
    Waits(task_id="huge", executor_config=container(resources={"requests": {"cpu": 1000}}))
    Waits(task_id="bad_image", executor_config=container(image="missing.test/nothing"))
    Waits(task_id="over_quota", executor_config={"pod_override": {"metadata": {"namespace": "full"}}})
    Waits(task_id="evicted")
    Waits(task_id="drained")

    @task(executor_config=container(resources={"limits": {"memory": "400Mi"}}))
    def greedy():
        held = b"x" * 500 * 2**20
        time.sleep(600)
        return len(held)

    greedy()

with DAG("outlives"):
    Waits(task_id="survivor")
    Waits(task_id="victim")
