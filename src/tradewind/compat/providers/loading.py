"""Objects by their dotted paths, and back."""

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from types import ModuleType
from typing import Any


def import_string(dotted_path: str) -> Any:
    module, _, name = dotted_path.rpartition(".")
    if not module:
        raise ImportError(f"{dotted_path!r} is not a path such as package.module.Name")
    found = importlib.import_module(module)
    try:
        return getattr(found, name)
    except AttributeError:
        raise ImportError(f"The module {module!r} has no {name!r}") from None


def qualname(o: Any, use_qualname: bool = False, exclude_module: bool = False) -> str:
    while isinstance(o, functools.partial):
        o = o.func
    named = o if callable(o) and hasattr(o, "__name__") else type(o)
    name: str = named.__qualname__ if use_qualname or named is not o else named.__name__
    return name if exclude_module else f"{named.__module__}.{name}"


def is_valid_dotpath(path: object) -> bool:
    return isinstance(path, str) and all(part.isidentifier() for part in path.split("."))


def iter_namespace(ns: ModuleType) -> Iterator[pkgutil.ModuleInfo]:
    return pkgutil.iter_modules(ns.__path__, f"{ns.__name__}.")


def is_async_callable(func: Any) -> bool:
    func = getattr(func, "function", func)
    while isinstance(func, functools.partial):
        func = func.func
    return callable(func) and any(inspect.iscoroutinefunction(inspect.unwrap(f)) for f in (func, type(func).__call__))
