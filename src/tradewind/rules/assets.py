"""Whether the events that are queued for a DAG satisfy its condition on assets."""

from collections.abc import Sequence

from tradewind.model.assets import AssetCondition, AssetDef, AssetEvent, AssetRef, AssetsAll


def is_about(event: AssetEvent, asset: AssetDef | AssetRef) -> bool:
    if isinstance(asset, AssetDef):
        return (event.asset.name, event.asset.uri) == (asset.name, asset.uri)
    return asset.value in event.aliases if asset.by == "alias" else getattr(event.asset, asset.by) == asset.value


def is_met(condition: AssetCondition, events: Sequence[AssetEvent]) -> bool:
    if isinstance(condition, AssetDef | AssetRef):
        return any(is_about(event, condition) for event in events)
    return (all if isinstance(condition, AssetsAll) else any)(is_met(part, events) for part in condition.parts)
