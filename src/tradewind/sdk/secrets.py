"""Secrets backends: other places in which to look for Variables and Connections."""

import json
from typing import Any

from tradewind.config.entries import read_entries
from tradewind.model.errors import Invalid
from tradewind.sdk.connections import Connection
from tradewind.sdk.logs import LoggingMixin

_CONNECTION_FIELDS = frozenset(
    {"conn_id", "conn_type", "description", "host", "login", "password", "schema", "port", "extra", "uri"}
)


class BaseSecretsBackend:
    """Write `get_variable`, and `get_conn_value` or `get_connection`. Each gives None for what it does not have."""

    @staticmethod
    def build_path(path_prefix: str, secret_id: str, sep: str = "/") -> str:
        return sep.join((path_prefix, secret_id))

    def get_variable(self, key: str, team_name: str | None = None) -> str | None:
        return None

    def get_conn_value(self, conn_id: str, team_name: str | None = None) -> str | None:
        """The Connection as a URI or as JSON."""
        return None

    def get_connection(self, conn_id: str, team_name: str | None = None) -> Connection | None:
        text = self.get_conn_value(conn_id=conn_id)
        return self.deserialize_connection(conn_id, text) if text else None

    def deserialize_connection(self, conn_id: str, value: str) -> Connection:
        text = value.strip()
        return Connection.from_json(text, conn_id) if text.startswith("{") else Connection.from_uri(text, conn_id)

    def get_config(self, key: str) -> str | None:
        return None


class LocalFilesystemBackend(BaseSecretsBackend, LoggingMixin):
    """Reads JSON, YAML or .env files, anew for each look-up."""

    def __init__(
        self,
        variables_file_path: str | None = None,
        connections_file_path: str | None = None,
        configs_file_path: str | None = None,
    ) -> None:
        super().__init__()
        self.variables_file, self.connections_file = variables_file_path, connections_file_path
        self.configs_file = configs_file_path

    def get_config(self, key: str) -> str | None:
        value = read_entries(str(self.configs_file)).get(key) if self.configs_file else None
        return value if value is None or isinstance(value, str) else json.dumps(value)

    def get_variable(self, key: str, team_name: str | None = None) -> str | None:
        value = read_entries(str(self.variables_file)).get(key) if self.variables_file else None
        return value if value is None or isinstance(value, str) else json.dumps(value)

    def get_connection(self, conn_id: str, team_name: str | None = None) -> Connection | None:
        entries = read_entries(str(self.connections_file), text_depth=2) if self.connections_file else {}
        entry: Any = entries.get(conn_id)
        if isinstance(entry, list) and len(entry) == 1:
            entry = entry[0]
        if entry is None or isinstance(entry, str):
            return self.deserialize_connection(conn_id, entry) if entry else None
        if isinstance(entry, dict) and "extra" not in entry and "extra_dejson" in entry:
            entry["extra"] = entry.pop("extra_dejson")
        if not isinstance(entry, dict) or not entry.keys() <= _CONNECTION_FIELDS:
            fields = ", ".join(sorted(_CONNECTION_FIELDS))
            raise Invalid(f"Connection {conn_id!r} in {self.connections_file} must be one URI, or have only {fields}")
        return Connection.from_json(json.dumps(entry), conn_id)
