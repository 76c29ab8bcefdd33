"""Functions in other interpreters. The only package installed is a wheel made here."""

import base64
import functools
import http.server
import json
import os
import sys
import threading
import zipfile
from datetime import UTC, datetime

import pytest

from tests.support.local_runs import pulled, states
from tradewind import DAG, EmptyOperator, Variable, task
from tradewind.operators.isolated import operators
from tradewind.operators.isolated.environments import PackageIndexHook, prepare_virtualenv

DATE = datetime(2024, 3, 5, 6, tzinfo=UTC)


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index") / "twtiny"
    folder.mkdir()
    contents = {
        "twtiny.py": "class Thing: pass\nANSWER = 42",
        "twtiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: twtiny\nVersion: 1.0\n",
        "twtiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "twtiny-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(folder / "twtiny-1.0-py3-none-any.whl", "w") as wheel:
        for name, text in contents.items():
            wheel.writestr(name, text)
    return folder


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    return prepare_virtualenv(str(tmp_path_factory.mktemp("bare")), sys.executable, system_site_packages=False)


@pytest.fixture
def private_index(wheels, monkeypatch):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            if self.headers["Authorization"] == f"Basic {base64.b64encode(b'ada:p@ss/word').decode()}":
                return super().send_head()
            return self.send_error(401)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=wheels.parent)) as web:
        threading.Thread(target=web.serve_forever, args=(0.01,)).start()
        for name, password in {"INDEX": "p@ss/word", "WRONG": "other"}.items():
            fields = {"host": f"http://127.0.0.1:{web.server_port}/", "login": "ada", "password": password}
            monkeypatch.setenv(f"AIRFLOW_CONN_{name}", json.dumps({"conn_type": "package_index"} | fields))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield
        web.shutdown()


def answer(file=None):
    import sys

    import twtiny

    return [twtiny.ANSWER, file, sys.prefix]


@pytest.mark.parametrize("method", ["auto", "pip"])
def test_an_environment_is_filled_from_a_private_index_and_kept(private_index, tmp_path, monkeypatch, method):
    monkeypatch.setenv("AIRFLOW__STANDARD__VENV_INSTALL_METHOD", method)
    (tmp_path / "needs.txt").write_text("# what it needs\ntwtiny=={{ params.version }}\n")
    options = {
        "requirements": "needs.txt",
        "index_urls_from_connection_ids": "index",
        "system_site_packages": False,
        "venv_cache_path": str(tmp_path / "cache"),
    }
    with DAG("d", template_searchpath=str(tmp_path), params={"version": "1.0"}) as dag:
        operators.PythonVirtualenvOperator(task_id="first", python_callable=answer, op_args=["data.txt"], **options)
        task.virtualenv(answer, **options)("data.txt")
    run = dag.test()
    (kept,) = (path for path in (tmp_path / "cache").iterdir() if path.is_dir())
    assert pulled(run, "first") == pulled(run, "answer") == [42, "data.txt", str(kept)]


def test_an_index_connection_is_tested(private_index):
    assert [PackageIndexHook(name).test_connection()[0] for name in ("index", "wrong")] == [True, False]


def test_a_temporary_environment_sees_our_packages_and_the_installation(wheels):
    local = {"requirements": ["twtiny"], "index_urls": [], "pip_install_options": ["--find-links", str(wheels)]}
    with DAG("d") as dag:

        @task.virtualenv(**local)
        def inside(logical_date):
            import sys

            from airflow.sdk import Variable

            return [Variable.get("for_the_venv"), logical_date.add(days=1).day, sys.prefix]

        @task.virtualenv(requirements=["twabsent"], index_urls=[])
        def unmet():
            pass

        task(task_id="set")(lambda: Variable.set("for_the_venv", "seen"))() >> inside()
        unmet()
    run = dag.test(logical_date=DATE)
    *seen, prefix = pulled(run, "inside")
    assert seen == ["seen", 6]
    assert not os.path.exists(prefix)
    assert states(run)["unmet"] == "failed"


