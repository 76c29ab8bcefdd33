import json
import re

import msgspec

from tests.api.conftest import SHOP, Api
from tradewind.config import load_settings
from tradewind.model.assets import AssetDef, TriggerDef
from tradewind.model.dag import DagDef, DeferralDef, TaskDef
from tradewind.schedules import Once
from tradewind.store import components
from tradewind.store import tables as t

ORDERS = AssetDef("Orders", "s3://lake/orders")


def test_state_stores(api):
    api.add_dag(DagDef(dag_id="maker", tasks=(TaskDef(task_id="t", operator="Py", outlets=(ORDERS,)),)))
    run = api.trigger()
    task, asset = f"{run}/taskInstances/a/state-store", f"/assets/{api.read('/assets')['assets'][0]['id']}/state-store"
    for store in (task, asset):
        for key in ("b", "a/1"):
            api.call("PUT", f"{store}/{key}", {"value": {"n": key}}, 204)
        api.call("PUT", f"{store}/c", {"value": {"__classname__": "os.system"}}, 400)
        assert api.read(f"{store}/a/1")["value"] == {"n": "a/1"}
        [listed], total = api.read(store, limit=1).values()
        assert (listed["key"], total) == ("a/1", 2)
        api.call("DELETE", f"{store}/a/1")
        assert api.read(store)["total_entries"] == 1
    api.call("PUT", f"{task}/old", {"value": 1, "expires_at": "2020-01-01T00:00:00Z"})
    api.call("PATCH", f"{task}/old", {"value": 2}, 404)
    for keep, left in [(True, 1), (False, 0)]:
        body = {"dag_run_id": "r", "dry_run": False, "only_failed": False, "keep_task_state": keep}
        api.call("POST", "/dags/shop/clearTaskInstances", body)
        assert api.read(task)["total_entries"] == left
    mapped = f"{run}/taskInstances/m/state-store"
    api.call("PUT", f"{mapped}/k", {"value": 1}, region_index=1)
    assert api.read(f"{mapped}/k", map_index=1)["value"] == 1
    api.call("DELETE", mapped, all_map_indices=True)
    api.read(f"{mapped}/k", map_index=1, expect=404)
    assert {e["owner"] for e in api.read("/eventLogs", event_pattern="_state")["event_logs"]} == {"admin"}


def test_filters_on_definitions_cover_those_that_are_encrypted(api):
    deferral = DeferralDef(TriggerDef("a.B", '{"pin": "s3cret"}'), "done", "{}")
    task = TaskDef(task_id="t", operator="Py", display_name="Listen", executor="Celery", starts_deferred=deferral)
    api.add_dag(DagDef(dag_id="sealed", tasks=(task,), schedule=Once()))
    api.trigger()
    api.trigger(dag_id="sealed")
    for query, ids in [({"executor": "Celery"}, ["t"]), ({"task_display_name_pattern": "listen|extract"}, ["a", "t"])]:
        assert [i["task_id"] for i in api.read("/dags/~/dagRuns/~/taskInstances", **query)["task_instances"]] == ids
    assert [dag["dag_id"] for dag in api.read("/dags", timetable_type="OnceTimetable")["dags"]] == ["sealed"]
    api.add_dag(DagDef(dag_id="sealed", tasks=(TaskDef(task_id="u", operator="Py"),)))
    diff = api.read("/dags/sealed/dagVersions/diff", base_version_number=1, target_version_number=2)
    assert "s3cret" not in json.dumps(diff)
    assert {(c["path"], c["operation"]) for c in diff["changes"] if c["category"] == "task"} == {
        ("/tasks/t", "removed"),
        ("/tasks/u", "added"),
    }


def test_a_diff_names_the_field_that_changed(api):
    last = msgspec.structs.replace(SHOP.tasks[2], upstream=("a",), retries=2)
    api.add_dag(msgspec.structs.replace(SHOP, tasks=(*SHOP.tasks[:2], last)))
    versions = {"base_version_number": 1, "target_version_number": 2}
    changes = api.read("/dags/shop/dagVersions/diff", **versions)["changes"]
    assert [(c["path"], c["category"], c["before_value"], c["after_value"]) for c in changes] == [
        ("/tasks/z/retries", "task", 0, 2),
        ("/tasks/z/upstream", "dependency", ["m"], ["a"]),
    ]
    assert api.read("/dags/shop/dagVersions/diff", **versions, max_changes=1)["truncated"]
    api.read("/dags/shop/dagVersions/diff", expect=422)


