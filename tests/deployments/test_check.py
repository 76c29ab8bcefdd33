import json
import os
import subprocess
import textwrap

import pytest

from tests.support.server import PROGRAM

NEW = "from airflow.sdk import DAG, Connection, Variable, task\n"
FILES = {
    "dags/fine.py": NEW + """
        from shared import NAME
        from team_operators import Mine
        with DAG(NAME, schedule="@daily"):
            @task.virtualenv
            def elsewhere():
                import absent_package
            @task
            def optional():
                "Not `airflow db clean`."
                try:
                    import absent_package
                except ImportError:
                    pass
            elsewhere() >> optional() >> Mine(task_id="mine")
    """,
    "dags/shared.py": "NAME = 'fine'",
    "plugins/team_operators.py": "from airflow.sdk import BaseOperator\nclass Mine(BaseOperator): pass",
    "dags/providers.py": NEW + """
        from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
        from airflow.providers.snowflake.hooks.snowflake import SnowflakeHook
        from include.sql import QUERY
    """,
    "include/sql.py": "QUERY = ''",
    "dags/later.py": NEW + """
        from airflow import settings
        with DAG("later"):
            @task
            def tidy():
                import absent_package
                from airflow.www.app import create_app
                settings.Session().query("x")
            tidy()
    """,
    "dags/subdag.py": """
        from airflow import DAG
        from airflow.operators.subdag import SubDagOperator
        with DAG("parent"):
            SubDagOperator(task_id="child", subdag=None)
    """,
    "dags/needs.py": NEW + """
        with DAG("needs", tags=[Variable.get("team", "data"), Variable.get("given"), Connection.get("dwh").host]):
            for n in range(int(Variable.get("shards"))):
                task(print, task_id=f"shard_{n}")()
    """,
    "dags/needs_json.py": NEW + "Variable.get('config', deserialize_json=True)['bucket']",
    "dags/unsettled.py": """
        import datetime
        from airflow import DAG
        dag = DAG("unsettled", schedule="@daily", start_date=datetime.datetime(2024, 1, 1))
    """,
    "dags/twin.py": NEW + "dag = DAG('fine')",
    "dags/warned.py": NEW + """
        with DAG("warned"):
            task.bash(lambda: "cd /tmp && airflow tasks clear other -y", task_id="a")()
    """,
    "dags/exits.py": NEW + "import os\nos._exit(3)",
    "dags/syntax.py": NEW + "def (",
    "dags/old/ignored.py": NEW + "1 / 0",
    "dags/.airflowignore": "old",
    "plugins/broken.py": "from airflow.plugins_manager import AirflowPlugin\n1 / 0",
}  # fmt: skip


def lay_out(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(NEW * text.startswith(NEW) + textwrap.dedent(text.removeprefix(NEW)).lstrip("\n"))


def check(top, *arguments):
    environment = os.environ | {"TRADEWIND_HOME": f"{top}/home", "AIRFLOW_VAR_GIVEN": "yes"}
    return subprocess.run([PROGRAM, "check", *arguments], cwd=top, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    lay_out(top := tmp_path_factory.mktemp("repository"), FILES)
    done = check(top, ".", "-o", "json")
    assert (done.returncode, done.stderr, (top / "home").exists()) == (1, "", False)
    return {os.path.basename(file["path"]).removesuffix(".py"): file for file in json.loads(done.stdout)["files"]}


def found(file, *fields):
    return [tuple(finding[name] for name in fields) for finding in file["findings"]]


def test_which_files_load(files):
    assert {name for name in files if files[name]["loads"]} == {"fine", "later", "needs", "unsettled", "twin", "warned"}
    failing = {"providers", "subdag", "needs_json", "exits", "syntax", "broken"}
    assert {name for name in files if not files[name]["loads"]} == failing


def test_what_runs_elsewhere_or_is_optional_is_no_finding(files):
    (dag,) = files["fine"]["dags"]
    assert (files["fine"]["findings"], dag["tasks"], dag["airflow_version"], dag["dates_are_settled"]) == (
        [],
        3,
        3,
        True,
    )


def test_every_missing_package_is_named_at_once(files):
    *providers, (_, remedy) = found(files["providers"], "line", "remedy")
    assert providers == [
        (2, "tradewind providers install cncf-kubernetes"),
        (3, "tradewind providers install snowflake"),
    ]
    assert remedy.endswith("to PYTHONPATH.")


def test_what_would_fail_only_in_a_task(files):
    assert found(files["later"], "line", "kind") == [(6, "missing_package"), (7, "unsupported"), (8, "unsupported")]
    assert ("unsupported", "Use a TaskGroup.") in found(files["subdag"], "kind", "remedy")
    assert found(files["warned"], "message", "is_error") == [("a task cannot run `airflow tasks clear`", False)]


def test_variables_and_connections_that_parsing_needs(files):
    needs = files["needs"]
    assert {one["name"]: one["is_missing"] for one in needs["variables"]} == {
        "team": False,
        "given": False,
        "shards": True,
    }
    assert (needs["connections"], needs["findings"]) == ([{"name": "dwh", "is_missing": True}], [])
    assert "stand-in" in files["needs_json"]["findings"][0]["remedy"]


def test_other_faults(files):
    assert found(files["unsettled"], "kind") == [("dates",)]
    assert "'fine' is already defined in" in files["twin"]["findings"][0]["message"]
    assert found(files["syntax"], "line", "message") == [(2, "SyntaxError: invalid syntax")]
    assert "exited with code 3" in files["exits"]["findings"][0]["message"]
    assert found(files["broken"], "line", "message") == [(2, "ZeroDivisionError: division by zero")]


def test_text_and_exit_codes(tmp_path):
    assert (check(tmp_path, ".").returncode, check(tmp_path, "absent").returncode) == (2, 2)
    lay_out(tmp_path, {name: FILES[name] for name in ("dags/unsettled.py", "dags/warned.py")})
    (tmp_path / "airflow.cfg").write_text("[core]\ndags_folder = /opt/airflow/dags\nairflow_version = 2")
    done = check(tmp_path, "dags")
    assert (done.returncode, done.stdout.splitlines()[:2]) == (
        0,
        ["ok    dags/unsettled.py: unsettled", "warn  dags/warned.py: warned"],
    )
    assert check(tmp_path, "dags", "--strict").returncode == 1
