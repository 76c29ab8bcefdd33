"""Tasks read other runs and instances through `dag`, `dag_run`, `ti`, `DagRun.find` and `TaskInstance`."""

from datetime import datetime

from airflow import DAG
from airflow.decorators import task
from airflow.models import DagRun, TaskInstance
from airflow.operators.bash import BashOperator
from airflow.utils.state import State

with DAG(
    "v2_reads",
    schedule_interval="@daily",
    start_date=datetime(2024, 1, 1),
    end_date=datetime(2024, 1, 2),
    max_active_runs=1,
):

    @task(trigger_rule="all_done")
    def read(dag, dag_run, ti, execution_date):
        def dates(runs):
            return [run and run.execution_date.date().isoformat() for run in runs]

        return {
            "instances": sorted([one.task_id, one.state] for one in dag_run.get_task_instances()),
            "failed": [one.task_id for one in dag_run.get_task_instances(state=[State.FAILED])],
            "one": dag_run.get_task_instance("first").state,
            "current": [ti.current_state(), TaskInstance(dag.get_task("first"), execution_date).current_state()],
            "find": dates(DagRun.find(dag_id=dag.dag_id)),
            "find succeeded": dates(DagRun.find(dag_id=dag.dag_id, state="success")),
            "find by date": dates(
                DagRun.find(dag_id=dag.dag_id, execution_start_date=execution_date, execution_end_date=execution_date)
            ),
            "last": dates([dag.get_last_dagrun(), dag.get_dagrun(execution_date), ti.get_previous_dagrun()]),
            "schedule": [
                dag.previous_schedule(execution_date).isoformat(),
                dag.following_schedule(execution_date).isoformat(),
            ],
        }

    BashOperator(task_id="first", bash_command="test {{ ds }} = 2024-01-01", do_xcom_push=False) >> read()
