"""Backfills, `why` and the forecast through REST and the commands, with real DAG files and processes."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.server import Server, until
from tradewind.cli import main

TIMETABLE = """
from airflow.plugins_manager import AirflowPlugin
from airflow.sdk import Variable
from airflow.timetables.base import DagRunInfo, Timetable

class Stride(Timetable):
    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        last = last_automated_data_interval
        start = last.end if last else restriction.earliest
        return DagRunInfo.interval(start, start.add(days=int(Variable.get("stride"))))

class Plugin(AirflowPlugin):
    name = "stride"
    timetables = [Stride]
"""
DAGS = """
from datetime import datetime
from airflow.sdk import DAG, Asset, task
from stride import Stride

def make(dag_id, schedule="@daily", paused=False, **options):
    with DAG(dag_id, schedule=schedule, start_date=datetime(2100, 1, 1), is_paused_upon_creation=paused):
        @task(**options)
        def work(ds, ti):
            assert (ds, ti.try_number) != ("2024-01-02", 1), "no data yet"
        work()

make("rest", paused=True)
make("command")
make("old")
make("ordered", depends_on_past=True)
make("custom", Stride())
make("maker", None, outlets=[Asset("table", extra={"password": "pw"})])
"""
RANGE = {"from_date": "2024-01-01", "to_date": "2024-01-03T00:00:00Z"}


@pytest.fixture(scope="module")
def server():
    with Server() as own:
        own.write("plugins/stride.py", TIMETABLE)
        own.write("dags/all.py", DAGS)
        own.start()
        own.wait_for_dag("maker")
        own.api("POST", "/variables", {"key": "stride", "value": "2"})
        yield own


@pytest.fixture
def command(server, monkeypatch, capsys):
    """Runs a command in this process, on the server's installation, and checks its exit code."""
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)

    def run(line, code=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        printed = capsys.readouterr()
        assert stop.value.code == code, printed
        return printed

    return run


def test_rest(server, command):
    body = {"dag_id": "rest", **RANGE, "run_backwards": True}
    planned = server.api("POST", "/backfills/dry_run", body)["backfills"]
    assert [run["logical_date"][:10] for run in planned] == ["2024-01-03", "2024-01-02", "2024-01-01"]
    assert server.api("GET", "/backfills", dag_id="rest")["total_entries"] == 0
    path = f"/backfills/{server.api('POST', '/backfills', body)['id']}"
    assert server.status("POST", "/backfills", body) == 409
    assert server.status("POST", "/backfills", body | {"to_date": "2023-01-01"}) == 422
    assert server.status("POST", "/backfills", body | {"dag_id": "nothing"}) == 404
    assert server.api("PUT", f"{path}/pause")["is_paused"] is True
    assert server.api("PUT", f"{path}/unpause")["is_paused"] is False
    assert server.api("PATCH", path, {"max_active_runs": 2})["max_active_runs"] == 2
    slots = server.api("GET", f"{path}/dag_runs")["backfill_dag_runs"]
    assert [slot["logical_date"] for slot in slots] == [run["logical_date"] for run in planned]
    answer = server.runs("rest")[0].get("/taskInstances/work/why")
    assert [each["command"] for each in answer["remedies"]] == ["tradewind dags unpause rest"]
    assert server.api("PUT", f"{path}/cancel")["progress"]["failed"] == 3
    assert server.status("PUT", f"{path}/cancel") == 409
    assert "is paused" in command("dags backfill rest -s 2024-02-01", code=1).err
    assert len(server.runs("rest")) == 3


def test_create_waits_and_why_explains_the_failure(server, command):
    create = "backfill create --dag-id command --from-date 2024-01-01 --to-date 2024-01-03"
    progress = command(f"{create} --wait", code=1).err
    assert "3 of 3 done: 2 success, 1 failed" in progress
    told = command(progress.split("`")[1].removeprefix("tradewind ")).out
    assert "AssertionError: no data yet" in told
    assert told.splitlines()[-1].startswith("  tradewind tasks clear command --run-id backfill__2024-01-02")
    plan = json.loads(command(f"{create} --reprocess-behavior failed --dry-run -o json").out)
    assert [row["action"] for row in plan] == ["leave", "run again", "leave"]
    (listed,) = json.loads(command("backfill list --dag-id command -o json").out)
    assert listed["completed_at"]
    assert "is over" in command(f"backfill cancel {listed['id']}", code=1).err


def test_airflow_2s_command_exits_with_the_result_of_the_whole_range(server, command):
    fill = "dags backfill old -s 2024-01-01 -e 2024-01-03"
    command("dags backfill old -s 2024-01-02", code=1)
    command(fill, code=1)
    command(f"{fill} --rerun-failed-tasks")
    assert [run.tasks()["work"]["try_number"] for run in server.runs("old")] == [1, 2, 1]


def test_waiting_ends_when_a_failure_stops_the_rest(command, monkeypatch):
    monkeypatch.setattr("tradewind.cli.operate.backfill._LOOK_FOR_OBSTACLES_SECONDS", 0)
    assert "depends_on_past" in command("dags backfill ordered -s 2024-01-01 -e 2024-01-03", code=1).err


def test_an_authors_timetable_gives_the_slots(server, command):
    body = {"dag_id": "custom", "from_date": "2024-01-01", "to_date": "2024-12-31"}
    with ThreadPoolExecutor() as threads:
        counts = threads.map(lambda _: server.api("POST", "/backfills/dry_run", body)["total_entries"], range(2))
        assert list(counts) == [183, 183]
    path = f"/backfills/{server.api('POST', '/backfills', body | RANGE)['id']}"
    until("the backfill to end", lambda: server.api("GET", path)["completed_at"])
    assert [run.get()["data_interval_end"][:10] for run in server.runs("custom")] == ["2024-01-03", "2024-01-05"]
    assert command("dags next-execution custom -n 2").out.split() == [f"2100-01-0{n}T00:00:00+00:00" for n in (1, 3)]
    span = {"from_date": "2100-01-04", "to_date": "2100-01-05"}
    assert len(server.api("GET", "/forecast", dag_id="custom", **span)["runs"]) == 1
    server.api("DELETE", "/variables/stride")
    assert "stride" in server.http.post("/api/v2/backfills/dry_run", json=body).json()["detail"]
    everything = server.api("GET", "/forecast", **span)
    assert {run["dag_id"] for run in everything["runs"]} == {"command", "old", "ordered"}
    assert "has no forecast" in everything["notes"][-1]["text"]


def test_the_forecast_in_each_form(server, command):
    line = "forecast old --from 2100-01-01 --to 2100-01-02 --timezone Europe/Paris"
    assert "Sat 2100-01-02 01:00:00 CET | 2100-01-02 00:00:00" in command(line).out
    assert command(f"{line} -o ical").out.count("BEGIN:VEVENT") == 2
    reply = server.http.get("/api/v2/forecast", params={"dag_id": "old", "to_date": "2100-01-02", "format": "ical"})
    assert reply.headers["content-type"].startswith("text/calendar")
    assert reply.text.count("BEGIN:VEVENT") == 2


def test_asset_commands(command):
    (asset,) = json.loads(command("assets list -o json").out)
    assert (asset["name"], asset["extra"]) == ("table", {"password": "***"})
    (run,) = json.loads(command("assets materialize --name table -o json").out)
    assert (run["dag_id"], run["run_type"]) == ("maker", "asset_materialization")
    (details,) = json.loads(command("assets details --uri table -o json").out)
    assert details["producing_tasks"][0]["task_id"] == "work"
