"""The state that task instances and assets keep."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Raw, Struct
from sqlalchemy import Connection

from tradewind.api import inputs
from tradewind.api.inputs import Count, by_region
from tradewind.api.routes.instances import PREFIX
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Invalid, NotFound
from tradewind.operations import assets as asset_operations
from tradewind.operations import audit
from tradewind.queries import instances
from tradewind.queries.assets import ASSETS
from tradewind.queries.filters import Int32, Int64
from tradewind.store.state_stores import StateStore

router = Router("")
_TASK, _ASSET, _KEY = PREFIX + "/{task_id}/state-store", "/api/v2/assets/{asset_id}/state-store", "/{key:path}"


class StateBody(inputs.Body):
    value: Any

    @property
    def text(self) -> str:
        if self.value is None:
            raise Invalid("a stored value cannot be null: delete the key instead")
        return inputs.plain_json(self.value)


class TaskStateBody(StateBody):
    # A moment, or "default".
    expires_at: str | None = None


class _Entry(Struct):
    key: str
    value: Raw
    updated_at: datetime


class TaskStateEntry(_Entry):
    expires_at: datetime | None


class AssetStateEntry(_Entry):
    last_updated_by: dict[str, Any]


class TaskStateEntries(Struct):
    task_state_store: list[TaskStateEntry]
    total_entries: int


class AssetStateEntries(Struct):
    asset_state_store: list[AssetStateEntry]
    total_entries: int


def _of_task(db: Connection, *instance: Any) -> StateStore:
    row = instances.locate(db, *instance)
    return StateStore.of_instance(row.dag_run_id, row.serial)


def _of_asset(db: Connection, asset_id: int) -> StateStore:
    if not ASSETS.count(db, {"id": asset_id}):
        raise asset_operations.unknown(asset_id)
    return StateStore.of_asset(asset_id)


def _task_entry(row: Any) -> TaskStateEntry:
    return TaskStateEntry(row.key, Raw(row.value), row.updated_at, row.expires_at)


def _asset_entry(row: Any) -> AssetStateEntry:
    return AssetStateEntry(row.key, Raw(row.value), row.updated_at, row.writer)


def _stored(db: Connection, store: StateStore, key: str) -> Any:
    if (row := store.get(db, key)) is None:
        raise NotFound(f"this store has no key {key!r}: list it to see which it has")
    return row


def _page(call: Call, db: Connection, store: StateStore, shape: Any, limit: int | None, offset: int) -> Any:
    rows = db.execute(store.select().order_by("key").limit(inputs.page_size(limit, call.settings)).offset(offset))
    return [shape(row) for row in rows], db.scalar(sa.select(sa.func.count()).select_from(store.select().subquery()))


@router.route("GET", _TASK)
@by_region
def list_task_state_store(
    call: Call,
    dag_id: str,
    dag_run_id: str,
    task_id: str,
    map_index: Int32 = -1,
    limit: Count | None = None,
    offset: Count = 0,
) -> TaskStateEntries:
    """What a task instance keeps from one try to the next."""
    with call.store.read() as db:
        store = _of_task(db, dag_id, dag_run_id, task_id, map_index)
        return TaskStateEntries(*_page(call, db, store, _task_entry, limit, offset))


@router.route("GET", _TASK + _KEY)
@by_region
def get_task_state_store(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, key: str, map_index: Int32 = -1
) -> TaskStateEntry:
    with call.store.read() as db:
        return _task_entry(_stored(db, _of_task(db, dag_id, dag_run_id, task_id, map_index), key))


@router.route("PUT", _TASK + _KEY)
@by_region
def set_task_state_store(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, key: str, body: TaskStateBody, map_index: Int32 = -1
) -> None:
    """Without a date in `expires_at`, the value lasts until the instance is cleared."""
    instance, expiry = (dag_id, dag_run_id, task_id, map_index), None
    if body.expires_at not in (None, "default"):
        expiry = inputs.parameter([str(body.expires_at)], datetime, ("body", "expires_at"))
    with call.store.write() as db:
        _of_task(db, *instance).put(db, key, body.text, expires_at=expiry)
        audit.record(db, call.by, "set_task_state", *instance, key=key)


@router.route("PATCH", _TASK + _KEY, status=200)
@by_region
def patch_task_state_store(
    call: Call, dag_id: str, dag_run_id: str, task_id: str, key: str, body: StateBody, map_index: Int32 = -1
) -> None:
    """Change the value of a key that exists, and keep its expiry."""
    instance = (dag_id, dag_run_id, task_id, map_index)
    with call.store.write() as db:
        store = _of_task(db, *instance)
        store.put(db, key, body.text, expires_at=_stored(db, store, key).expires_at)
        audit.record(db, call.by, "set_task_state", *instance, key=key)


@router.route("DELETE", _TASK, _TASK + _KEY)
@by_region
def delete_task_state_store(
    call: Call,
    dag_id: str,
    dag_run_id: str,
    task_id: str,
    key: str | None = None,
    map_index: Int32 = -1,
    all_map_indices: bool = False,
) -> None:
    """Delete one key or, without one, all."""
    task = (dag_id, dag_run_id, task_id)
    with call.store.write() as db:
        for row in instances.locate_all(db, *task) if all_map_indices else [instances.locate(db, *task, map_index)]:
            StateStore.of_instance(row.dag_run_id, row.serial).delete(db, key)
        audit.record(db, call.by, "delete_task_state", *task, None if all_map_indices else map_index, key=key)


@router.route("GET", _ASSET)
def list_asset_state_store(
    call: Call, asset_id: Int64, limit: Count | None = None, offset: Count = 0
) -> AssetStateEntries:
    """What tasks keep about an asset from run to run, such as a watermark."""
    with call.store.read() as db:
        return AssetStateEntries(*_page(call, db, _of_asset(db, asset_id), _asset_entry, limit, offset))


@router.route("GET", _ASSET + _KEY)
def get_asset_state_store(call: Call, asset_id: Int64, key: str) -> AssetStateEntry:
    with call.store.read() as db:
        return _asset_entry(_stored(db, _of_asset(db, asset_id), key))


@router.route("PUT", _ASSET + _KEY)
def set_asset_state_store(call: Call, asset_id: Int64, key: str, body: StateBody) -> None:
    with call.store.write() as db:
        _of_asset(db, asset_id).put(db, key, body.text, writer={"kind": "api"})
        audit.record(db, call.by, "set_asset_state", asset_id=asset_id, key=key)


@router.route("DELETE", _ASSET, _ASSET + _KEY)
def delete_asset_state_store(call: Call, asset_id: Int64, key: str | None = None) -> None:
    """Delete one key or, without one, all."""
    with call.store.write() as db:
        _of_asset(db, asset_id).delete(db, key)
        audit.record(db, call.by, "delete_asset_state", asset_id=asset_id, key=key)
