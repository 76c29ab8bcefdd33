"""A Connection as a URI, `type://[protocol://]login:password@host:port/schema?extras`, or as a JSON object.

Airflow's command line reads `?a=1` as a number, and its tasks read it as text: `in_task` chooses between the two.
No message quotes what it was given, which may hold a password.
"""

import json
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

import msgspec

from tradewind.model.errors import Invalid
from tradewind.model.secrets import ConnectionData

# In a query, this key holds the extras as JSON, when they would not survive as plain parameters.
EXTRA_KEY = "__extra__"


def from_text(conn_id: str, text: str) -> ConnectionData:
    """Either form, as in an `AIRFLOW_CONN_` variable."""
    if not text.lstrip().startswith("{"):
        return from_uri(conn_id, text.strip())
    try:
        return from_fields(conn_id, json.loads(text))
    except (ValueError, RecursionError) as error:
        raise Invalid(f"the Connection {conn_id!r} is not valid JSON: {error}") from None


def from_fields(conn_id: str, given: dict[str, Any]) -> ConnectionData:
    fields = {name: value for name, value in given.items() if value is not None}
    if fields.pop("conn_id", conn_id) != conn_id:
        raise Invalid(f"the Connection {conn_id!r} holds another conn_id: remove it, or make the two agree")
    if "extra_dejson" in fields and "extra" not in fields:
        fields["extra"] = fields.pop("extra_dejson")
    if not isinstance(fields.get("extra", ""), str):
        fields["extra"] = json.dumps(fields["extra"], default=str)
    if fields.get("port") == "":
        del fields["port"]
    if isinstance(uri := fields.pop("uri", None), str):
        if fields.keys() - {"description", "extra"}:
            raise Invalid(
                f"the Connection {conn_id!r} has both a URI and the fields that it gives: keep one of the two"
            )
        fields = msgspec.structs.asdict(from_uri(conn_id, uri)) | fields
    if unknown := fields.keys() - set(known := ConnectionData.__struct_fields__):
        raise Invalid(f"the Connection {conn_id!r} has a field {min(map(str, unknown))!r}: use {', '.join(known[1:])}")
    try:
        connection = msgspec.convert(fields | {"conn_id": conn_id}, ConnectionData, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(f"the Connection {conn_id!r} has a field of the wrong type: {error}") from None
    return msgspec.structs.replace(connection, conn_type=connection.conn_type and conn_type(connection.conn_type))


def from_uri(conn_id: str, uri: str, *, in_task: bool = False) -> ConnectionData:
    # A Connection without a type has a URI without a scheme.
    scheme, separator, address = (f":{uri}" if uri.startswith("//") else uri).partition("://")
    protocol, nested, inner = address.partition("://")
    if nested and protocol.replace("+", "").replace("-", "").isalnum():
        protocol, address = f"{protocol}://", inner
    else:
        protocol = ""
    try:
        parts = urlsplit(f"//{address}")
        port = parts.port
        # These are the marks of a password that was cut short at a character that ends the host.
        is_cut = "#" in address or parts.netloc.endswith(":") or "@" in parts.path
        if in_task:  # What a deployment already has must go on working, unless it cannot be meant.
            is_cut = "@" in parts.fragment or ("@" in parts.path and ":" in parts.netloc and "@" not in parts.netloc)
        if not (separator and (scheme or in_task)) or is_cut:
            raise ValueError
    except ValueError:
        raise Invalid(
            f"the URI of the Connection {conn_id!r} must read type://login:password@host:port/schema?extras: "
            "percent-encode characters such as / ? # @ within its parts"
        ) from None
    host = parts.hostname or ""
    if "%" in host:  # A path, such as a socket's, keeps its case.
        host = unquote(parts.netloc.rpartition("@")[2].partition(":")[0])
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    extras = query if in_task else {key: _typed(text) for key, text in query.items()}
    empty = "" if in_task else None
    return ConnectionData(
        conn_id=conn_id,
        conn_type=conn_type(scheme.lower()),
        host=protocol + host,
        port=port,
        schema=unquote(parts.path[1:]),
        login=None if parts.username is None else unquote(parts.username) or empty,
        password=None if parts.password is None else unquote(parts.password) or empty,
        extra=query.get(EXTRA_KEY) or (json.dumps(extras) if query else None),
    )


def to_uri(connection: ConnectionData, *, in_task: bool = False) -> str:
    protocol, separator, host = (connection.host or "").rpartition("://")
    if in_task and separator and protocol == connection.conn_type:
        protocol, separator, host = "", "", f"{protocol}://{host}"
    uri = f"{(connection.conn_type or '').lower().replace('_', '-')}://{protocol}{separator}"
    uri = uri.removeprefix(":")
    if connection.login or connection.password is not None:
        password = "" if connection.password is None else f":{quote(connection.password, safe='')}"
        uri += f"{quote(connection.login or '', safe='')}{password}@"
    uri += quote(host, safe="")
    if connection.port is not None:
        uri += f":{connection.port}" if host or uri.endswith("@") else f"@:{connection.port}"
    if connection.schema:
        uri += f"/{quote(connection.schema, safe='')}"
    if connection.extra and (extras := json.loads(connection.extra)):
        plain = EXTRA_KEY not in extras and all(
            isinstance(value, str) and (in_task or _typed(value) == value) for value in extras.values()
        )
        uri += ("?" if connection.schema else "/?") + urlencode(extras if plain else {EXTRA_KEY: connection.extra})
    return uri


def _typed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return text


def conn_type(scheme: str) -> str:
    return "postgres" if scheme == "postgresql" else scheme.replace("-", "_")
