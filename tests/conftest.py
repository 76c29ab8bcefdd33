import contextlib
import logging
import os
import shutil
from unittest import mock

import hypothesis
import pytest

from tests.support import databases
from tests.support.server import Server
from tests.support.simulation import Simulation
from tradewind.config import author_settings, load_settings
from tradewind.store.schema import open_store

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.register_profile("thorough", deadline=None, max_examples=5000)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def no_real_installation(tmp_path_factory):
    """No test may read the settings or the home of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AIRFLOW", "TRADEWIND"))]:
            patch.delenv(name)
        patch.setenv("TRADEWIND_HOME", str(tmp_path_factory.mktemp("home")))
        author_settings.cache_clear()
        yield


@pytest.fixture(autouse=True)
def own_environment():
    """Commands that run in this process set variables and log levels, which the next test must not inherit."""
    logging.getLogger("tradewind").setLevel(logging.NOTSET)
    logging.getLogger().setLevel(logging.WARNING)
    with mock.patch.dict(os.environ):
        yield


def pytest_report_header():
    return f"databases: {', '.join(databases.AVAILABLE)}"


@pytest.fixture(scope="session")
def postgres():
    with databases.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    home = tmp_path_factory.mktemp("migrated")
    open_store(load_settings({"TRADEWIND_HOME": str(home)})).close()
    return home / "tradewind.db"


@pytest.fixture(params=databases.AVAILABLE)
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'empty.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(params=databases.AVAILABLE)
def settings(request, tmp_path):
    """Those of an installation on each kind of database, migrated and empty."""
    environment = {"TRADEWIND_HOME": str(tmp_path)}
    if request.param == "sqlite":
        shutil.copy(request.getfixturevalue("migrated_sqlite"), tmp_path)
    else:
        environment["TRADEWIND__DATABASE__URL"] = request.getfixturevalue("postgres").emptied_database(tmp_path)
    return load_settings(environment)


@pytest.fixture
def store(settings):
    with contextlib.closing(open_store(settings)) as opened:
        yield opened


@pytest.fixture
def sim(store, settings):
    return Simulation(store, settings)


@pytest.fixture(scope="module")
def server():
    """One running `standalone` that a file's tests share. Give each DAG, pool and Variable a name of its own."""
    with Server() as shared:
        shared.start()
        yield shared


@pytest.fixture
def new_server():
    """Makes a `standalone` of the test's own, not yet started."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(Server(**options))
