"""The API's description of itself."""

import functools
from typing import Annotated, Any

import msgspec
from starlette.responses import Response

from tradewind.api.routing import Call, Router

router = Router(prefix="")


@functools.cache
def _document() -> dict[str, Any]:
    from tradewind.api.app import all_routes
    from tradewind.api.openapi import document

    return document(all_routes())


@router.route("GET", "/openapi.json")
def get_openapi(call: Call) -> Annotated[Response, dict[str, Any]]:
    """This document."""
    return Response(msgspec.json.encode(_document()), media_type="application/json")
