"""Asks the secrets backend that `[secrets] backend` names."""

import json
import pkgutil
from typing import Any

import msgspec

from tradewind.config import author_settings
from tradewind.model.errors import Invalid
from tradewind.model.jobs import LookUpSecret
from tradewind.model.secrets import ConnectionData
from tradewind.sdk import masking


def look_up(job: LookUpSecret, backend: Any = None) -> str | ConnectionData | None:
    backend = backend or configured_backend()
    try:
        found = backend.get_variable(job.key) if job.kind == "variable" else backend.get_connection(job.key)
    except NotImplementedError:  # It keeps only the other kind.
        return None
    if found is None or job.kind == "variable":
        return found if found is None or isinstance(found, str) else json.dumps(found)
    return connection_data(job.key, found)


def connection_data(conn_id: str, found: Any) -> ConnectionData:
    fields = {name: getattr(found, name) for name in ConnectionData.__struct_fields__}
    fields |= {name: str(value) for name, value in fields.items() if isinstance(value, int | float)}
    return msgspec.convert(fields | {"conn_id": conn_id, "port": fields["port"] or None}, ConnectionData, strict=False)


def configured_backend() -> Any:
    settings = author_settings().secrets
    if not settings.backend:
        raise Invalid("[secrets] backend is not set")
    try:
        arguments = msgspec.json.decode(settings.backend_kwargs or "{}", type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise Invalid(f"[secrets] backend_kwargs must be a JSON object: {error}") from None
    masking.mask_secret(arguments)
    try:
        kind = pkgutil.resolve_name(settings.backend)
    except (ImportError, AttributeError, ValueError) as error:
        raise Invalid(f"[secrets] backend is {settings.backend!r}, which cannot be imported: {error}") from None
    return kind(**arguments)
