import json

from tradewind.operations import connections, variables
from tradewind.store import notices
from tradewind.store import tables as t


def test_variables(api):
    assert api.call("POST", "/variables", {"key": "a/b", "value": {"n": 1}, "description": "d"})["value"] == '{"n": 1}'
    api.call("POST", "/variables", {"key": "a/b", "value": "other"}, expect=409)
    assert api.call("PATCH", "/variables/a/b", {"key": "a/b", "value": "x"})["description"] == "d"
    patch = {"key": "a/b", "value": "y", "description": None}
    assert api.call("PATCH", "/variables/a/b", patch, update_mask="description")["value"] == "x"
    api.call("PATCH", "/variables/a/b", {"key": "c", "value": "x"}, expect=400)
    api.call("DELETE", "/variables/a/b", expect=204)
    api.call("DELETE", "/variables/a/b", expect=404)


def test_what_was_shown_can_be_sent_back_without_losing_a_secret(api):
    values = {"api_key": '{"id": "s3cr3t"}', "nested": '{"db":{"password":"s3cr3t"},"tokens":["s3cr3t",7],"n":1}'}
    for key, value in values.items():
        assert "s3cr3t" not in str(api.call("POST", "/variables", {"key": key, "value": value}))
    for shown in api.read("/variables")["variables"]:
        assert "s3cr3t" not in shown["value"]
        api.call("PATCH", f"/variables/{shown['key']}", {"key": shown["key"], "value": shown["value"]})
    with api.store.read() as db:
        assert {key: variables.get(db, key) for key in values} == values
    edited = json.loads(api.read("/variables/nested")["value"]) | {"n": 2}
    api.call("PATCH", "/variables/nested", {"key": "nested", "value": edited})
    api.call("PATCH", "/variables/nested", {"key": "nested", "value": edited | {"tokens": ["***"]}}, expect=400)
    with api.store.read() as db:
        assert json.loads(variables.get(db, "nested")) == json.loads(values["nested"]) | {"n": 2}


def test_connections(api):
    body = {"connection_id": "c", "conn_type": "pg", "host": "h", "password": "s3cr3t", "extra": '{"token": "s3cr3t"}'}
    shown = api.call("POST", "/connections", body, expect=201)
    assert (shown["password"], shown["extra"]) == ("***", '{"token": "***"}')
    api.call("POST", "/connections", body, expect=409)
    api.call("POST", "/connections", body | {"extra": "[]"}, expect=422)
    api.call("PATCH", "/connections/c", shown | {"port": 1, "extra": '{"token": "***", "a": 1}'})
    api.call("PATCH", "/connections/c", {"connection_id": "c", "conn_type": "pg", "login": "me"})
    with api.store.read() as db:
        stored = connections.get(db, "c")
    assert (stored.host, stored.port, stored.login, stored.password) == ("h", 1, "me", "s3cr3t")
    assert json.loads(stored.extra) == {"token": "s3cr3t", "a": 1}
    assert "s3cr3t" not in str(api.read("/connections"))
    api.call("DELETE", "/connections/c")
    api.read("/connections/c", expect=404)


def test_no_secret_is_stored_in_clear(api):
    api.call("POST", "/variables", {"key": "plain", "value": "s3cr3t"})
    body = {"connection_id": "c", "conn_type": "pg", "password": "s3cr3t", "extra": '{"a": "s3cr3t"}'}
    api.call("POST", "/connections", body)
    with api.store.read() as db:
        dump = str([db.execute(table.select()).all() for table in t.metadata.sorted_tables])
    assert "set_connection" in dump
    assert "s3cr3t" not in dump


def test_pools(api):
    assert api.call("POST", "/pools", {"name": "erp", "slots": -1}, expect=201)["open_slots"] == -1
    with api.store.write() as db:
        assert ("pools", "") in notices.take(db)
    api.trigger()
    for task_id, state in [("a", "deferred"), ("m", "scheduled"), ("z", "running")]:
        api.set_instances({"task_id": task_id}, pool="erp", state=state)
    pool = api.call("PATCH", "/pools/erp", {"slots": 5})
    assert [pool[f"{kind}_slots"] for kind in ("running", "scheduled", "deferred", "open")] == [2, 2, 1, 3]
    assert api.call("PATCH", "/pools/erp", {"include_deferred": True})["occupied_slots"] == 3
    api.call("POST", "/pools", {"name": "erp", "slots": 1}, expect=409)
    api.call("DELETE", "/pools/default_pool", expect=400)
    api.call("DELETE", "/pools/erp")
    assert [pool["name"] for pool in api.read("/pools")["pools"]] == ["default_pool"]
