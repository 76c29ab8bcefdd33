"""Every route that changes something is called so that it does, and must say who did it."""

import contextlib
import inspect
import re
import sqlite3
from datetime import UTC, datetime
from typing import get_origin

import msgspec
import pytest

from tests.access.conftest import Client, add_user
from tests.access.test_walk import line_of, paths_of
from tests.api.conftest import SHOP
from tradewind.api.app import all_routes
from tradewind.model.assets import AssetDef, AssetsAll
from tradewind.model.dag import DagDef, TaskDef
from tradewind.model.runs import Deferred, Question
from tradewind.operations import runs, users
from tradewind.rules import attempts
from tradewind.schedules import CronTrigger

# These change nothing, or only what their caller sees.
UNAUDITED = r".*(/list|/dry_run|favorite|/clearPartitions|/connections/(enqueue-)?test)$"
ORDERS = AssetDef("orders", "orders")
# A body gets each of these fields that it takes.
FIELDS = {
    "asset_id": 1, "dataset_uri": "orders", "is_paused": True, "state": "failed", "new_state": "success",
    "dry_run": False, "only_failed": False, "value": "new", "slots": 7, "conn_type": "x", "max_active_runs": 2,
    "dag_id": "fresh", "from_date": "2024-01-01", "to_date": "2024-01-02", "chosen_options": ["yes"],
    "roles": ["Op"], "current_password": "pw", "new_password": "long enough", "dag_runs": [{"dag_run_id": "r"}],
}  # fmt: skip
NAMES = ("key", "name", "connection_id", "username")
# For the routes that need more than that, by the end of their path.
MORE = {
    "/token": {"username": "actor", "password": "pw"},
    "/token/cli": {"username": "actor", "password": "pw"},
    "/login": {"username": "actor", "password": "pw"},
    "/keys": {"username": "actor"},
    "/dagRuns": {"logical_date": None},
    "/holds": {"reason": "r"},
    "/setNote": {"note": "n"},
    "/updateTaskInstancesState": {"task_id": "a", "dag_run_id": "r"},
}
ENTITIES = {
    "bulk": {"dag_id": "shop", "is_paused": True},
    "dagRuns": {"dag_run_id": "r", "note": "n"},
    "taskInstances": {"task_id": "a", "note": "n"},
    "connections": {"connection_id": "k", "conn_type": "y"},
    "pools": {"name": "k", "slots": 9},
    "variables": {"key": "k", "value": "new"},
}


def body_for(route):
    if (parameter := inspect.signature(route.handler).parameters.get("body")) is None:
        return None
    fields = getattr(get_origin(parameter.annotation) or parameter.annotation, "__struct_encode_fields__", ())
    if "actions" in fields:
        return {"actions": [{"action": "update", "entities": [ENTITIES[route.path.rpartition("/")[2]]]}]}
    given = FIELDS | dict.fromkeys(NAMES, "another" if route.method == "POST" else "k")
    more = next((more for end, more in MORE.items() if route.path.endswith(end)), {})
    return {name: value for name, value in given.items() if name in fields} | more


@pytest.fixture
def places(api):
    """One of everything, and what a path calls it."""
    daily = {"schedule": CronTrigger("0 0 * * *"), "start_date": datetime(2024, 1, 1, tzinfo=UTC)}
    api.add_dag(DagDef(dag_id="fresh", tasks=(TaskDef(task_id="a", operator="Py", outlets=(ORDERS,)),), **daily))
    api.add_dag(msgspec.structs.replace(SHOP, dag_id="busy", **daily))
    api.add_dag(msgspec.structs.replace(SHOP, asset_condition=AssetsAll((ORDERS, AssetDef("never", "never")))))
    task = f"{api.trigger(date='2024-01-01T00:00:00Z')}/taskInstances/a"
    for method, path, body in [
        ("POST", "/backfills", {"dag_id": "busy", "from_date": "2024-01-01", "to_date": "2024-01-02"}),
        ("POST", "/assets/events", {"asset_id": 1}),
        ("POST", "/variables", {"key": "k", "value": "v"}),
        ("POST", "/connections", {"connection_id": "k", "conn_type": "y"}),
        ("POST", "/holds", {"dag_id": "busy", "reason": "r"}),
        ("POST", "/pools", {"name": "k", "slots": 1}),
        ("POST", f"{task}/xcomEntries", {"key": "k", "value": 1}),
        ("PUT", f"{task}/state-store/k", {"value": 1}),
        ("PUT", "/assets/1/state-store/k", {"value": 1}),
    ]:
        api.call(method, path, body)
    add_user(api.store, "k")
    api.set_instances({"dag_id": "shop", "task_id": "a"}, state="running", try_number=1)
    with api.store.write() as db:
        run, now = runs.load(db, runs.lock_one(db, "shop", "r")), datetime.now(UTC)
        asking = Deferred(until=Question(subject="Ship it?", options=("yes", "no")), method="go_on")
        attempts.finish(run, run.by_task["a"][-1], asking, now)
        runs.commit(db, [run], now)
    return {
        "dag_id": "shop", "dag_run_id": "r", "task_id": "a", "group_id": "g", "map_index": "-1", "asset_id": "1",
        "backfill_id": "1", "hold_id": "1", "file_token": api.read("/dags/shop")["file_token"],
        "key_id": api.post("/auth/keys", json={"name": "k"}).json()["key_id"],
    }  # fmt: skip


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_every_change_is_audited_with_its_actor(api, places, monkeypatch):
    monkeypatch.setattr(users, "hash_password", lambda password: "cheap")
    actor, wrong = add_user(api.store, "actor", "Admin"), []
    routes = [route for route in all_routes() if route.method != "GET" and route.need != "own"]
    with (
        contextlib.closing(sqlite3.connect(api.store.url.database)) as live,
        contextlib.closing(sqlite3.connect("")) as saved,
    ):
        live.execute("PRAGMA synchronous = OFF")
        live.backup(saved)
        for route in [route for route in routes if not re.match(UNAUDITED, line_of(route))]:
            saved.backup(live)
            if route.path.endswith("/unpause"):
                api.call("PUT", "/backfills/1/pause")
            if route.method == "DELETE" and route.path.endswith("{task_id}"):
                live.executescript("UPDATE dag_run SET state = 'failed'; UPDATE task_instance SET state = 'failed'")
            path = next(paths_of(route, "k", **{name: [value] for name, value in places.items()}))
            reply = (
                Client(api)
                .act_as(actor)
                .request(route.method, path, json=body_for(route), params={"dag_id_pattern": "~"})
            )
            if not (reply.is_success and live.execute("SELECT 1 FROM audit_event WHERE actor = 'actor'").fetchall()):
                wrong.append(f"{route.method} {route.path}: {reply.status_code} {reply.text[:200]}")
    assert not wrong, "\n".join(["Audit these or, if they failed, give them a body here:", *wrong])
