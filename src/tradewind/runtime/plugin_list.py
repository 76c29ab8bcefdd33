"""What the plugins add, for the API to show."""

from tradewind.model.plugins import Plugin
from tradewind.runtime import plugins as loader
from tradewind.sdk import plugins

_PARTS = ("macros", "listeners", "timetables", "operator_extra_links", "global_operator_extra_links")


def list_plugins() -> list[Plugin]:
    loader.load(loader.discover())
    return [
        Plugin(
            name=str(plugin.name),
            source=source.replace("plugins/", "$PLUGINS_FOLDER/", 1),
            **{part: [_name(each) for each in getattr(plugin, part)] for part in _PARTS},  # type: ignore[arg-type]
        )
        for source, plugin in plugins.active.loaded
    ]


def _name(part: object) -> str:
    return str(getattr(part, "__name__", type(part).__name__))
