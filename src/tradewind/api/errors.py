"""How each refusal becomes a reply."""

import logging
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


def refusal(error: TradewindError) -> Response:
    if isinstance(error, Malformed):
        return json_reply(Problem([Flaw("value_error", error.place, str(error))]), 422)
    statuses = {NotFound: 404, Conflict: 409, Unavailable: 503}
    status = next((code for kind, code in statuses.items() if isinstance(error, kind)), getattr(error, "status", 400))
    if status == 503:
        log.warning("%s", error)  # It names the database, which a caller who has not logged in must not learn.
        detail = "the database is unavailable: try again shortly, and see the server's log for the cause"
        return json_reply({"detail": detail}, 503, {"Retry-After": "1"})
    return json_reply({"detail": str(error)}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


def json_reply(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")
