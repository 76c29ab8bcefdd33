"""The order of the steps, with a failure before each request. integration/cutover has the real servers."""

import contextlib
import itertools
from datetime import timedelta
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from tests.support import airflow_database as a
from tests.support.simulation import USER, dag, task
from tradewind.cutover import moving, stand_ins
from tradewind.cutover.compare import is_same
from tradewind.cutover.database import Database
from tradewind.cutover.hand_back import HandBack
from tradewind.cutover.take_over import TakeOver
from tradewind.model.assets import AssetDef, Emission
from tradewind.model.errors import Conflict, NotFound
from tradewind.operations import instances, variables
from tradewind.operations.audit import Actor
from tradewind.operations.rotation import encrypt_anew
from tradewind.schedules import DeltaInterval
from tradewind.store import assets
from tradewind.store import tables as t


class Server(Database):
    """As much of the API as a move uses, over the database."""

    def __init__(self, airflow, sim):
        super().__init__(airflow.url, writable=True)
        self.release, self.next_run, self.calls = (2, 11), airflow.start, []
        self.airflow, self.sim, self.url = airflow, sim, "http://airflow"
        self.beats, self.requests_left, self.on_pause = itertools.count(), -1, lambda: None

    def call(self, method, path, body=None, **_):
        self.sim.step()
        cutover = self.sim.rows(t.dag)[0].cutover
        assert self.paused_flags()["d"] or not (cutover and cutover.starts_runs)
        self.requests_left -= 1
        if self.requests_left == 0:
            raise KeyboardInterrupt
        match method, unquote(path).split("/")[1:]:
            case "GET", ["health"]:
                beat = (self.airflow.hour(4) + timedelta(seconds=next(self.beats))).isoformat()
                return {"scheduler": {"status": "healthy", "latest_scheduler_heartbeat": beat}}
            case "GET", ["dags", dag_id]:
                coming = dict.fromkeys(["next_dagrun", "next_dagrun_create_after"], self.next_run.isoformat())
                return {"is_paused": self.paused_flags()[dag_id], "file_token": "f", **coming}
            case "PUT", ["parseDagFile", "f"]:
                self.next_run = max(run["logical_date"] for run in self.runs("d") if run["run_type"] == "scheduled")
            case "GET", ["variables", key]:
                if not (values := [value for name, value, _ in self.variables() if name == key]):
                    raise NotFound(key)
                return {"value": values[0]}
            case "POST" | "DELETE", ["variables", *key]:
                self.airflow.do(a.variable.delete().filter_by(key=body["key"] if body else key[0]))
                if body:
                    self.airflow.add(a.variable, key=body["key"], val=body["value"])
            case _, ["dags", _, "dagRuns", run_id, "taskInstances", task_id]:
                self.calls.append((run_id, task_id, body and body["new_state"]))
            case "PATCH", ["dags", _]:
                self.airflow.do(a.dag.update().values(body))
                self.on_pause()
            case "POST", ["dags", dag_id, "dagRuns"]:
                run = {"run_id": body["dag_run_id"], "execution_date": body["logical_date"], "run_type": "manual"}
                self.airflow.add(a.dag_run, dag_id=dag_id, state="queued", **run)
            case "PATCH", ["dags", _, "dagRuns", run_id]:
                self.airflow.do(a.dag_run.update().filter_by(run_id=run_id).values(body))
            case _:
                raise AssertionError(path)
        return None

    def get(self, path):
        return self.call("GET", path)

    def unqueue(self, dag_id, except_uris):
        assert not except_uris

    def find_runs(self, dag_id, **_):
        return self.runs(dag_id)

    def unfinished(self, dag_id):
        return [run for run in self.runs(dag_id) if run["state"] in ("queued", "running")]

    def instances(self, dag_id, run_id):
        return self.contents(dag_id, [run_id]).instances


@pytest.fixture
def api(sim, airflow, monkeypatch):
    clock = SimpleNamespace(monotonic=itertools.count().__next__, sleep=lambda _: sim.step())
    monkeypatch.setattr(moving, "time", clock)
    options = {"schedule": DeltaInterval(timedelta(hours=1)), "start_date": airflow.start, "catchup": True}
    tasks = task("a", depends_on_past=True), task("b", "a")
    sim.add(dag("d", *tasks, end_date=airflow.hour(3), **options), paused=True)
    airflow.run(0, tasks={"a": "success", "b": "success"})
    with contextlib.closing(Server(airflow, sim)) as server:
        yield server


def take_over(api):
    TakeOver(api.sim.store, api, USER, ["d"], print, 6).run(api, patience=0)


def hand_back(api):
    HandBack(api.sim.store, api, USER, ["d"], print, 6).run(api)


def with_failures(move, api):
    for count in itertools.count(1):
        api.requests_left = count
        with contextlib.suppress(KeyboardInterrupt):
            move(api)
            break
    api.requests_left = -1
    return count


def run_all(sim):
    ran = []
    sim.step()
    while running := sim.running():
        for process in running.values():
            ran.append((process.job.run.logical_date, process.job.instance.task_id))
            sim.finish(process)
    return sorted(ran)


def test_each_task_of_each_slot_runs_once_whichever_request_fails(sim, airflow, api):
    def create_a_run_after_all():
        api.on_pause = lambda: None
        airflow.run(2, "queued", {"a": None, "b": None})

    airflow.run(1, "running", {"a": "success", "b": None})
    api.on_pause = create_a_run_after_all
    assert with_failures(take_over, api) > 5
    assert run_all(sim) == [(airflow.hour(n), name) for n, name in [(1, "b"), (2, "a"), (2, "b"), (3, "a"), (3, "b")]]
    assert with_failures(hand_back, api) > 2
    assert [(run["logical_date"], run["state"]) for run in api.runs("d")] == [
        (airflow.hour(n), "success") for n in range(4)
    ]
    assert api.paused_flags() == {"d": False}
    take_over(api)
    assert run_all(sim) == [] and len(sim.rows(t.dag_run)) == 4


