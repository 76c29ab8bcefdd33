"""The routes that need real processes."""

import json

import pytest

from tests.support.server import Server, until

DAG = """
import os, time
from airflow.sdk import Asset, dag, task

orders = Asset("orders")

@task(outlets=[orders])
def count(asset_state_store=None):
    while not os.path.exists(os.environ["SCRATCH"] + "/go"):
        time.sleep(0.02)
    asset_state_store.set("seen", asset_state_store[orders].get("seen", 0) + 1)
    return asset_state_store.get("seen")

@task
def double(n):
    return 2 * n

@dag
def counter():
    double.expand(n=[1, 2])
    return count()

counter()
"""
PLUGIN = """
from airflow.plugins_manager import AirflowPlugin

def shout(text):
    return text.upper()

class Loud(AirflowPlugin):
    name = "loud"
    macros = [shout]
"""


@pytest.fixture(scope="module")
def live():
    server = Server({"core.test_connection": "Enabled"})
    server.write("plugins/loud.py", PLUGIN)
    server.write("plugins/broken.py", "Plugin = 1 / 0")
    server.write("dags/counter.py", DAG)
    with server:
        server.start()
        server.wait_for_dag("counter")
        yield server


def test_waiting_holds_no_thread_and_ends_with_the_results(live):
    store = f"/assets/{live.api('GET', '/assets')['assets'][0]['id']}/state-store/seen"
    live.api("PUT", store, {"value": 41})
    path = f"/api/v2{live.trigger('counter').path}/wait"
    # More than there are threads for reading.
    waits = [live.http.send(live.http.build_request("GET", f"{path}?interval=0.2"), stream=True) for _ in range(40)]
    assert live.status("GET", "/dags") == 200
    (live.scratch / "go").touch()
    for wait in waits:
        first, *_, last = map(json.loads, wait.iter_lines())
        assert (first.keys(), last) == ({"state"}, {"state": "success", "results": {"count": 42}})
    assert live.http.get(path, params={"result": "double"}).json()["results"] == {"double": [2, 4]}
    assert live.api("GET", store)["last_updated_by"]["task_id"] == "count"


def test_plugins(live):
    [plugin] = live.api("GET", "/plugins")["plugins"]
    assert (plugin["name"], plugin["macros"], plugin["source"]) == ("loud", ["shout"], "$PLUGINS_FOLDER/loud.py")
    [failure] = live.api("GET", "/plugins/importErrors")["import_errors"]
    assert (failure["source"], "ZeroDivisionError" in failure["error"]) == ("broken.py", True)


@pytest.mark.parametrize(("path", "state"), [("/", "success"), ("/no/such/folder", "failed")])
def test_a_connection_is_stored_only_if_its_background_test_passes(live, path, state):
    body = {"connection_id": state, "conn_type": "fs", "extra": json.dumps({"path": path}), "commit_on_success": True}
    header = {"Airflow-Connection-Test-Token": live.api("POST", "/connections/enqueue-test", body)["token"]}

    def status():
        return live.http.get("/api/v2/connections/enqueue-test", headers=header).json()

    until("the test to end", lambda: status()["state"] != "running")
    assert status()["state"] == state, status()
    assert live.status("GET", f"/connections/{state}") == (200 if state == "success" else 404)
    assert live.status("GET", "/connections/enqueue-test") == 404
