"""Declaring routes, and serving one.

A handler is a plain function. It takes a `Call`, then any of: the path's parameters by name, `body`, `search` (for a
route that `lists`), and the query's parameters. Its annotations say how to read them and what it returns.
"""

import asyncio
import functools
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypedDict, TypeVar, Unpack
from urllib.parse import parse_qs

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from tradewind.api import inputs
from tradewind.api.errors import Malformed, Refused, json_reply, refusal
from tradewind.api.sessions import Session, Sessions
from tradewind.config import Settings
from tradewind.model.errors import TradewindError
from tradewind.operations.audit import Actor
from tradewind.queries.listing import Listing
from tradewind.store.database import Store

Handler = TypeVar("Handler", bound=Callable[..., Any])

_MAX_QUERY_FIELDS = 5000


class Services:
    """What all requests share. Reads, writes and logins have their own threads, so that none can starve another."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self.settings, self.store, self.sessions = settings, store, Sessions(settings, store)
        self.readers = ThreadPoolExecutor(24, "read")
        self.writers = ThreadPoolExecutor(8, "write")
        self.logins = ThreadPoolExecutor(2, "login")


class Call(NamedTuple):
    settings: Settings
    store: Store
    sessions: Sessions
    request: Request
    # The path as it was declared.
    route: str
    # None only on a public route.
    session: Session | None

    @property
    def by(self) -> Actor:
        assert self.session
        return Actor(self.session.user, "rest_api")


class Options(TypedDict, total=False):
    status: int
    lists: Listing[Any]
    cursors: bool
    # Served without a login. Every route that does not say so needs one.
    public: bool


class Route(NamedTuple):
    method: str
    path: str
    handler: Callable[..., Any]
    options: Options


class Router:
    def __init__(self, prefix: str = "/api/v2") -> None:
        self.prefix = prefix
        self.routes: list[Route] = []

    def route(self, method: str, *paths: str, **options: Unpack[Options]) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self.routes += [Route(method, self.prefix + path, handler, options) for path in paths]
            return handler

        return declare


class Endpoint:
    """The ASGI application of one path. All of a request's work is one trip to a thread."""

    def __init__(self, routes: list[Route], services: Services) -> None:
        self._routes, self._services = {route.method: route for route in routes}, services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            reply = await self._serve(Request(scope, receive))
        except TradewindError as error:
            reply = refusal(error)
        except ClientDisconnect:
            return
        await reply(scope, receive, send)

    async def _serve(self, request: Request) -> Response:
        services, loop = self._services, asyncio.get_running_loop()
        route = self._routes["GET" if request.method == "HEAD" else request.method]
        session = None
        if not route.options.get("public"):
            authorization = request.headers.get("authorization", "")
            session = services.sessions.remembered(authorization) or await loop.run_in_executor(
                services.readers, services.sessions.check, authorization
            )
        body = b""
        if "body" in _parameters(route.handler):
            body = await _read_body(request, inputs.MAX_BODY_BYTES if session else inputs.MAX_PUBLIC_BODY_BYTES)
        threads = services.readers if route.method == "GET" else services.writers if session else services.logins
        call = Call(services.settings, services.store, services.sessions, request, route.path, session)
        return await loop.run_in_executor(threads, _handle, route, call, body)


async def _read_body(request: Request, limit: int) -> bytes:
    declared, body = int(request.headers.get("content-length", 0)), bytearray()
    if declared <= limit:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                break
    if max(declared, len(body)) > limit:
        raise Refused(413, f"a body may have {limit} bytes at most: keep large data elsewhere, and send its address")
    return bytes(body)


@functools.cache
def _parameters(handler: Callable[..., Any]) -> dict[str, Any]:
    return {name: each.annotation for name, each in list(inspect.signature(handler).parameters.items())[1:]}


def _handle(route: Route, call: Call, body: bytes) -> Response:
    scope = call.request.scope
    try:
        text = scope["query_string"].decode()
        query = parse_qs(text, keep_blank_values=True, errors="strict", max_num_fields=_MAX_QUERY_FIELDS)
    except ValueError:
        raise Malformed(("query",), f"a query must be UTF-8, with {_MAX_QUERY_FIELDS} parameters at most") from None
    arguments: dict[str, Any] = {}
    for name, kind in _parameters(route.handler).items():
        if name in scope["path_params"]:
            arguments[name] = inputs.parameter([scope["path_params"][name]], kind, ("path", name))
        elif name == "body":
            arguments[name] = body if kind is bytes else inputs.body(body, kind)
        elif name == "search":
            cursors = route.options.get("cursors", False)
            arguments[name] = inputs.search(query, route.options["lists"], call.settings, cursors=cursors)
        elif name in query:
            arguments[name] = inputs.parameter(query[name], kind, ("query", name))
    result = route.handler(call, **arguments)
    if isinstance(result, Response):
        return result
    status = route.options.get("status", 204 if result is None else 200)
    return Response(status_code=204) if status == 204 else json_reply(result, status)
