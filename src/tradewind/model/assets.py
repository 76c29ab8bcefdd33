"""Assets, the conditions that DAGs set on them, and their events."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct


class TriggerDef(Struct, frozen=True, tag=True):
    """A trigger that the author world can rebuild: its class, and its arguments as encoded JSON."""

    classpath: str
    kwargs: str


class Watcher(Struct, frozen=True):
    name: str
    trigger: TriggerDef


class AssetDef(Struct, frozen=True, omit_defaults=True, tag="asset"):
    name: str
    uri: str
    group: str = "asset"
    extra: dict[str, Any] = {}
    watchers: tuple[Watcher, ...] = ()


class AssetRef(Struct, frozen=True, tag="ref"):
    """An asset that is defined elsewhere, or an alias that stands for whatever is added to it."""

    by: Literal["name", "uri", "alias"]
    value: str


class AssetsAll(Struct, frozen=True, tag="all"):
    parts: "tuple[AssetCondition, ...]"


class AssetsAny(Struct, frozen=True, tag="any"):
    parts: "tuple[AssetCondition, ...]"


AssetCondition = AssetDef | AssetRef | AssetsAll | AssetsAny


class Emission(Struct, frozen=True):
    """An event that a task asks for on its success."""

    asset: AssetDef | AssetRef
    extra: dict[str, Any] = {}
    aliases: tuple[str, ...] = ()


class AssetEvent(Struct, frozen=True, kw_only=True):
    id: int
    asset: AssetDef
    timestamp: datetime
    extra: dict[str, Any]
    aliases: tuple[str, ...] = ()
    source_dag_id: str | None = None
    source_run_id: str | None = None
    source_task_id: str | None = None
    source_map_index: int = -1
