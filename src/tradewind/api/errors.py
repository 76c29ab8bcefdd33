"""How each refusal becomes a reply."""

import logging
from http import HTTPStatus
from typing import Any

import msgspec
from starlette.responses import Response

from tradewind.model.errors import Conflict, NotFound, TradewindError
from tradewind.store.database import Unavailable

log = logging.getLogger(__name__)


class Refused(TradewindError):
    """A refusal that only HTTP knows."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Malformed(TradewindError):
    """A parameter or a body of the wrong shape. `place` is where, as in ("query", "limit")."""

    def __init__(self, place: tuple[str, ...], message: str) -> None:
        super().__init__(message)
        self.place = place


class Flaw(msgspec.Struct):
    type: str
    loc: tuple[str, ...]
    msg: str


class Problem(msgspec.Struct):
    """Why a request was refused, and what to do instead."""

    detail: str | list[Flaw]


def status_of(error: TradewindError) -> int:
    statuses = {NotFound: 404, Conflict: 409, Malformed: 422, Unavailable: 503}
    return next((code for kind, code in statuses.items() if isinstance(error, kind)), getattr(error, "status", 400))


def refusal(error: TradewindError, path: str = "") -> Response:
    status, detail = status_of(error), str(error)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    if isinstance(error, Unavailable):
        log.warning("%s", error)  # It names the database, which a caller who has not logged in must not learn.
        detail = "the database is unavailable: try again shortly, and see the server's log for the cause"
    if path.startswith("/api/v1/"):
        status = 400 if status == 422 else status
        problem = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
        return json_reply(problem, status, headers)
    flaws = [Flaw("value_error", error.place, detail)] if isinstance(error, Malformed) else None
    return json_reply(Problem(flaws or detail), status, headers)


def json_reply(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")
