import os
import subprocess
import sys
import textwrap
import zipfile

import pytest

from tests.support import databases
from tests.support.server import PROGRAM, Server, until
from tradewind.compat import bootstrap
from tradewind.config import load_settings

COMMANDS = r'''
import os
from airflow.sdk import DAG, conf, task
from airflow.providers.standard.operators.bash import BashOperator

with DAG("target"):
    task(lambda params: params, task_id="show")()

with DAG("commands"):
    for name, command in {
        "use": """set -e
            airflow variables set offset -1
            airflow dags trigger target -r from_bash -c '{"a": 1}' -o json
            echo $(airflow variables get offset) $(airflow tasks state commands use {{ run_id }})""",
        "own_name": "env -i PROGRAM variables set bare yes",
        "refused": "airflow config get-value database url || airflow db clean",
        "script": "$TRADEWIND_PYTHON $DAGS_FOLDER/script.py",
    }.items():
        BashOperator(task_id=name, bash_command=command)

    @task
    def spawn():
        import multiprocessing
        from work import read
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply(read, ["town"])

    @task
    def settings():
        print("it is", conf.get("smtp", "smtp_password"))
        seen = [name for name in os.environ if "DATABASE" in name]
        return [seen, *(conf.get("database", key, None) for key in ("url", "url_cmd")), os.environ["AIRFLOW_HOME"]]

    spawn(), settings()
'''.replace("PROGRAM", PROGRAM)
WORK = "from airflow.sdk import Variable\ndef read(key):\n    return Variable.get(key)"
SCRIPT = """
from tradewind import BaseHook, Variable
import work
assert work.Variable is Variable
print(BaseHook.get_connection("dwh").password, work.read("town"))
"""


@pytest.fixture(scope="module")
def deployed(request, tmp_path_factory):
    """On PostgreSQL where there is one, with the code in an AIRFLOW_HOME of its own."""
    theirs = tmp_path_factory.mktemp("airflow")
    (theirs / "dags").mkdir()
    for name, text in {"commands": COMMANDS, "work": WORK, "script": SCRIPT}.items():
        (theirs / f"dags/{name}.py").write_text(text)
    (theirs / "airflow.cfg").write_text(
        "[database]\nsql_alchemy_conn = sqlite:///{AIRFLOW_HOME}/airflow.db\n[smtp]\nsmtp_password_cmd = echo swordfish"
    )
    with Server() as server:
        on_postgres = "postgresql" in databases.AVAILABLE
        url = request.getfixturevalue("postgres").new_database() if on_postgres else f"sqlite:///{server.home}/other.db"
        server.env |= {"AIRFLOW_HOME": str(theirs), "TRADEWIND__DATABASE__URL_CMD": f"echo '{url}'"}
        server.env.pop("AIRFLOW__CORE__DAGS_FOLDER", None)
        server.start()
        server.api("POST", "/variables", {"key": "town", "value": "Oslo"})
        server.api("POST", "/connections", {"connection_id": "dwh", "conn_type": "generic", "password": "hunter22"})
        server.wait_for_dag("commands")
        server.theirs, server.finished = theirs, server.trigger("commands").wait()
        yield server


def test_the_airflow_command_acts_on_this_installation(deployed):
    assert deployed.finished.xcom("use") == "-1 running"
    (run,) = deployed.runs("target")
    assert (run.run_id, run.wait().xcom("show")) == ("from_bash", {"a": 1})
    assert deployed.api("GET", "/variables/bare")["value"] == "yes"
    assert not (deployed.home / "tradewind.db").exists()


def test_the_airflow_command_refuses_what_a_task_may_not_do(deployed):
    assert deployed.finished.states()["refused"] == "failed"
    assert "Error: The setting [database] url is not set" in deployed.finished.log("refused")
    assert "a task cannot run `airflow db clean`" in deployed.finished.log("refused")


def test_interpreters_that_tasks_start_have_the_names_the_link_and_the_masking(deployed):
    assert deployed.finished.xcom("spawn") == "Oslo"
    assert "*** Oslo" in deployed.finished.log("script")


def test_tasks_read_commands_values_masked_but_nothing_of_our_own_keys(deployed):
    assert deployed.finished.xcom("settings") == [[], None, None, str(deployed.theirs)]
    assert "it is ***" in deployed.finished.log("settings")
    assert sorted(os.listdir(deployed.theirs)) == ["airflow.cfg", "dags"]


