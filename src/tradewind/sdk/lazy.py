"""A stand-in that fetches its value on first use."""

import functools
import operator
from collections.abc import Callable
from typing import Any


class Lazy:
    """Behaves as what `fetch` returns, except under `is`."""

    def __init__(self, fetch: Callable[[], Any]) -> None:
        self._fetch = fetch

    @functools.cached_property
    def __wrapped__(self) -> Any:
        return self._fetch()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.__wrapped__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return operator.getitem, ([self.__wrapped__], 0)

    def __radd__(self, other: Any) -> Any:
        return other + self.__wrapped__

    def __rsub__(self, other: Any) -> Any:
        return other - self.__wrapped__


def _forward(name: str, function: Callable[..., Any]) -> None:
    setattr(Lazy, f"__{name}__", lambda self, *args: function(self.__wrapped__, *args))


for _function in (str, repr, bool, hash, format, len, iter):
    _forward(_function.__name__, _function)
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "add", "sub", "getitem", "contains"):
    _forward(_name, getattr(operator, _name))
