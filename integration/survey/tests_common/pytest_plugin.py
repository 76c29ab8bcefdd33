"""The fixtures of Airflow's test harness that need no database."""

import pytest


@pytest.fixture(autouse=True)
def default_connections(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_GOOGLE_CLOUD_DEFAULT", "google-cloud-platform://")
    monkeypatch.setenv("AIRFLOW_CONN_HTTP_DEFAULT", "http://localhost")
    monkeypatch.setenv("AIRFLOW_CONN_SQLITE_DEFAULT", "sqlite://")


@pytest.fixture
def create_connection_without_db(monkeypatch):
    return lambda connection: monkeypatch.setenv(f"AIRFLOW_CONN_{connection.conn_id.upper()}", connection.as_json())


@pytest.fixture
def sdk_connection_not_found():
    """A Connection that is not in the environment is not found anyway."""


@pytest.fixture
def hook_lineage_collector(monkeypatch):
    from airflow.providers.common.compat import sdk
    from airflow.sdk import lineage

    collector = lineage.HookLineageCollector()
    for module in (lineage, sdk):
        monkeypatch.setattr(module, "get_hook_lineage_collector", lambda: collector)
    return collector
