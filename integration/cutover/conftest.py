import contextlib
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT / "acceptance"), str(Path(__file__).parent)]

from real_airflow import FERNET_KEY, airflow  # noqa: E402

from tests.support.databases import Postgres  # noqa: E402
from tests.support.server import Server, until  # noqa: E402

TICK_SECONDS = 60 if os.environ.get("CUTOVER_LONG") else 6
# Every wait shares the cores with two Airflows, and with whatever else CI runs.
until.__defaults__ = (600,)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session", params=[pytest.param(v, marks=pytest.mark.xdist_group(str(v))) for v in (2, 3)])
def version(request):
    return request.param


@pytest.fixture(scope="session")
def program(version):
    return os.environ[f"AIRFLOW_{version}_PROGRAM"]


@pytest.fixture(scope="session")
def theirs(version, program, postgres, tmp_path_factory):
    start = (int(time.time()) // TICK_SECONDS + 60 // TICK_SECONDS - 1) * TICK_SECONDS
    env = {"TICK_SECONDS": str(TICK_SECONDS), "TICK_START": str(start), "ENGINE": "airflow"}
    env["WITNESS"] = str(tmp_path_factory.mktemp("witness") / "slots")
    with airflow(version, program, postgres.new_database(), env) as engine:
        engine.start()
        engine.make_history()
        yield engine


@pytest.fixture
def ours(theirs):
    """A Tradewind with the same DAG folder, not yet started."""
    env = {name: theirs.env[name] for name in ("TICK_SECONDS", "TICK_START", "WITNESS")}
    env |= {"ENGINE": "tradewind", "TRADEWIND_AIRFLOW_URL": theirs.url, "TRADEWIND_AIRFLOW_FERNET_KEY": FERNET_KEY}
    settings = {"core.airflow_version": theirs.version, "core.dags_are_paused_at_creation": True}
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Server(settings, env=env))
        shutil.copytree(theirs.dags, server.dags, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        yield server
