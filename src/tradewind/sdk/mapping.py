"""Mapped tasks: one task in the DAG, from which each instance builds its own operator."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from tradewind.sdk import scopes
from tradewind.sdk.default_args import argument_names, renamed
from tradewind.sdk.expansion import Expansion, Product, Rows
from tradewind.sdk.groups import refuse_nesting
from tradewind.sdk.operator import BaseOperator, refuse_arguments
from tradewind.sdk.templates import leaves_in

if TYPE_CHECKING:
    from tradewind.sdk.context import Context

_BASE_ARGUMENTS = frozenset(argument_names(BaseOperator))
# Of BaseOperator's arguments, those that only the running instance reads, so that they may differ between instances.
_EXPANDABLE = frozenset({"params", "do_xcom_push", "multiple_outputs", "map_index_template", "email"})
_PLACING = frozenset({"task_id", "dag", "task_group"})
_SHOWN = (
    "template_fields", "template_ext", "template_fields_renderers", "ui_color", "ui_fgcolor", "operator_extra_links",
    "inherits_from_empty_operator", "custom_operator_name",
)  # fmt: skip


class OperatorPartial:
    def __init__(self, operator_class: type[BaseOperator], kwargs: dict[str, Any]) -> None:
        self.operator_class = operator_class
        self.kwargs = kwargs
        self._check_names(kwargs)

    def _check_names(self, kwargs: Mapping[str, Any]) -> None:
        if unknown := kwargs.keys() - argument_names(self.operator_class) - renamed.keys():
            refuse_arguments(self.operator_class, self.kwargs.get("task_id"), unknown)

    def expand(self, **mapped_kwargs: Any) -> MappedOperator:
        """One instance for each item of a list or dict or, given several, for each combination."""
        self._check_names(mapped_kwargs)
        if fixed := sorted(mapped_kwargs.keys() & _BASE_ARGUMENTS - _EXPANDABLE):
            raise TypeError(f"{', '.join(fixed)} cannot differ between a task's instances: pass it to partial()")
        refuse_overlap(self.kwargs, mapped_kwargs)
        return MappedOperator.create(self.operator_class, self.kwargs, Product(mapped_kwargs))

    def expand_kwargs(self, kwargs: Any, *, strict: bool = True) -> MappedOperator:
        """One instance for each dict of arguments. Unless `strict`, these may override what `partial` was given."""
        return MappedOperator.create(self.operator_class, self.kwargs, Rows(kwargs), strict=strict)


def refuse_overlap(fixed: Mapping[str, Any], varying: Mapping[str, Any]) -> None:
    if both := sorted((fixed.keys() & varying.keys()) - {"params"}):
        raise TypeError(f"{', '.join(both)} is given to partial() and is also expanded over: keep one of the two")


class MappedOperator(BaseOperator):
    is_mapped = True
    partial_kwargs: dict[str, Any]
    expansion: Expansion
    _operator_class: type[BaseOperator]
    _strict: bool
    # For `@task`: the expansion gives the function's arguments, not the operator's.
    _expands_call: bool

    @classmethod
    def create(
        cls,
        operator_class: type[BaseOperator],
        kwargs: Mapping[str, Any],
        expansion: Expansion,
        *,
        strict: bool = True,
        expands_call: bool = False,
    ) -> MappedOperator:
        _, group = scopes.placement(kwargs.get("dag"), kwargs.get("task_group"))
        refuse_nesting(f"Task {kwargs.get('task_id')!r}", group)
        task = cls(**{name: value for name, value in kwargs.items() if renamed.get(name, name) in _BASE_ARGUMENTS})
        for name in _SHOWN:
            if not isinstance(value := getattr(operator_class, name, None), property | None):
                setattr(task, name, value)
        task._operator_class, task.expansion = operator_class, expansion
        task._strict, task._expands_call = strict, expands_call
        task.partial_kwargs = {name: value for name, value in kwargs.items() if name not in _PLACING}
        task.set_xcomargs_dependencies()
        for producer, _ in expansion.iter_references():
            producer._precede(task)
        if task._dag is not None:
            task._dag._mapped_over.update(expansion.sources())
        return task

    def __setattr__(self, name: str, value: Any) -> None:
        """What is set on the task later, by a policy for example, holds for its instances too."""
        super().__setattr__(name, value)
        if name in _BASE_ARGUMENTS and name not in _PLACING and "partial_kwargs" in self.__dict__:
            self.partial_kwargs[name] = value

    @property
    def operator_class(self) -> type[BaseOperator]:
        return getattr(self, "_operator_class", MappedOperator)

    def may_expand(self, argument: str) -> bool:
        """Whether instances may be given their own value for this argument of the operator."""
        return not self._expands_call and (not isinstance(self.expansion, Product) or argument in self.expansion.value)

    def _templates(self) -> Iterator[Any]:
        return leaves_in([self.partial_kwargs.get(name) for name in self.template_fields])

    def resolve_template_files(self) -> None:
        """Each instance reads its own."""

    def instance_for(self, context: Context) -> BaseOperator:
        fetched: set[int] = set()
        arguments = self.expansion.arguments(context, fetched)
        operator = self.unmap(arguments)
        # The arguments are kept alive, or other objects could take their ids.
        vars(operator).update(_resolved_ids=fetched, _mapped_arguments=arguments)
        return operator

    def unmap(self, arguments: Mapping[str, Any]) -> BaseOperator:
        """The operator for the instance that has these arguments."""
        fixed = self.partial_kwargs["op_kwargs"] if self._expands_call else self.partial_kwargs
        if self._strict:
            refuse_overlap(fixed, arguments)
        kwargs = self.partial_kwargs | ({"op_kwargs": {**fixed, **arguments}} if self._expands_call else {**arguments})
        if "params" in arguments and not self._expands_call:
            kwargs["params"] = {**(fixed.get("params") or {}), **arguments["params"]}
        kwargs |= {"task_id": self.task_id, "dag": self._dag, "task_group": self.task_group}
        operator = self.operator_class.__new__(self.operator_class)
        operator._mapped_from = self
        operator.__init__(**kwargs)  # type: ignore[misc]
        operator.start_date, operator.end_date = self.start_date, self.end_date
        return operator
