"""Pools."""

from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from sqlalchemy import Connection

from tradewind.api import inputs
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
    description: str | None = None
    include_deferred: bool = False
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


@router.route("POST", "", status=201)
def post_pool(call: Call, body: PoolBody) -> Pool:
    inputs.refuse_unsupported(body, "team_name")
    with call.store.write() as db:
        operations.create(db, call.by, body.name, body.slots, body.description, body.include_deferred)
        return _stored(db, body.name)


@router.route("PATCH", "/{pool_name:path}")
def patch_pool(call: Call, pool_name: str, body: PoolPatch, update_mask: list[str] | None = None) -> Pool:
    inputs.refuse_unsupported(body, "team_name")
    if body.pool not in (None, pool_name):
        raise Invalid("the name in the body differs from the one in the path: a pool cannot be renamed")
    sent = inputs.changes(body, update_mask, fixed=("pool", "team_name"))
    with call.store.write() as db:
        changed = {name: value for name, value in sent.items() if value is not None or name == "description"}
        pool = msgspec.structs.replace(_stored(db, pool_name), **changed)
        operations.put(db, call.by, pool.name, pool.slots, pool.description, pool.include_deferred)
        return _stored(db, pool_name)


@router.route("DELETE", "/{pool_name:path}")
def delete_pool(call: Call, pool_name: str) -> None:
    with call.store.write() as db:
        operations.delete(db, call.by, pool_name)
