import pytest

from tests.support.databases import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server
