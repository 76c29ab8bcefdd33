"""The specs in specs/dags, which name real providers' operators."""

import contextlib
import json
import sqlite3
import subprocess
import sys
from pathlib import Path

from tradewind import dag_from_spec

FOLDER = Path(__file__).parent / "specs/dags"
PROGRAM = Path(sys.executable).with_name("tradewind")


def test_they_are_valid():
    report = json.loads(subprocess.check_output([PROGRAM, "spec", "validate", FOLDER, "-o", "json"]))
    assert report == {"dag_ids": ["month_close", "ingest__pos_orders"], "problems": [], "warnings": []}


def test_the_month_close_runs(tmp_path, monkeypatch):
    with contextlib.closing(sqlite3.connect(tmp_path / "ledger.db", isolation_level=None)) as ledger:
        ledger.execute("CREATE TABLE closes (day)")
        monkeypatch.setenv("AIRFLOW_CONN_LEDGER", json.dumps({"conn_type": "sqlite", "host": f"{tmp_path}/ledger.db"}))
        monkeypatch.setenv("TRADEWIND__CORE__DAGS_FOLDER", str(FOLDER))
        # The fifth day after March on which both the exchange and the Fed are open: Good Friday is not one.
        output = subprocess.check_output([PROGRAM, "dags", "test", "month_close", "2026-04-08T22:30:00Z"], text=True)
        assert "beta 2026-03-31" in output
        assert ledger.execute("SELECT day FROM closes").fetchall() == [("2026-03-31",)]


def test_the_ingest_job_has_its_tasks_and_arguments():
    dag = dag_from_spec(FOLDER / "sources/pos_orders.yaml")
    dag.validate()
    assert dag.schedule == "15 * * * *"
    assert dag["publish"].upstream_task_ids == {"load", "check_0", "check_1"}
    assert [asset.uri for asset in dag["publish"].outlets] == ["bigquery://retail-ingest/raw_pos/orders"]
    load, context = dag["load"], {"ds": "2026-03-01", "ds_nodash": "20260301"}
    load.render_template_fields(context)
    assert load.source_objects == ["pos/orders/2026-03-01/*.parquet"]
    assert load.destination_project_dataset_table == "raw_pos.orders$20260301"
    assert (load.owner, load.time_partitioning) == ("sales-domain", {"type": "DAY", "field": "order_date"})
    check = dag["check_0"]
    check.render_template_fields({"params": check.params})
    assert (check.sql, check.use_legacy_sql) == ("SELECT COUNTIF(order_id IS NULL) = 0 FROM `raw_pos.orders`", False)
