"""Connections: from a secrets backend, else the environment (as a URI or JSON), else the store."""

from __future__ import annotations

import contextlib
import json
import logging
import os
from typing import Any, Self

import msgspec

from tradewind.model import connection_uri
from tradewind.model.errors import Invalid
from tradewind.model.requests import GetConnection, Secret
from tradewind.model.secrets import ConnectionData
from tradewind.sdk import link, masking, providers
from tradewind.sdk.exceptions import AirflowException, AirflowNotFoundException
from tradewind.sdk.threads import in_thread

_FIELDS = ("conn_type", "description", "host", "login", "password", "schema", "port", "extra")


class Connection:
    EXTRA_KEY = connection_uri.EXTRA_KEY

    def __init__(
        self,
        conn_id: str | None = None,
        conn_type: str | None = None,
        description: str | None = None,
        host: str | None = None,
        login: str | None = None,
        password: str | None = None,
        schema: str | None = None,
        port: int | None = None,
        extra: str | dict[str, Any] | None = None,
        uri: str | None = None,
    ) -> None:
        self.conn_id = conn_id
        self.conn_type = conn_type
        self.description = description
        self.host = host
        self.login = login
        self.password = password
        self.schema = schema
        self.port = port
        self.extra = json.dumps(extra) if isinstance(extra, dict) else extra
        if uri is not None:
            if any((conn_type, host, login, password, schema, port, extra)):
                raise AirflowException(f"Connection {conn_id!r} is given both a URI and fields: keep one of the two")
            self._read_uri(uri)

    @classmethod
    def get(cls, conn_id: str) -> Self:
        link.consulted.add("connection")
        found: Secret[ConnectionData] = link.ask(GetConnection(conn_id)) if link.is_linked() else Secret()
        text = None if found.from_backend else os.environ.get(f"AIRFLOW_CONN_{conn_id.upper()}", "").strip()
        if text:
            connection = cls.from_json(text, conn_id) if text.startswith("{") else cls.from_uri(text, conn_id)
        elif found.value is not None:
            connection = cls(**msgspec.structs.asdict(found.value))
        else:
            raise AirflowNotFoundException(
                f"The conn_id `{conn_id}` isn't defined: add it with `tradewind connections add`, "
                f"or set AIRFLOW_CONN_{conn_id.upper()}"
            )
        masking.register(connection._secrets())
        return connection

    @classmethod
    async def async_get(cls, conn_id: str) -> Self:
        return await in_thread(cls.get, conn_id)

    @classmethod
    def get_connection_from_secrets(cls, conn_id: str) -> Self:
        """Hooks come this way, so that a test may patch either method."""
        return cls.get(conn_id)

    def _secrets(self) -> list[str]:
        secrets = [str(self.password)] if self.password else []
        with contextlib.suppress(ValueError):
            secrets += masking.secrets_in(json.loads(self.extra or "{}"), "extra")
        return secrets

    def __repr__(self) -> str:
        return f"Connection(conn_id={self.conn_id!r}, conn_type={self.conn_type!r}, host={self.host!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Connection) and vars(self) == vars(other)

    @property
    def extra_dejson(self) -> dict[str, Any]:
        return self.get_extra_dejson()

    def get_extra_dejson(self, nested: bool = False) -> dict[str, Any]:
        """The extras. With `nested`, those that are themselves JSON text are decoded too."""
        try:
            extras: dict[str, Any] = json.loads(self.extra or "{}")
        except ValueError as error:
            logging.getLogger(__name__).error(
                "Ignoring the extra of Connection %r, which is not JSON: %s", self.conn_id, error
            )
            return {}
        for key, value in extras.items() if nested else ():
            with contextlib.suppress(TypeError, ValueError):
                extras[key] = json.loads(value)
        return extras

    async def aextra_dejson(self) -> dict[str, Any]:
        return self.extra_dejson

    def get_hook(self, *, hook_params: dict[str, Any] | None = None) -> Any:
        """The hook that an installed provider has for this type of Connection."""
        hook = providers.lookup("connection-types", "connection-type", self.conn_type or "", "hook-class-name")
        if hook is None:
            raise AirflowException(
                f'Unknown hook type "{self.conn_type}" in Connection {self.conn_id!r}: correct its type, '
                "or add the provider with `tradewind providers install`"
            )
        return hook(**{hook.conn_name_attr: self.conn_id}, **hook_params or {})

    def test_connection(self) -> tuple[bool, str]:
        try:
            hook = self.get_hook()
            if not hasattr(hook, "test_connection"):
                return False, f"{type(hook).__name__} has no test_connection method, so it cannot be tested"
            works, message = hook.test_connection()
        except Exception as error:
            return False, str(error)
        return works, message

    # As JSON.

    @classmethod
    def from_json(cls, value: str, conn_id: str | None = None) -> Self:
        try:
            fields = json.loads(value)
            if fields.get("port") not in (None, ""):
                fields["port"] = int(fields["port"])
        except ValueError:
            raise ValueError(f"Connection {conn_id!r} is not a JSON object with a whole number as its port") from None
        if fields.get("conn_type"):
            fields["conn_type"] = connection_uri.conn_type(fields["conn_type"])
        return cls(**fields | {"conn_id": conn_id or fields.get("conn_id")})

    def to_dict(self, *, prune_empty: bool = False, validate: bool = True) -> dict[str, Any]:
        fields = {"conn_id": self.conn_id} | {name: getattr(self, name) for name in _FIELDS}
        fields["extra"] = self.extra_dejson
        return {name: value for name, value in fields.items() if value not in (None, {})} if prune_empty else fields

    def as_json(self) -> str:
        return json.dumps({name: value for name, value in self.to_dict(prune_empty=True).items() if name != "conn_id"})

    # As a URI: type://[protocol://]login:password@host:port/schema?extras

    @classmethod
    def from_uri(cls, uri: str, conn_id: str | None = None) -> Self:
        return cls(conn_id, uri=uri)

    def _read_uri(self, uri: str) -> None:
        try:
            read = connection_uri.from_uri(self.conn_id or "", uri, in_task=True)
        except Invalid as error:
            raise ValueError(str(error)) from None
        vars(self).update({name: getattr(read, name) for name in _FIELDS if name != "description"})

    def get_uri(self) -> str:
        fields = {name: getattr(self, name) for name in _FIELDS}
        fields |= {"port": self.port or None, "extra": self.extra if self.extra_dejson else None}
        return connection_uri.to_uri(ConnectionData(conn_id=self.conn_id or "", **fields), in_task=True)

    async def aget_uri(self) -> str:
        return self.get_uri()


class ConnectionAccessor:
    """`conn` in templates."""

    def get(self, conn_id: str, default_conn: Any = None) -> Any:
        try:
            return Connection.get(conn_id)
        except AirflowNotFoundException:
            return default_conn

    def __getattr__(self, conn_id: str) -> Connection:
        if conn_id.startswith("__"):
            raise AttributeError(conn_id)
        return Connection.get(conn_id)
