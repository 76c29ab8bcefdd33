"""Executes a DAG file and collects its DAGs."""

import os
import pkgutil
import sys
import zlib
from types import CodeType, ModuleType
from typing import Any

from tradewind.runtime import plugins as plugin_loader
from tradewind.runtime import policies
from tradewind.sdk import context, dialect, plugins, scopes
from tradewind.sdk.dag import DAG
from tradewind.sdk.exceptions import AirflowDagDuplicatedIdException


def module_name(path: str) -> str:
    """The same in every process, so that one task can rebuild an object whose class another found in the file."""
    stem = os.path.basename(path).removesuffix(".py").replace(".", "_").replace("-", "_")
    return f"dag_file_{zlib.crc32(os.fsencode(path)):08x}_{stem}"


def resolve(classpath: str, *, is_top_level: bool = False) -> Any:
    """A class by its path as `files.located` gives it, from the live folders."""
    name, _, archive = classpath.partition(" in ")
    name = ":".join(name.rsplit(".", 1)) if is_top_level else name
    if not archive:
        return pkgutil.resolve_name(name)
    from tradewind.runtime.archives import resolve_in

    return resolve_in(archive, name)


def load_dags(
    path: str,
    code: CodeType | bytes,
    *,
    extensions: tuple[str, ...] = (),
    dag_id: str | None = None,
    task_id: str | None = None,
) -> dict[str, DAG]:
    """`extensions` names plugins and policies to load first. Without any, those that are active stay so."""
    if isinstance(code, bytes):  # The content of a zip file.
        from tradewind.runtime.archives import load_archive

        return load_archive(path, code, extensions=extensions, dag_id=dag_id, task_id=task_id)
    if extensions:
        plugin_loader.load(extensions)
        for error in plugins.active.errors.values() if dag_id else ():
            print(f"A plugin failed to load, and is left out:\n{error}", file=sys.stderr)
    module = ModuleType(module_name(path))
    module.__file__ = path
    sys.modules[module.__name__] = module
    registered: list[DAG] = []
    outer = scopes.dags, scopes.groups, scopes.setups, scopes.registered, context.parsing
    scopes.dags, scopes.groups, scopes.setups, scopes.registered = [], [], [], registered
    context.parsing = context.ParsingContext(dag_id, task_id)
    try:
        exec(code, vars(module))
    finally:
        scopes.dags, scopes.groups, scopes.setups, scopes.registered, context.parsing = outer

    dags: dict[str, DAG] = {}
    # isinstance would ask each global for its __class__, which makes a lazy proxy do its work.
    for dag in [*registered, *(value for value in vars(module).values() if issubclass(type(value), DAG))]:
        if dags.setdefault(dag.dag_id, dag) is not dag:
            raise AirflowDagDuplicatedIdException(f"{path} defines two DAGs with the id {dag.dag_id!r}: rename one")
        if dag.fileloc != path:
            dag.fileloc = path
            dag._environments.clear()
    if not dialect.stored:
        dialect.settle(dags.values())
    if plugins.active.policies:
        return {name: dag for name, dag in dags.items() if dag_id in (None, name) and policies.admit(dag)}
    return dags