def test_a_failure_in_airflow_still_holds_back_what_depends_on_the_past(sim, airflow, api):
    airflow.run(1, "failed")
    take_over(api)
    assert run_all(sim) == []
    assert any("waits for a (failed) of run r1" in (row.reason or "") for row in sim.rows(t.task_instance))


def test_an_event_that_comes_during_the_pause_gets_its_run_here(sim, airflow, api):
    sim.add(dag("d", task("a"), asset_condition=AssetDef("u", "u")), paused=True)
    asset = airflow.add(a.dataset, uri="u")
    airflow.add(a.dataset_event, dataset_id=asset, timestamp=airflow.hour(1))
    api.on_pause = lambda: airflow.add(a.dataset_event, dataset_id=asset, timestamp=airflow.hour(5))
    take_over(api)
    assert len(run_all(sim)) == 1
    assert [run.run_after for run in sim.rows(t.dag_run, run_type="asset_triggered")] == [airflow.hour(5)]


def test_a_hand_back_waits_for_the_runs_that_events_call_for(sim, store, airflow, api, monkeypatch):
    sim.add(dag("d", task("a"), asset_condition=AssetDef("u", "u"), max_active_runs=1), paused=True)
    take_over(api)
    for _ in range(2):
        with store.write() as db:
            assets.emit(db, Emission(AssetDef("u", "u")), sim.now())
    monkeypatch.setattr(moving.time, "sleep", lambda _: run_all(sim))
    HandBack(store, api, USER, ["d"], print, 60).run()
    assert [run.state for run in sim.rows(t.dag_run, run_type="asset_triggered")] == ["success"] * 2


def test_however_many_slots_ran_here_airflow_goes_on_from_the_last(sim, airflow, api, monkeypatch):
    monkeypatch.setattr(stand_ins, "MOST_RECORDED", 2)
    take_over(api)
    run_all(sim)
    with pytest.raises(Conflict, match=f"airflow dags backfill --mark-success .*-s {airflow.hour(3):%FT%T}"):
        HandBack(sim.store, api, USER, ["d"], print, 6).run()
    assert api.paused_flags() == {"d": True}
    hand_back(api)
    assert [(run["logical_date"], run["run_type"]) for run in api.runs("d")] == [
        (airflow.hour(n), kind) for n, kind in [(0, "scheduled"), (2, "manual"), (3, "scheduled")]
    ]
    assert api.next_run == airflow.hour(3)


def test_a_failure_that_was_mended_here_is_mended_in_airflow(sim, store, airflow, api):
    airflow.run(1, "failed", {"a": "failed", "b": "upstream_failed"})
    take_over(api)
    with store.write() as db:
        instances.clear(db, USER, instances.Selection("d", "r1"))
    run_all(sim)
    hand_back(api)
    assert [run["state"] for run in api.runs("d")] == ["success"] * 4


def test_the_variables_that_its_tasks_changed_go_back_and_the_rest_are_named(sim, store, airflow, api):
    for key in ("mark", "both", "gone", "by_hand", "same"):
        airflow.add(a.variable, key=key, val="old")
    take_over(api)
    run_all(sim)
    its_task = Actor("d.a", "operator")
    with store.write() as db:
        for key in ("mark", "both", "new"):
            variables.put(db, its_task, key, "ours")
        variables.delete(db, its_task, "gone")
        variables.put(db, USER, "by_hand", "ours")
    airflow.do(a.variable.update().filter_by(key="both").values(val="theirs"))
    encrypt_anew(store, USER)
    assert list(HandBack(store, api, USER, ["d"], print, 6).plan(api))[:3] == [
        "Stays here (changed in Airflow too): the Variable both",
        "Stays here (changed here, but not by a task of these DAGs): the Variable by_hand",
        "Will be copied to Airflow: the Variable gone, the Variable mark, the Variable new",
    ]
    with_failures(hand_back, api)
    values = {key: value for key, value, _ in api.variables()}
    assert values == {"mark": "ours", "new": "ours", "both": "theirs", "by_hand": "old", "same": "old"}
    airflow.do(a.variable.update().filter_by(key="mark").values(val="later"))
    take_over(api)
    with store.read() as db:
        assert variables.get(db, "mark") == "later"


@pytest.mark.parametrize("state", ["running", "deferred"])
def test_work_in_flight_is_waited_for_and_a_half_take_over_can_be_undone(sim, airflow, api, state):
    airflow.run(1, "running", {"a": state})
    with pytest.raises(Conflict, match=r"gave up waiting for .*tasks in Airflow: d\.a"):
        take_over(api)
    assert run_all(sim) == []
    assert api.paused_flags() == {"d": state == "running"}
    hand_back(api)
    assert api.paused_flags() == {"d": False} and sim.rows(t.dag)[0].cutover.step == "imported"


@pytest.mark.parametrize(
    ("theirs", "ours", "same"),
    [
        ("psql -p *** x", "psql -p secret x", True),
        ("psql -p *** x", "psql -p secret y", False),
        ("('a', 1)", ["a", 1], True),
        ("('a', 1)", ["a", 2], False),
        ({"a": ["x"]}, {"a": ["x", "y"]}, False),
        ("x", None, False),
        (["LazyXComSequence(<unevaluated length>)"], ["LazyXComSequence('scale')"], True),
        ("<shop.Row object at 0x7f01>", "<shop.Row object at 0x7f02>", True),
    ],
)
def test_rendered_fields_are_compared_as_airflow_stores_them(theirs, ours, same):
    assert is_same(theirs, ours) is same
