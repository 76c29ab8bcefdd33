"""The reply of a list that can be paged by offset or by cursor."""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import Struct

from tradewind.queries.listing import COUNT_LIMIT, Page, Search


class Paged(Struct, kw_only=True):
    """A subclass adds the one field that holds the items."""

    total_entries: int
    total_entries_limit: int | None = None
    next_cursor: str | None = None
    previous_cursor: str | None = None


P = TypeVar("P", bound=Paged)


def paged(kind: Callable[..., P], page: Page[Any], search: Search) -> P:
    return kind(
        page.items,
        total_entries=page.total,
        total_entries_limit=None if search.cursor is None else COUNT_LIMIT,
        next_cursor=page.next_cursor,
        previous_cursor=page.previous_cursor,
    )
