import httpx
import msgspec
import pytest

from tests.api.conftest import SHOP, Api, api, hashed_password  # noqa: F401
from tradewind.api.sessions import Sessions
from tradewind.model.access import grants_of
from tradewind.operations import users
from tradewind.operations.audit import Actor


def restricted(dag_id, access_control, **fields):
    return msgspec.structs.replace(SHOP, dag_id=dag_id, access_control=grants_of(dag_id, access_control), **fields)


@pytest.fixture
def client_of(api):  # noqa: F811
    """Makes a user with these roles, and a client that is logged in as them, on the server of `api`."""

    def make(*roles, name=None):
        name = name or "-".join(roles).lower() or "nobody"
        with api.store.write() as db:
            user = users.create(db, Actor("test", "test"), name, roles, password_hash=hashed_password())
        client = anonymous(api)
        client.headers["Authorization"] = f"Bearer {Sessions(api.settings, api.store).token_for(user)}"
        return client

    return make


def anonymous(api, address="127.0.0.1"):  # noqa: F811
    client = Api.__new__(Api)
    transport = type(api._transport)(None)
    transport.transport = httpx.ASGITransport(api._transport.transport.app, client=(address, 1))
    httpx.Client.__init__(client, base_url="http://localhost", transport=transport, trust_env=False)
    client.settings, client.store = api.settings, api.store
    return client
