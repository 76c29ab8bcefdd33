"""Values as JSON text, for XComs and deferrals. What JSON lacks is tagged with its type; nothing is pickled."""

import base64
import dataclasses
import datetime as dt
import enum
import math
import pkgutil
import uuid
import zoneinfo
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import msgspec
import pendulum

from tradewind.model.requests import TYPE_KEY
from tradewind.sdk.timezone import name_of

DATA_KEY, VERSION_KEY = "__data__", "__version__"
_PLAIN = frozenset({type(None), bool, int, str})


def encode(value: Any) -> str:
    try:
        return msgspec.json.encode(serialize(value)).decode()
    except RecursionError:
        raise ValueError("The value contains itself, or is nested too deeply to store") from None


def decode(text: str) -> Any:
    data = msgspec.json.decode(text)
    return deserialize(data) if TYPE_KEY in text else data


def serialize(value: Any) -> Any:
    kind = type(value)
    if kind in _PLAIN:
        return value
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, list):
        return [item if type(item) in _PLAIN else serialize(item) for item in value]
    if isinstance(value, dict):
        data = {str(key): item if type(item) in _PLAIN else serialize(item) for key, item in value.items()}
        return _tagged("builtins.dict", list(data.items())) if TYPE_KEY in data else data
    if isinstance(value, enum.Enum):
        return serialize(value.value)
    if hasattr(kind, "serialize") and hasattr(kind, "deserialize"):
        return _tagged(_name(kind), serialize(value.serialize()), getattr(kind, "__version__", 1))
    for base, name, dump, _ in _TYPES:
        if isinstance(value, base):
            return _tagged(name, dump(value))
    if (fields := _fields(value)) is not None:
        return _tagged(_name(kind), serialize(fields), getattr(kind, "__version__", 1))
    return serialize(_simplified(value))


def _simplified(value: Any) -> Any:
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, int):
        return int(value)
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence):
        return list(value)
    raise TypeError(
        f"Cannot store a value of type {_name(type(value))}. Use JSON's types, dates, a dataclass, an attrs or "
        "pydantic class, or a class with serialize() and deserialize(data, version)"
    )


def _fields(value: Any) -> dict[str, Any] | None:
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    if hasattr(kind, "__attrs_attrs__"):
        return {field.name: getattr(value, field.name) for field in kind.__attrs_attrs__}
    if hasattr(kind, "__pydantic_validator__"):
        return dict(value.model_dump(mode="json", by_alias=True, round_trip=True))
    return None


def deserialize(data: Any) -> Any:
    if isinstance(data, list):
        return [deserialize(item) for item in data]
    if not isinstance(data, dict):
        return data
    if TYPE_KEY not in data:
        return {key: deserialize(item) for key, item in data.items()}
    name, content = data[TYPE_KEY], deserialize(data.get(DATA_KEY))
    return _LOADERS[name](content) if name in _LOADERS else _rebuilt(name, content, data.get(VERSION_KEY, 1))


def _rebuilt(name: str, content: Any, version: int) -> Any:
    try:
        kind = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError):
        raise TypeError(
            f"Cannot rebuild a stored {name}: define the class at the top level of a module that this task can import"
        ) from None
    if isinstance(kind, type):
        if hasattr(kind, "serialize") and hasattr(kind, "deserialize"):
            return kind.deserialize(content, version)
        if hasattr(kind, "__pydantic_validator__"):
            return kind.model_validate_json(msgspec.json.encode(content))  # type: ignore[attr-defined]
        fields: Any = (
            dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else getattr(kind, "__attrs_attrs__", None)
        )
        if fields is not None:
            given = [field for field in fields if field.name in content]
            value = kind(**{getattr(f, "alias", f.name): content[f.name] for f in given if f.init})
            for field in given:
                if not field.init:
                    object.__setattr__(value, field.name, content[field.name])
            return value
    raise TypeError(f"{name} is not a class that Tradewind stores, so it is not rebuilt")


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _tagged(name: str, data: Any, version: int = 1) -> dict[str, Any]:
    return {TYPE_KEY: name, VERSION_KEY: version, DATA_KEY: data}


def _items(values: Any) -> list[Any]:
    return [serialize(value) for value in values]


def _sorted_items(values: Any) -> list[Any]:
    return sorted(_items(values), key=repr)


def _dump_moment(value: dt.datetime) -> str:
    """ISO 8601, followed as in RFC 9557 by the zone's name if it has one."""
    zone = name_of(value.tzinfo, value) if value.tzinfo else "UTC"
    return dt.datetime.isoformat(value) + ("" if zone == "UTC" or zone[0] in "+-" else f"[{zone}]")


def _load_moment(text: str) -> dt.datetime:
    stamp, _, zone = text.removesuffix("]").partition("[")
    value = dt.datetime.fromisoformat(stamp)
    return value.astimezone(zoneinfo.ZoneInfo(zone)) if zone else value


def _dump_duration(value: dt.timedelta) -> list[int]:
    exact = dt.timedelta.__add__(dt.timedelta(), value)  # Pendulum's durations redefine the three parts.
    return [exact.days, exact.seconds, exact.microseconds]


# Subclasses come before their bases.
_TYPES: list[tuple[type, str, Callable[[Any], Any], Callable[[Any], Any]]] = [
    (tuple, "builtins.tuple", _items, tuple),
    (set, "builtins.set", _sorted_items, set),
    (frozenset, "builtins.frozenset", _sorted_items, frozenset),
    (pendulum.DateTime, "pendulum.DateTime", _dump_moment, lambda text: pendulum.instance(_load_moment(text), tz=None)),
    (dt.datetime, "datetime.datetime", _dump_moment, _load_moment),
    (pendulum.Date, "pendulum.Date", dt.date.isoformat, pendulum.Date.fromisoformat),
    (dt.date, "datetime.date", dt.date.isoformat, dt.date.fromisoformat),
    (dt.time, "datetime.time", dt.time.isoformat, dt.time.fromisoformat),
    (dt.timedelta, "datetime.timedelta", _dump_duration, lambda parts: dt.timedelta(*parts)),
    (pendulum.Timezone, "pendulum.Timezone", lambda zone: zone.key, pendulum.timezone),
    (zoneinfo.ZoneInfo, "zoneinfo.ZoneInfo", lambda zone: zone.key, zoneinfo.ZoneInfo),
    (Decimal, "decimal.Decimal", str, Decimal),
    (uuid.UUID, "uuid.UUID", str, uuid.UUID),
    (bytes, "builtins.bytes", lambda value: base64.b64encode(value).decode(), base64.b64decode),
    (float, "builtins.float", float.__repr__, float),
]
_LOADERS: dict[str, Callable[[Any], Any]] = {name: load for _, name, _, load in _TYPES} | {"builtins.dict": dict}
