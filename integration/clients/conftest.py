"""Run these with `scripts/test-clients`."""

import contextlib
import threading
from pathlib import Path

import pytest
import yaml

from integration.clients.referee import Referee
from tests.support.server import Server

DOCUMENTS = {
    "v2": "apache-airflow-core-3.4.1/airflow/api_fastapi/core_api/openapi/v2-rest-api-generated.yaml",
    "v1": "apache-airflow-2.11.0/airflow/api_connexion/openapi/v1.yaml",
}


@pytest.fixture(scope="session")
def documents(envs):
    return {name: yaml.load((envs / path).read_bytes(), yaml.CSafeLoader) for name, path in DOCUMENTS.items()}


@pytest.fixture
def start():
    """Starts a server on `estate.py`, in which the run `first` of `shop` has succeeded."""
    with contextlib.ExitStack() as stack:

        def started(settings=None, **options):
            server = stack.enter_context(Server({"api.expose_config": True} | (settings or {}), **options))
            server.write("dags/estate.py", Path(__file__).with_name("estate.py").read_text())
            server.write("dags/broken.py", "import airflow, no_such_dag_module")
            server.write("plugins/sample.py", "from airflow.plugins_manager import AirflowPlugin as P\n" + PLUGIN)
            server.start()
            server.wait_for_dag("shop")
            assert server.trigger("shop", dag_run_id="first").wait().state == "success"
            return server

        yield started


PLUGIN = "class SamplePlugin(P):\n    name = 'sample'\n    macros = [len]\n"


@pytest.fixture
def server(start):
    return start({"core.test_connection": "Enabled"})


@pytest.fixture
def referee(server, documents):
    """Clients call its `url`. The test fails if any reply departs from Airflow's documents."""
    with Referee(server.http.base_url, documents.values()) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        yield proxy
        proxy.shutdown()
    assert not proxy.faults, "\n".join(proxy.faults)
    assert proxy.succeeded
