from datetime import UTC, datetime, timedelta

from tradewind.model.dag import DagDef
from tradewind.parsing import record
from tradewind.store import components, installation
from tradewind.store import tables as t


def test_filters_and_order(api):
    for dag_id, tags in [("shop_eu", ("sales",)), ("Shopping", ()), ("gone", ())]:
        api.add_dag(DagDef(dag_id=dag_id, tags=tags))
    with api.store.write() as db:
        record.flag_dags(db, ["gone"], is_stale=True)
    api.trigger()

    def ids(**params):
        return [dag["dag_id"] for dag in api.read("/dags", **params)["dags"]]

    assert ids() == ids(dag_id_pattern="~") == ids(dag_id_pattern="SHOP") == ["Shopping", "shop", "shop_eu"]
    assert ids(exclude_stale=False, order_by="-dag_id", offset=1, limit=2) == ["shop", "gone"]
    assert ids(dag_id_pattern="p_ng|eu") == ["Shopping", "shop_eu"]
    assert ids(dag_id_prefix_pattern="shop") == ids(tags=["sales", "daily"]) == ["shop", "shop_eu"]
    assert ids(tags=["sales", "daily"], tags_match_mode="all") == ids(owners="Åsa") == ["shop"]
    assert ids(last_dag_run_state="queued") == ["shop"]
    assert ids(paused=True) == ids(is_scheduled=True) == ids(bundle_name="other") == []
    assert api.read("/dags", limit=1)["total_entries"] == api.read("/dags", offset=9)["total_entries"] == 3
    assert api.read("/dagTags") == {"tags": ["daily", "sales"], "total_entries": 2}


def test_pausing(api):
    api.add_dag(DagDef(dag_id="other"))
    api.call("PATCH", "/dags", {"is_paused": True}, expect=400)
    assert api.call("PATCH", "/dags", {"is_paused": True}, dag_id_pattern="sho")["dags"][0]["is_paused"] is True
    assert [dag["scheduling_state"] for dag in api.read("/dags")["dags"]] == ["active", "paused"]
    assert api.call("PATCH", "/dags/shop", {"is_paused": False}, update_mask="is_paused")["is_paused"] is False
    events = api.read("/eventLogs", dag_id="shop", order_by="-when")["event_logs"]
    assert [(event["event"], event["owner"]) for event in events] == [("unpause", "admin"), ("pause", "admin")]
    assert api.read(f"/eventLogs/{events[0]['event_log_id']}") == events[0]


def test_details_and_tasks(api):
    details = api.read("/dags/shop/details")
    assert details["default_args"] == {"retries": 1, "api_key": "***"}
    assert (details["bundle_name"], details["relative_fileloc"]) == ("dags-folder", "sub/shop.py")
    assert (details["params"]["n"]["value"], details["dag_run_timeout"]) == (1, "P1DT1H10.5S")
    tasks = api.read("/dags/shop/tasks", order_by="-task_id")["tasks"]
    assert [(task["downstream_task_ids"], task["is_mapped"]) for task in tasks] == [([], 0), (["z"], 1), (["m"], 0)]
    assert tasks[0]["execution_timeout"] == {"__type": "TimeDelta", "days": 0, "seconds": 90, "microseconds": 0}
    api.read("/dags/shop/tasks/nothing", expect=404)


def test_versions_keep_their_source_and_tasks(api):
    api.add_dag(DagDef(dag_id="shop"), "# coding: latin-1\n# é".encode("latin-1"))
    assert [each["version_number"] for each in api.read("/dags/~/dagVersions")["dag_versions"]] == [1, 2]
    assert api.read("/dagSources/shop")["content"].endswith("é")
    assert api.get("/api/v2/dagSources/shop?version_number=1", headers={"Accept": "text/plain"}).text == "# code"
    assert api.read("/dags/shop/tasks/a", version_number=1)["task_display_name"] == "Extract"
    api.read("/dags/shop/dagVersions/3", expect=404)


def test_reparse_and_delete(api):
    api.call("PUT", f"/parseDagFile/{api.read('/dags/shop')['file_token']}", expect=201)
    with api.store.write() as db:
        assert installation.take_parse_requests(db) == ["dags/sub/shop.py"]
    api.trigger()
    assert api.read("/dagStats")["dags"][0]["stats"][0] == {"state": "queued", "count": 1}
    api.call("DELETE", "/dags/shop", expect=204)
    api.read("/dags/shop/dagRuns", expect=404)


def test_import_errors_warnings_and_health(api):
    now = datetime.now(UTC)
    with api.store.write() as db:
        record.set_error(db, "dags/sub/bad.py", "boom", now)
        db.execute(t.dag.update().values(warning="a slot is taken"))
        components.join(db, "scheduler", 30)
        components.join(db, "dag_processor", 30, seen_at=now - timedelta(minutes=1))
    (error,) = api.read("/importErrors", filename="sub/bad.py")["import_errors"]
    assert api.read(f"/importErrors/{error['import_error_id']}")["stack_trace"] == "boom"
    assert api.read("/dagWarnings")["dag_warnings"][0]["message"] == "a slot is taken"
    health = api.read("/monitor/health")
    assert (health["scheduler"]["status"], health["dag_processor"]["status"]) == ("healthy", "unhealthy")
