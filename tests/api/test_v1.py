import ast

import pytest

from tradewind.model.assets import AssetDef
from tradewind.model.dag import DagDef

DATE, RUN = "2026-01-02T00:00:00+00:00", "/dags/shop/dagRuns/r"


@pytest.fixture
def v1(api):
    def call(method, path, body=None, expect=200, **params):
        reply = api.request(method, f"/api/v1{path}", json=body, params=params, headers={"Accept": "application/json"})
        assert reply.status_code == expect, reply.text
        return reply.content and reply.json()

    return call


def test_runs_are_triggered_found_marked_and_cleared_by_execution_date(api, v1):
    assert v1("POST", "/dags/shop/dagRuns", {})["dag_run_id"].startswith("manual__20")
    run = v1("POST", "/dags/shop/dagRuns", {"dag_run_id": "r", "execution_date": DATE})
    assert (run["logical_date"], run["execution_date"], run["external_trigger"]) == (DATE, DATE, True)
    assert v1("GET", "/dags/~/dagRuns", execution_date_lte=DATE)["dag_runs"] == [run]
    query = {"order_by": "execution_date", "page_limit": 1, "states": ["queued"]}
    assert v1("POST", "/dags/~/dagRuns/list", query) == {"dag_runs": [run], "total_entries": 2}
    mark = {"task_id": "m", "execution_date": DATE, "new_state": "failed", "include_downstream": True}
    assert len(v1("POST", "/dags/shop/updateTaskInstancesState", mark)["task_instances"]) == 3
    assert v1("GET", f"{RUN}/taskInstances", state="failed")["total_entries"] == 0
    v1("PATCH", f"{RUN}/taskInstances/m/1", {"new_state": "failed", "dry_run": False})
    assert v1("GET", f"{RUN}/taskInstances/m/1")["state"] == "failed"
    cleared = v1("POST", "/dags/shop/clearTaskInstances", {"dry_run": False, "include_subdags": True})
    assert cleared["task_instances"] == [{"task_id": "m", "dag_id": "shop", "dag_run_id": "r", "execution_date": DATE}]
    log = v1("GET", f"{RUN}/taskInstances/a/logs/0")
    assert ast.literal_eval(log["content"]) == [("", "")]


def test_refusals_have_the_old_shape(api, v1):
    problem = v1("POST", "/dags/shop/dagRuns", {"confs": {}}, 400)
    assert (problem["status"], problem["title"], "confs" in problem["detail"]) == (400, "Bad Request", True)
    assert v1("GET", "/dags/none", expect=404)["title"] == "Not Found"


def test_dataset_events_and_partial_changes(api, v1):
    api.add_dag(DagDef(dag_id="taker", asset_condition=AssetDef("s3://lake", "s3://lake/")))
    event = v1("POST", "/datasets/events", {"dataset_uri": "s3://lake", "extra": {"n": 1}})
    assert v1("GET", "/datasets/events", dataset_id=event["dataset_id"])["dataset_events"] == [event]
    assert api.read("/dags/taker/assets/queuedEvents")["total_entries"] == 1
    v1("POST", "/datasets/events", {"dataset_uri": "s3://sea"}, 404)
    v1("POST", "/connections", {"connection_id": "db", "conn_type": "pg", "password": "pw"})
    changed = v1("PATCH", "/connections/db", {"host": "h"})
    assert (changed["conn_type"], changed["host"], "password" in changed) == ("pg", "h", False)
    assert v1("PATCH", "/dags/shop", {"is_paused": True}, update_mask="is_paused")["is_paused"]
