"""What providers say of the forms for their Connections."""

from typing import Any

from msgspec import Struct


class ExtraField(Struct):
    """A key of a Connection's `extra`."""

    name: str
    label: str
    description: str | None
    # A JSON Schema.
    schema: dict[str, Any]


class ConnectionType(Struct, kw_only=True):
    conn_type: str
    name: str
    # These three are by the name of a field.
    hidden: list[str]
    labels: dict[str, str]
    placeholders: dict[str, str]
    fields: list[ExtraField]
