"""What a local run does not have itself, it reads from the installation, if there is one. It never writes there."""

import functools
import os
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from tradewind.config import Settings
from tradewind.model import requests as r
from tradewind.model.jobs import LookUpSecret
from tradewind.operations.requests import Asker, answer
from tradewind.store import tables as t
from tradewind.store.database import Store
from tradewind.store.schema import is_current


class ReadThrough:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._deleted: set[str] = set()
        self._files: Any = None
        # For a test of one task, whose upstream tasks ran in the installation if at all.
        self.includes_xcoms = False

    @functools.cached_property
    def _store(self) -> Store | None:
        store = Store.of(self._settings)
        if store.is_sqlite and not os.path.exists(store.url.database or ""):
            return None
        return store if is_current(store) else None

    def _ask(self, request: r.Request[Any]) -> Any:
        return self._store and answer(self._store, Asker("test"), request)

    def use_files(self, connections: str | None, variables: str | None) -> None:
        from tradewind.sdk.secrets import LocalFilesystemBackend

        self._files = LocalFilesystemBackend(variables_file_path=variables, connections_file_path=connections)

    def pools(self) -> dict[str, int]:
        if self._store is None:
            return {}
        with self._store.read() as db:
            return {pool.name: pool.slots for pool in db.execute(sa.select(t.pool))}

    def run_id_at(self, dag_id: str, logical_date: datetime) -> str | None:
        found = self._ask(r.FindRuns(dag_id, logical_dates=(logical_date,)))
        return found[0].run_id if found else None

    def complete(self, request: r.Request[Any], own: Any) -> Any:
        """Given the throwaway store's answer, return the whole one."""
        match request:
            case r.DeleteVariable():
                self._deleted.add(request.key)
            case r.ListVariables():
                return sorted({*own, *set(self._ask(request) or ()) - self._deleted})
            case r.GetVariable() if own.value is None and request.key not in self._deleted:
                return self._from_backend(LookUpSecret(kind="variable", key=request.key)) or self._ask(request) or own
            case r.GetConnection() if own.value is None:
                found = self._from_backend(LookUpSecret(kind="connection", key=request.conn_id))
                return found or self._ask(request) or own
            case r.GetXCom() | r.GetXComItem() | r.CountXComs() | r.GetXComPage() if self.includes_xcoms and not own:
                return self._ask(request) or own
        return own

    def _from_backend(self, question: LookUpSecret) -> r.Secret[Any] | None:
        if not (self._files or self._settings.secrets.backend):
            return None
        from tradewind.runtime.secrets import look_up

        value = look_up(question, self._files) if self._files else None
        if value is None and self._settings.secrets.backend:
            value = look_up(question)
        return None if value is None else r.Secret(value, from_backend=True)
