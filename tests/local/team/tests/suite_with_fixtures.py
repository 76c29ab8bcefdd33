"""A team's tests that use the plugin's fixtures."""

import datetime
import os
from datetime import timedelta
from unittest import mock

import freezegun
import pytest
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.python import PythonSensor
from airflow.providers.standard.sensors.time_delta import WaitSensor
from airflow.sdk import DAG, Variable, task


def test_the_scheduled_run_of_a_date(run_dag, dag_bag, monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_REGION", "outdone")
    given = {"variables": {"region": "south"}, "connections": {"warehouse": {"conn_type": "postgres", "host": "db"}}}
    run = run_dag(dag_bag.dags["orders"], "2024-03-05 06:00", **given)
    assert (run.state, run.run_type) == ("success", "scheduled")
    assert run.get_task_instance("extract").xcom_pull("extract") == ["2024-03-05T05:00:00+00:00", "south"]
    assert run.get_task_instance("load").xcom_pull("load") == "db: DELETE FROM orders WHERE day = '2024-03-05'"
    assert Variable.get("last_extract") == "2024-03-06T05:00:00+00:00"


def test_nothing_is_left_of_the_test_before_and_retries_do_not_wait(run_dag):
    assert Variable.get("last_extract", None) is None
    run = run_dag("orders", "2024-03-05")
    load = run.get_task_instance("load")
    assert (run.run_type, load.state, load.try_number) == ("manual", "failed", 3)
    assert load.start_date - run.start_date >= timedelta(hours=1)


@pytest.mark.parametrize("mode", ["poke", "reschedule"])
def test_sensors_and_timers_do_not_wait(run_dag, mode):
    never, options = mock.Mock(return_value=False), {"mode": mode, "poke_interval": 600}
    with DAG("waits") as dag:
        PythonSensor(task_id="never", python_callable=lambda: never(), timeout=3300, soft_fail=True, **options)
    assert (run_dag(dag).get_task_instance("never").state, never.call_count) == ("skipped", 7)
    with DAG("timers") as dag:
        WaitSensor(task_id="day", time_to_wait=timedelta(days=1), deferrable=mode == "reschedule")
        PythonSensor(task_id="slow", python_callable=lambda: False, execution_timeout=timedelta(hours=1))
    assert [one.state for one in run_dag(dag).get_task_instances()] == ["success", "failed"]


def test_a_run_where_sockets_are_forbidden_and_the_environment_is_empty(run_dag):
    with DAG("bare") as dag:
        PythonSensor(task_id="at_once", python_callable=lambda: True)
    with (
        mock.patch("socket.socket", side_effect=RuntimeError),
        mock.patch.dict("os.environ", {"HOME": os.getcwd()}, clear=True),
    ):
        assert run_dag(dag).state == "success"


@freezegun.freeze_time("2020-02-02")
def test_frozen_tasks(run_dag):
    with DAG("frozen", start_date=datetime.datetime(2020, 1, 1), schedule="@daily") as dag:
        task(lambda: str(datetime.date.today()), task_id="today")()
    assert run_dag(dag, "2020-02-01").get_task_instance("today").xcom_pull() == "2020-02-02"
    assert dag.test().state == "success"


def test_commands_in_a_run_act_on_the_tests_variables(run_dag):
    with DAG("commands") as dag:
        BashOperator(task_id="copy", bash_command="airflow variables set copy $(airflow variables get original)")
    assert (run_dag(dag, variables={"original": 7}).state, Variable.get("copy")) == ("success", "7")
