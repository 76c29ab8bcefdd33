"""These tests need real provider packages: run them with `scripts/test-providers`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
collect_ignore = ["kubernetes"]  # It has a script of its own.


def pytest_configure():
    if _routes() or "AWS_EC2_METADATA_DISABLED" not in os.environ:
        raise pytest.UsageError("Cloud clients must not reach a network: run these with scripts/test-providers")


def _routes():
    return [line for line in Path("/proc/self/net/route").read_text().splitlines()[1:] if not line.startswith("lo")]


@pytest.fixture(scope="session", autouse=True)
def no_real_installation(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRADEWIND_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("AIRFLOW_HOME", raising=False)
        yield


@pytest.fixture(scope="session")
def envs():
    """The folder of the environments and sources that the script has built."""
    return Path(os.environ["TRADEWIND_TEST_ENVS"])


@pytest.fixture(scope="session")
def on_airflow():
    """Written by `scripts/compare-providers record`."""
    return json.loads((HERE / "airflow.json").read_text())


@pytest.fixture(scope="session")
def on_tradewind(envs):
    result = envs / "on-tradewind.json"
    subprocess.run([sys.executable, HERE / "survey/survey.py", envs / "sources", result], check=True)
    return json.loads(result.read_text())
