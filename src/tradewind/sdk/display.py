"""Any value as JSON data for people to read. The same value always looks the same: no addresses, no set order."""

import math
import re
from datetime import date, timedelta
from enum import Enum
from typing import Any

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_MAX_DEPTH = 32


def printable(text: str) -> str:
    """Text that can be sent: the stand-ins for undecodable bytes in file names, for example, cannot."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def displayed(value: Any, _within: tuple[int, ...] = ()) -> Any:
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
    if id(value) in _within or len(_within) > _MAX_DEPTH:
        return "..."
    within = (*_within, id(value))
    if isinstance(value, (list, tuple)):
        return [displayed(item, within) for item in value]
    if isinstance(value, dict):
        return {str(displayed(key, within)): displayed(item, within) for key, item in value.items()}
    if isinstance(value, (set, frozenset)):
        return sorted((displayed(item, within) for item in value), key=repr)
    if isinstance(value, Enum):
        return displayed(value.value, within)
    if isinstance(value, (str, date, timedelta)):
        return printable(str(value))
    if callable(value):
        named = value if hasattr(value, "__qualname__") else kind
        return f"<callable {named.__module__}.{named.__qualname__}>"
    if isinstance(fields := getattr(value, "template_fields", None), (list, tuple)):
        return {name: displayed(getattr(value, name, None), within) for name in fields}
    try:
        return printable(_ADDRESS.sub("", repr(value)))
    except Exception:
        return f"<{kind.__qualname__}>"
