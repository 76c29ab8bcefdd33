from datetime import UTC, datetime, timedelta

import msgspec

from tests.access.conftest import restricted
from tests.api.conftest import SHOP
from tradewind.model.assets import AssetDef, AssetsAll
from tradewind.model.code import Source, digest_of
from tradewind.model.dag import DagDef, DeadlineDef, TaskDef
from tradewind.model.runs import Question
from tradewind.queries import instances
from tradewind.store import tables as t

T0 = datetime(2024, 3, 1, 23, 30, tzinfo=UTC)


def change(api, table, where, **values):
    with api.store.write() as db:
        assert db.execute(table.update().filter_by(**where).values(values)).rowcount


def ended(api, run_id, state, at, seconds=60, dag_id="shop"):
    api.trigger(run_id, dag_id=dag_id)
    start = at + timedelta(seconds=5)
    times = {"run_after": at, "queued_at": at, "start_date": start, "end_date": start + timedelta(seconds=seconds)}
    change(api, t.dag_run, {"run_id": run_id, "dag_id": dag_id}, state=state, **times)


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


def test_the_list_has_each_dags_last_run_and_recent_ones(api, view):
    api.add_dag(DagDef(dag_id="idle"))
    for n in range(16):
        ended(api, f"r{n}", "failed" if n == 15 else "success", T0 + timedelta(days=n))
    idle, shop = view("/dags")["dags"]
    assert (idle["last_state"], idle["tags"], shop["last_state"]) == (None, [], "failed")
    assert (shop["tags"], shop["owners"], shop["active_runs"]) == (["daily", "sales"], ["Åsa"], 0)
    api.trigger()
    assert [(row["last_state"], row["active_runs"]) for row in view("/dags", dag_id="shop")["dags"]] == [("queued", 1)]
    recent = view("/recentRuns", dag_id=["shop", "idle"])["runs"]
    assert ([run["run_id"] for run in recent["shop"]], recent["idle"]) == ([*(f"r{n}" for n in range(3, 16)), "r"], [])


def test_the_grid_follows_changes_and_keeps_the_tasks_of_older_versions(api, view):
    run = api.trigger("old")
    assert view("/dags/shop/grid")["runs"][0]["cells"] == "---"
    api.call("PATCH", f"{run}/taskInstances/a", {"new_state": "success"})
    api.call("PATCH", f"{run}/taskInstances/m/1", {"new_state": "failed"})
    api.add_dag(msgspec.structs.replace(SHOP, tasks=(TaskDef(task_id="n", operator="Py"), SHOP.tasks[0])), b"# two")
    api.trigger("new")
    grid = view("/dags/shop/grid")
    assert [task["id"] for task in grid["tasks"]] == ["n", "a", "m", "z"]
    assert [(run["version_number"], run["cells"][:3]) for run in grid["runs"]] == [(1, " sf"), (2, "-- ")]
    assert grid["runs"][0]["mapped"] == {"m": {"none": 1, "failed": 1}}
    page = view("/dags/shop/grid", limit=1, around="old")
    assert (page["offset"], page["has_older"], page["runs"][0]["run_id"]) == (1, False, "old")
    assert view("/dags/shop/grid", limit=1)["has_older"]
    assert view("/dags/shop/grid", state="failed")["runs"] == []
    old = view("/dags/shop/structure", dag_run_id="old")
    assert [(task["id"], task["upstream"], task["is_mapped"]) for task in old["tasks"]][1] == ("m", ["a"], True)
    assert [(group["label"], group["parent"]) for group in old["groups"]] == [("g", None), ("inner", "g")]
    assert [view("/dags/shop/code", **which)["content"] for which in ({"dag_run_id": "old"}, {})] == ["# code", "# two"]
    assert view("/dags/shop/code", file="dags/other.py")["content"] is None
    view("/dags/shop/grid", around="none", expect=404)


def test_waiting_is_set_apart_from_work(api, view):
    ended(api, "r", "success", T0)
    times = {"scheduled_dttm": T0, "start_date": T0 + timedelta(seconds=1.5), "end_date": T0 + timedelta(seconds=4)}
    api.set_instances({"task_id": "a"}, state="success", try_number=1, duration=2.5, **times)
    (run,), (of_task,) = view("/dags/shop/durations")["runs"], view("/dags/shop/durations", task_id="a")["runs"]
    assert [(each["waiting"], each["work"]) for each in (run, of_task)] == [(5, 60), (1.5, 2.5)]
    assert view("/dags/shop/durations")["tasks"] == [{"task_id": "a", "count": 1, "mean": 2.5, "longest": 2.5}]
    api.call("POST", "/dags/shop/clearTaskInstances", {"dry_run": False, "only_failed": False, "task_ids": ["a"]})
    past, latest = view("/dags/shop/dagRuns/r/timeline", task_id="a")["bars"]
    assert [past[key] - T0.timestamp() * 1000 for key in ("ready", "start", "end")] == [0, 1500, 4000]
    assert (past["is_latest"], past["state"], latest["is_latest"], latest["state"]) == (False, "success", True, None)


def test_the_calendar_has_the_days_of_the_viewers_zone(api, view):
    ended(api, "r", "failed", T0)
    for zone, day in [("UTC", "2024-03-01"), ("Asia/Tokyo", "2024-03-02")]:
        days = view("/dags/shop/calendar/2024/3", timezone=zone)["days"]
        assert (len(days), {each["date"]: each["counts"] for each in days if each["runs"]}) == (
            31,
            {day: {"failed": 1}},
        )
    view("/dags/shop/calendar/2024/3", timezone="Mars/Base", expect=400)


