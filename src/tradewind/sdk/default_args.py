"""Fills in the arguments of an operator's constructor, and of those it inherits, from `default_args`."""

import functools
from abc import ABCMeta
from collections.abc import Callable, Mapping
from typing import Any

from tradewind.sdk import scopes
from tradewind.sdk.signatures import parameters_of

# Libraries that build operators' constructors, such as Cosmos, set this attribute under Airflow's name for it.
_NAMES = "_BaseOperatorMeta__param_names"
# Filled by `compat`: old arguments, each with the one that took its place, or None if it has no effect.
renamed: dict[str, str | None] = {}


def defaults_for(kwargs: Mapping[str, Any]) -> Mapping[str, Any]:
    """The `default_args` in force for a task with these arguments: its own, over its group's, over its DAG's."""
    dag, group = scopes.placement(kwargs.get("dag"), kwargs.get("task_group"))
    defaults: dict[str, Any] = {} if dag is None else dag.default_args
    if group is not None and group.default_args:
        defaults = defaults | group.default_args
    if own := kwargs.get("default_args"):
        defaults = {**defaults, **own}
    return defaults


def argument_names(operator_class: type) -> set[str]:
    """Every argument that some constructor of the class declares."""
    return {name for base in operator_class.__mro__ for name in getattr(vars(base).get("__init__"), _NAMES, ())}


class BaseOperatorMeta(ABCMeta):
    def __init__(cls, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        init = cls.__init__  # type: ignore[misc]
        if getattr(init, "_applies_defaults", None) is not init:
            cls.__init__ = cls._apply_defaults(init)  # type: ignore[misc]

    @staticmethod
    def _apply_defaults(init: Callable[..., None]) -> Callable[..., None]:
        parameters = parameters_of(init)
        names = frozenset(parameters.named) - set(parameters.positional[:1])
        fillable = names - {"params", "default_args"}  # These two are merged, not replaced.
        required = frozenset(parameters.required) & names
        # As in Airflow, other people's constructors find the merged defaults among their arguments. Cosmos reads them.
        is_ours = getattr(init, "__module__", "").startswith("tradewind.")
        gets_defaults = not is_ours and (parameters.takes_kwargs or "default_args" in names)
        is_base = init.__qualname__ == "BaseOperator.__init__"

        @functools.wraps(init)
        def construct(self: Any, *args: Any, **kwargs: Any) -> None:
            if args:
                raise TypeError(f"{type(self).__name__} takes keyword arguments only, as in task_id={args[0]!r}")
            for name, value in (defaults := defaults_for(kwargs)).items():
                if name in fillable and name not in kwargs:
                    kwargs[name] = value
            for old, new in renamed.items():
                if (old in kwargs or old in defaults) and old not in names and (new in names if new else is_base):
                    value = kwargs.pop(old) if old in kwargs else kwargs.get(new or old, defaults[old])
                    if new and value is not None:
                        kwargs[new] = value
            if gets_defaults:
                kwargs["default_args"] = dict(defaults)
            if not required <= kwargs.keys():
                missing = sorted(required - kwargs.keys())
                plural = "s" if missing[1:] else ""
                raise TypeError(f"{type(self).__name__} is missing keyword argument{plural} {repr(missing)[1:-1]}")
            init(self, **kwargs)
            if type(self).__init__ is construct:
                self._constructed()

        vars(construct).update({_NAMES: names, "_applies_defaults": construct})
        return construct
