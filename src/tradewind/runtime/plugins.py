"""Finds and loads plugins and cluster policies."""

import contextlib
import functools
import importlib
import importlib.util
import logging
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from tradewind.config import author_settings, raw_settings
from tradewind.config.ignore import IGNORE_FILE, IgnoreRules
from tradewind.model.code import path_of
from tradewind.model.errors import Invalid
from tradewind.runtime.tracebacks import describe
from tradewind.sdk import plugins
from tradewind.sdk.limits import time_limit
from tradewind.sdk.links import BaseOperatorLink
from tradewind.sdk.plugins import AirflowPlugin, Extensions, HookMarker

LOCAL_SETTINGS = "airflow_local_settings"
_PLUGIN_GROUP, _POLICY_GROUP = "airflow.plugins", "airflow.policy"
_POLICIES = (
    "dag_policy",
    "task_policy",
    "task_instance_mutation_hook",
    "get_airflow_context_vars",
    "pod_mutation_hook",
)
_LISTENERS = (
    "on_starting", "before_stopping", "on_task_instance_running", *plugins.TASK_LISTENERS.values(),
    *plugins.RUN_LISTENERS.values(), *(hook for hooks in plugins.ANNOUNCEMENTS.values() for hook in hooks),
)  # fmt: skip
# These add only telemetry and pages for Airflow's UI, and would have every task of every DAG import their packages.
_IDLE_PLUGINS = ("cosmos.plugin", "dagfactory.plugin", "airflow.providers.databricks.plugins.databricks_workflow")
_SERVER_PARTS = (
    "admin_views", "appbuilder_menu_items", "appbuilder_views", "external_views", "fastapi_apps",
    "fastapi_root_middlewares", "flask_blueprints", "menu_links", "react_apps", "ui_actions", "ui_translations",
)  # fmt: skip


@functools.cache
def entry_points() -> tuple[str, ...]:
    import importlib.metadata

    every = importlib.metadata.entry_points()
    points = [*every.select(group=_PLUGIN_GROUP), *every.select(group=_POLICY_GROUP)]
    idle = set(_IDLE_PLUGINS)
    if ("cosmos", "watcher_dbt_execution_queue") not in raw_settings():  # All that its policy acts on.
        idle.add("cosmos.plugin.cluster_policy")
    return tuple(sorted({f"{one.group}={one.module}:{one.attr or ''}" for one in points if one.module not in idle}))


def discover() -> tuple[str, ...]:
    """The sources of extensions: "plugins/PATH", "GROUP=MODULE:NAME" for an entry point, and the local settings."""
    settings = author_settings()
    files = _files(str(settings.code_folders["plugins"]), "plugins", IgnoreRules(settings.core.dag_ignore_file_syntax))
    has_settings = LOCAL_SETTINGS in sys.modules or importlib.util.find_spec(LOCAL_SETTINGS)
    return (*entry_points(), *files, *([LOCAL_SETTINGS] if has_settings else []))


def _files(path: str, name: str, ignore: IgnoreRules, above: tuple[str, ...] = ()) -> Iterator[str]:
    """Only files that mention a plugin are executed, so the operators and helpers beside them cost nothing."""
    try:
        entries = sorted(os.listdir(path))
    except OSError:
        return
    if (real := os.path.realpath(path)) in above or "pyvenv.cfg" in entries:
        return
    if IGNORE_FILE in entries:
        with contextlib.suppress(Invalid, OSError):  # The DAG processor reports a bad line.
            ignore.add(name, Path(path, IGNORE_FILE).read_bytes())
    for entry in entries:
        file = Path(path, entry)
        if entry.startswith((".", "__pycache__")) or ignore.ignores(f"{name}/{entry}"):
            continue
        if file.is_dir():
            yield from _files(str(file), f"{name}/{entry}", ignore, (*above, real))
        elif entry.endswith(".py") and file.is_file() and os.access(file, os.R_OK) and b"Plugin" in file.read_bytes():
            yield f"{name}/{entry}"


def load(sources: tuple[str, ...]) -> None:
    """Make these the active extensions. A broken plugin is left out; a broken policy raises, since it may forbid."""
    plugins.active = found = Extensions()
    seen: set[type] = set()
    core = author_settings().core
    for source in sources:
        if source == LOCAL_SETTINGS or source.startswith(_POLICY_GROUP):
            with time_limit(f"Loading the policies of {source}"):
                _add_policies(found, source)
            found.sources += (source,)
            if "pod_mutation_hook" in found.policies and "Kubernetes" in core.executor:
                found.warnings.append("pod_mutation_hook does not see the executor's pods: see docs/kubernetes.md")
            continue
        try:
            # A plugin that hangs must leave the DAG's file some of its time.
            with time_limit(f"Loading {source}", min(core.extension_timeout, core.dagbag_import_timeout / 3)):
                if kinds := [kind for kind in _plugins_in(source) if kind not in seen]:
                    for kind in kinds:
                        _add_plugin(found, plugin := kind())
                        found.loaded.append((source, plugin))
                        seen.add(kind)
                    found.sources += (source,)
        except (Exception, SystemExit) as error:
            found.errors[source] = describe(error, _path(source) if source.startswith("plugins/") else source)


