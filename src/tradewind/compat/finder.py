"""The import finder for `airflow.*`. It is closed: a name that it does not know is not looked for elsewhere."""

import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tradewind.compat.airflow2 import moved
from tradewind.compat.names import MODULES, VALUES

_PROVIDERS = "airflow.providers"
_KNOWN = {name.rsplit(".", cut)[0] for name in MODULES for cut in range(name.count(".") + 1)}


class _ProviderFolders:
    """The path of the namespace `airflow.providers`. It follows changes to `sys.path`."""

    def __iter__(self) -> Iterator[str]:
        folders = (os.path.join(entry, "airflow", "providers") for entry in sys.path if isinstance(entry, str))
        return filter(os.path.isdir, folders)


class AirflowFinder:
    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name in _KNOWN:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        is_provider = name.startswith(f"{_PROVIDERS}.") and not name.startswith(f"{_PROVIDERS}.standard.")
        if is_provider or not name.startswith("airflow."):
            return None
        if spec := moved.find_spec(name):
            return spec
        raise ModuleNotFoundError(f"No module named {name!r}: Tradewind does not have this part of Airflow", name=name)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        homes = dict(_homes(MODULES.get(module.__name__, {})))
        values = VALUES.get(module.__name__, {})

        def find(name: str) -> Any:
            if name in homes:
                home, attribute = homes[name]
                source = importlib.import_module(home)
                value = source if attribute is None else getattr(source, attribute)
            elif f"{module.__name__}.{name}" in _KNOWN:
                value = importlib.import_module(f"{module.__name__}.{name}")
            else:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            setattr(module, name, value)
            return value

        public = [name for name in homes if name != "ObjectStoragePath"]  # It needs an extra, and is slow to import.
        vars(module).update(values, __getattr__=find, __all__=public, __dir__=lambda: [*homes, *values])
        if module.__name__ == _PROVIDERS:
            vars(module)["__path__"] = _ProviderFolders()
        elif module.__name__ == "airflow":
            from tradewind.compat.airflow2.spellings import teach_operators

            teach_operators()


def _homes(sources: dict[str, str]) -> Iterator[tuple[str, tuple[str, str | None]]]:
    for source, names in sources.items():
        home = f"tradewind.{source}"
        for name in names.split():
            if name == "*":
                yield from ((public, (home, public)) for public in _public(importlib.import_module(home)))
            else:
                theirs, _, ours = name.partition("=")
                yield theirs, (home, None if ours == "." else ours or theirs)


def _public(module: ModuleType) -> list[str]:
    own = [name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
    return getattr(module, "__all__", None) or [name for name in own if not name.startswith("_")]
