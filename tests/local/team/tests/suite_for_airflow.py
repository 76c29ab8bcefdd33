"""A team's tests, written for Airflow. Nothing here knows of Tradewind."""

import os
import unittest
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
from airflow.models import Connection, DagBag, Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from airflow.utils.dag_cycle_tester import check_cycle
from airflow.utils.state import DagRunState
from warehouse import LoadOperator

BAG = DagBag(include_examples=False)
DB = Connection(conn_id="warehouse", conn_type="postgres", host="db")


@pytest.mark.parametrize(("dag_id", "dag"), BAG.dags.items())
def test_conventions(dag_id, dag):
    check_cycle(dag)
    assert (dag.tags, dag.default_args["retries"], dag.catchup) == (["sales"], 2, False)
    assert dag.schedule_interval == "0 6 * * *"


class Integrity(unittest.TestCase):
    def test_loads(self):
        bag = DagBag(dag_folder="dags/", include_examples=False)
        self.assertEqual((bag.import_errors, bag.size(), bag.dag_ids), ({}, 1, ["orders"]))
        (stat,) = bag.dagbag_stats
        self.assertEqual((stat.file, stat.dag_num, stat.task_num), ("dags/orders.py", 1, 3))
        self.assertLess(stat.duration, timedelta(minutes=1))

    def test_structure(self):
        load = BAG.get_dag(dag_id="orders").get_task("load")
        self.assertEqual((load.upstream_task_ids, load.downstream_task_ids), ({"extract"}, {"done"}))
        self.assertIn("DELETE FROM orders", load.sql)
        self.assertIsNone(BAG.get_dag("absent"))


def test_faults_are_import_errors(tmp_path):
    head = "from airflow import DAG\nfrom airflow.operators.empty import EmptyOperator as E\n"
    (tmp_path / "cycle.py").write_text(head + "with DAG('c'):\n a = E(task_id='a'); a >> E(task_id='b') >> a")
    for name in ("one", "two", "skipped"):
        (tmp_path / f"{name}.py").write_text(head + "dag = DAG('same')")
    (tmp_path / ".airflowignore").write_text("skipped.py")
    bag = DagBag(tmp_path)
    assert sorted(map(os.path.basename, bag.import_errors)) == ["cycle.py", "two.py"]
    assert "Cycle detected" in bag.import_errors[str(tmp_path / "cycle.py")]
    assert [dag.dag_id for dag in bag.process_file("dags/orders.py")] == ["orders"]
    assert bag.process_file("dags/orders.py") == []


def test_a_variable_that_is_missing_or_mocked_while_parsing(monkeypatch):
    monkeypatch.delenv("AIRFLOW_VAR_TEAM")
    assert "does not exist" in "".join(DagBag().import_errors.values())
    with mock.patch("airflow.models.Variable.get", return_value="a"):
        assert DagBag().dags["orders"].tags == ["a"]
    with mock.patch("airflow.models.Variable") as variable:
        variable.get.return_value = "b"
        assert DagBag().dags["orders"].tags == {"b"}
    assert DagBag().size() == 0


@pytest.mark.parametrize(
    "patch",
    [
        mock.patch("airflow.hooks.base.BaseHook.get_connection", return_value=DB),
        mock.patch("airflow.models.connection.Connection.get_connection_from_secrets", return_value=DB),
        mock.patch("airflow.sdk.Connection.get", return_value=DB),
        mock.patch.dict("os.environ", AIRFLOW_CONN_WAREHOUSE=DB.get_uri()),
    ],
)
def test_an_operator_with_a_mocked_connection(patch):
    with patch:
        assert LoadOperator(task_id="t", sql="SELECT 1").execute(context={}) == "db: SELECT 1"


def test_standard_operators_by_hand():
    assert BashOperator(task_id="t", bash_command="echo hi").execute({}) == "hi"
    ti = mock.MagicMock(**{"xcom_pull.return_value": 2})
    assert PythonOperator(task_id="t", python_callable=lambda ti: ti.xcom_pull() + 1).execute({"ti": ti}) == 3


def test_patches_reach_the_code_behind_airflows_names():
    from airflow.utils import email

    with mock.patch("airflow.utils.email.send_email_smtp") as smtp:
        email.send_email("a@example.com", "Late", "")
    assert smtp.call_args.args[:2] == ("a@example.com", "Late")
    with mock.patch("airflow.operators.bash.SubprocessHook") as hook:
        hook().run_command.return_value = mock.Mock(exit_code=0, output="mocked")
        assert BashOperator(task_id="t", bash_command="exit 1").execute({}) == "mocked"
    assert BashOperator(task_id="t", bash_command="echo real").execute({}) == "real"


def test_a_patch_is_undone_under_every_name():
    with mock.patch("airflow.utils.timezone.utcnow", return_value=1):
        import airflow.sdk.timezone

        airflow.sdk.timezone.utcnow()
    assert airflow.sdk.timezone.utcnow().year == airflow.utils.timezone.utcnow().year > 2024


@mock.patch("warehouse.WarehouseHook.run", return_value="ok")
def test_a_whole_run(run_sql):
    Variable.set("region", "north")
    run = BAG.get_dag("orders").test(execution_date=datetime(2024, 3, 5, 12, tzinfo=UTC))
    Variable.delete("region")
    assert run.state == DagRunState.SUCCESS
    assert run.get_task_instance("extract").xcom_pull(task_ids="extract")[1] == "north"
    assert run_sql.call_args.args[0].strip() == "DELETE FROM orders WHERE day = '2024-03-05'"
    assert Variable.get("last_extract").startswith("2024-03-05")
    Variable.delete("last_extract")
