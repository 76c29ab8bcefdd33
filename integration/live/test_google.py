"""The Google provider on emulators of GCS and BigQuery."""

import io
from datetime import date

import httpx
import pyarrow.parquet
import pytest

from acceptance.engine import wait_for


@pytest.fixture(scope="module")
def rides(live):
    return live.execute("google_rides", is_empty="failed")


def test_files_are_loaded_summarised_and_checked(rides):
    assert rides.xcom("objects") == ["rides/2026-03-02/part-0.parquet"]
    assert [(row["day"], int(row["minutes"])) for row in rides.xcom("rows")] == [("2026-03-02", 15)]
    assert "Test failed" in rides.log("is_empty")


def test_an_extra_link(rides):
    links = rides.get("/taskInstances/bucket/links")["extra_links"]
    assert "/storage/browser/landing" in links["GCS Storage"]


def test_a_factorys_dag_can_run_twice_for_a_date(live, rides, emulators):
    wait_for("the DAG", lambda: live.status("GET", "/dags/station_park") == 200, 100, 0.1)
    for command in ("dags test station_park 2026-03-02", "tasks test station_park load 2026-03-02"):
        result = live.cli(*command.split(), timeout=100)
        assert result.returncode == 0, result.stdout + result.stderr
    table = httpx.get(f"{emulators.url('bigquery')}/bigquery/v2/projects/cycles/datasets/bikes/tables/park")
    assert table.json()["numRows"] == "3"


def test_a_factorys_load_replaces_its_own_partition_alone(live, rides, emulators):
    project = f"{emulators.url('bigquery')}/bigquery/v2/projects/cycles"
    fields = [
        {"name": name, "type": kind} for name, kind in {"ride": "INT64", "minutes": "INT64", "day": "DATE"}.items()
    ]
    table = {"tableReference": {"tableId": "harbour"}, "timePartitioning": {"type": "DAY", "field": "day"}}
    httpx.post(f"{project}/datasets/bikes/tables", json=table | {"schema": {"fields": fields}}).raise_for_status()

    def load(day, *numbers):
        columns = {"ride": numbers, "minutes": [5] * len(numbers), "day": [date(2026, 3, day)] * len(numbers)}
        pyarrow.parquet.write_table(pyarrow.table(columns), content := io.BytesIO())
        httpx.post(
            f"{emulators.url('gcs')}/upload/storage/v1/b/landing/o",
            params={"uploadType": "media", "name": f"harbour/2026-03-0{day}/part-0.parquet"},
            headers={"Content-Type": "application/octet-stream"},
            content=content.getvalue(),
        ).raise_for_status()

    def stored():
        query = {"query": "SELECT ride FROM `bikes.harbour` ORDER BY ride", "useLegacySql": False}
        return [
            int(row["f"][0]["v"]) for row in httpx.post(f"{project}/queries", json=query, timeout=60).json()["rows"]
        ]

    load(1, 1), load(2, 2, 3)
    runs = [live.begin("station_harbour", f"2026-03-0{day}T00:00:00Z") for day in (1, 2)]
    for run in runs:
        live.finish(run)
    assert stored() == [1, 2, 3]
    load(2, 4)
    runs[1].clear()
    live.finish(runs[1])
    assert stored() == [1, 4]


def test_a_deferred_gcs_sensor(live, emulators):
    storage = emulators.url("gcs")
    httpx.post(f"{storage}/storage/v1/b", json={"name": "flags"}).raise_for_status()
    run = live.begin("google_waits")
    wait_for("the deferral", lambda: run.states()["flag"] in ("deferred", "failed"), 100, 0.1)
    upload = {"uploadType": "media", "name": "2026-03-02/done"}
    headers = {"Content-Type": "text/plain"}
    httpx.post(f"{storage}/upload/storage/v1/b/flags/o", params=upload, headers=headers, content="x").raise_for_status()
    live.finish(run)