def test_what_crosses_to_a_python_with_no_packages(bare, capfd):
    with DAG("d", params={"rows": 5}) as dag:

        @task.external_python(bare, string_args=["a", 1], env_vars={"COLOUR": "red"})
        def crosses(squares: "Undefined", dag_run, logical_date, **context):  # noqa: F821
            import os

            text = """two
  lines"""
            given = [squares, dag_run.conf, logical_date.isoformat(), context["ds"], context["params"]["rows"]]
            return [*given, virtualenv_string_args, os.environ["COLOUR"], text]  # noqa: F821

        @task.external_python(python=bare, skip_on_exit_code=7)
        def exits(code):
            if code:
                raise SystemExit(code)
            raise KeyError("no such column")

        @task.external_python(python=bare)
        async def awaited():
            return "awaited"

        crosses(task(task_id="square")(lambda n: n * n).expand(n=[2, 3]))
        exits.override(task_id="skips")(7)
        exits.override(task_id="raises")(0)
        awaited()
        operators.ExternalPythonOperator(task_id="relative", python="python", python_callable=answer)
    run = dag.test(logical_date=DATE, run_conf={"rows": 6})
    expected = [[4, 9], {"rows": 6}, DATE.isoformat(), "2024-03-05", 6, ["a", "1"], "red", "two\n  lines"]
    assert pulled(run, "crosses") == expected
    assert pulled(run, "awaited") == "awaited"
    assert [states(run)[name] for name in ("skips", "raises", "relative")] == ["skipped", "failed", "failed"]
    assert "exited with code 1. KeyError: 'no such column'" in "".join(capfd.readouterr())


def choose():
    return "left"


@pytest.mark.parametrize(
    "make",
    [
        lambda python: task.branch_external_python(choose, python=python, expect_airflow=False)(),
        lambda python: task.branch_virtualenv(choose, expect_airflow=False)(),
        lambda python: operators.BranchExternalPythonOperator(task_id="choose", python=python, python_callable=choose),
        lambda python: operators.BranchPythonVirtualenvOperator(task_id="choose", python_callable=choose),
    ],
)
def test_branches(bare, make):
    with DAG("d") as dag:
        make(bare) >> [EmptyOperator(task_id="left"), EmptyOperator(task_id="right")]
    assert states(dag.test()) == {"choose": "success", "left": "success", "right": "skipped"}


@pytest.mark.parametrize("serializer", ["cloudpickle", "dill"])
def test_other_serializers_carry_functions(serializer):
    def apply(function, logical_date):
        return function(logical_date.day)

    with DAG("d") as dag:
        task.external_python(apply, python=sys.executable, serializer=serializer, expect_airflow=False)(lambda n: n + 1)
    assert pulled(dag.test(logical_date=DATE), "apply") == 6


def test_on_a_server_helpers_import_secrets_are_masked_and_the_function_is_stopped_with_its_task(server):
    server.api("POST", "/variables", {"key": "isolated_password", "value": "hunter2-secret"})
    server.write("dags/isolated_helper.py", "WORD = 'helped'")
    run = server.run(
        "isolated",
        """
        import sys
        from datetime import timedelta
        from airflow.sdk import DAG, task

        def shout(word):
            return word.upper()

        with DAG("isolated"):
            @task.external_python(python=sys.executable, serializer="cloudpickle")
            def reads(function):
                from airflow.sdk import Variable
                from isolated_helper import WORD

                print("it is", Variable.get("isolated_password"))
                return function(WORD)

            @task.external_python(python=sys.executable, execution_timeout=timedelta(seconds=0.5))
            def hangs():
                import time

                time.sleep(3600)

            reads(shout), hangs()
        """,
    )
    assert run.xcom("reads") == "HELPED"
    assert "it is ***" in run.log("reads")
    assert "AirflowTaskTimeout" in run.log("hangs")
