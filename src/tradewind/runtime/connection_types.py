"""The job that lists the Connection types which the installed providers declare."""

from typing import Any

from tradewind.model.connection_types import ConnectionType, ExtraField
from tradewind.sdk import providers


def connection_types() -> list[ConnectionType]:
    found = {entry["connection-type"]: _described(entry) for _, entry in providers.declared("connection-types")}
    return [found[conn_type] for conn_type in sorted(found)]


def _described(entry: dict[str, Any]) -> ConnectionType:
    form = entry.get("ui-field-behaviour") or {}
    return ConnectionType(
        conn_type=entry["connection-type"],
        name=entry.get("hook-name") or entry["connection-type"],
        hidden=form.get("hidden-fields") or [],
        labels=form.get("relabeling") or {},
        placeholders={name: str(text) for name, text in (form.get("placeholders") or {}).items()},
        fields=[
            ExtraField(name, field.get("label") or name, field.get("description"), field.get("schema") or {})
            for name, field in (entry.get("conn-fields") or {}).items()
        ],
    )