@contextlib.contextmanager
def borrowed() -> Iterator[None]:
    """Have the installation's extensions active for a local run, in a process that is not Tradewind's."""
    outer = plugins.active
    try:
        importlib.invalidate_caches()
        load(discover())
        for problem in (*plugins.active.errors.values(), *plugins.active.warnings):
            logging.getLogger("tradewind").warning("%s", problem)
        yield
    finally:
        plugins.active = outer


def _path(source: str) -> str:
    return path_of(source, author_settings().code_folders)


def _plugins_in(source: str) -> list[type[AirflowPlugin]]:
    is_file = source.startswith("plugins/")
    values = vars(_import_file(source)).values() if is_file else [pkgutil.resolve_name(source.partition("=")[2])]
    kinds = dict.fromkeys(one for one in values if issubclass(type(one), type) and issubclass(one, AirflowPlugin))
    # One without a name is fine as the base of others.
    return [kind for kind in kinds if kind is not AirflowPlugin and (kind.name or not kind.__subclasses__())]


def _import_file(source: str) -> ModuleType:
    """Under the name by which DAGs import it, unless some other module has that name."""
    path, parts = _path(source), source.removesuffix(".py").removesuffix("/__init__").split("/")[1:]
    if parts and not any("." in part for part in parts):
        top = importlib.util.find_spec(parts[0])
        places = [top.origin, *(top.submodule_search_locations or ())] if top else []
        if _path(f"plugins/{parts[0]}") in places or (len(parts) == 1 and path in places):
            return importlib.import_module(".".join(parts))
    name = "plugin_file_" + "_".join(parts).replace(".", "_")
    if name not in sys.modules:
        # The folder's own finder has the loader that reads from the run's snapshot.
        finder: Any = pkgutil.get_importer(os.path.dirname(path))
        found = finder and finder.find_spec(os.path.basename(path).removesuffix(".py"))
        if not found or found.origin != path:
            raise Invalid(f"{path} cannot be imported: give it a name without dots, which no folder beside it has")
        found.name = found.loader.name = name
        sys.modules[name] = module = importlib.util.module_from_spec(found)
        try:
            found.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _add_plugin(found: Extensions, plugin: AirflowPlugin) -> None:
    if not (name := plugin.name):
        raise Invalid(f"The plugin {type(plugin).__name__} needs a name: set `name` in its class")
    for link in (*plugin.operator_extra_links, *plugin.global_operator_extra_links):
        if not isinstance(link, BaseOperatorLink):
            raise Invalid(f"Plugin {name!r} lists {link!r} as a link: give an instance of a BaseOperatorLink")
    macros = {macro.__name__: macro for macro in plugin.macros}
    plugin.on_load()
    if macros:
        module = found.macros.setdefault(name, ModuleType(f"airflow.macros.{name}"))
        vars(module).update(macros)
        sys.modules[f"airflow.macros.{name}"] = sys.modules[f"airflow.sdk.execution_time.macros.{name}"] = module
    found.links += plugin.operator_extra_links
    found.global_links += plugin.global_operator_extra_links
    skipped = [part for part in _SERVER_PARTS if getattr(plugin, part, None)]
    for listener in plugin.listeners:
        skipped += _add_hooks(found.listeners, listener, plugins.listener_hook, _LISTENERS)
    if skipped:
        found.warnings.append(f"Plugin {name!r} has {', '.join(skipped)}, which Tradewind skips: see docs/extending.md")


def _add_policies(found: Extensions, source: str) -> None:
    if source == LOCAL_SETTINGS:
        module = importlib.import_module(source)
        for name in _POLICIES:
            if name in getattr(module, "__all__", _POLICIES) and (policy := getattr(module, name, None)):
                found.policies.setdefault(name, []).insert(0, policy)
    elif skipped := _add_hooks(
        found.policies, pkgutil.resolve_name(source.partition("=")[2]), plugins.policy_hook, _POLICIES
    ):
        found.warnings.append(f"The policy {source} has {', '.join(skipped)}, which Tradewind skips")


def _add_hooks(
    hooks: dict[str, list[Callable[..., Any]]], owner: object, marker: HookMarker, known: tuple[str, ...]
) -> list[str]:
    """Add the owner's marked functions, and name those that are never called. As in pluggy, the last added is first."""
    skipped = []
    for attribute in dir(owner):
        function = None if isinstance(getattr(type(owner), attribute, None), property) else getattr(owner, attribute)
        options = getattr(function, marker.attribute, None) if callable(function) else None
        if function and isinstance(options, dict):
            name = options.get("specname") or attribute
            if name not in known or options.get("wrapper") or options.get("hookwrapper"):
                skipped.append(name)
            else:
                functions = hooks.setdefault(name, [])
                functions.insert(len(functions) if options.get("trylast") else 0, function)
    return skipped
