"""The API's process."""

import asyncio
import contextlib
import gc
import os
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn

from tradewind.api import chores, live
from tradewind.api.app import create_app
from tradewind.config import Settings
from tradewind.config.serving import check_serving, trusted_proxies
from tradewind.model.errors import Conflict
from tradewind.operations import users
from tradewind.operations.audit import Actor
from tradewind.store.database import Store

# Longer than clients and load balancers keep an idle connection, so that we never close one that they are about to use.
_KEEP_ALIVE_SECONDS = 75
_SHUTDOWN_SECONDS = 3


class _Server(uvicorn.Server):
    """Sleeps until it is told to stop. Uvicorn's own loop wakes ten times a second to look."""

    _wake: Callable[[], object] | None = None

    async def main_loop(self) -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        self._wake = lambda: loop.call_soon_threadsafe(stop.set)
        if not self.should_exit:
            await stop.wait()
        live.end_streams()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.should_exit = True
        if self._wake:
            self._wake()


def serve(settings: Settings, sock: socket.socket, ready: Callable[[], None], shared: bool = False) -> None:
    """Serve on a bound socket until SIGTERM or SIGINT. `ready` blocks until the database's schema is current."""
    check_serving(settings)
    store, proxies = Store.of(settings), trusted_proxies(settings)
    if shared:
        store.yield_to_others(10)
    config = uvicorn.Config(
        create_app(settings, store),
        loop="uvloop",
        http="httptools",
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=bool(proxies),
        forwarded_allow_ips=proxies,
        ssl_certfile=settings.api.ssl_cert or None,
        ssl_keyfile=settings.api.ssl_key or None,
        server_header=False,
        date_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    config.load()
    ready()
    if settings.api_auth.password_login:
        ensure_admin(store, users.admin_password(settings), chosen=bool(os.environ.get("TRADEWIND_ADMIN_PASSWORD")))
    gc.freeze()  # Else a full collection walks every imported module in the middle of some request.
    gc.enable()
    chores.start(settings, store)
    try:
        _Server(config).run([sock])
    finally:
        store.close()


def ensure_admin(store: Store, password: str, *, chosen: bool = True) -> None:
    """A chosen password holds at every start. A generated one serves only an installation that has no Admin."""
    with store.read() as db:
        admin = users.find(db, users.ADMIN)
        has_admin = any(user.active and "Admin" in user.roles for user in users.everyone(db))
    if chosen and admin:
        # An unchanged password keeps its hash, and so its sessions.
        wanted = not (admin.identity or users.matches(admin.password_hash, password))
    else:
        wanted = chosen or not (admin or has_admin)
    if wanted:
        hashed = users.hash_password(password)
        # Another server may be doing the same.
        with contextlib.suppress(Conflict), store.write() as db:
            if users.find(db, users.ADMIN) == admin:
                users.put(db, Actor("tradewind", "cli"), users.ADMIN, hashed, "Admin")
