"""The OpenAPI document, worked out from the routes. `python -m tradewind.api.openapi` prints it.

A handler's name is its operation's id, its docstring the description, and its annotations the schemas. A handler that
builds its own reply says what it holds with `Annotated[Response, "media/type"]`, or `Annotated[Response, SomeStruct]`
for JSON; `Annotated[bytes, SomeStruct]` does the same for a body. A reply's type that is slow to import may be named
by its dotted path, as text.
"""

import inspect
import pkgutil
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from types import NoneType, UnionType
from typing import Annotated, Any, ForwardRef, Literal, Union, get_args, get_origin

import msgspec
from starlette.responses import Response

from tradewind.api.errors import Problem
from tradewind.api.inputs import Count
from tradewind.api.routing import Route
from tradewind.api.schemas import Json, Schemas
from tradewind.version import __version__

_JSON, _V2 = "application/json", "/api/v2/"
_IN_PATH = re.compile(r"\{(\w+)(?::\w+)?\}")


def document(routes: Sequence[Route]) -> Json:
    # The public API goes first, so that no other route can take one of its names.
    routes = sorted(routes, key=lambda route: not route.path.startswith(_V2))
    schemas, paths = Schemas(), defaultdict[str, Json](dict)
    refusal = {"description": "A refusal: `detail` says why", "content": {_JSON: {"schema": schemas.of(Problem)}}}
    for route, name in zip(routes, _operation_ids(routes), strict=True):
        operation = {"operationId": name, "summary": name.replace("_", " ").capitalize()}
        paths[_IN_PATH.sub(r"{\1}", route.path)][route.method.lower()] = operation | _operation(route, schemas)
    components = {
        "schemas": schemas.resolve(),
        "responses": {"Refusal": refusal},
        "securitySchemes": {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tradewind", "version": __version__},
        "paths": dict(sorted(paths.items())),
        "components": components,
    }


def _operation_ids(routes: Sequence[Route]) -> list[str]:
    """A handler that serves several routes gets, for each, the words that set it apart."""

    def words(route: Route) -> list[str]:
        return [route.method.lower(), *_IN_PATH.sub(r"by_\1", route.path).split("/")]

    names: list[str] = []
    for route in routes:
        siblings = [each for each in routes if each.handler is route.handler and _area(each) == _area(route)]
        shared = set.intersection(*(set(words(each)) for each in siblings))
        parts = [*_area(route), route.handler.__name__, *(word for word in words(route) if word not in shared)]
        name = re.sub(r"\W+", "_", "_".join(parts))
        names.append(f"{_module(route)}_{name}" if name in names else name)
    return names


def _area(route: Route) -> list[str]:
    return [area for start, area in (("/ui/", "ui"), ("/api/v1/", "v1")) if route.path.startswith(start)]


def _module(route: Route) -> str:
    return route.handler.__module__.rpartition(".")[2]


def _operation(route: Route, schemas: Schemas) -> Json:
    signature = inspect.signature(route.handler)
    declared = dict(list(signature.parameters.items())[1:])
    in_path = _IN_PATH.findall(route.path)
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": schemas.of(_given(kind), sent=True)}
        for name in in_path
        for kind in [declared[name].annotation if name in declared else str]
    ]
    parameters += [
        {
            "name": name,
            "in": "query",
            "required": default is ...,
            "schema": schemas.of(_given(kind), sent=True, default=default),
        }
        for name, (kind, default) in _query(route, declared).items()
        if name not in in_path
    ]
    operation: Json = {
        "tags": ["/".join([*_area(route), _module(route)])],
        "x-needs": route.need,
        "parameters": parameters,
    }
    if description := inspect.getdoc(route.handler):
        operation["description"] = description
    if "body" in declared:
        operation["requestBody"] = {"required": True, "content": _content([declared["body"].annotation], schemas, True)}
    replies = [kind for kind in _alternatives(signature.return_annotation) if kind is not NoneType]
    status = route.options.get("status", 200 if replies else 204)
    content = {} if status == 204 or status // 100 == 3 else {"content": _content(replies or [None], schemas, False)}
    refusals = {group: {"$ref": "#/components/responses/Refusal"} for group in ("4XX", "503")}
    operation["responses"] = {str(status): {"description": HTTPStatus(status).phrase, **content}, **refusals}
    logins = ["bearer", "basic"] if _area(route) == ["v1"] else ["bearer"]
    operation["security"] = [] if route.need == "public" else [{login: []} for login in logins]
    return operation


def _query(route: Route, declared: dict[str, inspect.Parameter]) -> dict[str, tuple[Any, Any]]:
    """Each parameter's type and default, which is `...` if it must be given."""
    found: dict[str, tuple[Any, Any]] = {}
    if "search" in declared:
        listing = route.options["lists"]
        found = {"limit": (Count, None), "offset": (Count, 0)}
        if orders := tuple(sign + name for name in listing.orders for sign in ("", "-")):
            found["order_by"] = (list[Literal[orders]], list(listing.default_order) or None)  # type: ignore[valid-type]
        if route.options.get("cursors"):
            found["cursor"] = (str, None)
        found |= {name: (each.kind, None) for name, each in listing.filters.items() if each.offered}
    for name, each in declared.items():
        if name not in ("body", "search"):
            found[name] = (each.annotation, ... if each.default is each.empty else each.default)
    return found


def _alternatives(kind: Any) -> Iterator[Any]:
    for each in get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]:
        named = each.__forward_arg__ if isinstance(each, ForwardRef) else each
        yield pkgutil.resolve_name(named) if isinstance(named, str) else NoneType if named is None else named


def _given(kind: Any) -> Any:
    """A path or a query has no way to say null."""
    return next(each for each in _alternatives(kind) if each is not NoneType)


def _content(kinds: list[Any], schemas: Schemas, sent: bool) -> Json:
    by_media = defaultdict[str, list[Json]](list)
    for kind in kinds:
        carrier, *held = get_args(kind) if get_origin(kind) is Annotated else [kind]
        if not (carrier is bytes or (inspect.isclass(carrier) and issubclass(carrier, Response))):
            held = [kind]
        for each in held or [Any if sent else getattr(carrier, "media_type", None) or "*/*"]:
            if isinstance(each, str):
                by_media[each].append({})
            else:
                by_media[_JSON].append(schemas.of(each, sent=sent))
    return {media: {"schema": found[0] if len(found) == 1 else {"anyOf": found}} for media, found in by_media.items()}


if __name__ == "__main__":
    from tradewind.api.app import all_routes

    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(document(all_routes()))) + b"\n")
