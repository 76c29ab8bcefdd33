"""`outlet_events`, `inlet_events` and `triggering_asset_events`: asset events as a task writes and reads them."""

from __future__ import annotations

import functools
import json
import logging
from collections.abc import AsyncGenerator, Generator, Iterator, Mapping, Sequence
from datetime import datetime
from types import AsyncGeneratorType, GeneratorType
from typing import Any, NoReturn, Self, TypeVar

from tradewind.model import assets as model
from tradewind.model.errors import NotFound
from tradewind.model.requests import FindRuns, GetAsset, GetAssetEvents, GetTriggeringEvents
from tradewind.model.runs import InstanceInfo, RunInfo
from tradewind.model.states import RunType
from tradewind.sdk import link, timezone
from tradewind.sdk.assets import Asset, AssetAlias, AssetRef, Metadata, checked_extra, no_partitions
from tradewind.sdk.instance import DagRun, TaskInstance, TaskStateStore

Key = Asset | AssetAlias
V = TypeVar("V")


def asset_of(definition: model.AssetDef) -> Asset:
    return Asset(definition.name, definition.uri, group=definition.group, extra=definition.extra)


def resolved(ref: AssetRef) -> Asset:
    if (definition := link.ask(GetAsset(ref.definition()))) is None:
        raise NotFound(f"No DAG defines the asset that {ref!r} refers to: define it with Asset(...) in some DAG")
    return asset_of(definition)


class AssetEvent:
    partition_key = None

    def __init__(self, event: model.AssetEvent) -> None:
        self.id, self.extra = event.id, event.extra
        self.asset = asset_of(event.asset)
        self.timestamp = timezone.convert_to_utc(event.timestamp)
        self.source_aliases = [AssetAlias(name) for name in event.aliases]
        self.source_dag_id, self.source_run_id = event.source_dag_id, event.source_run_id
        self.source_task_id, self.source_map_index = event.source_task_id, event.source_map_index

    @functools.cached_property
    def source_dag_run(self) -> DagRun | None:
        if not (self.source_dag_id and self.source_run_id):
            return None
        return next(map(DagRun, link.ask(FindRuns(self.source_dag_id, (self.source_run_id,)))), None)

    @property
    def source_task_instance(self) -> TaskInstance | None:
        if self.source_task_id is None or (run := self.source_dag_run) is None:
            return None
        return _Source(run, self.source_task_id, self.source_map_index)

    def model_dump(self, **options: Any) -> dict[str, Any]:
        """The event as JSON data."""
        source = {name: getattr(self, name) for name in model.AssetEvent.__struct_fields__ if "source_" in name}
        timestamp = self.timestamp.isoformat().replace("+00:00", "Z")
        return {"id": self.id, "timestamp": timestamp, "extra": self.extra, "asset": self.asset.serialize(), **source}

    def __repr__(self) -> str:
        return f"<AssetEvent {self.id} of {self.asset.name!r} at {self.timestamp}: {self.extra}>"


class _Source(TaskInstance):
    """The instance that emitted an event. `xcom_pull` reads what it alone pushed."""

    def __init__(self, run: DagRun, task_id: str, map_index: int) -> None:
        super().__init__(InstanceInfo(dag_id=run.dag_id, run_id=run.run_id, task_id=task_id, map_index=map_index))
        self.dag_run = run

    def xcom_pull(self, *args: Any, **kwargs: Any) -> Any:
        kwargs.setdefault("map_indexes", self.map_index)
        return super().xcom_pull(*args, **kwargs)


class _ByAsset(Mapping[Any, V]):
    """Takes an asset, an alias or a reference; and, since templates cannot make those, a name or a URI."""

    def _key(self, key: object) -> Key:
        if isinstance(key, Key):
            return key
        if isinstance(key, AssetRef):
            return resolved(key)
        if isinstance(key, str):
            for known in self._named():
                if key in (getattr(known, "name", None), getattr(known, "uri", None)):
                    return self._key(known)
        raise KeyError(key)

    def _named(self) -> Iterator[Any]:
        return iter(self)

    def __contains__(self, key: object) -> bool:
        try:
            return self._key(key) in list(self)
        except KeyError:
            return False

    def for_asset(self, *, name: str | None = None, uri: str | None = None) -> V:
        return self[Asset(name, uri) if name and uri else Asset.ref(name=name or "", uri=uri or "")]

    def for_asset_alias(self, *, name: str) -> V:
        return self[AssetAlias(name)]


