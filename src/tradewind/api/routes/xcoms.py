"""XComs."""

from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from tradewind.api import inputs
from tradewind.api.routes.instances import PREFIX
from tradewind.api.routing import Call, Router
from tradewind.model.requests import XComKey
from tradewind.operations import xcoms as operations
from tradewind.queries import xcoms
from tradewind.queries.filters import Int32
from tradewind.queries.listing import Search
from tradewind.queries.xcoms import XCOMS, XCom, XComWithValue

router = Router(PREFIX + "/{task_id}/xcomEntries")


class XComUpdate(inputs.Body, kw_only=True):
    value: Any
    map_index: Int32 = -1
    region_id: str | None = None
    region_index: Int32 | None = None

    @property
    def index(self) -> int:
        return inputs.index_in_region(self.map_index, self.region_id, self.region_index)


class XComCreate(XComUpdate, kw_only=True):
    key: str


class XComs(Struct):
    xcom_entries: list[XCom]
    total_entries: int


def _entry(db: Connection, of: XComKey, map_index: int) -> XComWithValue:
    if (entry := xcoms.get(db, of, map_index)) is None:
        raise operations.unknown(of, map_index)
    return entry


@router.route("GET", "", lists=XCOMS)
def get_xcom_entries(call: Call, dag_id: str, dag_run_id: str, task_id: str, search: Search) -> XComs:
    with call.store.read() as db:
        return XComs(*XCOMS.page(db, search.within(dag_id=dag_id, dag_run_id=dag_run_id, task_id=task_id))[:2])


@router.route("GET", "/{xcom_key:path}")
@inputs.by_region
def get_xcom_entry(
    call: Call,
    dag_id: str,
    dag_run_id: str,
    task_id: str,
    xcom_key: str,
    map_index: Int32 = -1,
    deserialize: bool = False,
    stringify: bool = False,
) -> XComWithValue:
    """The value is the JSON that was stored, whatever `deserialize` says: the server builds no author's objects."""
    with call.store.read() as db:
        entry = _entry(db, XComKey(dag_id, dag_run_id, task_id, xcom_key), map_index)
    if stringify:
        value = msgspec.json.decode(entry.value)
        entry.value = None if value is None else str(value)
    return entry


@router.route("POST", "", status=201)
def create_xcom_entry(call: Call, dag_id: str, dag_run_id: str, task_id: str, body: XComCreate) -> XComWithValue:
    of, text = XComKey(dag_id, dag_run_id, task_id, body.key), inputs.plain_json(body.value)
    with call.store.write() as db:
        operations.create(db, call.by, of, body.index, text)
        return _entry(db, of, body.index)


@router.route("PATCH", "/{xcom_key:path}")
def update_xcom_entry(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, xcom_key: str, body: XComUpdate
) -> XComWithValue:
    of, text = XComKey(dag_id, dag_run_id, task_id, xcom_key), inputs.plain_json(body.value)
    with call.store.write() as db:
        operations.update(db, call.by, of, body.index, text)
        return _entry(db, of, body.index)


@router.route("DELETE", "/{xcom_key:path}")
@inputs.by_region
def delete_xcom_entry(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, xcom_key: str, map_index: Int32 = -1
) -> None:
    with call.store.write() as db:
        operations.delete(db, call.by, XComKey(dag_id, dag_run_id, task_id, xcom_key), map_index)
