"""Answers the requests that need the database but not the scheduler, asking any secrets backend first."""

import itertools
from typing import Any

import msgspec

from tradewind.config import Settings
from tradewind.executors.reports import decode_asked
from tradewind.model import errors
from tradewind.model.jobs import LookUpSecret, Reply
from tradewind.model.orders import Event, Exited, Logged, Order, Send, Start
from tradewind.model.requests import Asked, GetConnection, GetVariable, Result, Secret
from tradewind.model.wire import encode
from tradewind.operations.requests import Asker, Record, answer
from tradewind.store.database import Store, Unavailable


def reply(job: int, asked: Asked, value: Any = None, error: errors.TradewindError | None = None) -> list[Order]:
    if not asked.id:
        return []
    return [Send(job, encode(Reply(asked.id, encode(value), (type(error).__name__, str(error)) if error else None)))]


def answered(store: Store, asker: Asker, asked: Asked, record: Record | None = None) -> bytes:
    """The encoded reply, from the database. `Unavailable` passes through, so that the caller can ask again later."""
    try:
        return encode(Reply(asked.id, encode(answer(store, asker, asked.request, record))))
    except Unavailable:
        raise
    except errors.TradewindError as error:
        problem = type(error).__name__, str(error)
    except Exception as error:  # A value that the database refuses must fail its task, not the caller.
        problem = "Invalid", f"{type(asked.request).__name__} failed: {str(getattr(error, 'orig', error)).strip()}"
    return encode(Reply(asked.id, error=problem))


def backend_question(settings: Settings, asked: Asked) -> LookUpSecret | None:
    """What a secrets backend must be asked first, if anything."""
    if settings.secrets.backend and isinstance(asked.request, GetVariable):
        return LookUpSecret(kind="variable", key=asked.request.key)
    if settings.secrets.backend and isinstance(asked.request, GetConnection):
        return LookUpSecret(kind="connection", key=asked.request.conn_id)
    return None


class Desk:
    """Its own jobs have negative ids."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._ids = itertools.count(-1, -1)
        self._lookups: dict[int, tuple[int, Asker, Asked]] = {}

    def serve(self, job: int, asker: Asker, asked: Asked) -> list[Order]:
        if job < 0 or (question := backend_question(self._settings, asked)) is None:
            return self._from_store(job, asker, asked)
        lookup, backend = next(self._ids), self._settings.secrets.backend
        self._lookups[lookup] = job, asker, asked
        # A provider's backend is slow to import; an author's own must not be imported ahead of its changes.
        imports = (backend.rpartition(".")[0],) if backend.startswith("airflow.providers.") else ()
        return [Start(id=lookup, job=encode(question), timeout=self._settings.core.extension_timeout, imports=imports)]

    def on_event(self, event: Event) -> list[Order]:
        """Deal with what one of the desk's own jobs did."""
        if isinstance(event, Logged):
            return []
        if isinstance(event, Exited):
            result = Result(error=f"its process {event.how}")
        elif isinstance((heard := decode_asked(event.message)).request, Result):
            result = heard.request
        else:
            return self.serve(event.id, Asker("secrets backend"), heard)
        if event.id not in self._lookups:
            return []
        job, asker, asked = self._lookups[event.id]
        if result.error:
            # Falling back on the database could hand out a stale or a wrong credential.
            orders = reply(job, asked, error=errors.Invalid(f"the secrets backend failed: {result.error}"))
        elif (value := msgspec.msgpack.decode(result.value)) is not None:
            orders = reply(job, asked, Secret(value, from_backend=True))
        else:
            orders = self._from_store(job, asker, asked)
        del self._lookups[event.id]
        return orders

    def _from_store(self, job: int, asker: Asker, asked: Asked) -> list[Order]:
        message = answered(self._store, asker, asked)
        return [Send(job, message)] if asked.id else []
