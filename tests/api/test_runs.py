from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from tradewind.store import tables as t

RUNS = "/dags/shop/dagRuns"


def ids(reply):
    return [run["dag_run_id"] for run in reply["dag_runs"]]


def test_trigger(api):
    run = api.read(api.trigger("r", "2024-03-01T02:00:00+02:00", conf={"n": 2}, note="hi"))
    assert (run["logical_date"], run["state"], run["conf"]) == ("2024-03-01T00:00:00Z", "queued", {"n": 2})
    assert (run["note"], run["triggering_user_name"], run["dag_versions"][0]["version_number"]) == ("hi", "admin", 1)
    api.call("POST", RUNS, {"logical_date": "2024-03-01T00:00:00Z"}, expect=409)
    api.call("POST", RUNS, {"logical_date": None, "conf": {"n": "many"}}, expect=400)
    api.call("POST", RUNS, {"logical_date": None, "partition_key": "p"}, expect=400)
    api.call("POST", "/dags/nothing/dagRuns", {"logical_date": None}, expect=404)
    api.read(f"{RUNS}/~", expect=404)


def test_filters(api):
    api.trigger("a", "2024-01-01T00:00:00Z", conf={"who": "ada"})
    api.trigger("b", "2024-01-02T00:00:00Z")
    api.trigger("c")
    start = datetime(2024, 2, 1, tzinfo=UTC)
    with api.store.write() as db:
        ended = {"state": "failed", "start_date": start, "end_date": start + timedelta(seconds=1.5)}
        db.execute(t.dag_run.update().filter_by(run_id="b").values(ended))
    assert ids(api.read(RUNS, logical_date_gt="2024-01-01")) == ids(api.read(RUNS, state="failed")) == ["b"]
    assert ids(api.read(RUNS, duration_gte=1.5, duration_lt=1.6)) == ["b"]
    assert ids(api.read(RUNS, end_date_lte="2024-03-01")) == ["b"]
    assert ids(api.read(RUNS, start_date_gte="2024-03-01")) == ["a", "c"]
    assert ids(api.read(RUNS, conf_contains='"who": "ada"')) == ["a"]
    assert ids(api.read("/dags/~/dagRuns", order_by=["state", "-logical_date"])) == ["b", "c", "a"]
    batch = {"dag_ids": ["shop"], "states": ["queued"], "order_by": "-run_id", "page_limit": 1}
    reply = api.call("POST", "/dags/~/dagRuns/list", batch)
    assert (ids(reply), reply["total_entries"]) == (["c"], 2)


@pytest.mark.parametrize("order", [["id"], ["logical_date"], ["-logical_date"], ["state", "-duration"]])
def test_cursors_walk_the_same_rows_in_both_directions(api, order):
    for n in range(7):
        api.trigger(f"r{n}", f"2024-01-0{9 - n}T00:00:00Z" if n % 2 else None)
    expected = ids(api.read(RUNS, order_by=order))
    pages = [api.read(RUNS, order_by=order, limit=2, cursor="")]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(api.read(RUNS, order_by=order, limit=2, cursor=cursor))
    assert [run for page in pages for run in ids(page)] == expected
    assert pages[0]["previous_cursor"] is None
    for earlier, later in pairwise(pages):
        assert api.read(RUNS, order_by=order, limit=2, cursor=later["previous_cursor"]) == earlier


def test_a_cursor_is_not_shifted_by_a_new_run_and_fits_one_order(api):
    for name in "abc":
        api.trigger(name)
    cursor = api.read(RUNS, order_by="-id", limit=1, cursor="")["next_cursor"]
    api.trigger("d")
    assert ids(api.read(RUNS, order_by="-id", cursor=cursor)) == ["b", "a"]
    api.read(RUNS, order_by="run_after", cursor=cursor, expect=400)


def test_mark_note_clear_and_delete(api):
    run = api.trigger(note="old")
    assert api.call("PATCH", run, {"state": "success", "note": "new"}, update_mask="state")["note"] == "old"
    assert api.call("PATCH", run, {"note": None})["note"] is None
    assert api.call("POST", f"{run}/clear", {})["total_entries"] == 4
    assert api.read(run)["state"] == "success"
    assert api.call("POST", f"{run}/clear", {"dry_run": False})["state"] == "queued"
    api.call("DELETE", run, expect=204)
    api.read(f"{run}/taskInstances", expect=404)
