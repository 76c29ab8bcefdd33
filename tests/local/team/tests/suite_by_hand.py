"""Tests that make their own runs and instances, as those for Airflow 2 do."""

import uuid
from datetime import timedelta
from unittest import mock

import pendulum
import pytest
from airflow import DAG
from airflow.hooks.base import BaseHook
from airflow.models import Connection, DagRun, TaskInstance
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import BranchPythonOperator, PythonOperator
from airflow.utils import db
from airflow.utils.state import DagRunState, State
from airflow.utils.types import DagRunType

DAY = pendulum.datetime(2024, 3, 5)


@pytest.fixture
def dag():
    return DAG(f"by_hand_{uuid.uuid4().hex}", schedule_interval="@daily", start_date=DAY)


def new_run(dag):
    interval = (DAY, DAY + timedelta(days=1))
    return dag.create_dagrun(
        state=DagRunState.RUNNING, execution_date=DAY, data_interval=interval, run_type=DagRunType.MANUAL, conf={"n": 2}
    )


def test_instances_run_one_by_one_and_share_xcoms(dag):
    first = PythonOperator(task_id="first", python_callable=lambda dag_run: dag_run.conf["n"], dag=dag)
    second = BashOperator(task_id="second", bash_command="echo {{ ti.xcom_pull('first') }} {{ ds }}", dag=dag)
    run = new_run(dag)
    for task in (first, second):
        ti = run.get_task_instance(task_id=task.task_id)
        ti.task = task
        ti.run(ignore_ti_state=True)
    assert (ti.state, ti.xcom_pull(task_ids="second"), dag.task_count) == (State.SUCCESS, "2 2024-03-05", 2)


def test_a_failure_is_raised(dag):
    task = PythonOperator(task_id="a", python_callable=lambda: 1 / 0, retries=1, dag=dag)
    ti = new_run(dag).get_task_instance("a")
    ti.task = task
    with pytest.raises(ZeroDivisionError):
        ti.run()
    assert ti.state == State.UP_FOR_RETRY


def test_a_branch_skips(dag):
    branch = BranchPythonOperator(task_id="branch", python_callable=lambda: "a", dag=dag)
    branch >> [EmptyOperator(task_id=name, dag=dag) for name in "ab"]
    run = new_run(dag)
    branch.run(start_date=DAY, end_date=DAY)
    assert {ti.task_id: ti.state for ti in run.get_task_instances()} == {"branch": "success", "a": None, "b": "skipped"}


def test_a_context_for_execute(dag):
    task = BashOperator(
        task_id="a", bash_command="echo {{ data_interval_end | ds }} {{ ti.xcom_pull(key='k') }}", dag=dag
    )
    ti = TaskInstance(task=task, run_id=new_run(dag).run_id)
    ti.xcom_push(key="k", value="pushed")
    context = ti.get_template_context()
    task.render_template_fields(context)
    assert task.execute(context) == "2024-03-06 pushed"


def test_mocks_with_a_spec_and_a_stored_connection():
    assert mock.Mock(spec=TaskInstance).try_number
    assert mock.create_autospec(DagRun).conf
    db.merge_conn(Connection(conn_id="merged", conn_type="http", host="example.com"))
    assert BaseHook.get_connection("merged").host == "example.com"
