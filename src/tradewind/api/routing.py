"""Declaring routes, and serving one.

A handler is a plain function. It takes a `Call`, then any of: the path's parameters by name, `body`, `search` (for a
route that `lists`), and the query's parameters. Its annotations say how to read them and what it returns.
An `async def` handler runs on the event loop, and does what blocks through `call.run`.
"""

import asyncio
import contextvars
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
from tradewind.api.access import needs
from tradewind.api.errors import Malformed, Refused, json_reply, refusal
from tradewind.api.sessions import Credential, Session, Sessions, Throttled
from tradewind.config import Settings
from tradewind.model.access import ROLES, Action
from tradewind.model.errors import TradewindError
from tradewind.operations.audit import Actor
from tradewind.queries.listing import Listing
from tradewind.store.database import Store
from tradewind.store.rights import EVERY_DAG, DagSet, Rights, caller

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Any])

_MAX_QUERY_FIELDS = 5000
_ACTIONS: dict[str, Action] = {"read": "read", "edit": "edit", "delete": "delete"}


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
    # None only on a route that needs no login.
    session: Session | None
    rights: Rights
    services: Services

    @property
    def by(self) -> Actor:
        assert self.session
        return Actor(self.session.user, "rest_api")

    def dags(self, action: Action = "read") -> DagSet:
        """Those on which the caller may do this. It may ask the database."""
        if self.rights.role == "Admin":
            return EVERY_DAG
        with self.store.read() as db:
            return self.rights.dags(db, action)

    def require(self, action: Action, *dag_ids: str) -> None:
        with self.store.read() as db:
            self.rights.require(db, action, dag_ids)

    async def run(self, function: Callable[..., T], *arguments: Any, writes: bool = False) -> T:
        return await _in_thread(self.services.writers if writes else self.services.readers, function, *arguments)

    async def read_body(self, limit: int = inputs.MAX_BODY_BYTES) -> bytes:
        """For a handler that checks a credential of its own first."""
        return await _read_body(self.request, limit)

    async def renewed(self) -> "Call":
        """For a stream, before it sends more: the call with its rights of now. Raises if the session has ended."""
        session = await _session(self.services, self.request)
        rights = Rights(session.roles, self.rights.action)
        caller.set(rights)
        call = self._replace(session=session, rights=rights)
        if rights.role != "Admin":
            await call.run(_check_dags, call, {})
        return call


class Options(TypedDict, total=False):
    status: int
    lists: Listing[Any]
    cursors: bool
    # What the caller needs, where the table in `access.needs` does not say it.
    needs: needs.Need


class Route(NamedTuple):
    method: str
    path: str
    handler: Callable[..., Any]
    options: Options

    @property
    def need(self) -> needs.Need:
        return self.options.get("needs") or needs.need_of(self.method, self.path)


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
        self._routes, self._services = {route.method: (route, route.need) for route in routes}, services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            reply = await self._serve(Request(scope, receive))
        except TradewindError as error:
            reply = refusal(error, scope["path"])
            if reply.status_code == 401 and scope["path"].startswith("/api/v1/"):
                reply.headers["WWW-Authenticate"] = 'Basic realm="Tradewind", charset="UTF-8"'
            if isinstance(error, Throttled):
                reply.headers["Retry-After"] = str(error.seconds)
        except ClientDisconnect:
            return
        await reply(scope, receive, send)

    async def _serve(self, request: Request) -> Response:
        services = self._services
        route, need = self._routes["GET" if request.method == "HEAD" else request.method]
        session = None if need in ("public", "own") else await _session(services, request)
        action = _ACTIONS.get(need)
        rights = Rights(session.roles if session else (), action or "read")
        if need in ROLES and need not in rights.roles:
            raise rights.refusal(f"{route.method} {route.path}", f"the role {need}")
        caller.set(None if need == "own" else rights)
        call = Call(
            services.settings, services.store, services.sessions, request, route.path, session, rights, services
        )
        body, by_dag = b"", action is not None and rights.role != "Admin"
        if "body" in _parameters(route.handler):
            body = await _read_body(
                request, inputs.MAX_PUBLIC_BODY_BYTES if need == "public" else inputs.MAX_BODY_BYTES
            )
        if inspect.iscoroutinefunction(route.handler):
            arguments = _arguments(route, call, body)
            if by_dag:
                await call.run(_check_dags, call, arguments)
            return _reply(route, await route.handler(call, **arguments))
        reads = route.method == "GET" or need == "read"
        threads = services.readers if reads else services.logins if need == "public" else services.writers
        return await _in_thread(threads, _handle, route, call, body, by_dag)


def _in_thread(threads: ThreadPoolExecutor, function: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
    work = functools.partial(contextvars.copy_context().run, function, *arguments)
    return asyncio.get_running_loop().run_in_executor(threads, work)


async def _session(services: Services, request: Request) -> Session:
    credential = Credential.of(request)
    threads = services.logins if credential.scheme == "basic" else services.readers
    return services.sessions.remembered(credential) or await _in_thread(
        threads, services.sessions.check, request, credential
    )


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


@functools.cache
def _required(handler: Callable[..., Any]) -> set[str]:
    return {name for name, each in inspect.signature(handler).parameters.items() if each.default is each.empty}


def _arguments(route: Route, call: Call, body: bytes) -> dict[str, Any]:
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
            arguments[name] = body if getattr(kind, "__origin__", kind) is bytes else inputs.body(body, kind)
        elif name == "search":
            cursors = route.options.get("cursors", False)
            arguments[name] = inputs.search(query, route.options["lists"], call.settings, cursors=cursors)
        elif name in query:
            arguments[name] = inputs.parameter(query[name], kind, ("query", name))
        elif name in _required(route.handler):
            raise Malformed(("query", name), f"the parameter {name} is missing: add it to the query")
    return arguments


def _check_dags(call: Call, arguments: dict[str, Any]) -> None:
    with call.store.read() as db:
        needs.check_dags(db, call.rights, call.route, call.request.path_params | arguments)


def _handle(route: Route, call: Call, body: bytes, by_dag: bool) -> Response:
    if by_dag:  # Before the rest is read, so that a caller without the right gets the same answer to any request.
        _check_dags(call, {})
    arguments = _arguments(route, call, body)
    if by_dag and arguments.keys() & {"body", "dag_id", "backfill_id"}:
        _check_dags(call, arguments)
    return _reply(route, route.handler(call, **arguments))


def _reply(route: Route, result: Any) -> Response:
    if isinstance(result, Response):
        return result
    status = route.options.get("status", 204 if result is None else 200)
    return Response(status_code=204) if status == 204 else json_reply(result, status)
