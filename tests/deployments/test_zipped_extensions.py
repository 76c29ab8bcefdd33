"""Triggers and timetables that are defined inside zipped DAGs."""

from tests.deployments.test_on_a_server import pack
from tests.support.server import until

PARTS = """
from airflow.timetables.base import DagRunInfo, DataInterval, Timetable
from airflow.triggers.base import BaseTrigger, TriggerEvent

class Bell(BaseTrigger):
    def serialize(self):
        return "lib.parts.Bell", {}
    async def run(self):
        yield TriggerEvent("WORD")

class Once(Timetable):
    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        return None if last_automated_data_interval else DagRunInfo.exact(restriction.earliest.add(days=DAYS))
    def infer_manual_data_interval(self, *, run_after):
        return DataInterval.exact(run_after)
"""
FLOW = """
from datetime import datetime
from airflow.sdk import DAG, BaseOperator
from lib.parts import Bell, Once

class Listen(BaseOperator):
    def execute(self, context):
        self.defer(trigger=Bell(), method_name="heard")
    def heard(self, context, event):
        return event

with DAG("NAME", schedule=Once(), start_date=datetime(2024, 1, 1), catchup=True):
    Listen(task_id="listen")
"""


def test_each_archive_has_its_own_though_their_modules_have_one_name(server):
    def release(name, word, days):
        parts = PARTS.replace("WORD", word).replace("DAYS", str(days))
        pack(
            server, f"{name}.zip", {"flow.py": FLOW.replace("NAME", name), "lib/__init__.py": "", "lib/parts.py": parts}
        )
        server.wait_for_dag(name)

    server.theirs = server.home
    for name, days in {"north": 1, "south": 2}.items():
        release(name, name, days)
        (run,) = until("the scheduled run", lambda name=name: server.runs(name))
        assert (run.wait().xcom("listen"), run.get()["logical_date"]) == (name, f"2024-01-0{1 + days}T00:00:00Z")
    assert server.trigger("north").wait().xcom("listen") == "north"
    release("north", "edited", 1)
    assert server.trigger("north").wait().xcom("listen") == "edited"
