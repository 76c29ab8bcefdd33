"""Jinja environments: sandboxed, with the date filters, reading files from the run's snapshot."""

import os
from collections import ChainMap
from collections.abc import Callable, Iterable, MutableMapping
from typing import Any

import jinja2
from jinja2.ext import do
from jinja2.loaders import split_template_path
from jinja2.nativetypes import NativeEnvironment
from jinja2.sandbox import SandboxedEnvironment, is_internal_attribute

from tradewind.sdk import files


class TextEnvironment(SandboxedEnvironment):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.compiled: dict[str, jinja2.Template] = {}

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """As in Airflow, one leading underscore does not hide an attribute."""
        return not is_internal_attribute(obj, attr)


class ObjectEnvironment(TextEnvironment, NativeEnvironment):
    """Renders to Python values."""


class SnapshotLoader(jinja2.BaseLoader):
    def __init__(self, searchpath: Iterable[str]) -> None:
        self.searchpath = list(searchpath)

    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        pieces = split_template_path(template)
        for folder in self.searchpath:
            path = os.path.abspath(os.path.join(folder, *pieces))
            try:
                return files.read_text(path), path, lambda: False
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                continue
        raise jinja2.TemplateNotFound(
            template,
            f"The template file {template!r} is in none of {self.searchpath}. Add its folder to the DAG's "
            "template_searchpath or, if the text is not meant as a template file, wrap it in literal()",
        )


def _dated(pattern: str) -> Callable[[Any], str | None]:
    return lambda value: None if value is None else value.strftime(pattern)


FILTERS: dict[str, Callable[[Any], str | None]] = {
    "ds": _dated("%Y-%m-%d"),
    "ds_nodash": _dated("%Y%m%d"),
    "ts": lambda value: None if value is None else value.isoformat(),
    "ts_nodash": _dated("%Y%m%dT%H%M%S"),
    "ts_nodash_with_tz": lambda value: None if value is None else value.isoformat().replace("-", "").replace(":", ""),
}


def new_environment(searchpath: Iterable[str] = (), native: bool = False, **options: Any) -> TextEnvironment:
    options = {"loader": SnapshotLoader(searchpath), "undefined": jinja2.StrictUndefined, "cache_size": 0} | options
    options.setdefault("extensions", [do])
    environment = (ObjectEnvironment if native else TextEnvironment)(**options)
    environment.filters.update(FILTERS)
    return environment


def compiled(environment: jinja2.Environment, source: str) -> jinja2.Template:
    cache: dict[str, jinja2.Template] = getattr(environment, "compiled", {})
    if source not in cache:
        cache[source] = environment.from_string(source)
    return cache[source]


def render(template: jinja2.Template, context: MutableMapping[str, Any]) -> Any:
    """Like `template.render`, but it reads only the names that the template uses, so that the rest stay lazy."""
    names: Any = ChainMap(context, template.globals)
    try:
        return template.environment.concat(template.root_render_func(template.new_context(names, shared=True)))
    except Exception:
        template.environment.handle_exception()
