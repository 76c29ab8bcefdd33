import pytest

from tests.access.conftest import client_of  # noqa: F401
from tests.api.conftest import api  # noqa: F401


@pytest.fixture
def view(api):  # noqa: F811
    def get(path, client=api, expect=200, **params):
        reply = client.get(f"/ui{path}", params=params)
        assert reply.status_code == expect, reply.text
        return reply.json()

    return get