def test_runs_by_the_asset_that_they_consumed(api):
    api.add_dag(DagDef(dag_id="taker", asset_condition=ORDERS))
    api.call("POST", "/assets/events", {"asset_id": api.read("/assets")["assets"][0]["id"]})
    api.trigger()
    with api.store.write() as db:
        db.execute(t.asset_delivery.update().values(dag_run_id=db.scalar(t.dag_run.select())))
    api.trigger("other")
    for text, ids in [("LAKE/ord", ["r"]), ("%", [])]:
        assert [
            run["dag_run_id"] for run in api.read("/dags/~/dagRuns", consuming_asset_pattern=text)["dag_runs"]
        ] == ids


def test_favourites(api):
    api.call("POST", "/dags/shop/unfavorite", expect=409)
    api.call("POST", "/dags/shop/favorite", expect=204)
    api.add_dag(DagDef(dag_id="other"))
    with api.store.write() as db:
        db.execute(t.dag_favorite.insert().values(dag_id="other", username="someone"))
    for wanted, dag_id in [(True, "shop"), (False, "other")]:
        assert [dag["dag_id"] for dag in api.read("/dags", is_favorite=wanted, viewer="someone")["dags"]] == [dag_id]
        assert api.read(f"/dags/{dag_id}/details")["is_favorite"] is wanted


def test_jobs_bundles_and_default_connections(api):
    with api.store.write() as db:
        components.end(db, [components.join(db, "scheduler", 10)])
        components.join(db, "dag_processor", 10)
    for alive, expected in [(True, ("DagProcessorJob", "running")), (False, ("SchedulerJob", "success"))]:
        assert [(job["job_type"], job["state"]) for job in api.read("/jobs", is_alive=alive)["jobs"]] == [expected]
    assert api.read("/jobs", job_type="SchedulerJob", order_by="-state")["total_entries"] == 1
    assert api.read("/dagBundles/dags-folder")["dag_count"] == 1
    assert [f["relative_fileloc"] for f in api.read("/dagBundles/dags-folder/files")["dag_bundle_files"]] == [
        "sub/shop.py"
    ]
    api.call("POST", "/connections", {"connection_id": "aws_default", "conn_type": "aws", "login": "mine"})
    api.call("POST", "/connections/defaults", expect=204)
    assert (api.read("/connections/aws_default")["login"], api.read("/connections")["total_entries"]) == ("mine", 5)


def test_settings_are_shown_only_if_allowed_and_without_secrets(api):
    api.read("/config", expect=403)
    given = {
        "API__EXPOSE_CONFIG": "true",
        "DATABASE__URL": "postgresql://u:s3cret@db/x",
        "SECRETS__BACKEND_KWARGS": '{"pin": "s3cret"}',
        "LOGGING__REMOTE_BASE_LOG_FOLDER": "s3://key:s3cret@logs",
    }
    environ = {"TRADEWIND_HOME": api.settings.home} | {f"TRADEWIND__{key}": text for key, text in given.items()}
    open_api = Api(load_settings(environ), api.store)
    open_api.headers = api.headers
    assert "s3cret" not in json.dumps(open_api.read("/config"))
    reply = open_api.get("/api/v2/config/section/core/option/parallelism", headers={"Accept": "text/plain"})
    assert reply.text == "[core]\nparallelism = 32\n"
    open_api.read("/config", section="none", expect=404)


def test_login_leads_only_to_this_server(api):
    assert api.get("/api/v2/auth/login", params={"next": "/dags/shop"}).headers["location"] == "/dags/shop"
    for page in ("//example.org", "/\\example.org", "https://example.org", "/\t/example.org"):
        api.read("/auth/login", next=page, expect=400)


def test_the_reference_page_needs_nothing_from_elsewhere(api):
    del api.headers["Authorization"]
    page = api.get("/docs")
    assert page.headers["content-security-policy"].startswith("default-src 'none'; style-src 'sha256-")
    assert all(f"<code>{path}</code>" in page.text for path in api.get("/openapi.json").json()["paths"])
    targets = {f"#{name}" for name in re.findall(r' id="(.*?)"', page.text)}
    assert set(re.findall(r'(?:href|src)="(.*?)"', page.text)) - targets == {"openapi.json"}
