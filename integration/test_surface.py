"""Real providers find all that they import, and what they declare takes effect."""

import csv
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def run(script, first_on_path=""):
    """In an interpreter of its own, since clients leave threads behind."""
    script = "from tradewind import compat\ncompat.install()\n" + textwrap.dedent(script)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [str(first_on_path), str(HERE / "survey")]))}
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "script.py")).write_text(script)
        done = subprocess.run([sys.executable, file], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_airflow_is_not_installed():
    assert not list(importlib.metadata.distributions(name="apache-airflow-core"))


def test_every_name_that_providers_import_exists():
    with open(HERE / "surface.tsv") as file:
        names = [row["symbol"] for row in csv.DictReader(file, delimiter="\t")]
    found = run(f"""
        import json, pkgutil
        print(json.dumps([name for name in {names} if pkgutil.resolve_name(name) is not None]))
    """)
    assert found == names and len(names) == 131


@pytest.mark.timeout(400)
def test_every_module_imports_that_does_on_airflow(on_tradewind, on_airflow):
    modules = on_tradewind["modules"]
    assert len(modules) == on_airflow["modules"]
    assert {name: why for name, why in modules.items() if why and name not in on_airflow["modules that fail"]} == {}
    assert on_tradewind["airflow files"] == []


def test_what_providers_declare():
    found = run("""
        import json
        from airflow.providers_manager import ProvidersManager
        from airflow.sdk import Asset, Connection, conf
        print(json.dumps([
            len(ProvidersManager().providers),
            [type(Connection("c", kind).get_hook()).__name__ for kind in ("postgres", "http", "aws", "smtp")],
            ProvidersManager().dialects["postgresql"].provider_name,
            conf.getint("kubernetes_executor", "tcp_keep_idle"),
            Asset("postgres://host/db/schema/table").uri,
        ]))
    """)
    hooks = ["PostgresHook", "HttpHook", "AwsGenericHook", "SmtpHook"]
    assert found == [24, hooks, "apache-airflow-providers-postgres", 120, "postgres://host:5432/db/schema/table"]


def test_decorated_and_mapped_sql_tasks_run(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DB", json.dumps({"conn_type": "sqlite", "host": str(tmp_path / "db")}))
    found = run("""
        import json
        from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
        from airflow.sdk import DAG, task

        with DAG("sql", default_args={"conn_id": "db"}) as dag:
            @task.sql
            def double(number):
                return f"select 2 * {number}, '{{{{ dag.dag_id }}}}'"

            @task
            def gather(doubled, plain):
                return [list(doubled), list(plain)]

            plain = SQLExecuteQueryOperator.partial(task_id="plain").expand(sql=["select 7"])
            gather(double.expand(number=[1, 2]), plain.output)
        print(json.dumps(dag.test().get_task_instance("gather").xcom_pull("gather")))
    """)
    assert found == [[[[2, "sql"]], [[4, "sql"]]], [[[7]]]]


def test_container_decorators_get_the_functions_source():
    found = run("""
        import json
        from airflow.sdk import DAG, task

        with DAG("containers") as dag:
            @task.kubernetes(image="python", retries=2)
            def pod(x):
                return x

            @task.docker(image="python")
            def box(x):
                return x

            box(pod(1))
        print(json.dumps([[one.get_python_source(), one.retries, list(one.upstream_task_ids)] for one in dag.tasks]))
    """)
    assert found == [["def pod(x):\n    return x\n", 2, []], ["def box(x):\n    return x\n", 0, ["pod"]]]


@pytest.mark.timeout(300)
@pytest.mark.parametrize("version", ["10.26.0", "12.0.0"])
def test_older_google_lines_import_and_run(version, envs):
    """They lie over the newest client libraries here, so a module may fail for one of those, but not for Tradewind."""
    script = """
        import json, survey
        from unittest import mock
        from airflow import DAG
        from airflow.providers import google
        from airflow.providers.google.cloud.operators import bigquery

        modules = survey.import_modules(["google"])
        ours = {name: why for name, why in modules.items() if "'airflow." in str(why) and "providers." not in str(why)}
        with DAG("old") as dag:
            query = {"query": {"query": "select '{{ dag.dag_id }}'"}}
            bigquery.BigQueryInsertJobOperator(task_id="q", configuration=query, project_id="p", location="EU")
        with mock.patch.object(bigquery, "BigQueryHook") as hook:
            job = hook.return_value.insert_job.return_value
            job.configure_mock(job_id="j", error_result=None, project="p", location="EU", state="DONE")
            job.to_api_repr.return_value = {"configuration": {}}
            hook.return_value.generate_job_id.return_value = "j"
            ti = dag.test().get_task_instance("q")
        sent = hook.return_value.insert_job.call_args.kwargs["configuration"]["query"]["query"]
        loaded = sum(not why for why in modules.values()) / len(modules)
        pushed = ti.xcom_pull("q", key="job_id_path")
        print(json.dumps([google.__version__, ours, loaded > 0.85, ti.state, sent, pushed]))
    """
    assert run(script, envs / f"google-{version}") == [version, {}, True, "success", "select 'old'", "p:EU:j"]
