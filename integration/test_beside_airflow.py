"""With Apache Airflow installed beside Tradewind, none of its files is loaded."""

import json

import pytest

from integration.live.conftest import Live

DAG = """
    import subprocess, sys
    from airflow import DAG
    from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import task

    def theirs():
        files = [str(vars(module).get("__file__")) for module in list(sys.modules.values())]
        return [file for file in files if "/real-airflow/" in file]

    with DAG("beside"):
        @task
        def loaded():
            child = [sys.executable, "-c", "from airflow.sdk import DAG; print(DAG.__module__)"]
            return [theirs(), subprocess.check_output(child, text=True).strip()]

        query = SQLExecuteQueryOperator(task_id="query", conn_id="db", sql="SELECT 42")
        query >> BashOperator(task_id="command", bash_command="airflow variables get town") >> loaded()
"""


@pytest.fixture
def real(envs):
    folder = envs / "real-airflow"
    assert (folder / "airflow/sdk/definitions/dag.py").exists()
    assert (folder / "airflow/providers/standard/operators/bash.py").exists()
    return folder


def test_a_dag_with_a_provider_runs_on_our_sdk(real, tmp_path):
    env = {
        "PYTHONPATH": str(real),
        "AIRFLOW_CONN_DB": json.dumps({"conn_type": "sqlite", "host": str(tmp_path / "db")}),
        "AIRFLOW_VAR_TOWN": "Turku",
    }
    with Live(tmp_path, {}, env) as server:
        server.env["PATH"] = f"{real}/bin:{server.env['PATH']}"
        server.write("dags/beside.py", DAG)
        server.start()
        run = server.execute("beside")
        assert (run.xcom("command"), run.xcom("loaded")) == ("Turku", [[], "tradewind.sdk.dag"])
        assert "42" in str(run.xcom("query"))
