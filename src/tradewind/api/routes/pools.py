"""Pools."""

from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from sqlalchemy import Connection

from tradewind.api import inputs
from tradewind.api.bulk import Batch, Bulk, BulkResult
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Invalid
from tradewind.operations import pools as operations
from tradewind.queries.listing import Search
from tradewind.queries.resources import POOLS, Pool

router = Router("/api/v2/pools")
Slots = Annotated[int, Meta(ge=-1, le=operations.MAX_SLOTS)]


class PoolBody(inputs.Body):
    name: Annotated[str, Meta(max_length=256, pattern=r"\S")]
    slots: Slots
    description: str | UnsetType | None = UNSET
    include_deferred: bool | UnsetType = UNSET
    team_name: str | None = None


class PoolPatch(inputs.Body):
    pool: str | None = None
    slots: Slots | None = None
    description: str | UnsetType | None = UNSET
    include_deferred: bool | None = None
    team_name: str | None = None


class Pools(Struct):
    pools: list[Pool]
    total_entries: int


def _stored(db: Connection, name: str) -> Pool:
    if (pool := POOLS.first(db, name=name)) is None:
        raise operations.unknown(name)
    return pool


@router.route("GET", "", lists=POOLS)
def get_pools(call: Call, search: Search) -> Pools:
    with call.store.read() as db:
        return Pools(*POOLS.page(db, search)[:2])


@router.route("GET", "/{pool_name:path}")
def get_pool(call: Call, pool_name: str) -> Pool:
    with call.store.read() as db:
        return _stored(db, pool_name)


def _update(call: Call, db: Connection, name: str, body: PoolBody | PoolPatch, mask: list[str] | None) -> None:
    inputs.refuse_unsupported(body, "team_name")
    sent = inputs.changes(body, mask, fixed=("name", "pool", "team_name"))
    changed = {field: value for field, value in sent.items() if value is not None or field == "description"}
    pool = msgspec.structs.replace(_stored(db, name), **changed)
    operations.put(db, call.by, pool.name, pool.slots, pool.description, pool.include_deferred)


class _Pools(Batch[PoolBody]):
    def find(self, db: Connection, entity: PoolBody | str) -> list[str]:
        name = entity if isinstance(entity, str) else entity.name
        if not POOLS.count(db, {"name": name}):
            raise operations.unknown(name)
        return [name]

    def create(self, db: Connection, entity: PoolBody, *, overwrite: bool) -> None:
        inputs.refuse_unsupported(entity, "team_name")
        store = operations.put if overwrite else operations.create
        store(db, self.call.by, entity.name, entity.slots, entity.description or None, bool(entity.include_deferred))

    def update(self, db: Connection, entities: list[PoolBody], mask: list[str] | None) -> None:
        for entity in entities:
            _update(self.call, db, entity.name, entity, mask)

    def delete(self, db: Connection, entities: list[PoolBody | str]) -> None:
        for entity in entities:
            operations.delete(db, self.call.by, *self.find(db, entity))


@router.route("POST", "", status=201)
def post_pool(call: Call, body: PoolBody) -> Pool:
    with call.store.write() as db:
        _Pools(call).create(db, body, overwrite=False)
        return _stored(db, body.name)


@router.route("PATCH", "")
def bulk_pools(call: Call, body: Bulk[PoolBody]) -> BulkResult:
    return _Pools(call).apply(body)


@router.route("PATCH", "/{pool_name:path}")
def patch_pool(call: Call, pool_name: str, body: PoolPatch, update_mask: list[str] | None = None) -> Pool:
    if body.pool not in (None, pool_name):
        raise Invalid("the name in the body differs from the one in the path: a pool cannot be renamed")
    with call.store.write() as db:
        _update(call, db, pool_name, body, update_mask)
        return _stored(db, pool_name)


@router.route("DELETE", "/{pool_name:path}")
def delete_pool(call: Call, pool_name: str) -> None:
    with call.store.write() as db:
        operations.delete(db, call.by, pool_name)
