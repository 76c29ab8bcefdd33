"""Lets `mock.patch("airflow....")` reach the code behind a name. Only tests use it.

Patching a method needs no help, since the classes are the same. But a module's function is merely served under
Airflow's name, while our code that calls it looks in our own module.
"""

import sys
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

from tradewind.compat.airflow2 import reads
from tradewind.compat.finder import AirflowFinder
from tradewind.compat.names import MODULES
from tradewind.model.runs import InstanceInfo, RunInfo
from tradewind.sdk import dialect
from tradewind.sdk.dag import DAG
from tradewind.sdk.instance import DagRun

# What Airflow's modules import for their own use, and tests patch there.
_INNER = frozenset({"SubprocessHook", "Variable", "BaseHook", "Connection"})
_INNER_MODULES = {"time": "time", "timezone": "tradewind.sdk.timezone", "smtplib": "smtplib"}
# By Airflow's module and name: what was there before any patch, and our modules that look it up.
_unpatched: dict[tuple[str, str], tuple[Any, list[ModuleType]]] = {}


class _Patchable(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self) and not name.startswith("__"):
            self._pass_on(name, value)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        # This is how `patch` undoes itself for a name that had not been used before.
        if (self.__name__, name) in _unpatched:
            self._pass_on(name, _unpatched[self.__name__, name][0])
        super().__delattr__(name)

    def _pass_on(self, name: str, value: Any) -> None:
        old = vars(self)[name]
        original, homes = _unpatched.setdefault((self.__name__, name), (old, self._users_of(name, old)))
        for home in homes:
            for alias, sources in MODULES.items():  # A module learns its names from ours when it is imported.
                if home.__name__.removeprefix("tradewind.") in sources:
                    __import__(alias)
            vars(home)[name if name in _INNER else original.__name__] = value
        if homes and value is original:  # Another of Airflow's modules may have fetched the mock in the meantime.
            for other in [one for one in list(sys.modules.values()) if type(one) is _Patchable]:
                vars(other).update({key: value for key, held in vars(other).items() if held is old})

    def _users_of(self, name: str, value: Any) -> list[ModuleType]:
        if isinstance(value, FunctionType):
            home = sys.modules.get(value.__module__)
            is_ours = value.__module__.startswith("tradewind.") and getattr(home, value.__name__, None) is value
            return [home] if home and is_ours else []
        return self._importers(name) if name in _INNER and name not in self.__all__ else []

    def _importers(self, name: str) -> list[ModuleType]:
        homes = {getattr(getattr(self, export), "__module__", "") for export in self.__all__}
        return [
            sys.modules[home] for home in homes if home.startswith("tradewind.") and name in vars(sys.modules[home])
        ]

    def __getattr__(self, name: str) -> Any:
        """For what the module's own table does not have."""
        is_leaf = self.__name__.count(".") > 1
        if is_leaf and name in _INNER_MODULES:
            __import__(_INNER_MODULES[name])
            return sys.modules[_INNER_MODULES[name]]
        if is_leaf and name in _INNER and (homes := self._importers(name)):
            return vars(self).setdefault(name, vars(homes[0])[name])
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


class _Tags(set[str]):
    """A DAG's tags are a list in Airflow 2 and a set in 3, and tests compare them with either."""

    def __eq__(self, other: object) -> bool:
        return super().__eq__(set(other) if isinstance(other, list) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other


class _Finder(AirflowFinder):
    def create_module(self, spec: ModuleSpec) -> Any:
        return _Patchable(spec.name)


def install() -> None:
    sys.meta_path[:] = [_Finder(), *(one for one in sys.meta_path if not isinstance(one, AirflowFinder))]
    for module in list(sys.modules.values()):
        if type(module) is ModuleType and isinstance(vars(module).get("__loader__"), AirflowFinder):
            module.__class__ = _Patchable
    tags = property(lambda dag: vars(dag)["tags"], lambda dag, given: vars(dag).update(tags=_Tags(given)))
    DAG.tags = tags  # type: ignore[assignment]
    dialect.Model.__dir__ = _with_fields  # type: ignore[assignment,method-assign]


def _with_fields(kind: type) -> list[str]:
    """`Mock(spec=TaskInstance)` allows the attributes that the class lists."""
    record, old = (RunInfo, reads.OldRun) if issubclass(kind, DagRun) else (InstanceInfo, reads.OldInstance)
    return [*{*type.__dir__(kind), *record.__struct_fields__, *(name for name in vars(old) if name[0] != "_"), "task"}]
