import json
from datetime import UTC, datetime

import pytest

from tradewind.model.assets import AssetDef, AssetRef, AssetsAll, Emission, TriggerDef, Watcher
from tradewind.model.dag import DagDef, TaskDef
from tradewind.model.runs import InstanceInfo
from tradewind.store import assets
from tradewind.store import tables as t

ORDERS = AssetDef("orders", "s3://lake/orders", "table", {"owner": "sales", "api_key": "k3y"})
RATES = AssetDef("rates", "rates", watchers=(Watcher("feed", TriggerDef("my.Trigger", "{}")),))


def producer(dag_id, *outlets, **options):
    return DagDef(dag_id=dag_id, tasks=(TaskDef(task_id="make", operator="Py", outlets=outlets),), **options)


@pytest.fixture
def ids(api):
    api.add_dag(producer("load", ORDERS, AssetRef("alias", "latest")))
    reads = TaskDef(task_id="read", operator="Py", inlets=(ORDERS,))
    api.add_dag(DagDef(dag_id="report", asset_condition=AssetsAll((ORDERS, RATES)), tasks=(reads,)))
    api.add_dag(DagDef(dag_id="audit", asset_condition=AssetRef("name", "orders")))
    return {asset["name"]: asset["id"] for asset in api.read("/assets")["assets"]}


def names(api, **filters):
    return [asset["name"] for asset in api.read("/assets", **filters)["assets"]]


def post(api, asset_id, **body):
    return api.call("POST", "/assets/events", {"asset_id": asset_id, **body})


def test_an_asset_shows_who_uses_it_and_hides_secrets(api, ids):
    event = post(api, ids["orders"])
    orders = api.read(f"/assets/{ids['orders']}")
    assert (orders["uri"], orders["group"]) == ("s3://lake/orders", "table")
    assert orders["extra"] == {"owner": "sales", "api_key": "***"}
    assert [dag["dag_id"] for dag in orders["scheduled_dags"]] == ["audit", "report"]
    assert [(task["dag_id"], task["task_id"]) for task in orders["producing_tasks"]] == [("load", "make")]
    assert [(task["dag_id"], task["task_id"]) for task in orders["consuming_tasks"]] == [("report", "read")]
    assert orders["last_asset_event"] == {"id": event["id"], "timestamp": event["timestamp"]}
    assert [watcher["name"] for watcher in api.read(f"/assets/{ids['rates']}")["watchers"]] == ["feed"]
    api.read("/assets/999", expect=404)


def test_assets_are_filtered_and_leave_the_list_with_their_last_use(api, ids):
    assert names(api, order_by="-name") == ["rates", "orders"]
    assert names(api, name_pattern="RAT") == ["rates"]
    assert names(api, uri_prefix_pattern="s3:") == names(api, uri="s3://lake/orders") == ["orders"]
    assert names(api, dag_ids="load") == names(api, dag_ids="audit,shop") == ["orders"]
    api.add_dag(DagDef(dag_id="report"))
    assert names(api) == ["orders"]
    assert names(api, only_active=False) == ["orders", "rates"]


def test_an_alias_brings_its_assets_into_the_list(api, ids):
    with api.store.write() as db:
        assets.emit(db, Emission(AssetDef("day1", "day1"), aliases=("latest",)), datetime.now(UTC))
    (alias,) = api.read("/assets/aliases", name_pattern="late")["asset_aliases"]
    assert api.read(f"/assets/aliases/{alias['id']}") == alias
    assert api.read("/assets", name_pattern="day1")["assets"][0]["aliases"] == [alias]
    api.read("/assets/aliases/999", expect=404)


