"""Serving the web UI's files. Whatever a browser asks for that is no route is one of its views."""

import html
import mimetypes
import re
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from tradewind.config import Settings

BUILT = Path(__file__).parent / "static"
_FILE = re.compile(r"/((?:static/)?\w[\w.-]{0,200}\.\w{1,12})", re.ASCII)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
    "connect-src 'self'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'"
)
_PAGE_HEADERS = {"content-security-policy": _POLICY, "referrer-policy": "same-origin"}
_NOT_BUILT = "The web UI has not been built in this checkout: run scripts/build-ui, which needs Node.js.\n"


class Pages:
    def __init__(self, settings: Settings) -> None:
        self._base = f'<base href="{html.escape(urlsplit(settings.base_url).path)}/"'

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, headers = scope["path"], Headers(scope=scope)
        reply = None
        if scope["method"] in ("GET", "HEAD") and path.split("/")[1] not in ("api", "auth", "ui"):
            reply = _file(path, headers)
            # A script or a probe that has the wrong address must not be told that all is well.
            is_view = path == "/" or ("text/html" in headers.get("accept", "") and not path.startswith("/static/"))
            if reply is None and is_view:
                reply = self._index()
        if reply is None:
            raise HTTPException(404)
        await reply(scope, receive, send)

    def _index(self) -> Response:
        try:
            page = (BUILT / "index.html").read_text("utf-8")
        except FileNotFoundError:
            return PlainTextResponse(_NOT_BUILT, 503)
        return HTMLResponse(page.replace('<base href="/"', self._base), headers=_PAGE_HEADERS)


def _file(path: str, asked: Headers) -> Response | None:
    match = _FILE.fullmatch(path)
    if not match or match[1] == "index.html" or not (file := BUILT / match[1]).is_file():
        return None
    # The names in that folder change with their content.
    lifetime = "max-age=31536000, immutable" if path.startswith("/static/") else "max-age=3600"
    headers = _PAGE_HEADERS | {"cache-control": f"public, {lifetime}", "vary": "accept-encoding"}
    kind, packed = mimetypes.guess_type(file.name)[0], file.with_name(f"{file.name}.gz")
    if "gzip" in asked.get("accept-encoding", "") and packed.is_file():
        file, headers["content-encoding"] = packed, "gzip"
    return Response(file.read_bytes(), headers=headers, media_type=kind)
