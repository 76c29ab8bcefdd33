"""Putting the routes together."""

from collections import defaultdict
from importlib import import_module

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from tradewind.api.errors import json_reply
from tradewind.api.guard import Guard
from tradewind.api.routing import Endpoint, Route, Services
from tradewind.config import Settings
from tradewind.store.database import Store

# The modules of `routes`. Each has a `router`.
ROUTERS = (
    "assets",
    "auth",
    "backfills",
    "connections",
    "dags",
    "human_input",
    "insights",
    "installation",
    "instances",
    "instance_changes",
    "logs",
    "pools",
    "runs",
    "variables",
    "xcoms",
)


def all_routes() -> list[Route]:
    return [route for name in ROUTERS for route in import_module(f"tradewind.api.routes.{name}").router.routes]


def create_app(settings: Settings, store: Store) -> ASGIApp:
    """Touches no database, which may still be migrating."""
    services = Services(settings, store)
    by_path = defaultdict(list)
    for route in all_routes():
        by_path[route.path].append(route)
    # A word in a path goes before a parameter in its place: `tries` is no map index.
    paths = sorted(by_path, key=lambda path: [part.startswith("{") for part in path.split("/")])
    routes = [
        routing.Route(path, Endpoint(by_path[path], services), methods=[route.method for route in by_path[path]])
        for path in paths
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _no_route, Exception: _fault})
    app.router.redirect_slashes = False
    return Guard(app, settings)


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    detail = f"Tradewind does not serve {request.method} {request.scope['path'][:500]}: see docs/api.md"
    return json_reply({"detail": detail}, error.status_code, dict(error.headers or {}))


async def _fault(request: Request, error: Exception) -> Response:
    return json_reply({"detail": "this is a fault in Tradewind: please report it, with the server's log"}, 500)
