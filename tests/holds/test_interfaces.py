import json
from datetime import datetime, timedelta
from pathlib import Path

from tests.access.conftest import restricted
from tradewind.model.code import Source
from tradewind.parsing import record


def test_the_api_places_lists_and_releases(api):
    body = {"dag_id": "shop", "task_id": "a", "kind": "bypass", "reason": "<late>", "expires_at": "2999-01-01T00:00:00"}
    placed = api.call("POST", "/holds", body)
    assert (placed["placed_by"], placed["expires_at"]) == ("admin", "2999-01-01T00:00:00Z")
    assert api.call("GET", "/holds") == {"holds": [placed], "total_entries": 1}
    api.call("DELETE", f"/holds/{placed['id']}")
    api.call("DELETE", f"/holds/{placed['id']}", expect=404)
    assert api.call("POST", "/holds", body)["id"] != placed["id"]


def test_what_would_hold_nothing_is_refused(api):
    for body, status, said in [
        ({"dag_id": "shop", "reason": " "}, 400, "the reason"),
        ({}, 400, "either a DAG"),
        ({"tag": "sales", "task_id": "a"}, 400, "a tag alone"),
        ({"dag_id": "shop", "kind": "bypass"}, 400, "one task"),
        ({"dag_id": "shop", "expires_at": "2020-01-01T00:00:00Z"}, 400, "later end"),
        ({"tag": "a\0"}, 400, "NUL"),
        ({"dag_id": "shops"}, 404, "shops"),
        ({"dag_id": "shop", "task_id": "b"}, 404, "no task 'b'"),
        ({"dag_id": "shop", "run_id": "r"}, 404, "'r'"),
        ({"tag": "sale"}, 404, "no DAG has the tag"),
    ]:
        assert said in str(api.call("POST", "/holds", {"reason": "x"} | body, expect=(status, 422))["detail"])
    assert api.call("GET", "/holds")["holds"] == []


def test_who_may_see_and_change_them(api, client_of):
    with api.store.write() as db:
        payroll = restricted("payroll", {"Finance": ["can_read"]}, tags=("hr", "daily"))
        origin = record.Origin(Source(file="dags/payroll.py", modules={}), "/payroll.py")
        record.store_dag(db, payroll, origin, datetime.now().astimezone(), paused=False)
    places = [{"dag_id": "payroll"}, {"tag": "hr"}, {"tag": "daily"}, {"dag_id": "shop"}]
    hidden, _, shared, own = (api.call("POST", "/holds", {"reason": "x"} | on)["id"] for on in places)
    viewer, user, op = map(client_of, ("Viewer", "User", "Op"))
    assert [hold["id"] for hold in viewer.call("GET", "/holds")["holds"]] == [shared, own]
    for client, on in [(viewer, {"dag_id": "shop"}), (user, {"tag": "sales"}), (op, {"tag": "daily"})]:
        client.call("POST", "/holds", {"reason": "x"} | on, expect=403)
    for client, hold, status in [(viewer, own, 403), (op, hidden, 404), (op, shared, 403), (user, own, 204)]:
        client.call("DELETE", f"/holds/{hold}", expect=status)
    op.call("POST", "/holds", {"reason": "x", "tag": "sales"})


def test_the_commands(cli):
    Path("home/dags").mkdir(parents=True)
    Path("home/dags/d.py").write_text(
        "from tradewind import *\nwith DAG('d', tags=['dwh']): EmptyOperator(task_id='a')"
    )
    cli("dags", "trigger", "d", "-r", "r", "-l", "2026-03-02")
    assert "holds release 1" in cli("holds", "bypass", "d", "a", "-r", "2026-03-02", "-m", "=no file").out
    cli("holds", "window", "dwh", "-m", "upgrade", "--from", "2999-01-01", "--for", "1h 30m")
    bypass, window = json.loads(cli("holds", "list", "-o", "json").out)
    ends = [datetime.fromisoformat(window[name]) for name in ("starts_at", "expires_at")]
    assert (bypass["run_id"], ends[1] - ends[0]) == ("r", timedelta(minutes=90))
    assert ",'=no file," in cli("holds", "list", "-o", "csv").out
    assert "such as 90m" in cli("holds", "hold", "d", "-m", "x", "--for", "2", code=1).err
    cli("holds", "release", "1", "7", code=1)
    cli("holds", "release", "1", "2")
    assert cli("holds", "list", "-o", "json").out == "[]\n"
