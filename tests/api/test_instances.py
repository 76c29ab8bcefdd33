import json
from datetime import UTC, datetime

from tradewind.model.dag import DagDef, TaskDef
from tradewind.model.logs import task_log
from tradewind.model.runs import Deferred, Question
from tradewind.operations import runs
from tradewind.queries import instances, logs
from tradewind.rules import attempts

TASKS = "/dags/shop/dagRuns/r/taskInstances"
CLEAR = "/dags/shop/clearTaskInstances"


def labels(reply):
    return [row["task_id"] + ("" if row["map_index"] < 0 else str(row["map_index"])) for row in reply["task_instances"]]


def test_lists(api):
    api.trigger()
    api.set_instances({"task_id": "a"}, state="running", rendered_fields='{"x": [1]}')
    assert labels(api.read(TASKS)) == ["a", "z", "m0", "m1"]
    assert [labels(api.read(TASKS, limit=2, offset=n)) for n in range(3)] == [["a", "z"], ["z", "m0"], ["m0", "m1"]]
    assert labels(api.read("/dags/~/dagRuns/~/taskInstances", state="running")) == ["a"]
    assert labels(api.read(TASKS, state="none")) == labels(api.read(TASKS, task_group_id="g")) == ["z", "m0", "m1"]
    assert labels(api.read(TASKS, task_display_name_pattern="extr|z")) == ["a", "z"]
    assert labels(api.read(TASKS, operator_name_prefix_pattern="Py")) == ["m0", "m1"]
    assert labels(api.read(f"{TASKS}/m/listMapped", order_by="-map_index")) == ["m1", "m0"]
    batch = {"dag_ids": ["shop"], "task_ids": ["a", "z"], "state": [None]}
    assert labels(api.call("POST", "/dags/~/dagRuns/~/taskInstances/list", batch)) == ["z"]
    assert api.read(f"{TASKS}/a")["rendered_fields"] == {"x": [1]}
    assert api.read(f"{TASKS}/m/1")["rendered_map_index"] == "1"
    for missing in ["m", "m/2", "nothing", "a/listMapped"]:
        api.read(f"{TASKS}/{missing}", expect=404)


def test_pages_are_capped_but_what_was_cleared_is_named_in_full(api):
    api.add_dag(DagDef(dag_id="wide", tasks=tuple(TaskDef(task_id=f"t{n}", operator="Py") for n in range(1100))))
    reply = api.read(api.trigger(dag_id="wide") + "/taskInstances", limit=5000)
    assert (len(reply["task_instances"]), reply["total_entries"]) == (100, 1100)
    assert len(set(labels(api.call("POST", "/dags/wide/clearTaskInstances", {"only_failed": False})))) == 1100


def test_mark(api):
    api.trigger()
    wide = {"new_state": "failed", "include_downstream": True}
    assert labels(api.call("PATCH", f"{TASKS}/m/1/dry_run", wide)) == ["z", "m1"]
    assert labels(api.read(TASKS, state="failed")) == []
    (marked,) = api.call("PATCH", f"{TASKS}/m/1", {"new_state": "failed", "note": "bad"})["task_instances"]
    assert (marked["state"], marked["note"], marked["reason"]) == ("failed", "bad", "admin marked it failed")
    assert labels(api.read(TASKS, state="failed")) == ["m1"]
    api.call("PATCH", f"{TASKS}/m/1", {"new_state": "failed"}, expect=409)
    api.call("PATCH", f"{TASKS}/a", {"new_state": "running"}, expect=422)
    api.call("PATCH", "/dags/shop/dagRuns/r/taskGroupInstances/g", {"new_state": "success"})
    assert labels(api.read(TASKS, state="success")) == ["z", "m0", "m1"]


def test_clear_keeps_the_try(api):
    api.trigger()
    api.set_instances({"task_id": "a"}, state="failed", try_number=1)
    assert labels(api.call("POST", CLEAR, {})) == ["a"]
    assert labels(api.call("POST", CLEAR, {"task_ids": [["m", 1]], "only_failed": False})) == ["m1"]
    api.call("POST", CLEAR, {"task_ids": []}, expect=422)
    (cleared,) = api.call("POST", CLEAR, {"dry_run": False, "note": "again"})["task_instances"]
    assert (cleared["state"], cleared["note"]) == (None, "again")
    api.set_instances({"task_id": "a"}, state="running", try_number=2)
    tries = api.read(f"{TASKS}/a/tries")["task_instances"]
    assert [(each["try_number"], each["state"]) for each in tries] == [(1, "failed"), (2, "running")]
    assert api.read(f"{TASKS}/a/-1/tries/1") == tries[0]
    api.call("POST", CLEAR, {"dry_run": False, "only_failed": False, "prevent_running_task": True}, expect=409)


