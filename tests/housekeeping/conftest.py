import contextlib

import pytest

from benchmarks import history
from tests.cli.conftest import cli as cli
from tradewind.config import load_settings
from tradewind.housekeeping import backup
from tradewind.operations.audit import Actor
from tradewind.store import summaries
from tradewind.store.schema import open_store


@pytest.fixture(scope="session")
def history_backup(tmp_path_factory):
    home = tmp_path_factory.mktemp("history")
    settings = load_settings({"TRADEWIND_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(summaries, "INSTANCES_PER_SUMMARY", 100)
        history.fill(settings, 2500, dags=7)
    with contextlib.closing(open_store(settings)) as store:
        backup.back_up(settings, store, home / "backup.db", True, lambda *_: None)
    return home / "backup.db"


@pytest.fixture
def old_store(store, settings, history_backup, monkeypatch):
    """Some days of seven DAGs, in some 25 summaries, on each database."""
    monkeypatch.setattr(summaries, "INSTANCES_PER_SUMMARY", 100)
    backup.restore(settings, history_backup, Actor("ada", "test"), False, lambda *_: None)
    return store
