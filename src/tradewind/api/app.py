"""Putting the routes together."""

import pkgutil
from collections import defaultdict
from importlib import import_module

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from tradewind.api import routes as handlers
from tradewind.api.errors import json_reply
from tradewind.api.guard import Guard
from tradewind.api.pages import Pages
from tradewind.api.routing import Endpoint, Route, Services
from tradewind.config import Settings
from tradewind.store.database import Store


def all_routes() -> list[Route]:
    """Each module of `routes` has a `router`."""
    modules = [import_module(f"{handlers.__name__}.{each.name}") for each in pkgutil.iter_modules(handlers.__path__)]
    return [route for module in modules for route in module.router.routes]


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
    app.router.redirect_slashes, app.router.default = False, Pages(settings)
    return Guard(app, settings)


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    detail = f"Tradewind does not serve {request.method} {request.scope['path'][:500]}: see docs/api.md"
    return json_reply({"detail": detail}, error.status_code, dict(error.headers or {}))


async def _fault(request: Request, error: Exception) -> Response:
    return json_reply({"detail": "this is a fault in Tradewind: please report it, with the server's log"}, 500)
