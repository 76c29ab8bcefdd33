import asyncio
import functools
from datetime import UTC, datetime

import httpx
import pytest

from tradewind.api.app import create_app
from tradewind.config import load_settings
from tradewind.model.code import Source, digest_of
from tradewind.model.dag import DagDef, FixedLength, GroupDef, ParamDef, TaskDef
from tradewind.operations import users
from tradewind.operations.audit import Actor
from tradewind.parsing import record
from tradewind.store import tables as t

SHOP = DagDef(
    dag_id="shop",
    dagrun_timeout=90_010.5,
    tags=("sales", "daily"),
    owners=("Åsa",),
    params={"n": ParamDef(value=1, schema={"type": "integer"})},
    default_args={"retries": 1, "api_key": "k3y"},
    groups=(GroupDef(group_id="g"), GroupDef(group_id="g.inner", parent_id="g")),
    tasks=(
        TaskDef(task_id="a", operator="Py", operator_name="@task", display_name="Extract", extra_links={"Job": "_job"}),
        TaskDef(task_id="m", operator="Py", upstream=("a",), length=FixedLength(2), group_id="g"),
        TaskDef(task_id="z", operator="Bash", upstream=("m",), group_id="g.inner", execution_timeout=90, pool_slots=2),
    ),
)


class InProcess(httpx.BaseTransport):
    def __init__(self, app):
        self.transport = httpx.ASGITransport(app)

    def handle_request(self, request):
        async def exchange():
            reply = await self.transport.handle_async_request(request)
            return httpx.Response(reply.status_code, headers=reply.headers, content=await reply.aread())

        request.read()
        return asyncio.run(exchange())


class Api(httpx.Client):
    """A logged-in client of an installation that holds the DAG `shop`."""

    def __init__(self, settings, store):
        super().__init__(base_url="http://localhost", transport=InProcess(create_app(settings, store)), trust_env=False)
        self.settings, self.store = settings, store

    def log_in(self, password="pw"):
        return self.post("/auth/token", json={"username": "admin", "password": password})

    def call(self, method, path, body=None, expect=(200, 201, 204), **params):
        reply = self.request(method, f"/api/v2{path}", json=body, params=params or None)
        assert reply.status_code in (expect if isinstance(expect, tuple) else (expect,)), reply.text
        return reply.json() if reply.content else None

    def read(self, path, **params):
        return self.call("GET", path, **params)

    def add_dag(self, dag, code=b"# code"):
        file, now = f"dags/sub/{dag.dag_id}.py", datetime.now(UTC)
        origin = record.Origin(Source(file=file, modules={file: digest_of(code)}), f"/{file}")
        with self.store.write() as db:
            record.store_code(db, {digest_of(code): code}, now)
            record.store_dag(db, dag, origin, now, paused=False)

    def trigger(self, run_id="r", date=None, dag_id="shop", **body):
        self.call("POST", f"/dags/{dag_id}/dagRuns", {"dag_run_id": run_id, "logical_date": date, **body})
        return f"/dags/{dag_id}/dagRuns/{run_id}"

    def set_instances(self, where, **values):
        with self.store.write() as db:
            assert db.execute(t.task_instance.update().filter_by(**where).values(values)).rowcount


@functools.cache
def hashed_password():
    return users.hash_password("pw")


@pytest.fixture
def api(store, tmp_path):
    with store.write() as db:
        users.put(db, Actor("test", "test"), "admin", hashed_password(), "Admin")
    with Api(load_settings({"TRADEWIND_HOME": str(tmp_path)}), store) as client:
        client.headers["Authorization"] = f"Bearer {client.log_in().json()['access_token']}"
        client.add_dag(SHOP)
        yield client
