"""Calls the listeners for assets and import errors."""

from typing import Any

from tradewind.model.assets import AssetDef
from tradewind.model.jobs import Announce
from tradewind.runtime import plugins as loader
from tradewind.runtime.callbacks import listening, tell_listeners
from tradewind.sdk import asset_events, plugins
from tradewind.sdk.assets import AssetAlias


def announce(job: Announce) -> None:
    loader.load(loader.discover())
    arguments: dict[str, Any]
    if job.event:
        event = asset_events.AssetEvent(job.event)
        arguments = {"asset_event": event, "asset": event.asset, "dataset": event.asset}
    elif isinstance(job.about, AssetDef):
        arguments = dict.fromkeys(["asset", "dataset"], asset_events.asset_of(job.about))
    elif isinstance(job.about, str):
        arguments = {"asset_alias": AssetAlias(job.about)}
    else:
        arguments = dict(zip(["filename", "stacktrace"], job.about or (), strict=True))
    with listening():
        for hook in plugins.ANNOUNCEMENTS[job.topic]:
            tell_listeners(hook, **arguments)
