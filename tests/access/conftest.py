import asyncio

import httpx
import msgspec
import pytest

from tests.api.conftest import SHOP, Api, api, hashed_password  # noqa: F401
from tradewind.api.app import create_app
from tradewind.api.sessions import Sessions
from tradewind.config import load_settings
from tradewind.model.access import grants_of
from tradewind.operations import users
from tradewind.operations.audit import Actor


def restricted(dag_id, access_control, **fields):
    return msgspec.structs.replace(SHOP, dag_id=dag_id, access_control=grants_of(dag_id, access_control), **fields)


class From(httpx.BaseTransport):
    """Calls an application as from an address, and hangs up on a stream after its first part."""

    def __init__(self, app, address):
        self.app, self.address = app, address

    async def _hanging_up(self, scope, receive, send):
        heard, asked = asyncio.Event(), []

        async def listen():
            if asked and not asked[-1].get("more_body"):
                await heard.wait()
                return {"type": "http.disconnect"}
            asked.append(await receive())
            return asked[-1]

        async def tell(message):
            if not heard.is_set():
                await send(message | {"more_body": False})
            if message["type"] == "http.response.body":
                heard.set()

        await self.app(scope, listen, tell)

    def handle_request(self, request):
        async def exchange():
            reply = await httpx.ASGITransport(self._hanging_up, client=(self.address, 1)).handle_async_request(request)
            return httpx.Response(reply.status_code, headers=reply.headers, content=await reply.aread())

        request.read()
        return asyncio.run(exchange())


class Client(Api):
    def __init__(self, server, address="127.0.0.1", app=None):
        """Nobody's client of the application of `server`, or of another on the same database."""
        app = app or server._transport.transport.app
        httpx.Client.__init__(self, base_url="http://localhost", transport=From(app, address), trust_env=False)
        self.settings, self.store = server.settings, server.store

    def log_in_as(self, username, password="pw", path="/auth/token"):
        return self.post(path, json={"username": username, "password": password})

    def act_as(self, user):
        self.headers["Authorization"] = f"Bearer {Sessions(self.settings, self.store).token_for(user)}"
        return self


def another_server(server, **settings):
    """`settings` are named as in the environment, as in api__base_url."""
    environment = {f"TRADEWIND__{name.upper()}": value for name, value in settings.items()}
    return create_app(load_settings({"TRADEWIND_HOME": server.settings.home, **environment}), server.store)


def add_user(store, name, *roles):
    with store.write() as db:
        return users.create(db, Actor("test", "test"), name, roles, password_hash=hashed_password())


@pytest.fixture
def client_of(api):  # noqa: F811
    """Makes a user with these roles, and a client that is logged in as them."""

    def make(*roles, name=None):
        return Client(api).act_as(add_user(api.store, name or "-".join(roles).lower() or "nobody", *roles))

    return make
