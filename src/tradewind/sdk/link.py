"""The one door from author code to the control world. The runtime, or a local run, puts a link behind it."""

from typing import Any, Protocol, TypeVar

from tradewind.model.errors import TradewindError
from tradewind.model.requests import Request

R = TypeVar("R")


class Link(Protocol):
    def ask(self, request: Request[R]) -> R:
        """Return the reply, or raise the error from `model.errors` that the control world gave. Thread-safe."""

    def tell(self, request: Request[Any]) -> None:
        """Send without waiting for a reply."""


class Unlinked(TradewindError):
    """No installation is behind the door: the code runs in a plain interpreter."""


_link: Link | None = None
# Set when author code asks for something that may differ the next time the same file is executed.
consulted: set[str] = set()


def connect(link: Link | None) -> Link | None:
    """Put a link behind the door and return the one that was there."""
    global _link
    previous, _link = _link, link
    return previous


def is_linked() -> bool:
    return _link is not None


def ask(request: Request[R]) -> R:
    if _link is None:
        raise Unlinked(f"{type(request).__name__} needs a running Tradewind: run this code in a task or in dag.test()")
    return _link.ask(request)


def tell(request: Request[Any]) -> None:
    if _link is not None:
        _link.tell(request)
