"""Waiting for other runs, and starting them. An interval of an hour shows that no poll ends these waits."""

import pytest

from tests.support.server import until
from tradewind.operators.exceptions import DuplicateStateError
from tradewind.operators.external_task import ExternalTaskSensor

DATE = "2024-03-05T06:00:00Z"
HEADER = """
import os, time
from datetime import timedelta
from airflow.sdk import DAG, BaseOperator, TaskGroup, task
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
from airflow.providers.standard.triggers.external_task import DagStateTrigger, WorkflowTrigger
"""
WATCHERS = """
class Choosy(ExternalTaskSensor):
    def poke(self, context):
        with open(os.environ["SCRATCH"] + "/choosy", "a") as file:
            print("poke", file=file)
        return super().poke(context) and False

class On(BaseOperator):
    def __init__(self, make, **kwargs):
        super().__init__(**kwargs)
        self.make = make

    def execute(self, context):
        self.defer(trigger=self.make([context["logical_date"]]), method_name="resume")

    def resume(self, context, event):
        return event if isinstance(event, dict) else event[1]["source"]

with DAG("watched"):
    with TaskGroup("load"):
        BashOperator.partial(task_id="part").expand(bash_command=["true", "true"])
    BashOperator(task_id="bad", bash_command="false")
    BashOperator(task_id="skipped", bash_command="exit 99")
    ExternalTaskMarker(task_id="marker", external_dag_id="watchers", external_task_id="deferred.run")

with DAG("watchers", max_active_tasks=50, default_args={"external_dag_id": "watched", "poke_interval": 3600}):
    for name, mode in {"deferred": {"deferrable": True}, "rescheduled": {"mode": "reschedule"}}.items():
        with TaskGroup(name, default_args=mode):
            ExternalTaskSensor(task_id="run", allowed_states=["failed"], check_existence=True)
            ExternalTaskSensor(task_id="group", external_task_group_id="load", execution_date_fn=lambda day, ds: [day])
            ExternalTaskSensor(task_id="failing", external_task_ids=["bad", "marker"], failed_states=["failed"])
            ExternalTaskSensor(task_id="soft", external_task_id="bad", failed_states=["failed"], soft_fail=True)
            ExternalTaskSensor(task_id="skipping", external_task_id="skipped", skipped_states=["skipped"])
            ExternalTaskSensor(task_id="absent", external_task_id="absent", check_existence=True)
    Choosy(task_id="choosy", external_task_id="marker", mode="reschedule")
    On(task_id="plain", make=lambda at: WorkflowTrigger("watched", logical_dates=at, external_task_ids=["marker"]))
    failing = {"failed_states": ["failed"], "poke_interval": 0.05}
    On(task_id="workflow", make=lambda at: WorkflowTrigger("watched", None, at, **failing))
    On(task_id="state", make=lambda dates: DagStateTrigger("watched", ["failed"], ["source"], poll_interval=0.05))
"""
STARTERS = """
class Flaky(TriggerDagRunOperator):
    def post_execute(self, context, result=None):
        assert context["ti"].try_number > 1

for name in ("started", "rejoined", "sleeping"):
    with DAG(name, is_paused_upon_creation=name == "sleeping"):
        BashOperator(task_id="work", bash_command="exit {{ dag_run.conf.get('code', 0) }}")

with DAG("starters", default_args={"poke_interval": 3600, "retry_delay": timedelta(0)}):
    for name, options in {
        "polls": {},
        "defers": {"deferrable": True},
        "defers_on_failure": {"deferrable": True, "conf": '{"code": 1}', "retries": 1},
        "allows_failure": {"conf": {"code": 1}, "allowed_states": ["failed"], "failed_states": []},
    }.items():
        TriggerDagRunOperator(task_id=name, trigger_dag_id="started", wait_for_completion=True, **options)
    Flaky(task_id="flaky", trigger_dag_id="rejoined", logical_date=None, retries=1)
    TriggerDagRunOperator(task_id="forgets", trigger_dag_id="sleeping", wait_for_completion="{{ 1 > 2 }}")
    TriggerDagRunOperator(task_id="paused", trigger_dag_id="sleeping", fail_when_dag_is_paused=True)
    TriggerDagRunOperator(task_id="unknown", trigger_dag_id="no_such_dag")
    TriggerDagRunOperator(task_id="bad_conf", trigger_dag_id="sleeping", conf="[1]")
"""


def test_sensors_wake_on_the_event_itself(server):
    server.add_dag("watchers", HEADER + WATCHERS)
    server.wait_for_dag("watched")
    run = server.trigger("watchers", DATE)
    until("all to wait", lambda: set(run.states().values()) == {"deferred", "up_for_reschedule", "failed"})
    server.trigger("watched", DATE, dag_run_id="source")
    ends = {"run": "success", "group": "success", "failing": "failed", "soft": "skipped", "skipping": "skipped"}
    for mode in ("deferred", "rescheduled"):
        for name, state in ends.items():
            run.wait_task(f"{mode}.{name}", state)
        assert run.xcom(f"{mode}.group", "external_run_ids") == ["source"]
        assert "DAG 'watched' has no task 'absent'" in run.log(f"{mode}.absent")
    events = [run.wait_task(name, "success").xcom(name) for name in ("plain", "workflow", "state")]
    assert events == [{"status": "success"}, {"status": "failed"}, "failed"]
    assert server.lines("choosy") == ["poke", "poke"]  # It does not spin on a watch that holds.
    link = run.get("/taskInstances/deferred.run/links")["extra_links"]["External DAG"]
    assert link.endswith("/dags/watched/runs/source")


def test_starting_runs(server):
    run = server.run("starters", HEADER + STARTERS)
    failed = {name for name, state in run.states().items() if state != "success"}
    assert failed == {"defers_on_failure", "paused", "unknown", "bad_conf"}
    assert len(server.runs("started")) == 5  # A retry after a failed run starts another.
    assert [one.run_id for one in server.runs("rejoined")] == [run.xcom("flaky", "trigger_run_id")]
    assert "is paused" in run.log("paused")
    assert "no_such_dag" in run.log("unknown")
    assert "must be a dict" in run.log("bad_conf")
    assert "/dags/started/runs/manual__" in run.get("/taskInstances/polls/links")["extra_links"]["Triggered DAG"]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"external_task_id": "a", "external_task_group_id": "g"}, ValueError),
        ({"allowed_states": ["skipped"]}, ValueError),
        ({"failed_states": ["success"]}, DuplicateStateError),
    ],
)
def test_contradictions_are_refused(options, error):
    with pytest.raises(error, match="Sensor 't'"):
        ExternalTaskSensor(task_id="t", external_dag_id="d", **options)
