"""A local run's Variables and Connections, and what else it reads from the installation. It never writes there."""

import functools
import os
from datetime import datetime
from typing import TYPE_CHECKING, Any

from tradewind.config import Settings
from tradewind.model import requests as r
from tradewind.model.jobs import LookUpSecret

if TYPE_CHECKING:
    from tradewind.store.database import Store

OF_INSTALLATION = (r.GetVariable, r.SetVariable, r.DeleteVariable, r.ListVariables, r.GetConnection, r.GetPastProfiles)
ABOUT_XCOMS = (r.GetXCom, r.GetXComItem, r.CountXComs, r.GetXComPage, r.FindXCom)
# What this process has set, deleted or been given, by kind and key.
Held = dict[tuple[str, str], r.Secret[Any]]


class ReadThrough:
    def __init__(self, settings: Settings, held: Held) -> None:
        self._settings, self._held = settings, held
        self._files: Any = None

    @functools.cached_property
    def _store(self) -> "Store | None":
        url = self._settings.database_url
        if url.startswith("sqlite:///") and not os.path.exists(url.removeprefix("sqlite:///").partition("?")[0]):
            return None
        from tradewind.store.database import Store
        from tradewind.store.schema import is_current

        store = Store.of(self._settings)
        return store if is_current(store) else None

    def stored(self, request: r.Request[Any]) -> Any:
        if self._store is None:
            return None
        from tradewind.operations.requests import Asker, answer

        return answer(self._store, Asker("test"), request)

    def close(self) -> None:
        if store := vars(self).get("_store"):
            store.close()

    def use_files(self, connections: str | None, variables: str | None) -> None:
        from tradewind.sdk.secrets import LocalFilesystemBackend

        self._files = LocalFilesystemBackend(variables_file_path=variables, connections_file_path=connections)

    def pools(self) -> dict[str, int]:
        if self._store is None:
            return {}
        from tradewind.store import tables as t

        with self._store.read() as db:
            return {pool.name: pool.slots for pool in db.execute(t.pool.select())}

    def run_id_at(self, dag_id: str, logical_date: datetime) -> str | None:
        found = self.stored(r.FindRuns(dag_id, logical_dates=(logical_date,)))
        return found[0].run_id if found else None

    def answer(self, request: r.Request[Any]) -> Any:
        """For one of `OF_INSTALLATION`."""
        match request:
            case r.SetVariable():
                before = self._held.get(("variable", request.key), r.Secret())
                self._held["variable", request.key] = r.Secret(request.value, before.from_backend)
            case r.DeleteVariable():
                self._held["variable", request.key] = r.Secret()
            case r.ListVariables():
                held = {key: one.value is not None for (kind, key), one in self._held.items() if kind == "variable"}
                exists = dict.fromkeys(self.stored(request) or (), True) | held
                return sorted(key for key in exists if exists[key] and key.startswith(request.prefix))
            case r.GetPastProfiles():
                return self.stored(request) or {}
            case r.GetVariable():
                return self._look_up(LookUpSecret(kind="variable", key=request.key), request)
            case r.GetConnection():
                return self._look_up(LookUpSecret(kind="connection", key=request.conn_id), request)
        return None

    def _look_up(self, question: LookUpSecret, request: r.Request[Any]) -> Any:
        if held := self._held.get((question.kind, question.key)):
            return held
        if self._files or self._settings.secrets.backend:
            from tradewind.runtime.secrets import look_up

            value = look_up(question, self._files) if self._files else None
            if value is None and self._settings.secrets.backend:
                value = look_up(question)
            if value is not None:
                return r.Secret(value, from_backend=True)
        return self.stored(request) or r.Secret()
