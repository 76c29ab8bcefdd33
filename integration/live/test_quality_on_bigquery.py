"""Quality checks on the emulator of BigQuery."""

import json

import httpx
import pytest

from tests.operators.test_quality import run
from tradewind import compat

TABLE = """
CREATE TABLE checked.orders AS
SELECT 1 AS id, "it's" AS note, DATE '2024-03-05' AS day, TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 2 HOUR) AS seen
UNION ALL SELECT 1, NULL, DATE '2024-03-04', NULL
"""


def test_checks_on_bigquery(emulators, monkeypatch):
    compat.install()
    emulators.wait()
    project = f"{emulators.url('bigquery')}/bigquery/v2/projects/cycles"
    httpx.post(f"{project}/datasets", json={"datasetReference": {"datasetId": "checked"}}).raise_for_status()
    httpx.post(f"{project}/queries", json={"query": TABLE, "useLegacySql": False}, timeout=60).raise_for_status()
    connection = {"conn_type": "google_cloud_platform", "extra": {"is_anonymous": True, "project": "cycles"}}
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", json.dumps(connection))
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", emulators.url("bigquery"))
    figures, outcome = run(
        {"not_null": ["id", "note"]},
        {"unique": "id"},
        {"row_count_min": 1, "where": {"day": "{{ ds }}", "note": "it's", "id": 1}},
        {"sql": "SELECT id FROM checked.orders WHERE id > 1"},
        {"freshness": {"column": "seen", "max_age": "3h"}},
        table="cycles.checked.orders",
    )
    assert "2 of 6 checks" in outcome.error
    assert figures == [0, 1, 1, 1, 0, pytest.approx(7200, abs=300)]
