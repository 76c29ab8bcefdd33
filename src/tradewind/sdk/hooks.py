"""BaseHook: a client for an outside system, made from a Connection."""

from typing import Any

from tradewind.sdk.connections import Connection
from tradewind.sdk.logs import LoggingMixin
from tradewind.sdk.threads import in_thread


class BaseHook(LoggingMixin):
    def __init__(self, logger_name: str | None = None) -> None:
        super().__init__()
        self._logger_name = logger_name

    @classmethod
    def get_connection(cls, conn_id: str) -> Connection:
        return Connection.get_connection_from_secrets(conn_id)

    @classmethod
    async def aget_connection(cls, conn_id: str) -> Connection:
        return await in_thread(cls.get_connection, conn_id)

    @classmethod
    def get_hook(cls, conn_id: str, hook_params: dict[str, Any] | None = None) -> Any:
        return cls.get_connection(conn_id).get_hook(hook_params=hook_params)

    @classmethod
    async def aget_hook(cls, conn_id: str, hook_params: dict[str, Any] | None = None) -> Any:
        return await in_thread(cls.get_hook, conn_id, hook_params)

    def get_conn(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no get_conn method")

    @classmethod
    def get_connection_form_widgets(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def get_ui_field_behaviour(cls) -> dict[str, Any]:
        return {}
