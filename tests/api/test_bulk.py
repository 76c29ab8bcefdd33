import msgspec
import pytest

from tests.api.conftest import SHOP
from tradewind.model.dag import TaskDef
from tradewind.operations import connections, variables


def bulk(api, path, action, *entities, **options):
    return api.call("PATCH", path, {"actions": [{"action": action, "entities": entities, **options}]})[action]


def statuses(result):
    return [error["status_code"] for error in result["errors"]]


def states(api, run):
    return {(i["task_id"], i["map_index"]): i["state"] for i in api.read(f"{run}/taskInstances")["task_instances"]}


@pytest.mark.parametrize(
    ("path", "make"),
    [
        ("/variables", lambda name, text: {"key": name, "value": "1", "description": text}),
        ("/pools", lambda name, text: {"name": name, "slots": 1, "description": text}),
        ("/connections", lambda name, text: {"connection_id": name, "conn_type": "http", "description": text}),
    ],
)
def test_an_action_is_done_whole_or_not_at_all(api, path, make):
    def described(name):
        return api.read(f"{path}/{name}", expect=(200, 404)).get("description")

    assert bulk(api, path, "create", make("a", "first")) == {"success": ["a"], "errors": []}
    events = api.read("/eventLogs")["total_entries"]
    refused = bulk(api, path, "create", make("b", "new"), make("a", "second"))
    assert (refused["success"], statuses(refused), described("b")) == ([], [409], None)
    assert api.read("/eventLogs")["total_entries"] == events
    assert bulk(api, path, "create", make("b", "new"), make("a", "x"), action_on_existence="skip")["success"] == ["b"]
    assert described("a") == "first"
    bulk(api, path, "create", make("a", "second"), action_on_existence="overwrite")
    assert statuses(bulk(api, path, "update", make("a", "third"), make("c", "x"))) == [404]
    assert described("a") == "second"
    actions = [
        {"action": "update", "entities": [make("a", "third"), make("c", "x")], "action_on_non_existence": "skip"},
        {"action": "delete", "entities": ["a", "c"]},
        {"action": "delete", "entities": ["b", make("b", "")]},
    ]
    done = api.call("PATCH", path, {"actions": actions})
    assert (done["update"]["success"], done["delete"]["success"], statuses(done["delete"])) == (["a"], ["b"], [404])
    assert (described("a"), described("b")) == ("third", None)
    api.call("PATCH", path, {"actions": [{"action": "create", "entities": [make("n", "\0")]}]}, 422)
    api.call("PATCH", path, {"actions": [{"action": "delete", "entities": ["a"] * 10_001}]}, 413)


def test_importing_an_export_keeps_the_secrets_that_it_hid(api):
    api.call("POST", "/variables", {"key": "api_key", "value": "k3y"})
    api.call("POST", "/connections", {"connection_id": "db", "conn_type": "pg", "password": "pw", "host": "old"})
    bulk(api, "/variables", "create", {"key": "api_key", "value": "***"}, action_on_existence="overwrite")
    shown = {"connection_id": "db", "conn_type": "pg", "password": "***"}
    bulk(api, "/connections", "create", shown, action_on_existence="overwrite")
    with api.store.read() as db:
        stored = connections.get(db, "db")
        assert (variables.get(db, "api_key"), stored.password, stored.host) == ("k3y", "pw", None)


def test_dags_and_runs(api):
    one, two = api.trigger("one"), api.trigger("two")
    assert bulk(api, "/dags/bulk", "update", {"dag_id": "shop", "is_paused": True})["success"] == ["shop"]
    assert api.read("/dags/shop")["is_paused"]
    assert statuses(bulk(api, "/dags/bulk", "delete", "shop")) == [405]
    assert statuses(bulk(api, "/dags/~/dagRuns", "delete", "one")) == [400]
    failed = {"dag_id": "shop", "dag_run_id": "one", "state": "failed", "note": "n"}
    assert bulk(api, "/dags/~/dagRuns", "update", failed)["success"] == ["shop.one"]
    assert (api.read(one)["state"], api.read(one)["note"]) == ("failed", "n")
    named = {"dag_runs": [{"dag_run_id": "one"}, {"dag_run_id": "two"}]}
    assert api.call("POST", "/dags/shop/clearDagRuns", named)["total_entries"] == 8
    api.call("POST", "/dags/shop/clearDagRuns", {"dag_runs": [failed, {"dag_run_id": "no"}], "dry_run": False}, 404)
    assert api.read(one)["state"] == "failed"
    cleared = api.call("POST", "/dags/shop/clearDagRuns", named | {"dry_run": False})
    assert [run["state"] for run in cleared["dag_runs"]] == ["queued", "queued"]
    api.call("POST", "/dags/shop/clearDagRuns", named | {"partition_key": "k"}, 400)
    assert "partitions" in api.call("POST", "/dags/shop/clearPartitions", {}, 501)["detail"]
    bulk(api, "/dags/shop/dagRuns", "delete", "two")
    api.read(two, expect=404)


def test_instances_are_marked_and_deleted_and_come_back_with_a_clear(api):
    run = api.trigger()
    marks = [{"task_id": "m", "map_index": 1, "new_state": "failed"}, {"task_id": "a", "new_state": "success"}]
    assert bulk(api, f"{run}/taskInstances", "update", *marks)["success"] == ["shop.r.m[1]", "shop.r.a[-1]"]
    assert states(api, run) == {("a", -1): "success", ("m", 0): None, ("m", 1): "failed", ("z", -1): None}
    api.call("POST", f"{run}/taskInstances/a/xcomEntries", {"key": "k", "value": 1})
    api.call("DELETE", f"{run}/taskInstances/a", expect=409)
    api.call("PATCH", run, {"state": "failed"})
    api.call("DELETE", f"{run}/taskInstances/a", expect=200)
    api.call("DELETE", f"{run}/taskInstances/a", expect=404)
    bulk(api, f"{run}/taskInstances", "delete", {"task_id": "m", "map_index": 0})
    assert states(api, run).keys() == {("m", 1), ("z", -1)}
    assert api.read(f"{run}/taskInstances/~/xcomEntries")["total_entries"] == 0
    api.call("POST", f"{run}/clear", {"dry_run": False})
    assert states(api, run) == dict.fromkeys([("a", -1), ("m", 0), ("m", 1), ("z", -1)])


def test_clearing_by_id_and_adding_new_tasks(api):
    run = api.trigger()
    api.call("PATCH", run, {"state": "success"})
    one = [api.read(f"{run}/taskInstances/m/1")["id"]]
    for whole, indexes in [([], [1]), (one, [0, 1])]:
        body = {"task_instance_ids": one, "whole_expansion_ids": whole, "only_failed": False}
        found = api.call("POST", "/dags/shop/clearTaskInstances", body)["task_instances"]
        assert [each["map_index"] for each in found] == indexes
    api.add_dag(msgspec.structs.replace(SHOP, tasks=(*SHOP.tasks, TaskDef(task_id="new", operator="Py"))))
    assert [i["task_id"] for i in api.call("POST", f"{run}/clear", {"only_new": True})["task_instances"]] == ["new"]
    assert len(states(api, run)) == 4
    assert api.call("POST", f"{run}/clear", {"only_new": True, "dry_run": False})["state"] == "queued"
    assert [key for key, state in states(api, run).items() if state is None] == [("new", -1)]
