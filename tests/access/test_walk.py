"""Every route, with every role and with none. What is expected here is written apart from the server's own table."""

import inspect
import itertools
import re
from datetime import UTC, datetime

import msgspec
import pytest

from tests.access.conftest import Client, add_user, another_server, restricted
from tests.api.conftest import SHOP
from tradewind.api.app import all_routes
from tradewind.model.assets import AssetDef, AssetRef, AssetsAll, Emission
from tradewind.model.dag import DagDef, TaskDef
from tradewind.model.runs import InstanceInfo
from tradewind.parsing import record
from tradewind.schedules import CronTrigger
from tradewind.store import assets
from tradewind.store import tables as t

CALLERS = ["anyone", "no role", "Viewer", "User", "Op", "Admin"]
# The least caller that a route lets in. The first pattern that matches "METHOD /path" counts.
LEAST = [
    (r"POST /auth/(token|token/cli|login)$", "anyone"),
    (
        r"GET /(version|health|health/live|health/ready|monitor/health|auth/(methods|login|oidc/.*))$",
        "anyone",
    ),
    (r"GET /(openapi.json|docs)$", "anyone"),
    (r"\w+ /auth/(logout|me|password|keys)", "no role"),
    (r"\w+ /auth/users", "Admin"),
    (r"\w+ /(variables|connection|config|plugins|providers)", "Op"),
    (r"GET /(pools|jobs|metrics)", "Viewer"),
    (r"\w+ /pools", "Op"),
    (r"(PUT|DELETE) /assets/{asset_id}/state-store", "Op"),
    (r"(GET .*|POST .*(/list|favorite)$)", "no role, or Viewer for a DAG"),
    (r"", "User"),
]
HIDDEN = "zzhush"
SHARED, PRIVATE = AssetDef("orders", "s3://orders"), AssetDef(f"{HIDDEN}_pay", f"s3://{HIDDEN}")


def line_of(route):
    return f"{route.method} {re.sub(r'^/(api/v[12]|ui)(?=/)', '', route.path)}"


def paths_of(route, default="1", /, **choices):
    names = re.findall(r"\{(\w+)", route.path)
    for values in itertools.product(*(choices.get(name, [default]) for name in names)):
        yield re.sub(r":\w+", "", route.path).format(**dict(zip(names, values, strict=True)))


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
@pytest.mark.parametrize("caller", CALLERS)
def test_each_route_lets_in_whom_it_should(api, caller):
    client, wrong = Client(api, app=another_server(api, api__expose_config="true")), []
    user = add_user(api.store, "walker", *[caller] * (caller in CALLERS[2:]))
    for route in all_routes():
        least = next(who for pattern, who in LEAST if re.match(pattern, line_of(route)))
        if "," in least:
            least = "Viewer" if "{dag_id}" in route.path else "no role"
        if caller != "anyone":
            client.act_as(user)  # Anew, since a route may have logged it out.
        status = client.request(route.method, next(paths_of(route, "7", route=["ask"])), json={}).status_code
        if route.need == "own":  # No login opens these.
            fits = status in (401, 403)
        elif CALLERS.index(caller) < CALLERS.index(least):
            fits = status == (401 if caller == "anyone" else 403)
        else:
            fits = status not in (401, 403, 500)
        if not fits:
            wrong.append(f"{route.method} {route.path} is for {least}, and gave {status}")
    assert not wrong


@pytest.fixture
def estate(api):
    """`shop` and `sink` are open. A hidden DAG feeds them, is fed by them, and has one of everything."""
    makes = TaskDef(
        task_id=f"{HIDDEN}_task", operator="Py", outlets=(SHARED, PRIVATE, AssetRef("alias", f"{HIDDEN}_al"))
    )
    api.add_dag(DagDef(dag_id="sink", asset_condition=AssetsAll((SHARED, AssetDef("never", "never")))))
    api.add_dag(
        msgspec.structs.replace(
            SHOP, asset_condition=SHARED, tasks=(*SHOP.tasks, TaskDef(task_id="b", operator="Py", outlets=(SHARED,)))
        )
    )
    hidden = restricted(HIDDEN, {"finance": {"can_read"}}, tasks=(makes,), groups=(), tags=(f"{HIDDEN}_tag",))
    api.add_dag(
        msgspec.structs.replace(hidden, schedule=CronTrigger("0 0 * * *"), start_date=datetime(2024, 1, 1, tzinfo=UTC))
    )
    api.add_dag(msgspec.structs.replace(hidden, dag_id=f"{HIDDEN}_sink", asset_condition=SHARED))
    api.trigger()
    run, now = api.trigger(dag_id=HIDDEN, conf={"of": HIDDEN}), datetime.now(UTC)
    api.trigger(dag_id=f"{HIDDEN}_sink")
    api.call("POST", f"{run}/taskInstances/{makes.task_id}/xcomEntries", {"key": "k", "value": HIDDEN})
    api.call("POST", "/backfills", {"dag_id": HIDDEN, "from_date": "2024-01-01", "to_date": "2024-01-02"})
    for scope in ({"dag_id": HIDDEN}, {"tag": f"{HIDDEN}_tag"}):
        api.call("POST", "/holds", {"reason": HIDDEN, "expires_at": "2100-01-01T00:00:00Z", **scope})
    api.set_instances({"dag_id": HIDDEN}, state="failed", start_date=now, end_date=now, duration=1, try_number=1)
    api.set_instances({"dag_id": f"{HIDDEN}_sink"}, state="running", start_date=now, try_number=1)
    api.set_instances({"dag_id": "shop"}, state="scheduled", scheduled_dttm=now)
    with api.store.write() as db:
        source = InstanceInfo(
            dag_id=HIDDEN, run_id="r", task_id=makes.task_id, map_index=-1, state=None, try_number=1, max_tries=0
        )
        assets.emit(db, Emission(SHARED), now)
        for asset in (SHARED, PRIVATE):
            assets.emit(db, Emission(asset, {"of": HIDDEN}, (f"{HIDDEN}_al",)), now, source)
        for number, dag_id in [(1, "shop"), (3, f"{HIDDEN}_sink")]:
            db.execute(
                t.asset_delivery.update()
                .filter_by(dag_id=dag_id)
                .where(t.asset_delivery.c.event_id <= 1 + (dag_id == "shop"))
                .values(dag_run_id=number)
            )
        record.set_error(db, f"dags/sub/{HIDDEN}.py", f"{HIDDEN} broke", now)
        db.execute(t.dag.update().filter_by(dag_id=HIDDEN).values(warning="odd", has_import_errors=True))
        db.execute(
            t.dag_run.update().filter_by(dag_id=HIDDEN, run_id="r").values(state="failed", start_date=now, end_date=now)
        )
        db.execute(t.dag_run.update().where(t.dag_run.c.id.in_([1, 3])).values(state="running", start_date=now))
        db.execute(t.pool.update().values(slots=1))
    return api