def test_dependencies_and_links(api):
    api.trigger()
    api.set_instances({"task_id": "a"}, state="scheduled", reason="pool erp is full")
    assert [each["reason"] for each in api.read(f"{TASKS}/a/dependencies")["dependencies"]] == ["pool erp is full"]
    assert api.read(f"{TASKS}/a/links")["extra_links"] == {"Job": None}
    api.call("POST", f"{TASKS}/a/xcomEntries", {"key": "_job", "value": "https://jobs.invalid/1"})
    assert api.read(f"{TASKS}/a/links")["extra_links"] == {"Job": "https://jobs.invalid/1"}


def test_xcoms(api):
    api.trigger()
    entries = f"{TASKS}/m/xcomEntries"
    entry = {"key": "a/b", "value": {"n": [1]}, "map_index": 1}
    assert api.call("POST", entries, entry, expect=201)["value"] == {"n": [1]}
    api.call("POST", entries, entry, expect=409)
    api.call("POST", entries, entry | {"map_index": 7}, expect=404)
    api.call("POST", entries, entry | {"key": "k", "value": [{"__classname__": "os.system"}]}, expect=400)
    assert api.read(f"{entries}/a/b", map_index=1, stringify=True)["value"] == "{'n': [1]}"
    assert api.call("PATCH", f"{entries}/a/b", {"value": None, "map_index": 1})["value"] is None
    assert [x["key"] for x in api.read("/dags/~/dagRuns/~/taskInstances/~/xcomEntries")["xcom_entries"]] == ["a/b"]
    api.call("DELETE", f"{entries}/a/b", map_index=1)
    api.read(f"{entries}/a/b", map_index=1, expect=404)


def log_file(api):
    api.trigger()
    api.set_instances({"task_id": "a"}, state="running", try_number=1)
    with api.store.read() as db:
        row = instances.locate(db, "shop", "r", "a", -1)
    path = api.settings.logs_folder / task_log("shop", row.uid, "a", row.serial, 1)
    path.parent.mkdir(parents=True)
    return path


def test_following_a_log(api):
    path, address, time = log_file(api), f"{TASKS}/a/logs/1", "2024-03-05T06:00:00.000001Z"
    assert api.read(address) == {"content": [], "continuation_token": "0"}
    path.write_text(f"{time} INFO task - one\n{time} tw")
    first = api.read(address)
    assert first["content"] == [{"timestamp": time, "event": "one", "level": "info", "logger": "task"}]
    with path.open("a") as file:
        file.write("o")
    api.set_instances({"task_id": "a"}, state="success")
    rest = api.read(address, token=first["continuation_token"])
    assert rest == {"content": [{"timestamp": time, "event": "two"}], "continuation_token": None}
    api.read(address, token="-1", expect=400)
    api.read(f"{TASKS}/a/logs/2", expect=404)


def test_a_log_of_many_pieces_comes_whole(api, monkeypatch):
    monkeypatch.setattr(logs, "PIECE_BYTES", 64)
    lines = [f"é{n}" * (n % 7) for n in range(200)]
    log_file(api).write_text("".join(f"{line}\n" for line in lines))
    assert [line["event"] for line in api.read(f"{TASKS}/a/logs/1")["content"]] == lines
    reply = api.get(f"/api/v2{TASKS}/a/logs/1", headers={"Accept": "application/x-ndjson"})
    assert [json.loads(line)["event"] for line in reply.text.splitlines()] == lines
    assert api.read(f"{TASKS}/a/logs/1", token=reply.headers["Airflow-Continuation-Token"])["content"] == []


def test_human_input(api):
    api.trigger()
    api.set_instances({"task_id": "a"}, state="running", try_number=1)
    with api.store.write() as db:
        run, now = runs.load(db, runs.lock_one(db, "shop", "r")), datetime.now(UTC)
        asking = Deferred(until=Question(subject="Ship it?", options=("yes", "no")), method="go_on")
        attempts.finish(run, run.by_task["a"][-1], asking, now)
        runs.commit(db, [run], now)
    address, waiting = f"{TASKS}/a/-1/hitlDetails", {"response_received": False, "subject_search": "ship"}
    assert api.read("/dags/~/dagRuns/~/hitlDetails", task_id="a", **waiting)["hitl_details"] == [api.read(address)]
    api.call("PATCH", address, {"chosen_options": ["maybe"]}, expect=400)
    assert api.call("PATCH", address, {"chosen_options": ["yes"]})["responded_by"]["name"] == "admin"
    api.call("PATCH", address, {"chosen_options": ["no"]}, expect=409)
    assert api.read(address)["chosen_options"] == ["yes"]
    assert api.read("/dags/~/dagRuns/~/hitlDetails", **waiting)["total_entries"] == 0
