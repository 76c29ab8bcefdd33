"""A fleet behind PgBouncer."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from acceptance.engine import free_port
from acceptance.fleet import Programs, is_listening
from integration.fleet.installation import Installation
from tests.support.server import until

DAG = """
from airflow.sdk import DAG, Variable, task

for name in "abcd":
    with DAG(name):
        @task
        def put(number, ti=None):
            Variable.set(f"{ti.dag_id}{number}", str(number))
            return int(Variable.get(f"{ti.dag_id}{number}"))

        @task
        def total(numbers):
            return sum(numbers)

        total(put.expand(number=list(range(10))))
"""


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_runs_finish(postgres, mode, request):
    url, port, folder = postgres.new_database(), free_port(), Path(tempfile.mkdtemp())
    request.addfinalizer(lambda: shutil.rmtree(folder))
    folder.chmod(0o755)
    server_port = url.rpartition(":")[2].partition("/")[0]
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={server_port} user=postgres\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        f"pool_mode = {mode}\ndefault_pool_size = {5 if mode == 'transaction' else 100}\n"
    )
    pooler = Programs(folder)
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    pooler.commands["pgbouncer"] = [program, *["--user", "nobody"] * (os.geteuid() == 0), "pgbouncer.ini"], {}
    pooler.start("pgbouncer")
    request.addfinalizer(pooler.close)
    until("PgBouncer", lambda: is_listening(port))

    env = {"TRADEWIND__DATABASE__DIRECT_URL": url} if mode == "transaction" else {}
    sizes = {"api_server": 1, "dag_processor": 1, "triggerer": 0, "worker": 0}
    with Installation(url.replace(f":{server_port}/", f":{port}/"), broker=None, env=env, **sizes) as fleet:
        fleet.database_url = url
        fleet.write("dags/all.py", DAG)
        fleet.wait_for_dag("d")
        runs = [fleet.trigger(name) for name in "abcd"]
        assert [run.wait().xcom("total") for run in runs] == [45] * 4
        assert not [name for name in fleet.fleet.components if "waits" in fleet.fleet.output(name)]
