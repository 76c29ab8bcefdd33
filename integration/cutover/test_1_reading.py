"""Imports and comparisons. They come before the tests that move DAGs, which change the history."""

import contextlib
import json
import re
import sqlite3
import subprocess
from datetime import datetime
from urllib.parse import quote

import psycopg
import pytest
from real_airflow import command, start

from tests.support.server import until

RUN = "dag_run_id run_type state logical_date data_interval_start data_interval_end start_date end_date note"
TRY = "task_id map_index state try_number max_tries start_date end_date duration operator pool queue hostname pid"
# Not the tables that Airflow's own components keep writing to.
DATA = "^(dag_run|dagrun_|task_instance|xcom|rtif|rendered|variable|connection|slot_pool|(asset|dataset)_(event|dag))"


def picked(row, names):
    values = {name: row[name] for name in names.split()}
    return {
        k: datetime.fromisoformat(v) if v and re.search("date$|interval|stamp", k) else v for k, v in values.items()
    }


def history(engine, conf):
    found = {}
    for dag_id in ("shop", "invoices"):
        for run in engine.collection(f"/dags/{dag_id}/dagRuns", "dag_runs"):
            path = f"/dags/{dag_id}/dagRuns/{quote(run['dag_run_id'], safe='')}"
            found[path] = picked(run, RUN + " conf" * conf)
            for row in engine.collection(f"{path}/taskInstances", "task_instances"):
                task, index = f"{path}/taskInstances/{row['task_id']}", row["map_index"]
                found[task, index] = picked(row, f"{TRY} note rendered_fields")
                found[task, index, "xcom"] = engine.api("GET", f"{task}/xcomEntries/return_value", map_index=index)[
                    "value"
                ]
                if row["try_number"] > 1:
                    found[task, index, "try"] = picked(engine.api("GET", f"{task}/{index}/tries/1"), TRY)
    for event in engine.collection("/assets/events", "asset_events"):
        runs = [run.get("run_id") or run["dag_run_id"] for run in event["created_dagruns"]]
        found["event", event["source_run_id"]] = picked(event, "timestamp source_task_id extra"), runs
    found["paused"] = {dag["dag_id"]: dag["is_paused"] for dag in engine.collection("/dags", "dags")}
    found["pools"] = {pool["name"]: pool["slots"] for pool in engine.collection("/pools", "pools")}
    found["queued"] = engine.api("GET", "/dags/refunds/assets/queuedEvents")["total_entries"] > 0
    return found


@pytest.fixture
def unchanged(theirs):
    def dump():
        with psycopg.connect(theirs.database_url) as db:
            tables = db.execute("SELECT tablename FROM pg_tables WHERE tablename ~ %s", [DATA]).fetchall()
            rows = {name: sorted(db.execute(f"SELECT t::text FROM {name} t")) for (name,) in tables}
            return rows | {"paused": sorted(db.execute("SELECT dag_id, is_paused FROM dag"))}

    before = dump()
    assert before["dag_run"]
    yield
    assert dump() == before


@pytest.mark.parametrize("route", ["database", "api"])
def test_our_api_shows_the_history_that_airflows_does(theirs, ours, route, unchanged):
    start(ours)
    if route == "database":
        arguments = ["import", "--from", theirs.database_url, "--logs-folder", theirs.home / "logs"]
    else:
        arguments = ["import", "--logs"]
    said = command(ours, *arguments)
    command(ours, *arguments)
    has_conf = (theirs.version, route) != (2, "database")
    assert ("conf (invoices by_hand): pickled" in said) != has_conf
    assert history(ours, has_conf) == history(theirs, has_conf)
    with contextlib.closing(sqlite3.connect(ours.home / "tradewind.db")) as db:
        assert ("shop",) in db.execute("SELECT dag_id FROM day_summary").fetchall()
    first = ours.runs("shop")[0]
    assert "loading north" in first.log("load", 1, 0) and "RuntimeError: not yet" in first.log("load", 1, 0)
    assert "publish" in ours.cli("critical-path", "shop").stdout
    assert "shop" in ours.cli("report", "--output", "json").stdout

    if route == "api":
        assert "Left behind: 1 Connection (warehouse): Airflow's API hides secrets" in said
        assert ours.status("GET", "/connections/warehouse") == 404
        assert theirs.cli("connections", "export", str(ours.home / "secrets.json")).returncode == 0
        assert ours.cli("connections", "import", str(ours.home / "secrets.json")).returncode == 0
    tested = ours.cli("tasks", "test", "invoices", "log_in")
    assert json.dumps(["s3cret-pass"[::-1], "eu"])[:-1].replace('"', "'") in tested.stdout + tested.stderr
    assert "belongs to Airflow" in ours.cli("why", "shop").stdout


def test_compare_is_silent_on_the_same_folder_and_catches_planted_changes(theirs, ours, unchanged):
    assert re.fullmatch(r"Compared DAGs: 6, runs: [4-9], fields: [1-9]\d+\. Differences: 0\n", command(ours, "compare"))
    source = (theirs.dags / "shop.py").read_text()
    for old, new, expected in [
        ('"0 6 * * *"', '"0 6,18 * * *"', "the schedule is 0 6 * * * in Airflow, and 0 6,18 * * * here"),
        ("Europe/Paris", "Europe/London", "the interval is 2024-03-30 05:00:00+00:00 to"),
        ("regions()) >> publish", "regions())", "the edge load >> publish is only in Airflow"),
        ("{{ ds }}", "{{ ds_nodash }}", "bash_command of publish is 'echo 2024-03-30"),
    ]:
        assert old in source
        ours.write("dags/shop.py", source.replace(old, new))
        assert expected in command(ours, "compare", "shop", status=1)


def test_compare_follows_new_runs_and_compares_outcomes_and_outputs(theirs, ours):
    start(ours)
    ours.api("PATCH", "/dags/shop", {"is_paused": False})
    until("both runs", lambda: [run.state for run in ours.runs("shop")] == ["success"] * 2)
    ours.runs("shop")[0].mark("publish", "failed")
    for place, total in (("live", 1), ("trial", 2)):
        ours.write(f"{place}/same.csv", "1"), ours.write(f"{place}/total.csv", str(total))
    probes = ["--probe-files", ours.home / "live", "--probe-files", ours.home / "trial"]
    said = command(ours, "compare", "shop", "--outcomes", *probes, status=1)
    assert said.count("the state of publish is success in Airflow, and failed here") == 1
    assert "outputs: + total.csv" in said and "same.csv" not in said

    program = [ours.program, "airflow", "compare", "invoices", "--follow", "--every", "1", "--runs", "1"]
    with subprocess.Popen(program, env=ours.env, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert [process.stdout.readline()[-9:] for _ in range(2)] == ["the same\n"] * 2
            theirs.api("POST", "/dags/invoices/dagRuns", {"dag_run_id": "followed", "logical_date": None})
            assert process.stdout.readline() == "invoices followed: the same\n"
        finally:
            process.terminate()
