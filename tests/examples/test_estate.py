"""The worked example on a real server, as its README takes a reader through it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from tests.support.server import ENDED, until

EXAMPLE = Path(__file__).parents[2] / "examples/estate"
README = (EXAMPLE / "README.md").read_text()
TWO_DAYS = [
    "day,store,category,cents",
    "2026-01-29,north,kitchen,4750",
    "2026-01-29,south,garden,4200",
    "2026-01-30,north,garden,4200",
    "2026-01-30,south,kitchen,2900",
]


def test_the_estate(new_server):
    server = new_server()
    shutil.copytree(EXAMPLE, server.home, dirs_exist_ok=True)
    sourced = subprocess.check_output(["sh", "-c", ". ./env.sh; /usr/bin/env"], cwd=server.home, env={}, text=True)
    server.env |= dict(re.findall(r"(?m)^((?:AIRFLOW|TRADEWIND)\w+)=(.*)", sourced))

    def follow(beginning):
        (line,) = re.findall(rf"(?m)^tradewind ({beginning}.*)", README)
        result = server.cli(*line.split())
        assert result.returncode == 0, result.stdout + result.stderr

    def exported(name):
        path = server.home / "exports" / name
        return path.read_text().splitlines() if path.exists() else []

    def ended(dag_id, count):
        until(f"{dag_id}", lambda: sum(run.state in ENDED for run in server.runs(dag_id)) == count)
        return server.runs(dag_id)

    def announced_orders():
        events = server.collection("/assets/events", "asset_events")
        return sum(event["source_dag_id"] == "ingest__pos_orders" for event in events)

    follow("spec validate")
    server.start()
    for dag_id in ("ingest__pos_orders", "transform__sales", "serve__sales_export", "finance__month_close"):
        server.wait_for_dag(dag_id)
    *good, bad = ended("ingest__pos_orders", 3)
    assert [run.state for run in good] == ["success", "success"]
    states = {"wait": "success", "stage": "success", "stage_checks": "failed", "publish": "upstream_failed"}
    assert bad.states() == states
    assert re.search(r"(?m)^2 of 5 checks.*", README)[0] in bad.log("stage_checks")
    assert json.dumps(bad.xcom("stage_checks", "checks")).count('"passed": false') == 2
    assert announced_orders() == 2
    until("the export", lambda: exported("sales.csv") == TWO_DAYS)
    follow("dags list-runs")

    landing = server.home / "landing/pos"
    shutil.copy(landing / "2026-01-31.corrected.csv", landing / "2026-01-31.csv")
    follow("tasks clear")
    third = ["2026-01-31,north,kitchen,1850", "2026-01-31,south,garden,4200"]
    until("the third day", lambda: exported("sales.csv") == TWO_DAYS + third)
    assert announced_orders() == 3

    follow("dags unpause")
    (close,) = ended("finance__month_close", 1)
    assert (close.state, close.get()["run_after"]) == ("success", "2026-02-09T23:30:00Z")
    assert exported("ledger.csv") == ["month,store,cents", "2026-01,north,10800", "2026-01,south,11300"]
    assert {run.state for run in ended("transform__sales", 6)} == {"success"}
