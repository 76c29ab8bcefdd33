"""How the installation is set up: its settings, providers, plugins and folders of DAGs."""

import asyncio
import functools
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from starlette.responses import PlainTextResponse

from tradewind.api import inputs
from tradewind.api.errors import Refused
from tradewind.api.inputs import Count
from tradewind.api.routing import Call, Router
from tradewind.config import Settings
from tradewind.config.shown import shown_settings
from tradewind.model.errors import Invalid, NotFound
from tradewind.model.jobs import ListPlugins
from tradewind.model.plugins import Plugin
from tradewind.queries import bundles
from tradewind.queries.bundles import Bundle, BundleFile
from tradewind.store import tables as t
from tradewind.store.database import Store

router = Router()
# Listing plugins starts a process and runs their code, so callers share one thread and a recent answer.
_plugin_thread, _PLUGIN_SECONDS = ThreadPoolExecutor(1, "plugins"), 10


class ConfigOption(Struct):
    key: str
    value: str


class ConfigSection(Struct):
    name: str
    options: list[ConfigOption]


class Config(Struct):
    sections: list[ConfigSection]


class Provider(Struct):
    package_name: str
    description: str
    version: str
    documentation_url: str | None


class Providers(Struct):
    providers: list[Provider]
    total_entries: int


class Plugins(Struct):
    plugins: list[Plugin]
    total_entries: int


class PluginFailure(Struct):
    source: str
    error: str


class PluginFailures(Struct):
    import_errors: list[PluginFailure]
    total_entries: int


class Bundles(Struct):
    dag_bundles: list[Bundle]
    total_entries: int


class BundleFiles(Struct):
    dag_bundle_files: list[BundleFile]
    total_entries: int


def _page(call: Call, items: list[Any], limit: int | None, offset: int) -> tuple[list[Any], int]:
    return items[offset:][: inputs.page_size(limit, call.settings)], len(items)


@router.route("GET", "/config", "/config/section/{section}/option/{option}")
def get_config(call: Call, section: str | None = None, option: str | None = None) -> Config | PlainTextResponse:
    """The settings in force, without secrets, if `[api] expose_config` allows."""
    if not call.settings.api.expose_config:
        raise Refused(403, "the settings are not shown: set [api] expose_config to True")
    found: dict[str, list[ConfigOption]] = {}
    for (name, key), text in shown_settings(call.settings).items():
        if section in (None, name) and option in (None, key):
            found.setdefault(name, []).append(ConfigOption(key, text))
    if not found:
        raise NotFound("Tradewind has no such setting: see docs/settings.md")
    if call.request.headers.get("accept", "").startswith("text/plain"):
        lines = [[f"[{name}]", *(f"{each.key} = {each.value}" for each in found[name]), ""] for name in found]
        return PlainTextResponse("\n".join(line for part in lines for line in part))
    return Config([ConfigSection(*each) for each in found.items()])


@router.route("GET", "/providers")
def get_providers(call: Call, limit: Count | None = None, offset: Count = 0) -> Providers:
    """The provider packages that are installed beside the API server."""
    from importlib.metadata import entry_points

    found = {}
    for package in (each.dist for each in entry_points(group="apache_airflow_provider") if each.dist):
        links = dict(link.partition(", ")[::2] for link in package.metadata.get_all("Project-URL", []))
        summary = "".join(package.metadata.get_all("Summary", []))
        found[package.name] = Provider(package.name, summary, package.version, links.get("Documentation"))
    return Providers(*_page(call, [found[name] for name in sorted(found)], limit, offset))


@router.route("GET", "/plugins")
async def get_plugins(call: Call, limit: Count | None = None, offset: Count = 0) -> Plugins:
    """The plugins that load, as of the last few seconds."""
    ask = functools.partial(_plugins, call.settings, call.store, time.monotonic() // _PLUGIN_SECONDS)
    return Plugins(*_page(call, await asyncio.wrap_future(_plugin_thread.submit(ask)), limit, offset))


@functools.lru_cache(1)
def _plugins(settings: Settings, store: Store, period: float) -> list[Plugin]:
    from tradewind.executors.once import Questions

    with Questions(settings, store) as questions:
        seconds = settings.core.dagbag_import_timeout
        found = questions.value(ListPlugins(), list[Plugin], seconds, "the plugins could not be loaded")
    return sorted(found, key=lambda plugin: plugin.name)


@router.route("GET", "/plugins/importErrors")
def get_plugin_import_errors(call: Call) -> PluginFailures:
    error = t.import_error.c
    of_plugin = error.file.startswith("plugins/") | error.file.startswith("airflow.plugins=")
    with call.store.read() as db:
        rows = db.execute(sa.select(error.file, error.stack_trace).where(of_plugin).order_by(error.file)).all()
    return PluginFailures([PluginFailure(file.removeprefix("plugins/"), text) for file, text in rows], len(rows))


def _files(call: Call, bundle_name: str) -> list[BundleFile]:
    with call.store.read() as db:
        found = bundles.files_by_bundle(db, call.settings)
    if bundle_name not in found:
        raise NotFound(f"there is no bundle {bundle_name!r}: choose from {', '.join(found)}")
    return found[bundle_name]


@router.route("GET", "/dagBundles")
def get_dag_bundles(call: Call, limit: Count | None = None, offset: Count = 0, order_by: str = "name") -> Bundles:
    """The DAG folder and, if they are loaded, the examples."""
    with call.store.read() as db:
        found = [bundles.summary(*each) for each in sorted(bundles.files_by_bundle(db, call.settings).items())]
    if (field := order_by.removeprefix("-")) not in Bundle.__struct_fields__:
        raise Invalid(f"cannot order by {field!r}: choose from {', '.join(Bundle.__struct_fields__)}")
    found.sort(key=lambda each: (getattr(each, field) is None, getattr(each, field)), reverse=field != order_by)
    return Bundles(*_page(call, found, limit, offset))


@router.route("GET", "/dagBundles/{bundle_name}")
def get_dag_bundle(call: Call, bundle_name: str) -> Bundle:
    return bundles.summary(bundle_name, _files(call, bundle_name))


@router.route("GET", "/dagBundles/{bundle_name}/files")
def get_dag_bundle_files(call: Call, bundle_name: str, limit: Count | None = None, offset: Count = 0) -> BundleFiles:
    return BundleFiles(*_page(call, _files(call, bundle_name), limit, offset))
