"""ProvidersManager: Airflow's view of `sdk.providers`."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from tradewind.sdk import providers
from tradewind.sdk.providers import ProviderInfo


class HookInfo(NamedTuple):
    hook_class_name: str
    connection_id_attribute_name: str
    package_name: str
    hook_name: str
    connection_type: str
    connection_testable: bool
    dialects: list[str] = []


class DialectInfo(NamedTuple):
    name: str
    dialect_class_name: str
    provider_name: str


class _OnUse(Mapping[str, Any]):
    """Its values cost an import each."""

    def __init__(self, keys: Iterable[str], load: Callable[[str], Any]) -> None:
        self._keys, self._load = sorted(set(keys)), load

    def __getitem__(self, key: str) -> Any:
        if key not in self._keys:
            raise KeyError(key)
        return self._load(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


def _hook_info(kind: str) -> HookInfo | None:
    try:
        hook = providers.lookup("connection-types", "connection-type", kind, "hook-class-name")
    except ImportError:  # It needs an extra that is not installed.
        return None
    package, entry = next(one for one in providers.declared("connection-types") if one[1]["connection-type"] == kind)
    name, testable = getattr(hook, "hook_name", kind), hasattr(hook, "test_connection")
    return HookInfo(entry["hook-class-name"], getattr(hook, "conn_name_attr", ""), package, name, kind, testable)


def _imported(kind: str, key: str, field: str) -> Any:
    def table(_: object) -> _OnUse:
        given = [entry[key] for _, entry in providers.declared(kind) if entry.get(field)]
        keys = (one for each in given for one in (each if isinstance(each, list) else [each]))
        return _OnUse(keys, functools.partial(providers.lookup, kind, key, field=field))

    return property(table)


def _listed(kind: str) -> Any:
    return property(lambda _: sorted({entry for _, entry in providers.declared(kind)}))


class ProvidersManager:
    taskflow_decorators = _imported("task-decorators", "name", "class-name")
    asset_factories = _imported("asset-uris", "schemes", "factory")
    asset_uri_handlers = _imported("asset-uris", "schemes", "handler")
    asset_to_openlineage_converters = _imported("asset-uris", "schemes", "to_openlineage_converter")
    extra_links_class_names = _listed("extra-links")
    filesystem_module_names = _listed("filesystems")
    secrets_backend_class_names = _listed("secrets-backends")

    @property
    def hooks(self) -> Mapping[str, HookInfo | None]:
        return _OnUse((entry["connection-type"] for _, entry in providers.declared("connection-types")), _hook_info)

    @property
    def dialects(self) -> dict[str, DialectInfo]:
        return {
            entry["dialect-type"]: DialectInfo(entry["dialect-type"], entry["dialect-class-name"], package)
            for package, entry in providers.declared("dialects")
        }

    @property
    def providers(self) -> dict[str, ProviderInfo]:
        return providers.installed()

    def initialize_providers_configuration(self) -> None:
        providers.installed()

    initialize_providers_list = initialize_providers_hooks = initialize_providers_configuration
