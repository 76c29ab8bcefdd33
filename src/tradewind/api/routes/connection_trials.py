"""Testing a Connection, while the caller waits or in the background."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import Literal

import sqlalchemy as sa
from msgspec import UNSET, Struct, UnsetType

from tradewind.api import inputs
from tradewind.api.errors import Malformed, Refused
from tradewind.api.routes.connections import ConnectionBody, fields_of
from tradewind.api.routing import Call, Router
from tradewind.model.errors import Conflict, NotFound, TradewindError
from tradewind.model.secrets import MASK, ConnectionData
from tradewind.operations import connections as operations
from tradewind.store import tables as t

router = Router("/api/v2/connections")
_TOKEN_HEADER = "Airflow-Connection-Test-Token"
_AT_ONCE = 4
# A test ends within a minute, so one that is still running after this has lost its server.
_ABANDONED, _KEPT = timedelta(minutes=3), timedelta(days=1)
_threads, _c = ThreadPoolExecutor(_AT_ONCE, "trial"), t.connection_test.c


class TrialBody(ConnectionBody):
    conn_type: str | UnsetType | None = UNSET  # type: ignore[assignment]


class QueuedTrialBody(ConnectionBody):
    commit_on_success: bool = False
    executor: str | None = None
    queue: str | None = None


class Trial(Struct):
    status: bool
    message: str


class QueuedTrial(Struct):
    token: str
    connection_id: str
    state: Literal["running", "success", "failed"]


class TrialStatus(QueuedTrial):
    result_message: str | None
    created_at: datetime


def _given(call: Call, body: ConnectionBody) -> ConnectionData | None:
    from tradewind.executors.connection_trial import DISABLED

    if not call.settings.core.tests_connections:
        raise Refused(403, DISABLED)
    fields = fields_of(body)
    if fields and (not body.conn_type or body.password == MASK or f'"{MASK}"' in (body.extra or "")):
        raise Malformed(("body",), "send connection_id alone, or a whole Connection with its conn_type and its secrets")
    return ConnectionData(conn_id=body.connection_id, **fields) if fields else None


def _try(call: Call, conn_id: str, given: ConnectionData | None) -> Trial:
    from tradewind.executors.connection_trial import try_connection

    return Trial(*try_connection(call.settings, call.store, call.by, conn_id, given))


@router.route("POST", "/test")
def test_connection(call: Call, body: TrialBody) -> Trial:
    """With an id alone, the Connection that a task would get. Otherwise the fields as sent, and no stored secret."""
    return _try(call, body.connection_id, _given(call, body))


@router.route("POST", "/enqueue-test", status=202)
def enqueue_connection_test(call: Call, body: QueuedTrialBody) -> QueuedTrial:
    """Start a test on the API server's machine. With `commit_on_success`, a Connection that works is stored."""
    given, now = _given(call, body), datetime.now(UTC)
    inputs.refuse_unsupported(body, "executor", "queue")
    row = {"token": secrets.token_urlsafe(), "connection_id": body.connection_id, "state": "running"}
    with call.store.write() as db:
        db.execute(t.connection_test.delete().where(_c.created_at < now - _KEPT))
        running = db.scalars(sa.select(_c.connection_id).where(_c.state == "running", _c.created_at > now - _ABANDONED))
        if len(busy := running.all()) >= _AT_ONCE or body.connection_id in busy:
            raise Conflict(f"{', '.join(busy)} are being tested: try again in a minute")
        db.execute(t.connection_test.insert().values(**row, username=call.by.name, created_at=now))
    _threads.submit(_finish, call, row["token"], body, given)
    return QueuedTrial(row["token"], body.connection_id, "running")


def _finish(call: Call, token: str, body: QueuedTrialBody, given: ConnectionData | None) -> None:
    try:
        trial = _try(call, body.connection_id, given)
        if trial.status and given and body.commit_on_success:
            with call.store.write() as db:
                operations.put(db, call.by, given)
    except TradewindError as error:
        trial = Trial(False, str(error))
    outcome = {"state": "success" if trial.status else "failed", "result_message": trial.message.replace("\0", "")}
    with call.store.write() as db:
        db.execute(t.connection_test.update().where(_c.token == token).values(outcome))


@router.route("GET", "/enqueue-test")
def get_connection_test(call: Call) -> TrialStatus:
    """How a test that you started went. Send its token in the header `Airflow-Connection-Test-Token`."""
    own = sa.select(*_c[TrialStatus.__struct_fields__]).where(_c.username == call.by.name)
    with call.store.read() as db:
        row = db.execute(own.where(_c.token == call.request.headers.get(_TOKEN_HEADER, ""))).first()
    if row is None:
        raise NotFound(f"you have started no such test in the last day: send its token as {_TOKEN_HEADER}")
    status = TrialStatus(*row)
    if status.state == "running" and datetime.now(UTC) - status.created_at > _ABANDONED:
        status.state, status.result_message = "failed", "the API server stopped during the test: start it again"
    return status
