"""What hooks report that they have read and written. It is kept only if a plugin lists `hook_lineage_readers`."""

import functools
import json
from dataclasses import dataclass, field
from typing import Any

from tradewind.sdk import providers
from tradewind.sdk.assets import Asset
from tradewind.sdk.logs import LoggingMixin
from tradewind.sdk.plugins import AirflowPlugin

MAX_COLLECTED_ASSETS = 100
MAX_COLLECTED_EXTRA = 200


@dataclass
class AssetLineageInfo:
    asset: Asset
    count: int
    context: Any


@dataclass
class ExtraLineageInfo:
    key: str
    value: Any
    count: int
    context: Any


@dataclass
class HookLineage:
    inputs: list[AssetLineageInfo] = field(default_factory=list)
    outputs: list[AssetLineageInfo] = field(default_factory=list)
    extra: list[ExtraLineageInfo] = field(default_factory=list)


class HookLineageCollector(LoggingMixin):
    def __init__(self) -> None:
        # The common.compat provider looks for `_extra`, and for `collected_assets` on the class.
        self._inputs: dict[object, Any] = {}
        self._outputs: dict[object, Any] = {}
        self._extra: dict[object, Any] = {}

    def create_asset(
        self,
        *,
        scheme: str | None = None,
        uri: str | None = None,
        name: str | None = None,
        group: str | None = None,
        asset_kwargs: dict[str, Any] | None = None,
        asset_extra: dict[str, Any] | None = None,
    ) -> Asset | None:
        try:
            if uri or name:
                return Asset(name or None, uri or None, group=group, extra=asset_extra)
            factory = providers.lookup("asset-uris", "schemes", scheme or "", "factory")
            return factory(**asset_kwargs or {}, extra=asset_extra) if factory else None
        except Exception as error:  # The hook's work is done, and must not fail over its record.
            self.log.debug("Left out of the lineage: %s", error)
            return None

    def add_input_asset(self, context: Any, scheme: str | None = None, **asset: Any) -> None:
        self._add_asset(self._inputs, context, self.create_asset(scheme=scheme, **asset))

    def add_output_asset(self, context: Any, scheme: str | None = None, **asset: Any) -> None:
        self._add_asset(self._outputs, context, self.create_asset(scheme=scheme, **asset))

    def _add_asset(self, table: dict[object, Any], context: Any, asset: Asset | None) -> None:
        if asset is not None:
            _count(table, MAX_COLLECTED_ASSETS, (asset.uri, asset.extra), AssetLineageInfo(asset, 0, context))

    def add_extra(self, context: Any, key: str, value: Any) -> None:
        if key and value:
            _count(self._extra, MAX_COLLECTED_EXTRA, (key, value), ExtraLineageInfo(key, value, 0, context))

    @property
    def collected_assets(self) -> HookLineage:
        return HookLineage([*self._inputs.values()], [*self._outputs.values()], [*self._extra.values()])

    @property
    def has_collected(self) -> bool:
        return bool(self._inputs or self._outputs or self._extra)


def _count(table: dict[object, Any], limit: int, what: object, entry: AssetLineageInfo | ExtraLineageInfo) -> None:
    key = json.dumps(what, sort_keys=True, default=str), id(entry.context)
    if key in table or len(table) < limit:
        table.setdefault(key, entry).count += 1


class NoOpCollector(HookLineageCollector):
    def add_input_asset(self, *args: Any, **kwargs: Any) -> None:
        pass

    add_output_asset = add_extra = add_input_asset


class HookLineageReader(LoggingMixin):
    def __init__(self) -> None:
        self.lineage_collector = get_hook_lineage_collector()

    def retrieve_hook_lineage(self) -> HookLineage:
        return self.lineage_collector.collected_assets


@functools.cache
def get_hook_lineage_collector() -> HookLineageCollector:
    is_read = any(getattr(plugin, "hook_lineage_readers", None) for plugin in AirflowPlugin.__subclasses__())
    return HookLineageCollector() if is_read else NoOpCollector()
