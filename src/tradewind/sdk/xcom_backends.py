"""BaseXCom: the class that a custom XCom backend extends, and XComs by their full address."""

import hashlib
import uuid
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from tradewind.model.dag import RETURN_KEY
from tradewind.model.errors import Invalid
from tradewind.model.requests import GetXCom, PushXCom, XComKey
from tradewind.sdk import context as contexts
from tradewind.sdk import link, serde, xcom
from tradewind.sdk.dialect import Model
from tradewind.sdk.instance import TaskInstance
from tradewind.sdk.signatures import parameters_of
from tradewind.sdk.unset import NOTSET


class XComResult(NamedTuple):
    """What the database holds: JSON data."""

    value: Any
    key: str | None = None


@dataclass(frozen=True)
class XComCoordinate:
    dag_id: str
    run_id: str
    task_id: str
    ti_id: uuid.UUID | None = None
    region_id: uuid.UUID | None = None
    region_index: int | None = None

    def build_path(self, prefix: str, key: str, *, suffix: str = "", max_length: int = 1024) -> str:
        """A path of the XCom's own below the prefix. It names the task unless that would be too long."""
        name = quote(key, safe="").replace(".", "%2E")
        name = name if len(name) <= 200 else hashlib.sha256(key.encode()).hexdigest()
        head, tail = [prefix.rstrip("/")] if prefix else [], [str(self.ti_id or uuid.uuid4()), name + suffix]
        readable = [quote(part, safe=":+") for part in (self.dag_id, self.run_id, self.task_id)]
        for parts in ([*head, *readable, *tail], [*head, *tail]):
            if len((path := "/".join(parts)).encode()) <= max_length:
                return path
        raise ValueError(f"The path of XCom {key!r} does not fit in {max_length} bytes: shorten the prefix {prefix!r}")


class BaseXCom(metaclass=Model):
    """Override `serialize_value` and `deserialize_value`, or `store_value` and `load_value`."""

    XCOM_RETURN_KEY = RETURN_KEY

    @staticmethod
    def serialize_value(value: Any, **place: Any) -> Any:
        """What the database is to hold. `place` is any of key, task_id, dag_id, run_id and map_index."""
        return serde.serialize(value)

    @staticmethod
    def deserialize_value(result: Any) -> Any:
        return serde.deserialize(result.value)

    @classmethod
    def store_value(cls, coordinate: XComCoordinate, key: str, value: Any) -> Any:
        return serde.serialize(value)

    @classmethod
    def load_value(cls, stored: Any) -> Any:
        return serde.deserialize(stored)

    @classmethod
    def purge(cls, xcom: XComResult, *args: Any) -> None:
        """Remove what is kept elsewhere for an XCom that a retry or `delete` removes."""

    @classmethod
    def _overrides(cls, method: str) -> bool:
        return any(method in vars(kind) for kind in cls.__mro__ if kind is not BaseXCom)

    @classmethod
    def _encode(cls, ti: TaskInstance, key: str, value: Any) -> str:
        if cls._overrides("store_value"):
            index = ti.map_index if ti.map_index >= 0 else None
            stored = cls.store_value(XComCoordinate(ti.dag_id, ti.run_id, ti.task_id, ti.id, None, index), key, value)
        else:
            place = {"key": key} | {name: getattr(ti, name) for name in ("task_id", "dag_id", "run_id", "map_index")}
            takes = parameters_of(cls.serialize_value)
            wanted = {name: given for name, given in place.items() if takes.takes_kwargs or name in takes.named}
            stored = cls.serialize_value(value, **wanted)
        return stored.decode() if isinstance(stored, bytes) else msgspec.json.encode(stored).decode()

    @classmethod
    def _decode(cls, text: str) -> Any:
        stored = msgspec.json.decode(text)
        return cls.load_value(stored) if cls._overrides("load_value") else cls.deserialize_value(XComResult(stored))

    @classmethod
    def get_one(
        cls,
        *,
        key: str,
        dag_id: str,
        task_id: str,
        run_id: str,
        map_index: int | None = None,
        include_prior_dates: bool = False,
    ) -> Any:
        of = XComKey(dag_id, run_id, task_id, key)
        value = xcom.read(of, -1 if map_index is None else map_index, include_prior_dates)
        return None if value is NOTSET else value

    @classmethod
    def get_value(cls, *, ti_key: Any, key: str | None = None) -> Any:
        place = {name: getattr(ti_key, name) for name in ("dag_id", "task_id", "run_id", "map_index")}
        return cls.get_one(key=key or RETURN_KEY, **place)

    @classmethod
    def get_all(cls, *, key: str, dag_id: str, task_id: str, run_id: str, include_prior_dates: bool = False) -> Any:
        return list(xcom.read_all(XComKey(dag_id, run_id, task_id, key), 0, include_prior_dates)) or None

    @classmethod
    def set(cls, key: str, value: Any, *, dag_id: str, task_id: str, run_id: str, map_index: int = -1) -> None:
        _own(dag_id, run_id, task_id, map_index).xcom_push(key, value)

    @classmethod
    def delete(cls, key: str, task_id: str, dag_id: str, run_id: str, map_index: int | None = None) -> None:
        ti = _own(dag_id, run_id, task_id, -1 if map_index is None else map_index)
        if (text := link.ask(GetXCom(XComKey(dag_id, run_id, task_id, key), ti.map_index))) is not None:
            link.ask(PushXCom(key, None))
            (xcom.backend() or cls).purge(XComResult(msgspec.json.decode(text), key))


def _own(dag_id: str, run_id: str, task_id: str, map_index: int) -> TaskInstance:
    ti = contexts.get_current_context().instance
    if (ti.dag_id, ti.run_id, ti.task_id, ti.map_index) != (dag_id, run_id, task_id, map_index):
        raise Invalid(f"A task can write only its own XComs, and not those of {dag_id}.{task_id} in run {run_id}")
    return ti
