"""Tradewind against Airflow 3.4.1's OpenAPI document, operation by operation."""

import re
from pathlib import Path

import httpx

from integration.clients.referee import operations
from tests.api.test_manual import listed_operations, plain
from tests.support.server import until
from tradewind.api.app import all_routes
from tradewind.api.openapi import document

RUN = "/dags/shop/dagRuns/first"
TASK, MAPPED = f"{RUN}/taskInstances/group.extract", f"{RUN}/taskInstances/group.load"
ASKED = "/dags/approval/dagRuns/first/taskInstances/ask/-1/hitlDetails"
# No call of these can succeed.
REFUSED = {"clear_dag_run_partitions", "get_external_log_url"}


def body_fields(node, whole, seen=()):
    """The names at any depth."""
    if isinstance(node, list):
        return {name for each in node for name in body_fields(each, whole, seen)}
    if not isinstance(node, dict) or node.get("$ref") in seen:
        return set()
    if ref := node.get("$ref"):
        return body_fields(whole["components"]["schemas"][ref.rpartition("/")[2]], whole, (*seen, ref))
    return set(node.get("properties", ())) | body_fields(list(node.values()), whole, seen)


def test_every_parameter_and_body_field_is_taken(documents):
    theirs, ours = documents["v2"], document(all_routes())
    own = {(method, plain(path)): operation for (method, path), operation in operations(ours).items()}

    def taken(operation, whole):
        query = {each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"}
        return query | body_fields(operation.get("requestBody"), whole)

    missing = {
        operation["operationId"]: lacking
        for (method, path), operation in operations(theirs).items()
        if operation["operationId"] not in REFUSED
        and (lacking := taken(operation, theirs) - taken(own[method, plain(path)], ours))
    }
    # A log is always whole, and the others are about teams.
    assert missing == {"get_log": {"full_content"}, "create_asset_event": {"allow_global", "consumer_teams"}}


def test_the_manual_lists_every_operation(documents):
    theirs = {(method, plain(path)) for method, path in operations(documents["v2"])}
    assert listed_operations().keys() == theirs
    assert len(theirs) == 134


def test_every_operation_succeeds_with_a_reply_that_airflow_could_give(server, referee, documents):
    http = httpx.Client(base_url=f"{referee.url}/api/v2", headers=server.http.headers, trust_env=False, timeout=60)

    def call(method, path, body=None, **options):
        reply = http.request(method, path, json=body, **options)
        assert not reply.is_error, f"{method} {path}: {reply.text}"
        return reply.json() if reply.headers.get("content-type") == "application/json" else None

    def bulk(path, entity):
        assert call("PATCH", path, {"actions": [{"action": "update", "entities": [entity]}]})["update"]["success"]

    asset = f"/assets/{call('GET', '/assets?uri_pattern=orders')['assets'][0]['id']}"
    event = {"asset_id": int(asset.rpartition("/")[2]), "extra": {"n": 1}}
    call("POST", "/dags/approval/dagRuns", {"dag_run_id": "first", "logical_date": None})
    until("the question", lambda: server.status("GET", ASKED) == 200)
    for path in (ASKED, f"{ASKED}/tries/1", "/dags/~/dagRuns/~/hitlDetails"):
        call("GET", path)
    call("PATCH", ASKED, {"chosen_options": ["yes"]})

    resources = {
        "/variables": {"key": "v", "value": "1"},
        "/pools": {"name": "v", "slots": 1},
        "/connections": {"connection_id": "v", "conn_type": "fs"},
    }
    for path, body in resources.items():
        call("POST", path, body)
        call("PATCH", f"{path}/v", {"slots": 2} if path == "/pools" else body)
        bulk(path, body)
    call("POST", "/connections/defaults")
    assert call("POST", "/connections/test", {"connection_id": "fs_default"})["status"]
    token = call("POST", "/connections/enqueue-test", resources["/connections"])["token"]
    call("POST", f"{TASK}/xcomEntries", {"key": "v", "value": {"a": 1}})
    call("PATCH", f"{TASK}/xcomEntries/v", {"value": [2]})
    for store in (TASK, asset):
        call("PUT", f"{store}/state-store/v", {"value": 1})
    call("PATCH", f"{TASK}/state-store/v", {"value": 2})

    call("PATCH", "/dags/daily", {"is_paused": True})
    days = {"dag_id": "daily", "from_date": "2024-01-01T00:00:00Z", "to_date": "2024-02-20T00:00:00Z"}
    call("POST", "/backfills/dry_run", days)
    backfill = call("POST", "/backfills", days)["id"]
    for action in ("pause", "unpause", "cancel"):
        call("PUT", f"/backfills/{backfill}/{action}")
    server.write("dags/estate.py", Path(__file__).with_name("estate.py").read_text().replace('"sales"]', '"new"]'))
    until("a second version", lambda: server.status("GET", "/dags/shop/dagVersions/2") == 200)

    names = dict.fromkeys(["variable_key", "pool_name", "connection_id", "xcom_key", "key"], "v")
    names |= {"dag_id": "shop", "dag_run_id": "first", "task_id": "group.extract", "map_index": -1}
    names |= {"asset_id": event["asset_id"], "backfill_id": backfill, "bundle_name": "dags-folder"}
    names |= {"section": "core", "option": "parallelism"}
    names["import_error_id"] = call("GET", "/importErrors")["import_errors"][0]["import_error_id"]
    query = {"interval": 1, "base_version_number": 1, "target_version_number": 2}
    for (method, path), operation in operations(documents["v2"]).items():
        if method == "GET" and (method, path) not in referee.succeeded and "logout" not in path:
            own = names | ({"dag_id": "report"} if "queuedEvents" in path else {})
            own |= {"task_id": "group.load"} if "listMapped" in path else {}
            filled = re.sub(r"\{(\w+)\}", lambda match, own=own: str(own.get(match[1], 1)), path)
            if operation["operationId"] not in REFUSED:
                headers = {"Airflow-Connection-Test-Token": token}
                call("GET", filled.removeprefix("/api/v2"), params=query, headers=headers)

    call("PATCH", "/dags?dag_id_pattern=~", {"is_paused": True})
    bulk("/dags/bulk", {"dag_id": "report", "is_paused": False})
    call("PUT", f"/parseDagFile/{call('GET', '/dags/shop')['file_token']}")
    for path in ("/dags/shop/favorite", "/dags/shop/unfavorite"):
        call("POST", path)
    for path in ("/dags/~/dagRuns/list", "/dags/~/dagRuns/~/taskInstances/list", f"{asset}/materialize"):
        call("POST", path, {})
    for path in (TASK, f"{MAPPED}/0", f"{RUN}/taskGroupInstances/group"):
        call("PATCH", f"{path}/dry_run", {"new_state": "failed"})
        call("PATCH", path, {"note": "seen"})
    bulk(f"{RUN}/taskInstances", {"task_id": "group.extract", "note": "again"})
    bulk("/dags/shop/dagRuns", {"dag_run_id": "first", "note": "again"})
    for path in (f"{asset}/queuedEvents", "/dags/report/assets/queuedEvents", f"/dags/report{asset}/queuedEvents"):
        call("POST", "/assets/events", event)
        call("DELETE", path)
    for path in [*resources, f"{TASK}/xcomEntries", f"{TASK}/state-store", f"{asset}/state-store"]:
        call("DELETE", f"{path}/v")
    for path in (f"{TASK}/state-store", f"{asset}/state-store", f"{MAPPED}?map_index=1"):
        call("DELETE", path)
    for dry_run in (True, False):
        call("POST", f"{RUN}/clear", {"dry_run": dry_run})
        call("POST", "/dags/shop/clearDagRuns", {"dry_run": dry_run, "dag_runs": [{"dag_run_id": "first"}]})
        call("POST", "/dags/shop/clearTaskInstances", {"dry_run": dry_run, "only_failed": False})
    call("PATCH", RUN, {"state": "failed"})
    call("DELETE", RUN)
    call("DELETE", "/dags/report")
    call("GET", "/auth/logout")

    untried = {each["operationId"] for key, each in operations(documents["v2"]).items() if key not in referee.succeeded}
    assert untried == REFUSED
