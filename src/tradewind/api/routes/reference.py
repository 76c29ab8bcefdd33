"""The API's description of itself."""

import functools
from typing import Annotated, Any

import msgspec
from starlette.responses import HTMLResponse, Response

from tradewind.api.routing import Call, Router

router = Router(prefix="")


@functools.cache
def _document() -> bytes:
    from tradewind.api.app import all_routes
    from tradewind.api.openapi import document

    return msgspec.json.encode(document(all_routes()))


@functools.cache
def _page() -> tuple[str, str]:
    from tradewind.api.reference_page import POLICY, render

    return render(msgspec.json.decode(_document())), POLICY


@router.route("GET", "/docs", needs="public")
def get_docs(call: Call) -> HTMLResponse:
    """This document as a page."""
    text, policy = _page()
    return HTMLResponse(text, headers={"Content-Security-Policy": policy})


@router.route("GET", "/openapi.json", needs="public")
def get_openapi(call: Call) -> Annotated[Response, dict[str, Any]]:
    """This document."""
    return Response(_document(), media_type="application/json")