ZIPPED = """
import importlib.resources, os, time
from airflow.sdk import DAG, task
from airflow.providers.standard.operators.bash import BashOperator
with DAG("zipped"):
    @task
    def wait():
        while not os.path.exists(os.environ["SCRATCH"] + "/go"):
            time.sleep(0.01)
    @task
    def read():
        from lib.deep import VERSION
        return [VERSION, (importlib.resources.files("lib") / "data.txt").read_text(), os.path.basename(__file__)]
    wait() >> [read(), BashOperator(task_id="template", bash_command="run.sh")]
"""


def pack(server, name, members):
    with zipfile.ZipFile(server.home / "draft", "w", zipfile.ZIP_DEFLATED) as archive:
        for member, text in members.items():
            archive.writestr(member, text)
    (server.home / "draft").replace(server.theirs / "dags" / name)


def test_a_zipped_dag_runs_from_its_snapshot(deployed):
    def release(number):
        members = {"flow.py": ZIPPED, "lib/__init__.py": "", "lib/deep.py": f"VERSION = {number}"}
        pack(deployed, "release.zip", members | {"lib/data.txt": f"data {number}", "run.sh": f"echo script {number}"})

    release(1)
    deployed.wait_for_dag("zipped")
    run = deployed.trigger("zipped").wait_task("wait", "running")
    release(2)
    until("the new version", lambda: deployed.api("GET", "/dags/zipped/dagVersions")["total_entries"] == 2)
    (deployed.scratch / "go").touch()
    assert (run.wait().xcom("read"), run.xcom("template")) == ([1, "data 1", "flow.py"], "script 1")
    assert deployed.trigger("zipped").wait().xcom("read") == [2, "data 2", "flow.py"]


def test_a_zips_own_version_of_an_installed_package_goes_first(deployed):
    text = (
        "import dill\nfrom airflow.sdk import DAG, task\nwith DAG('vendor'):\n    task(lambda: dill.OWN, task_id='a')()"
    )
    pack(deployed, "vendor.zip", {"vendor.py": text, "dill/__init__.py": "OWN = 1"})
    deployed.wait_for_dag("vendor")
    assert deployed.trigger("vendor").wait().xcom("a") == 1


def test_a_zip_of_data_is_left_alone_and_a_broken_one_names_its_member(deployed):
    pack(deployed, "data.zip", {"airflow_dag.csv": "a,b"})
    pack(deployed, "bomb.zip", {"big.py": "#" * (17 << 20)})
    pack(deployed, "broken.zip", {"a.py": "# an airflow dag\n1 / 0"})
    errors = until("the errors", lambda: len(found := deployed.import_errors()) > 1 and found)
    assert errors.keys() == {"bomb.zip", "broken.zip"}
    assert 'broken.zip/a.py", line 2' in errors["broken.zip"]
    assert "big.py is over 16 MiB unpacked" in errors["bomb.zip"]


def test_other_pythons_and_a_users_sitecustomize_are_undisturbed(tmp_path):
    (tmp_path / "own/airflow").mkdir(parents=True)
    (tmp_path / "own/airflow/__init__.py").write_text("__version__ = 'the real one'")
    (tmp_path / "own/sitecustomize.py").write_text("MINE = True")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "other"], check=True)
    environment = bootstrap.environment(load_settings(), {"PYTHONPATH": f"{tmp_path}/own"})
    code = textwrap.dedent("""
        import sys, sitecustomize
        untouched = "tradewind" not in sys.modules
        import airflow
        print(sitecustomize.MINE, untouched, airflow.__version__ == "the real one")
    """)
    said = [
        subprocess.run([python, "-c", code], env=environment, capture_output=True, text=True)
        for python in (tmp_path / "other/bin/python", sys.executable)
    ]
    assert [(one.stdout, one.stderr) for one in said] == [("True True True\n", ""), ("True True False\n", "")]


def test_a_composer_bucket_has_code_in_dags_and_plugins_and_live_files_in_data(new_server):
    server = new_server()
    del server.env["AIRFLOW__CORE__DAGS_FOLDER"]
    server.env["AIRFLOW_HOME"] = str(server.home / "gcs")
    server.write("gcs/plugins/house_rules.py", "SEPARATOR = ';'")
    server.write("gcs/data/not_a_dag.py", "raise RuntimeError('an airflow DAG file must not be looked for here')")
    server.write(
        "gcs/dags/bucket.py",
        """
        import os
        from pathlib import Path
        from airflow.sdk import DAG, task
        from house_rules import SEPARATOR
        with DAG("bucket"):
            @task
            def read():
                return Path(os.environ["DAGS_FOLDER"], "../data/orders.csv").read_text().split(SEPARATOR)
            read()
        """,
    )
    server.start()
    server.wait_for_dag("bucket")
    server.write("gcs/data/orders.csv", "a;b")
    assert (server.trigger("bucket").wait().xcom("read"), server.import_errors()) == (["a", "b"], {})
