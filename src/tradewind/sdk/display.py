"""Any value as JSON data for people to read. The same value always looks the same: no addresses, no set order."""

import itertools
import math
import re
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from enum import Enum
from typing import Any

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_MAX_DEPTH = 32
_ANY = itertools.repeat(None)


def printable(text: str) -> str:
    """Text that can be sent: the stand-ins for undecodable bytes in file names, for example, cannot."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def displayed(value: Any, most: int = sys.maxsize) -> Any:
    """Lists and dicts end after `most` items in all, which leaves that many characters of the JSON as they were."""
    return _displayed(value, (), itertools.repeat(None, most))


def _displayed(value: Any, outer: tuple[int, ...], room: Iterator[None]) -> Any:
    kind = type(value)
    if kind is str:
        return printable(value)
    if (
        value is None
        or kind is bool
        or (kind is int and abs(value) < 2**63)
        or (kind is float and math.isfinite(value))
    ):
        return value
    if id(value) in outer or len(outer) > _MAX_DEPTH:
        return "..."
    within = (*outer, id(value))
    if isinstance(value, (list, tuple)):
        return [_displayed(item, within, room) for item, _ in zip(value, room, strict=False)]
    if isinstance(value, dict):
        items = zip(value.items(), room, strict=False)
        return {str(_displayed(key, within, _ANY)): _displayed(item, within, room) for (key, item), _ in items}
    if isinstance(value, (set, frozenset)):
        return _displayed(sorted((_displayed(item, within, _ANY) for item in value), key=repr), within, room)
    if isinstance(value, Enum):
        return _displayed(value.value, within, room)
    if isinstance(value, (str, date, timedelta)):
        return printable(str(value))
    if callable(value):
        named = value if hasattr(value, "__qualname__") else kind
        return f"<callable {named.__module__}.{named.__qualname__}>"
    if isinstance(fields := getattr(value, "template_fields", None), (list, tuple)):
        return {name: _displayed(getattr(value, name, None), within, room) for name in fields}
    try:
        return printable(_ADDRESS.sub("", repr(value)))
    except Exception:
        return f"<{kind.__qualname__}>"
