"""What teams on Composer write every day, in Airflow 2's words, and the tests and commands that they run on it."""

import shutil
import subprocess
import sys

from acceptance.engine import wait_for
from integration.live.conftest import HERE


def scheduled(live, dag_id, count):
    wait_for(dag_id, lambda: live.status("GET", f"/dags/{dag_id}") == 200 and len(live.runs(dag_id)) >= count, 100, 0.1)
    return [live.finish(run) for run in live.runs(dag_id)]


def test_catchup_gives_each_day_its_interval_and_a_sensor_finds_it(live):
    runs = scheduled(live, "daily", 3)
    assert [run.xcom("join") for run in runs] == ["0228-A 0228-B", "0301-A 0301-B", "0302-A 0302-B"]
    start, end = "2026-02-28T22:00:00+00:00", "2026-03-01T22:00:00+00:00"
    assert min(live.lines("intervals")) == f"2026-02-28 {start} {end} scheduled__{start}"
    assert len(scheduled(live, "an_hour_later", 1)) == 1
    runs[0].clear()
    live.finish(runs[0])
    assert sorted(live.lines("intervals"))[0] == sorted(live.lines("intervals"))[1]


def test_trigger_rules_retries_timeouts_and_callbacks(live):
    live.execute("outcomes", slow="failed", right="skipped", all_success="skipped")
    alerts = wait_for("the callbacks", lambda: len(lines := live.lines("alerts")) == 3 and lines, 30, 0.1)
    assert sorted(line.split()[1:4] for line in alerts) == [
        ["flaky", "2026-03-02", "success"],
        ["flaky", "2026-03-02", "up_for_retry"],
        ["slow", "2026-03-02", "failed"],
    ]


def test_sensors_in_each_mode(live):
    run = live.begin("waits").wait_task("reschedule", "up_for_reschedule")
    assert run.states()["poke"] != "success"
    (live.scratch / "flag").touch()
    live.finish(run, optional="skipped")


def test_datasets_start_their_consumers(live):
    live.execute("producer")
    rides, docks = "bigquery://cycles/bikes/rides", "file://depot/docks"
    for consumer, causes in {"on_one": [rides], "on_expression": [rides, docks], "on_either": [docks]}.items():
        assert [run.xcom("causes") for run in scheduled(live, consumer, 1)] == [causes]


def test_a_teams_own_tests(live, tmp_path):
    for name in ("shared", "stations"):
        shutil.copytree(live.dags / name, tmp_path / "dags" / name)
    shutil.copy(live.dags / "station_factory.py", tmp_path / "dags")
    shutil.copy(HERE / "team_tests" / "standards.py", tmp_path / "test_standards.py")
    env = live.env | {"PYTHONPATH": str(tmp_path / "dags")}
    result = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "3 passed" in result.stdout, result.stdout + result.stderr


def test_a_broken_yaml_file_is_its_factorys_import_error(live):
    broken = live.write("dags/stations/zoo.yaml", "station: [")
    try:
        assert "yaml" in wait_for("the error", live.import_errors, 60, 0.1)["station_factory.py"]
    finally:
        broken.unlink()
        wait_for("the repair", lambda: not live.import_errors(), 60, 0.1)