def test_home_leads_to_the_first_failure_and_forgets_old_ones_that_were_overcome(api, view):
    for dag_id in ("mended", "stuck", "flaky"):
        api.add_dag(msgspec.structs.replace(SHOP, dag_id=dag_id))
        ended(api, "old", "failed", ago(days=3), dag_id=dag_id)
    ended(api, "bad", "failed", ago(hours=2), dag_id="flaky")
    for dag_id in ("mended", "flaky"):
        ended(api, "good", "success", ago(hours=1), dag_id=dag_id)
    api.trigger()
    change(api, t.dag_run, {"run_id": "r"}, state="running", start_date=ago(seconds=1))
    for index in (0, 1):
        api.set_instances({"run_id": "r", "map_index": index}, state="failed", end_date=ago(minutes=index), reason="x")
    failed = view("/home")["failed"]
    assert [(run["dag_id"], run["run_id"], run["is_latest"]) for run in failed] == [
        ("shop", "r", True), ("stuck", "old", True), ("flaky", "bad", False),
    ]  # fmt: skip
    assert (failed[0]["failed_tasks"], failed[0]["task"]["map_index"], failed[0]["task"]["reason"]) == (2, 1, "x")


def test_home_lists_a_question_until_it_is_answered(api, view):
    api.trigger()
    api.set_instances({"task_id": "a"}, state="awaiting_input")
    with api.store.write() as db:
        row = instances.locate(db, "shop", "r", "a", -1)
        asked = {"asked": Question(subject="Go?", options=("Yes",)), "asked_at": T0}
        db.execute(t.question.insert().values(dag_run_id=row.dag_run_id, serial=row.serial, **asked))
    assert [(each["task_id"], each["subject"]) for each in view("/home")["questions"]] == [("a", "Go?")]
    change(api, t.question, {}, answered_at=T0)
    assert view("/home")["questions"] == []


def test_home_says_what_is_late(api, view):
    api.add_dag(
        msgspec.structs.replace(SHOP, dag_id="due", deadlines=(DeadlineDef(reference="queued_at", interval=60),))
    )
    api.add_dag(DagDef(dag_id="behind"))
    for n in range(3):
        ended(api, f"r{n}", "success", ago(days=n + 1), seconds=600)
    for dag_id in ("shop", "due"):
        api.trigger(dag_id=dag_id)
    change(api, t.dag_run, {"run_id": "r", "dag_id": "shop"}, state="running", start_date=ago(minutes=19))
    change(api, t.dag, {"dag_id": "behind"}, next_run_after=ago(hours=-1))
    home = view("/home")
    assert (home["late"], [each["dag_id"] for each in home["upcoming"]]) == ([], ["behind"])
    change(api, t.dag_run, {"run_id": "r", "dag_id": "shop"}, start_date=ago(minutes=21))
    change(api, t.dag_run, {"dag_id": "due"}, queued_at=ago(minutes=3))
    change(api, t.dag, {"dag_id": "behind"}, next_run_after=ago(hours=1))
    assert [(each["dag_id"], each["text"]) for each in view("/home")["late"]] == [
        ("behind", "is due a run that has not begun"),
        ("due", "has missed its deadline"),
        ("shop", "is taking over twice as long as usual"),
    ]


def test_a_consumer_shows_what_it_still_waits_for(api, view):
    a, b = AssetDef("a", "a"), AssetDef("b", "b")
    api.add_dag(DagDef(dag_id="maker", tasks=(TaskDef(task_id="t", operator="Py", outlets=(a,)),)))
    api.add_dag(DagDef(dag_id="user", asset_condition=AssetsAll((a, b))))
    first = view("/assets")["assets"][0]
    assert (first["producers"], first["consumers"]) == ([{"dag_id": "maker", "task_id": "t"}], ["user"])
    api.call("POST", "/assets/events", {"asset_id": first["id"]})
    need = view("/assets")["consumers"][0]["need"]
    assert [(each["name"], each["met"]) for each in (need, *need["parts"])] == [("", False), ("a", True), ("b", False)]


def test_no_view_tells_of_a_dag_that_the_caller_may_not_read(api, view, client_of):
    asset = AssetDef("open", "open")
    api.add_dag(DagDef(dag_id="user", asset_condition=asset))
    tasks = (TaskDef(task_id="a", operator="Py", outlets=(asset, AssetDef("payroll", "payroll"))),)
    api.add_dag(restricted("payroll", {"finance": {"can_read"}}, tasks=tasks, asset_condition=asset))
    ended(api, "r", "failed", ago(hours=1), dag_id="payroll")
    viewer = client_of("Viewer")
    for path in ("/home", "/dags", "/assets"):
        assert "payroll" in str(view(path))
        assert "payroll" not in str(view(path, viewer))
    assert view("/recentRuns", viewer, dag_id=["payroll", "shop"]) == {"runs": {"shop": []}}
    log = "dagRuns/r/taskInstances/a/log"
    for path in (
        "grid",
        "structure",
        "code",
        "durations",
        "calendar/2024/1",
        "dagRuns/r/timeline",
        log,
        f"{log}/download",
    ):
        view(f"/dags/payroll/{path}", viewer, expect=403)
    files = {f"dags/sub/{name}.py": digest_of(b"# code") for name in ("shop", "payroll")}
    change(api, t.dag_version, {"dag_id": "shop"}, source=Source(file="dags/sub/shop.py", modules=files))
    assert view("/dags/shop/code", viewer)["content"] == view("/dags/shop/code", file="dags/sub/payroll.py")["content"]
    view("/dags/shop/code", viewer, file="dags/sub/payroll.py", expect=403)
    view("/connectionTypes", viewer, expect=403)
