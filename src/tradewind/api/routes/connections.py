"""Connections."""

from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from sqlalchemy import Connection

from tradewind.api import inputs
from tradewind.api.bulk import Batch, Bulk, BulkResult
from tradewind.api.errors import Malformed
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Invalid
from tradewind.model.secrets import ConnectionData
from tradewind.operations import connections as operations
from tradewind.queries.listing import Search
from tradewind.queries.masking import masked_connection, unmasked_connection
from tradewind.queries.resources import CONNECTIONS

router = Router("/api/v2/connections")
Text = str | UnsetType | None
_FIXED = ("connection_id", "team_name", "commit_on_success", "executor", "queue")


class ConnectionBody(inputs.Body):
    connection_id: Annotated[str, Meta(max_length=200, pattern=r"^[\w.-]+$")]
    conn_type: str
    description: Text = UNSET
    host: Text = UNSET
    login: Text = UNSET
    schema: Text = UNSET
    port: Annotated[int, Meta(ge=0, le=65535)] | UnsetType | None = UNSET
    password: Text = UNSET
    extra: Text = UNSET
    team_name: str | None = None


class ShownConnection(Struct, kw_only=True):
    connection_id: str
    conn_type: str | None
    description: str | None
    host: str | None
    login: str | None
    schema: str | None
    port: int | None
    password: str | None
    extra: str | None
    team_name: str | None = None


class Connections(Struct):
    connections: list[ShownConnection]
    total_entries: int


def fields_of(body: ConnectionBody, mask: list[str] | None = None) -> dict[str, Any]:
    inputs.refuse_unsupported(body, "team_name")
    try:
        operations.check_extra(body.connection_id, body.extra or None)
    except Invalid as error:
        raise Malformed(("body", "extra"), str(error)) from None
    return inputs.changes(body, mask, fixed=_FIXED)


def _stored(db: Connection, conn_id: str) -> ConnectionData:
    if (connection := operations.get(db, conn_id)) is None:
        raise operations.unknown(conn_id)
    return connection


def _shown(call: Call, connection: ConnectionData) -> ShownConnection:
    fields = msgspec.structs.asdict(masked_connection(connection, call.settings.core.sensitive_words))
    return ShownConnection(connection_id=fields.pop("conn_id"), **fields)


@router.route("GET", "", lists=CONNECTIONS)
def get_connections(call: Call, search: Search) -> Connections:
    with call.store.read() as db:
        page = CONNECTIONS.page(db, search)
    return Connections([_shown(call, connection) for connection in page.items], page.total)


@router.route("GET", "/{connection_id}")
def get_connection(call: Call, connection_id: str) -> ShownConnection:
    with call.store.read() as db:
        return _shown(call, _stored(db, connection_id))


def _update(call: Call, db: Connection, conn_id: str, fields: dict[str, Any], *, whole: bool = False) -> ConnectionData:
    old = _stored(db, conn_id)
    new = msgspec.structs.replace(ConnectionData(conn_id=conn_id) if whole else old, **fields)
    new = unmasked_connection(new, old, call.settings.core.sensitive_words)
    operations.put(db, call.by, new)
    return new


class _Connections(Batch[ConnectionBody]):
    def find(self, db: Connection, entity: ConnectionBody | str) -> list[str]:
        return [_stored(db, entity if isinstance(entity, str) else entity.connection_id).conn_id]

    def create(self, db: Connection, entity: ConnectionBody, *, overwrite: bool) -> None:
        if overwrite:
            _update(self.call, db, entity.connection_id, fields_of(entity), whole=True)
        else:
            operations.create(db, self.call.by, ConnectionData(conn_id=entity.connection_id, **fields_of(entity)))

    def update(self, db: Connection, entities: list[ConnectionBody], mask: list[str] | None) -> None:
        for entity in entities:
            _update(self.call, db, entity.connection_id, fields_of(entity, mask))

    def delete(self, db: Connection, entities: list[ConnectionBody | str]) -> None:
        for entity in entities:
            operations.delete(db, self.call.by, *self.find(db, entity))


@router.route("POST", "", status=201)
def post_connection(call: Call, body: ConnectionBody) -> ShownConnection:
    with call.store.write() as db:
        _Connections(call).create(db, body, overwrite=False)
        return _shown(call, _stored(db, body.connection_id))


@router.route("POST", "/defaults")
def create_default_connections(call: Call) -> None:
    """Add those of Airflow's default Connections that name no host and no password, where they are missing."""
    with call.store.write() as db:
        operations.create_defaults(db, call.by)


@router.route("PATCH", "")
def bulk_connections(call: Call, body: Bulk[ConnectionBody]) -> BulkResult:
    return _Connections(call).apply(body)


@router.route("PATCH", "/{connection_id}")
def patch_connection(
    call: Call, connection_id: str, body: ConnectionBody, update_mask: list[str] | None = None
) -> ShownConnection:
    fields = fields_of(body, update_mask)
    if body.connection_id != connection_id:
        raise Invalid("the id in the body differs from the one in the path: a Connection cannot be renamed")
    with call.store.write() as db:
        return _shown(call, _update(call, db, connection_id, fields))


@router.route("DELETE", "/{connection_id}")
def delete_connection(call: Call, connection_id: str) -> None:
    with call.store.write() as db:
        operations.delete(db, call.by, connection_id)
