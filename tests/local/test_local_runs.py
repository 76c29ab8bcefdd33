import os
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from tests.support.server import Server
from tradewind import DAG, Connection, Variable, task
from tradewind.model.errors import Invalid

FILE = """
import os
from airflow.sdk import DAG, Connection, Variable, task
with DAG("orders", params={"fail": False}):
    @task
    def extract(ds):
        return f"rows of {ds}"
    @task
    def load(rows, params):
        print("loading", rows, "into", Variable.get("target"), Connection.get("dwh").password)
        Variable.set("target", "overwritten")
        assert not params["fail"]
    @task
    def each(n):
        print("item", n)
    load(extract()) >> each.expand(n=[10, 20])
"""


def fetch():
    raise ConnectionError


def test_tasks_run_in_the_callers_process_so_mocks_work_and_results_can_be_read():
    events = []
    with DAG("d", on_success_callback=lambda context: events.append("run succeeded")) as dag:

        @task(retries=1, retry_delay=timedelta(0), on_retry_callback=lambda context: events.append("retry"))
        def extract(ds):
            return [fetch(), ds, os.getpid()]

        extract()
    with mock.patch(f"{__name__}.fetch", side_effect=[OSError, 7]):
        run = dag.test(logical_date=datetime(2024, 2, 29, tzinfo=UTC))
    instance = run.get_task_instance("extract")
    assert (run.state, instance.try_number, events) == ("success", 2, ["retry", "run succeeded"])
    assert instance.xcom_pull("extract") == [7, "2024-02-29", os.getpid()]


def test_mark_success_pattern_passes_over_tasks():
    with DAG("d") as dag:
        task(fetch)() >> task(lambda: 1, task_id="fetched")()
    assert [i.state for i in dag.test().get_task_instances()] == ["failed", "upstream_failed"]
    assert dag.test(mark_success_pattern="fe.ch").get_task_instance("fetched").xcom_pull() == 1


def test_variables_and_connections_from_files(tmp_path):
    (tmp_path / "variables.json").write_text('{"town": "Oslo"}')
    (tmp_path / "connections.json").write_text('{"db": "postgres://db.invalid/shop"}')
    with DAG("d") as dag:
        task(lambda: [Variable.get("town"), Connection.get("db").schema], task_id="a")()
    run = dag.test(conn_file_path=f"{tmp_path}/connections.json", variable_file_path=f"{tmp_path}/variables.json")
    assert run.get_task_instance("a").xcom_pull() == ["Oslo", "shop"]


def test_a_run_that_cannot_go_on_says_why_instead_of_hanging():
    with DAG("d") as dag:
        task(lambda: 1, task_id="a", max_active_tis_per_dag=0)()
    with pytest.raises(Invalid, match="a: the task has reached max_active_tis_per_dag"):
        dag.test()


@pytest.fixture(scope="module")
def home():
    with Server() as installation:
        installation.write("dags/orders.py", FILE)
        installation.write("dags/broken.py", "# airflow dag\nraise RuntimeError('oops')")
        installation.cli("variables", "set", "target", "warehouse").check_returncode()
        installation.cli("connections", "add", "dwh", "--conn-uri", "generic://u:hunter22@h").check_returncode()
        yield installation


def test_dags_test_reads_the_installation_masks_its_secrets_and_leaves_it_unchanged(home):
    result = home.cli("dags", "test", "orders", "2024-01-05")
    assert (result.returncode, "loading rows of 2024-01-05 into warehouse ***" in result.stdout) == (0, True)
    assert home.cli("variables", "get", "target").stdout.strip() == "warehouse"
    assert home.cli("dags", "test", "orders", "--conf", '{"fail": true}').returncode == 1


def test_tasks_test_runs_one_instance_whatever_comes_before_it(home):
    result = home.cli("tasks", "test", "orders", "each", "--map-index", "1")
    assert (result.returncode, "item 20" in result.stdout, "item 10" in result.stdout) == (0, True, False)
    assert home.cli("tasks", "test", "orders", "load", "--task-params", '{"fail": true}').returncode == 1


def test_an_unknown_dag_points_at_the_files_that_fail(home):
    result = home.cli("dags", "test", "absent")
    assert (result.returncode, "broken.py: RuntimeError: oops" in result.stderr) == (1, True)
