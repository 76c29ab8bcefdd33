"""Testing a Connection: its provider's hook tries it, in a process of its own."""

import threading

import msgspec

from tradewind.config import Settings
from tradewind.executors.once import Questions
from tradewind.model.errors import Conflict
from tradewind.model.jobs import TryConnection
from tradewind.model.secrets import ConnectionData
from tradewind.operations import audit, connections
from tradewind.store.database import Store

DISABLED = "testing Connections is switched off: set [core] test_connection to Enabled"
_LONGEST_SECONDS = 60
# Each holds one of the API's few threads for as long as a host takes to answer.
_places = threading.Semaphore(4)


def try_connection(
    settings: Settings, store: Store, by: audit.Actor, conn_id: str, given: ConnectionData | None = None
) -> tuple[bool, str]:
    """Whether it works, and the masked message. Without `given`, it is the Connection that a task would get."""
    if not _places.acquire(blocking=False):
        raise Conflict("too many Connections are being tested: try again in a minute")
    try:
        with store.write() as db:
            audit.record(db, by, "test_connection", connection_id=conn_id)
        with Questions(settings, store) as questions:
            seconds = min(settings.core.extension_timeout, _LONGEST_SECONDS)
            result = questions.ask(TryConnection(conn_id=conn_id, given=given), seconds)
    finally:
        _places.release()
    works = msgspec.msgpack.decode(result.value)
    if works is None and result.error is None:
        raise connections.unknown(conn_id)
    return bool(works), result.error or ""