def replies(client, routes):
    ids = {name: ["1", "2", "3"] for name in ("asset_id", "event_log_id")} | {"year": [str(datetime.now().year)]}
    for route in routes:
        places = [("shop", "r", "a"), ("~", "~", "~"), *[("sink", "", "")] * ("{dag_run_id}" not in route.path)]
        paths = {path for d, r, i in places for path in paths_of(route, **ids, dag_id=[d], dag_run_id=[r], task_id=[i])}
        for path in sorted(paths):
            yield route, path, client.request(route.method, path, json={})
        for name, value in [("dag_id", HIDDEN), ("dag_id", "shop"), ("asset", SHARED.name)]:
            if name in inspect.signature(route.handler).parameters and "{" not in route.path:
                reply = client.request(route.method, route.path, json={}, params={name: value})
                if reply.is_success or value != HIDDEN:  # A refusal may repeat what was asked.
                    yield route, f"{route.path}?{name}={value}", reply


def test_no_reply_tells_of_a_dag_that_its_caller_may_not_read(estate, client_of):
    routes = [
        route
        for route in all_routes()
        if route.need not in ("own", "login", "public") and not route.path.endswith("/wait")
    ]
    if not estate.store.is_sqlite:  # What is left has all the SQL that hides.
        routes = [
            route for route in routes if route.path.count("{") < 2 or route.path.endswith(("Instances", "Entries"))
        ]
    reading = [route for route in routes if route.method == "GET" or route.path.endswith("/list")]
    changing = [route for route in routes if route not in reading and "asset" in route.path]
    # Someone who may read it does get to see it, so the search can fail. They go first, to fill any cache.
    telling = [route for route in reading if "{" not in route.path or route.path.endswith("Runs")]
    assert (
        len({path for _, path, reply in replies(client_of("Viewer", "finance"), telling) if HIDDEN in reply.text}) >= 12
    )
    answers = list(replies(client_of("Op"), reading + changing))
    leaks = {path: found[0] for _, path, reply in answers if (found := re.search(f".{{,60}}{HIDDEN}", reply.text))}
    assert not leaks, "\n".join(map(str, leaks.items()))


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_each_route_refuses_a_hidden_dag_and_changes_to_a_read_only_one(estate, client_of):
    outsider, reader = client_of("Op"), client_of("Op", "finance")
    for route in all_routes():
        if re.search("{dag_id}|{backfill_id}", route.path) and route.need != "own":
            path = next(paths_of(route, dag_id=[HIDDEN]))
            body = {"max_active_runs": 1} if "backfill" in path else {}
            assert outsider.request(route.method, path, json=body).status_code == 403, route
            if "{dag_id}" in route.path:
                names = {"dag_id": ["~"], "dag_run_id": ["r"], "task_id": [f"{HIDDEN}_task"], "map_index": ["-1"]}
                reply = outsider.request(route.method, next(paths_of(route, **names, xcom_key=["k"])), json={})
                assert not (reply.is_success and HIDDEN in reply.text), route
            if route.method != "GET" and not path.endswith(("/list", "favorite")):
                assert reader.request(route.method, path, json=body).status_code == 403, route
    private = next(asset["id"] for asset in reader.read("/assets")["assets"] if asset["name"] == PRIVATE.name)
    for hold in (1, 2):
        outsider.call("DELETE", f"/holds/{hold}", expect=(403, 404))
    outsider.call("POST", "/assets/events", {"asset_id": private}, expect=404)
    outsider.call("POST", "/backfills", {"dag_id": HIDDEN, "from_date": "2025-01-01", "to_date": "2025-01-01"}, 403)
    outsider.call(
        "DELETE",
        f"/assets/{reader.read('/assets', name_pattern='orders')['assets'][0]['id']}/queuedEvents",
        expect=(204, 404),
    )
    assert reader.read(f"/dags/{HIDDEN}_sink/assets/queuedEvents")["total_entries"] == 1
