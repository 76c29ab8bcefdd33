"""These tests need an identity provider and Prometheus: run them with `scripts/test-access`."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

# `scripts/test-providers` collects this folder too.
collect_ignore_glob = [] if "TRADEWIND_TEST_PROGRAMS" in os.environ else ["test_*.py"]


@pytest.fixture(scope="session")
def programs():
    return Path(os.environ["TRADEWIND_TEST_PROGRAMS"], "usr")


@pytest.fixture(scope="module")
def launch(programs):
    with contextlib.ExitStack() as stack:

        def start(name, *arguments):
            libraries = ":".join(map(str, programs.glob("lib/*-linux-gnu")))
            process = subprocess.Popen([programs / "bin" / name, *arguments], env={"LD_LIBRARY_PATH": libraries})
            stack.callback(process.wait)
            stack.callback(process.kill)

        yield start
