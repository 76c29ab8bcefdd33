"""One real `tradewind standalone` that holds the DAGs in dags/, with Connections to services on loopback."""

import json
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from acceptance.engine import scratch_postgres, wait_for
from integration.live.services import Emulators, program, web_server
from tests.support.server import ENDED, Server

HERE = Path(__file__).parent
PASSWORD = "spoke-and-chain"
collect_ignore = ["dags", "backend_dags", "team_tests"]


class Live(Server):
    def __init__(self, dags, settings, env):
        settings = {"core.test_connection": "Enabled", "core.dagbag_import_timeout": 120} | settings
        super().__init__(settings, env=env)
        shutil.copytree(HERE / dags, self.dags, dirs_exist_ok=True)

    def begin(self, dag_id, logical_date="2026-03-02T00:00:00Z"):
        def is_listed():
            assert not (errors := self.import_errors()), "\n".join(errors.values())
            return self.status("GET", f"/dags/{dag_id}") == 200

        wait_for(f"DAG {dag_id}", is_listed, 100, 0.1)
        return self.trigger(dag_id, logical_date)

    def finish(self, run, **exceptions):
        """Wait for the run. Every task must succeed, apart from those given with their states."""
        wait_for(f"the end of {run.path}", lambda: run.state in ENDED, 110, 0.1)
        tasks = run.tasks()
        others = {name: row["state"] for name, row in tasks.items() if row["state"] != "success"}
        failed = [row for name, row in tasks.items() if row["state"] == "failed" and name not in exceptions]
        logs = [run.log(row["task_id"], row["try_number"], row["map_index"])[-5000:] for row in failed]
        assert others == exceptions, "\n\n".join(logs)
        return run

    def execute(self, dag_id, **exceptions):
        return self.finish(self.begin(dag_id), **exceptions)


@pytest.fixture(scope="session")
def emulators(tmp_path_factory):
    with Emulators(tmp_path_factory.mktemp("emulators")) as started:
        started.start()
        yield started


@pytest.fixture(scope="session")
def warehouse():
    with scratch_postgres() as url:
        place = {"host": "127.0.0.1", "port": urlsplit(url).port, "schema": "postgres"}
        yield {"conn_type": "postgres", "login": "postgres", "password": PASSWORD, **place}


@pytest.fixture(scope="session")
def live(emulators, warehouse):
    env = {
        "DBT": program("dbt", "dbt"),
        "STORAGE_EMULATOR_HOST": emulators.url("gcs"),
        "BIGQUERY_EMULATOR_HOST": emulators.url("bigquery"),
    }
    with web_server() as web, Live("dags", {"core.airflow_version": "2.11"}, env) as server:
        local = {"host": "127.0.0.1"}
        plain_mail = {"disable_ssl": True, "disable_tls": True, "from_email": "bikes@example.com"}
        connections = {
            "warehouse": warehouse,
            "web": local | {"conn_type": "http", "port": web, "login": "ada", "password": PASSWORD},
            "smtp_default": local | {"conn_type": "smtp", "port": emulators.ports["smtp"], "extra": plain_mail},
            "aws_default": {"conn_type": "aws", "extra": {"endpoint_url": emulators.url("aws")}},
            "google_cloud_default": {
                "conn_type": "google_cloud_platform",
                "extra": {"is_anonymous": True, "project": "cycles"},
            },
        }
        # Google's asynchronous client wants a file of credentials, though it sends none to an emulator.
        dummy = {"type": "authorized_user", "token_uri": emulators.url("gcs")}
        server.env["CLOUDSDK_CONFIG"] = str(server.home)
        server.write("application_default_credentials.json", json.dumps(dummy))
        server.write("connections.json", json.dumps(connections))
        for command in ("connections import connections.json", "variables set project cycles", "pools set loads 2 bq"):
            server.cli(*command.split()).check_returncode()
        server.start()
        emulators.wait()
        yield server
