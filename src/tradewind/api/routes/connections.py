"""Connections."""

from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from sqlalchemy import Connection

from tradewind.api import inputs
from tradewind.api.errors import Malformed, Refused
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Invalid
from tradewind.model.secrets import MASK, ConnectionData
from tradewind.operations import connections as operations
from tradewind.queries.listing import Search
from tradewind.queries.masking import masked_connection, unmasked_connection
from tradewind.queries.resources import CONNECTIONS

router = Router("/api/v2/connections")
Text = str | UnsetType | None
_FIXED = ("connection_id", "team_name")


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


class TrialBody(ConnectionBody):
    conn_type: str | UnsetType | None = UNSET  # type: ignore[assignment]


class Trial(Struct):
    status: bool
    message: str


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


def _check(body: ConnectionBody) -> None:
    inputs.refuse_unsupported(body, "team_name")
    try:
        operations.check_extra(body.connection_id, body.extra or None)
    except Invalid as error:
        raise Malformed(("body", "extra"), str(error)) from None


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


@router.route("POST", "", status=201)
def post_connection(call: Call, body: ConnectionBody) -> ShownConnection:
    _check(body)
    connection = ConnectionData(conn_id=body.connection_id, **inputs.changes(body, None, fixed=_FIXED))
    with call.store.write() as db:
        operations.create(db, call.by, connection)
    return _shown(call, connection)


@router.route("POST", "/test")
def test_connection(call: Call, body: TrialBody) -> Trial:
    """With an id alone, the Connection that a task would get. Otherwise the fields as sent, and no stored secret."""
    from tradewind.executors.connection_trial import DISABLED, try_connection

    if not call.settings.core.tests_connections:
        raise Refused(403, DISABLED)
    _check(body)
    fields = inputs.changes(body, None, fixed=_FIXED)
    if fields and (not body.conn_type or body.password == MASK or f'"{MASK}"' in (body.extra or "")):
        raise Malformed(("body",), "send connection_id alone, or a whole Connection with its conn_type and its secrets")
    given = ConnectionData(conn_id=body.connection_id, **fields) if fields else None
    return Trial(*try_connection(call.settings, call.store, call.by, body.connection_id, given))


@router.route("PATCH", "/{connection_id}")
def patch_connection(
    call: Call, connection_id: str, body: ConnectionBody, update_mask: list[str] | None = None
) -> ShownConnection:
    _check(body)
    if body.connection_id != connection_id:
        raise Invalid("the id in the body differs from the one in the path: a Connection cannot be renamed")
    with call.store.write() as db:
        old = _stored(db, connection_id)
        new = msgspec.structs.replace(old, **inputs.changes(body, update_mask, fixed=_FIXED))
        new = unmasked_connection(new, old, call.settings.core.sensitive_words)
        operations.put(db, call.by, new)
    return _shown(call, new)


@router.route("DELETE", "/{connection_id}")
def delete_connection(call: Call, connection_id: str) -> None:
    with call.store.write() as db:
        operations.delete(db, call.by, connection_id)
