import contextlib
import json

import httpx

from tradewind.model.dag import DagDef, TaskDef
from tradewind.operations import runs
from tradewind.queries.views import changes
from tradewind.queries.views.changes import Lookout, News

DAG = """
from airflow.sdk import DAG, task
with DAG("{}", access_control={}):
    task(lambda: 1, task_id="t")()
"""


def test_each_kind_of_change_is_seen_once(sim, monkeypatch):
    monkeypatch.setattr(changes, "_LOOKS_PER_DEFINITIONS", 1)
    lookout = Lookout()

    def look():
        with sim.store.read() as db:
            change = lookout.look(db)
            assert lookout.look(db) == News()
        return change

    look()
    sim.add(
        DagDef(
            dag_id="d",
            tasks=(TaskDef(task_id="a", operator="Py"), TaskDef(task_id="b", operator="Py", upstream=("a",))),
        )
    )
    assert look() == News(topics={"definitions"})
    sim.trigger("d")
    assert look().dags == {"d"}
    monkeypatch.setattr(changes, "_LOOKS_BACK", -1)  # As if the run were an old one by now.
    look()
    for task_id in "ab":
        sim.finish(task_id)
        assert look() == News(dags={"d"})
    monkeypatch.undo()
    look()
    sim.do(runs.set_run_note, "d", "r", "seen to")
    assert look() == News(dags={"d"}, topics={"audit"})


@contextlib.contextmanager
def stream(server, token):
    headers = {"authorization": f"Bearer {token}"}
    with httpx.stream(
        "GET", server.http.base_url.join("/ui/events"), headers=headers, timeout=30, trust_env=False
    ) as reply:
        yield (json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data:"))


def test_the_stream_tells_only_what_its_user_may_read_and_ends_with_the_session(server):
    server.add_dag("open", DAG.format("open", None))
    server.add_dag("pay", DAG.format("pay", {"finance": {"can_read"}}))
    user = {"username": "vera", "password": "correct horse battery"}
    assert server.http.post("/auth/users", json=user | {"roles": ["Viewer"]}).is_success, server.output()
    token = server.http.post("/auth/token", json=user).json()["access_token"]
    with stream(server, token) as events:
        assert next(events)["everything"]
        server.trigger("pay").wait()
        server.trigger("open").wait()
        assert next(event["dags"] for event in events if event["dags"]) == ["open"]
        server.http.delete("/auth/users/vera").raise_for_status()
        assert all("pay" not in event["dags"] for event in events)


def test_providers_declare_the_connection_types(server):
    assert {"fs", "package_index"} <= {each["conn_type"] for each in server.http.get("/ui/connectionTypes").json()}


def test_an_open_stream_does_not_hold_up_a_stop(new_server):
    server = new_server()
    server.start()
    with stream(server, server.http.headers["authorization"].split()[1]) as events:
        next(events)
        server.processes()[0].terminate()
        list(events)  # Raises if the connection was cut.
    assert "Cancel" not in server.output()


def test_a_large_view_comes_compressed(server):
    server.add_dag("long", DAG.format("long", None) + "    [task(lambda: 1, task_id=f't{n}')() for n in range(600)]")
    reply = server.http.get("/ui/dags/long/structure")
    assert (reply.headers["content-encoding"], len(reply.json()["tasks"])) == ("gzip", 601)
