"""Writes a plan as DAG files."""

OPERATORS = '''\
"""Stand-ins for a warehouse and a landing zone."""

from airflow.sdk import BaseOperator, BaseSensorOperator


class Sql(BaseOperator):
    template_fields = ("sql",)

    def __init__(self, *, sql="", conn_id="warehouse", **kwargs):
        super().__init__(**kwargs)
        self.sql, self.conn_id = sql, conn_id

    def execute(self, context):
        print(self.sql)


class LandingSensor(BaseSensorOperator):
    def __init__(self, *, deferrable=False, **kwargs):
        super().__init__(**kwargs)
        self.deferrable = deferrable

    def poke(self, context):
        return True
'''
HEAD = """\
import time
from datetime import datetime, timedelta

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import DAG, Asset, DeadlineAlert, DeadlineReference, SyncCallback
from stand_ins import LandingSensor, Sql

"""


def operator_of(task):
    if task.sensor:
        return "ExternalTaskSensor" if task.target else "LandingSensor"
    return "TriggerDagRunOperator" if task.triggers else "Sql"


def write(plan, folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "stand_ins.py").write_text(OPERATORS)
    for dag in plan.dags.values():
        (folder / f"{dag.id}.py").write_text(_source(dag))


def _source(dag):
    schedule = f"[{', '.join(f'Asset({name!r})' for name in dag.assets)}]" if dag.assets else "None"
    if dag.at is not None:
        schedule = repr(f"{dag.at // 60 % 60} {dag.at // 3600} * * *")
    options = [
        repr(dag.id),
        f"schedule={schedule}",
        "start_date=datetime(2024, 1, 1)",
        f"tags={[dag.layer, dag.team]}",
        f"default_args={ {'owner': dag.team, 'email': f'{dag.team}@example.com'} }",
        "is_paused_upon_creation=True",
    ]
    if dag.deadline:
        reference = f"DeadlineReference.DAGRUN_LOGICAL_DATE, timedelta(seconds={dag.deadline})"
        options.append(f"deadline=DeadlineAlert({reference}, SyncCallback(lambda: print('late')))")
    lines = [f"time.sleep({dag.parse_seconds})  # As a call to some catalog would.\n"] * bool(dag.parse_seconds)
    lines += ["with DAG(", *(f"    {option}," for option in options), "):"]
    lines += [f"    {task.id} = {operator_of(task)}({', '.join(_arguments(dag, task))})" for task in dag.tasks]
    lines += [f"    {before} >> {task.id}" for task in dag.tasks for before in task.after]
    return HEAD + "\n".join(lines) + "\n"


def _arguments(dag, task):
    yield f"task_id={task.id!r}, retries={task.retries}, retry_delay=timedelta(seconds={task.retry_delay})"
    if task.pool != "default_pool":
        yield f"pool={task.pool!r}"
    if task.sql:
        yield f"sql={task.sql!r}"
    if task.outlet:
        yield f"outlets=[Asset({dag.id!r})]"
    if task.sensor:
        yield "deferrable=True" if task.sensor == "deferred" else f"mode={task.sensor!r}"
        yield f"poke_interval={task.poke}, timeout={task.timeout}"
    if task.target:
        yield "external_dag_id={!r}, external_task_id={!r}".format(*task.target)
        yield f"execution_delta=timedelta(seconds={task.delta})"
    if task.triggers:
        yield f"trigger_dag_id={task.triggers!r}, wait_for_completion={task.waits}, deferrable=True"
