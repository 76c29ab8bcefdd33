"""Gives an interpreter that a task has started Airflow's names, and the task's link."""

import functools
import socket
import sys
from typing import Any, TypeVar

from tradewind import compat
from tradewind.config import Settings, author_settings
from tradewind.model import guests
from tradewind.model.requests import Request
from tradewind.runtime.socket_link import SocketLink
from tradewind.sdk import link

R = TypeVar("R")


def take_names(settings: Settings | None = None) -> None:
    """Make `airflow.*` and the authors' folders importable."""
    compat.install()
    folders = (settings or author_settings()).code_folders
    roots = [str(folders[role]) for role in ("dags", "config", "plugins")]
    sys.path += [root for root in roots if root not in sys.path]


def arrive() -> None:
    take_names()
    if not link.is_linked() and (address := guests.own_door()):
        link.connect(_ThroughDoor(address))


def join(descriptor: int) -> None:
    """Use a link that the task has handed over."""
    compat.install()
    link.connect(_over(socket.socket(fileno=descriptor)))


def _over(sock: socket.socket) -> SocketLink:
    lent = SocketLink(sock)
    lent.allow_forks()
    return lent


class _ThroughDoor:
    def __init__(self, address: str) -> None:
        self._address = address

    @functools.cached_property
    def _link(self) -> SocketLink:
        sock = socket.socket(socket.AF_UNIX)
        if sock.connect_ex(self._address) or guests.peer_of(sock) is None:
            sock.close()
            raise link.Unlinked(
                "the task that started this process cannot be reached: it has ended, or this process has another "
                "user or network namespace. Pass the values to it as arguments"
            )
        return _over(sock)

    def ask(self, request: Request[R]) -> R:
        return self._link.ask(request)

    def tell(self, request: Request[Any]) -> None:
        self._link.tell(request)
