"""Keeping other sites' pages out, and the headers that a reply carries unless it sets its own."""

import functools
import ipaddress
import socket
import time
from email.utils import formatdate
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tradewind.api.errors import Refused, refusal
from tradewind.config import Settings

_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"content-security-policy", b"default-src 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        public = urlsplit(settings.base_url)
        self._app, self._public_host, self._prefix = app, public.netloc.lower(), public.path
        self._names = {public.hostname, settings.api.host.lower(), socket.gethostname().lower()}
        self._objection = functools.lru_cache(256)(self._find_objection)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = {name for name, _ in message["headers"]}
                usual = [header for header in _HEADERS if header[0] not in own]
                message["headers"] = [*message["headers"], *usual, (b"date", _date(int(time.time())))]
            await send(message)

        app = self._app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            # Workers call by whatever name their network has, and no browser holds their keys.
            is_worker = scope["path"].startswith("/execution/") and "origin" not in headers
            if not is_worker and (objection := self._objection(headers.get("host", "").lower(), headers.get("origin"))):
                app = refusal(objection)
            # A proxy may pass the prefix on, or take it off.
            if self._prefix and f"{scope['path']}/".startswith(f"{self._prefix}/"):
                scope = {**scope, "path": scope["path"].removeprefix(self._prefix) or "/"}
        await app(scope, receive, send_with_headers)

    def _find_objection(self, host: str, origin: str | None) -> Refused | None:
        if not self._is_ours(host):
            return Refused(400, f"this server does not answer to the name {host!r}: set [api] base_url to its address")
        if origin is not None and origin.lower().partition("://")[2] not in (host, self._public_host):
            return Refused(403, f"a page of {origin!r} may not call this API: if it is ours, set [api] base_url to it")
        return None

    def _is_ours(self, host: str) -> bool:
        """DNS rebinding needs a name that an outsider can register, which an address or a name without a dot is not."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or "." not in name or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


@functools.lru_cache(1)
def _date(second: int) -> bytes:
    return formatdate(second, usegmt=True).encode()