def test_events_are_posted_and_filtered(api, ids):
    odd = 'a."b'
    first = post(api, ids["orders"], extra={"region": "eu", odd: "x=y", "password": "pw"})
    assert first["extra"] == {"region": "eu", odd: "x=y", "password": "***", "from_rest_api": True}
    second = post(api, ids["rates"])
    source = api.read(f"{api.trigger(dag_id='load')}/taskInstances/make")["id"]
    with api.store.write() as db:
        instance = InstanceInfo(dag_id="load", run_id="r", task_id="make")
        third = assets.emit(db, Emission(ORDERS, {"region": "us"}), datetime.now(UTC), instance)

    def found(**filters):
        reply = api.read("/assets/events", **filters)
        assert reply["total_entries"] == len(reply["asset_events"])
        return [event["id"] for event in reply["asset_events"]]

    assert found(order_by="-timestamp") == [third, second["id"], first["id"]]
    assert found(asset_id=ids["rates"]) == found(name_pattern="rates") == [second["id"]]
    assert found(extra=["region=eu", f"{odd}=x=y"]) == found(timestamp_lt=second["timestamp"]) == [first["id"]]
    assert found(source_dag_id="load") == found(source_task_instance_id=source) == [third]
    assert api.read("/assets/events", source_run_id="r")["asset_events"][0]["source_task_instance_id"] == source
    api.read("/assets/events", extra="region", expect=400)
    api.call("POST", "/assets/events", {"asset_id": 999}, expect=404)
    refusal = api.call("POST", "/assets/events", {"asset_id": ids["rates"], "partition_key": "p"}, expect=400)
    assert "partition_key" in json.dumps(refusal)


def test_queued_events_are_listed_and_withdrawn(api, ids):
    orders, rates = ids["orders"], ids["rates"]
    post(api, orders)
    later = post(api, rates)["timestamp"]

    def queued(path, **filters):
        return [(e["dag_id"], e["asset_id"]) for e in api.read(f"{path}/queuedEvents", **filters)["queued_events"]]

    assert queued(f"/assets/{orders}") == [("audit", orders), ("report", orders)]
    assert queued("/dags/report/assets") == [("report", orders), ("report", rates)]
    assert queued("/dags/report/assets", before=later) == [("report", orders)]
    assert api.read(f"/dags/report/assets/{rates}/queuedEvents")["created_at"] == later
    api.call("DELETE", "/dags/report/assets/queuedEvents", before=later)
    assert queued("/dags/report/assets") == [("report", rates)]
    api.call("DELETE", f"/dags/audit/assets/{rates}/queuedEvents", expect=404)
    api.call("DELETE", f"/dags/report/assets/{rates}/queuedEvents")
    api.read(f"/dags/report/assets/{rates}/queuedEvents", expect=404)
    assert queued(f"/assets/{orders}") == [("audit", orders)]
    api.call("DELETE", f"/assets/{orders}/queuedEvents")
    assert queued(f"/assets/{orders}") == []
    assert api.read("/assets/events")["total_entries"] == 2


def test_a_run_and_the_events_that_it_took_name_each_other(api, ids):
    posted = [post(api, ids[name])["id"] for name in ("orders", "rates")]
    run = api.trigger(dag_id="report")
    assert api.read(f"{run}/upstreamAssetEvents") == {"asset_events": [], "total_entries": 0}
    with api.store.write() as db:
        assets.consume(db, "report", assets.queued(db, "report"), db.execute(t.dag_run.select()).one().id)
    events = api.read(f"{run}/upstreamAssetEvents")["asset_events"]
    assert [event["id"] for event in events] == posted
    assert [[(r["run_id"], r["triggering"]) for r in e["created_dagruns"]] for e in events] == [
        [("r", False)],
        [("r", True)],
    ]
    api.call("DELETE", "/dags/report/assets/queuedEvents", expect=404)
    api.read("/dags/report/dagRuns/other/upstreamAssetEvents", expect=404)


def test_materializing_runs_the_one_producer(api, ids):
    path = f"/assets/{ids['orders']}/materialize"
    run = api.call("POST", path, {"conf": {"full": True}})
    assert (run["dag_id"], run["run_type"], run["conf"]) == ("load", "asset_materialization", {"full": True})
    assert run["dag_run_id"].startswith("asset_materialization__")
    api.call("POST", f"/assets/{ids['rates']}/materialize", {}, expect=404)
    api.add_dag(producer("load", ORDERS, allowed_run_types=("manual",)))
    api.call("POST", path, {}, expect=400)
    api.add_dag(producer("reload", ORDERS))
    assert "load, reload" in api.call("POST", path, {}, expect=409)["detail"]
