"""Whatever is sent, the reply is an answer or a refusal. The client raises any fault of the server."""

import inspect
import json
import re
from urllib.parse import quote

import pytest

from tradewind.api.app import all_routes
from tradewind.api.inputs import MAX_BODY_BYTES
from tradewind.model.dag import DagDef
from tradewind.schedules import CronTrigger

GOOD = {"dag_id": "shop", "dag_run_id": "r", "task_id": "a", "map_index": "-1", "group_id": "g"}
TEXTS = ["a\0b", "9" * 30, "2147483648", "é%_\\", "0001-01-01T00:00:00+10:00", "nan"]
ROUTES = [route for route in all_routes() if "logout" not in route.path and route.options.get("status") != 501]


def malformed(route):
    return 400 if route.path.startswith("/api/v1/") else 422


def path_of(route, /, **values):
    return re.sub(r"\{(\w+).*?\}", lambda m: quote((GOOD | values).get(m[1], "1"), safe=""), route.path)


def test_paths(api):
    api.trigger()
    for route in ROUTES:
        for name in re.findall(r"\{(\w+)", route.path):
            for text in TEXTS[:3]:
                status = api.request(route.method, path_of(route, **{name: text}), json={}).status_code
                is_list = "lists" in route.options or route.path.endswith("queuedEvents")
                if route.method == "DELETE" and name == "key":  # What is not there counts as deleted.
                    continue
                allowed = {403, 404, malformed(route), 200 if is_list else 404}
                assert status in allowed if route.path.startswith("/api/") else status < 500, (route.path, name, text)


def test_every_filter_and_order_of_every_list(api):
    api.trigger()
    plausible = ["1", "success", "manual", "any", "2024-01-01T00:00:00Z", "0" * 32, "a=b"]
    api.add_dag(DagDef(dag_id="daily", schedule=CronTrigger("0 0 * * *")))
    backfill = api.call("POST", "/backfills", {"dag_id": "daily", "from_date": "2024-01-01", "to_date": "2024-01-01"})
    for route in ROUTES:
        is_own = route.path.startswith("/api/v2/") and "listMapped" not in route.path
        if route.method == "GET" and (listing := route.options.get("lists")) and is_own:
            path = path_of(route, backfill_id=str(backfill["id"]))
            for name in [*listing.filters, "limit", "offset"]:
                replies = (api.get(path, params={name: text}) for text in plausible)
                assert any(reply.is_success for reply in replies), (path, name)
            # One filter of each kind shows how all of its kind are read.
            for name in [*{each.kind: name for name, each in listing.filters.items()}.values(), "offset", "cursor"]:
                assert {api.get(path, params={name: text}).status_code for text in TEXTS} <= {200, 400, 422}
            for name in listing.orders:
                assert api.get(path, params={"order_by": f"-{name}", "cursor": ""}).status_code == 200, (path, name)


def test_bodies(api):
    api.trigger()
    for route in ROUTES:
        if "body" in inspect.signature(route.handler).parameters:
            path = path_of(route, **dict.fromkeys(["dag_id", "dag_run_id"] * route.path.endswith("/list"), "~"))
            for body in [b"", b"[]", b'{"\xff": 1}', b'{"misspelt": 1}', b'{"value":' + b"[" * 5000]:
                assert api.request(route.method, path, content=body).status_code == malformed(route), (path, body[:20])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"note": "a\0"}, "NUL"),
        ({"conf": {"x": [2**64]}}, "64 bits"),
        ({"conf": {"x": json.loads("[" * 70 + "]" * 70)}}, "levels deep"),
        ({"logical_date": "2024-01-01T00:00:00"}, "timezone"),
        ({"run_after": "9999-12-31T23:00:00Z"}, "years"),
        ({"data_interval_end": "2024-01-01T00:00:00Z"}, "both"),
    ],
)
def test_a_refused_trigger_names_its_cause_and_makes_no_run(api, fields, cause):
    reply = api.call("POST", "/dags/shop/dagRuns", {"logical_date": None} | fields, expect=422)
    assert cause in reply["detail"][0]["msg"]
    assert api.read("/dags/shop/dagRuns")["total_entries"] == 0


def test_limits(api):
    large = b" " * (MAX_BODY_BYTES + 1)
    assert api.post("/api/v2/variables", content=large).status_code == 413
    assert api.post("/api/v2/variables", content=iter([large])).status_code == 413
    api.read("/dags", tags=["t"] * 1001, expect=400)
    api.read("/dags", dag_id_pattern="|".join("a" * 101), expect=400)
    assert api.read("/dags", dag_id_pattern="|".join("s" * 100), tags=["sales"] * 900)["total_entries"] == 1
    assert "does not serve" in api.read("/nothing", expect=404)["detail"]
