"""Reading and writing XComs."""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

import msgspec

from tradewind.config import author_settings
from tradewind.model.dag import MAX_ID_LENGTH
from tradewind.model.errors import Invalid
from tradewind.model.requests import MAX_XCOM_BYTES, CountXComs, GetXCom, GetXComItem, GetXComPage, XComKey
from tradewind.sdk import link, serde
from tradewind.sdk.limits import time_limit
from tradewind.sdk.unset import NOTSET

if TYPE_CHECKING:
    from tradewind.sdk.instance import TaskInstance
    from tradewind.sdk.xcom_backends import BaseXCom

PAGE_SIZE = 1000
# The attempt's own results, by key and map index, for as long as they wait to be stored with its outcome.
unsent: dict[tuple[XComKey, int], str] = {}
# Cleared while a template process rehearses, which must not touch the authors' backend.
uses_backend = True


def backend() -> type[BaseXCom] | None:
    path = author_settings().core.xcom_backend
    return _load_backend(path) if path and uses_backend else None


@functools.cache
def _load_backend(path: str) -> type[BaseXCom] | None:
    from tradewind.sdk.xcom_backends import BaseXCom

    try:
        with time_limit("Importing the XCom backend"):
            kind = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise Invalid(f"[core] xcom_backend is {path!r}, which cannot be imported: {error}") from error
    if not (isinstance(kind, type) and issubclass(kind, BaseXCom)):
        raise Invalid(f"[core] xcom_backend is {path!r}: name a subclass of BaseXCom")
    return None if kind is BaseXCom else kind


def encode(key: str, value: Any, ti: TaskInstance | None = None) -> str:
    """Given the instance that pushes it, the value goes through any backend."""
    if not isinstance(key, str) or not 0 < len(key) <= MAX_ID_LENGTH:
        raise ValueError(f"An XCom's key must be a string of 1 to {MAX_ID_LENGTH} characters, not {key!r}")
    if ti and (custom := backend()):
        with time_limit("The XCom backend"):
            text = custom._encode(ti, key, value)
    else:
        text = serde.encode(value)
    if (size := len(text) if text.isascii() else len(text.encode())) > MAX_XCOM_BYTES:
        raise ValueError(
            f"The XCom {key!r} takes {size:,} bytes, and the limit is {MAX_XCOM_BYTES:,}: "
            "write the data to a file or an object store, and pass on its address"
        )
    return text


def decode(text: str) -> Any:
    if custom := backend():
        with time_limit("The XCom backend"):
            return custom._decode(text)
    return serde.decode(text)


def purge(key: str, text: str) -> None:
    """Have the backend remove what it keeps for an XCom that has left the database."""
    from tradewind.sdk.xcom_backends import XComResult

    if custom := backend():
        custom.purge(XComResult(msgspec.json.decode(text), key))


def read(of: XComKey, map_index: int = -1, include_prior_dates: bool = False) -> Any:
    """The value, or NOTSET."""
    text = (unsent and unsent.get((of, map_index))) or link.ask(GetXCom(of, map_index, include_prior_dates))
    return NOTSET if text is None else decode(text)


def read_item(of: XComKey, position: int) -> Any:
    """One item of an unmapped task's list, or one (key, value) of its dict, without fetching the rest."""
    text = None if backend() else link.ask(GetXComItem(of, position))
    if text is not None:
        return decode(text)
    whole = read(of)  # A tuple, say, which only this side can take apart.
    if whole is NOTSET:
        raise LookupError(f"Task {of.task_id!r} has no result to map over any more: clear it to run it again")
    return item_of(whole, position)


def item_of(values: Any, position: int) -> Any:
    return list(values.items())[position] if isinstance(values, dict) else values[position]


def read_all(of: XComKey, offset: int = 0, include_prior_dates: bool = False) -> Iterator[Any]:
    """The values of all of a task's instances in the order of their map indexes, a page at a time."""
    while page := link.ask(GetXComPage(of, offset, PAGE_SIZE, include_prior_dates)):
        offset += len(page)
        for _, text in page:
            yield decode(text)


class LazyXComSequence(Sequence[Any]):
    """What the instances of a mapped task returned. It holds one page at a time."""

    def __init__(self, of: XComKey) -> None:
        self._of = of
        self._length: int | None = None
        self._offset = 0
        self._page: list[tuple[int, str]] = []

    def __len__(self) -> int:
        if self._length is None:
            self._length = link.ask(CountXComs(self._of))
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return read_all(self._of)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            positions = range(len(self))[index]
            values = [self[position] for position in sorted(positions)]
            return values if positions.step > 0 else values[::-1]
        position = index + len(self) if index < 0 else index
        if position >= 0 and not 0 <= position - self._offset < len(self._page):
            # One item may be all that is wanted; reading on from the last page suggests a walk through them all.
            walking = self._page and position == self._offset + len(self._page)
            self._offset, self._page = position, link.ask(GetXComPage(self._of, position, PAGE_SIZE if walking else 1))
        if position < 0 or not self._page:
            raise IndexError(f"Task {self._of.task_id!r} has no result number {index}")
        return decode(self._page[position - self._offset][1])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"LazyXComSequence({self._of.task_id!r})"

    def __str__(self) -> str:
        return str(list(self))