class OutletEvent:
    def __init__(self, key: Key) -> None:
        self.key = key
        self.extra: dict[str, Any] = {}
        self.added: list[tuple[Asset, dict[str, Any]]] = []

    def add(self, asset: Asset | AssetRef, extra: dict[str, Any] | None = None) -> None:
        """Emit an event of this asset through the alias."""
        if not isinstance(asset, Asset | AssetRef):
            raise TypeError(f"Only an Asset or a reference can be added to {self.key!r}, not {asset!r}")
        self.added.append((resolved(asset) if isinstance(asset, AssetRef) else asset, extra or {}))

    def add_partitions(self, keys: object) -> NoReturn:
        raise no_partitions("add_partitions")


class OutletEvents(_ByAsset[OutletEvent]):
    def __init__(self, outlets: Sequence[Any] = ()) -> None:
        self._outlets = outlets
        self._events: dict[Key, OutletEvent] = {}

    def _named(self) -> Iterator[Any]:
        return iter(self._outlets)

    def __getitem__(self, key: object) -> OutletEvent:
        known = self._key(key)
        return self._events.setdefault(known, OutletEvent(known))

    def __iter__(self) -> Iterator[Key]:
        return iter(self._events)

    def __len__(self) -> int:
        return len(self._events)

    def note(self, metadata: Metadata) -> None:
        self[metadata.asset].extra.update(metadata.extra)
        if metadata.alias:
            self[metadata.alias].add(metadata.asset, metadata.extra)

    def emissions(self, outlets: Sequence[Any]) -> tuple[model.Emission, ...]:
        """One for each outlet, and one for each asset and extra that was added to any of the outlets' aliases."""
        direct: list[model.Emission] = []
        added: dict[tuple[Asset, str], dict[str, None]] = {}
        for key in dict.fromkeys(self._declared(outlets)):
            event = self._events.get(key) or OutletEvent(key)
            if isinstance(key, Asset):
                direct.append(model.Emission(_bare(key), checked_extra(event.extra, key.name)))
                continue
            for asset, extra in event.added:
                text = json.dumps(checked_extra(extra, asset.name), sort_keys=True)
                added.setdefault((asset, text), {})[key.name] = None
        aliased = [model.Emission(_bare(asset), json.loads(text), tuple(by)) for (asset, text), by in added.items()]
        return (*direct, *aliased)

    def _declared(self, outlets: Sequence[Any]) -> Iterator[Key]:
        for outlet in outlets:
            if isinstance(outlet, Key | AssetRef):
                try:
                    yield self._key(outlet)
                except NotFound as error:
                    logging.getLogger(__name__).warning("No event is emitted. %s", error)


def _bare(asset: Asset) -> model.AssetDef:
    return model.AssetDef(asset.name, asset.uri, asset.group, checked_extra(asset.extra, asset.name))


class EventHistory(Sequence[AssetEvent]):
    """The events of an asset or alias, oldest first. The methods narrow it down, and can be chained."""

    def __init__(self, key: Key) -> None:
        self._of = model.AssetDef(key.name, key.uri) if isinstance(key, Asset) else key.definition()
        self._filters: dict[str, Any] = {"ascending": True, "limit": None}
        self._extra: dict[str, str] = {}
        self._fetched: list[AssetEvent] | None = None

    def _with(self, **filters: Any) -> Self:
        self._filters |= filters
        self._fetched = None
        return self

    def after(self, after: str | datetime) -> Self:
        return self._with(after=_moment(after))

    def before(self, before: str | datetime) -> Self:
        return self._with(before=_moment(before))

    def ascending(self, ascending: bool = True) -> Self:
        return self._with(ascending=bool(ascending))

    def limit(self, limit: int) -> Self:
        if not isinstance(limit, int) or limit < 0:
            raise ValueError(f"The limit on asset events must be a whole number from 0, not {limit!r}")
        return self._with(limit=limit)

    def extra(self, key: str, value: str) -> Self:
        self._extra[key] = value
        return self._with()

    def partition_key(self, key: str) -> NoReturn:
        raise no_partitions("partition_key")

    partition_key_regexp_pattern = partition_key

    def _fetch(self, **filters: Any) -> list[AssetEvent]:
        return list(map(AssetEvent, link.ask(GetAssetEvents(self._of, **self._filters | filters))))

    def _all(self) -> list[AssetEvent]:
        if self._fetched is None and self._extra:
            matching = [event for event in self._fetch(limit=None) if self._extra.items() <= event.extra.items()]
            self._fetched = matching[: self._filters["limit"]]
        elif self._fetched is None:
            self._fetched = self._fetch()
        return self._fetched

    def __getitem__(self, index: Any) -> Any:
        if index == -1 and self._fetched is None and not self._extra and self._filters["limit"] is None:
            return self._fetch(ascending=not self._filters["ascending"], limit=1)[0]  # Not years of history.
        return self._all()[index]

    def __iter__(self) -> Iterator[AssetEvent]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())


