import contextlib

import pytest

from tests.support.databases import Postgres
from tests.support.server import Server
from tradewind.config import load_settings
from tradewind.executors.spawn import installation_mark
from tradewind.executors.strays import kill_survivors


@pytest.fixture
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def new_server():
    """Each test has a server of its own, so that one that fails takes no other with it."""
    with contextlib.ExitStack() as stack:

        def make(**options):
            server = stack.enter_context(Server(**options))
            stack.callback(kill_survivors, installation_mark(load_settings({"TRADEWIND_HOME": str(server.home)})))
            return server

        yield make
