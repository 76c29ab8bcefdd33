"""A Connection as a URI, `type://[protocol://]login:password@host:port/schema?extras`, or as a JSON object.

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
    return msgspec.structs.replace(connection, conn_type=connection.conn_type and _conn_type(connection.conn_type))


def from_uri(conn_id: str, uri: str) -> ConnectionData:
    scheme, separator, address = uri.partition("://")
    protocol, nested, inner = address.partition("://")
    if nested and protocol.replace("+", "").replace("-", "").isalnum():
        protocol, address = f"{protocol}://", inner
    else:
        protocol = ""
    try:
        parts = urlsplit(f"//{address}")
        port = parts.port
        # These are the marks of a password that was cut short at a character that ends the host.
        if not (scheme and separator) or "#" in address or parts.netloc.endswith(":") or "@" in parts.path:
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
    return ConnectionData(
        conn_id=conn_id,
        conn_type=_conn_type(scheme.lower()),
        host=protocol + host,
        port=port,
        schema=unquote(parts.path[1:]),
        login=unquote(parts.username) if parts.username else None,
        password=unquote(parts.password) if parts.password else None,
        extra=query.get(EXTRA_KEY) or (json.dumps({k: _typed(v) for k, v in query.items()}) if query else None),
    )


def to_uri(connection: ConnectionData) -> str:
    protocol, separator, host = (connection.host or "").rpartition("://")
    uri = f"{(connection.conn_type or '').lower().replace('_', '-')}://{protocol}{separator}"
    if connection.login is not None or connection.password is not None:
        password = "" if connection.password is None else f":{quote(connection.password, safe='')}"
        uri += f"{quote(connection.login or '', safe='')}{password}@"
    uri += quote(host, safe="")
    if connection.port is not None:
        uri += f":{connection.port}" if host or uri.endswith("@") else f"@:{connection.port}"
    if connection.schema:
        uri += f"/{quote(connection.schema, safe='')}"
    if connection.extra and (extras := json.loads(connection.extra)):
        plain = EXTRA_KEY not in extras and all(isinstance(v, str) and _typed(v) == v for v in extras.values())
        uri += ("?" if connection.schema else "/?") + urlencode(extras if plain else {EXTRA_KEY: connection.extra})
    return uri


def _typed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return text


def _conn_type(scheme: str) -> str:
    return "postgres" if scheme == "postgresql" else scheme.replace("-", "_")