def _moment(value: str | datetime) -> datetime:
    return timezone.plain_utc(timezone.parse(value) if isinstance(value, str) else value)


class InletEvents(_ByAsset[EventHistory]):
    def __init__(self, inlets: Sequence[Any]) -> None:
        self._inlets = inlets

    def __getitem__(self, key: object) -> EventHistory:
        return EventHistory(self._key(self._inlets[key] if isinstance(key, int) else key))

    def __contains__(self, key: object) -> bool:
        return key in self._inlets or super().__contains__(key)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._inlets)

    def __len__(self) -> int:
        return len(self._inlets)


class AssetStateStores:
    """The store of each of a task's assets. Where there is just one, this stands for it."""

    def __init__(self, mentioned: Sequence[Any]) -> None:
        self._assets = list(dict.fromkeys(one for one in mentioned if isinstance(one, Asset | AssetRef)))

    def __getitem__(self, key: object) -> TaskStateStore:
        for asset in self._assets:
            if isinstance(key, Asset | AssetRef) and (key == asset or _concrete(key) == _concrete(asset)):
                return TaskStateStore(asset.definition())
        raise KeyError(f"{key!r} has no store here: list the asset in the task's inlets or outlets")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(TaskStateStore, name):
            raise AttributeError(name)
        if len(self._assets) != 1:
            raise ValueError(f"The task has {len(self._assets)} assets: choose one, as in asset_state_store[asset]")
        return getattr(self[self._assets[0]], name)


def _concrete(asset: Asset | AssetRef) -> Asset:
    return resolved(asset) if isinstance(asset, AssetRef) else asset


class TriggeringEvents(_ByAsset[list[AssetEvent]]):
    """The events that started a run, under each one's asset and aliases. Any other asset has none."""

    def __init__(self, run: RunInfo) -> None:
        self._run = run

    @functools.cached_property
    def _events(self) -> dict[Key, list[AssetEvent]]:
        found: dict[Key, list[AssetEvent]] = {}
        if self._run.run_type is RunType.ASSET_TRIGGERED:
            for event in map(AssetEvent, link.ask(GetTriggeringEvents(self._run.dag_id, self._run.run_id))):
                keys: list[Key] = [event.asset, *event.source_aliases]
                for key in keys:
                    found.setdefault(key, []).append(event)
        return found

    def __getitem__(self, key: object) -> list[AssetEvent]:
        return self._events.get(self._key(key), [])

    def __iter__(self) -> Iterator[Key]:
        return iter(self._events)

    def __len__(self) -> int:
        return len(self._events)

    def __repr__(self) -> str:
        return repr(self._events)


def drained(result: Any, context: Mapping[str, Any]) -> Any:
    """A task that yields `Metadata` has not run until its generator has. What that returns is the task's result."""
    if type(result) is GeneratorType:
        return _drain(result, context["outlet_events"])
    if type(result) is AsyncGeneratorType:
        import asyncio

        return asyncio.run(_collect(result, context["outlet_events"]))
    return result


def _drain(generator: Generator[Any, None, Any], events: OutletEvents) -> Any:
    while True:
        try:
            item = next(generator)
        except StopIteration as end:
            return end.value
        if isinstance(item, Metadata):
            events.note(item)
        else:
            logging.getLogger(__name__).warning("Ignoring a yielded %s: only Metadata counts", type(item).__name__)


async def _collect(generator: AsyncGenerator[Any, None], events: OutletEvents) -> list[Any]:
    results = []
    async for item in generator:
        if isinstance(item, Metadata):
            events.note(item)
        else:
            results.append(item)
    return results
