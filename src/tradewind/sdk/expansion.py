"""What a task or group is expanded over, and which arguments each map index gets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tradewind.model.dag import CombinedLength, FixedLength, Length
from tradewind.sdk.templates import Resolvable, leaves_in
from tradewind.sdk.unset import NOTSET
from tradewind.sdk.xcom_arg import XComArg

if TYPE_CHECKING:
    from tradewind.sdk.context import Context
    from tradewind.sdk.operator import BaseOperator

Source = XComArg | Sequence[Any]


class Expansion:
    _sources: Sequence[Source]

    def length(self) -> Length:
        parts = tuple(s.length() if isinstance(s, XComArg) else FixedLength(len(s)) for s in self._sources)
        return parts[0] if len(parts) == 1 else CombinedLength("product", parts)

    def sources(self) -> Iterator[str]:
        """The tasks whose output decides the number of instances."""
        for source in self._sources:
            if isinstance(source, XComArg):
                yield from (task.task_id for task, _ in source.iter_references())

    def iter_references(self) -> Iterator[tuple[BaseOperator, str]]:
        for leaf in leaves_in(self._sources):
            if not isinstance(leaf, str):
                yield from leaf.iter_references()

    def arguments(self, context: Context, fetched: set[int]) -> dict[str, Any]:
        """The running instance's arguments. The `id`s of those that came from XComs are added to `fetched`."""
        raise NotImplementedError


class Product(Expansion):
    """`expand(a=..., b=...)`: every combination, the last argument varying fastest."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        if not arguments:
            raise TypeError("expand() needs at least one argument to expand over")
        self.value = arguments
        self._sources = [_source(name, value) for name, value in arguments.items()]

    def arguments(self, context: Context, fetched: set[int]) -> dict[str, Any]:
        ti = context["ti"]
        rest, positions = ti.map_index, []
        for source in reversed(self._sources[1:]):
            rest, position = divmod(rest, source.count(ti.lengths) if isinstance(source, XComArg) else len(source))
            positions.append(position)
        positions.append(rest)
        found = {}
        for name, source, position in zip(self.value, self._sources, reversed(positions), strict=True):
            if isinstance(source, XComArg):
                found[name] = value = source.item(position, context)
                fetched.add(id(value))
            else:
                found[name] = _resolved(source[position], context, fetched)
        return found


class Rows(Expansion):
    """`expand_kwargs([{...}, {...}])`: one instance for each dict."""

    def __init__(self, rows: Any) -> None:
        if isinstance(rows, XComArg):
            rows.length()
        elif not isinstance(rows, Sequence) or not all(isinstance(row, Mapping | XComArg) for row in rows):
            raise TypeError(
                f"expand_kwargs() takes a list of dicts, or a task's output, not this {type(rows).__name__}"
            )
        self.value = rows
        self._sources = [rows]

    def arguments(self, context: Context, fetched: set[int]) -> dict[str, Any]:
        index = context["ti"].map_index
        if isinstance(self.value, XComArg):
            row = self.value.item(index, context)
        elif isinstance(row := self.value[index], XComArg):
            row = row.resolve(context)
        else:
            return {name: _resolved(value, context, fetched) for name, value in row.items()}
        if not isinstance(row, Mapping):
            raise ValueError(f"expand_kwargs() needs a list of dicts, but item {index} is a {type(row).__name__}")
        fetched.update(map(id, row.values()))
        return dict(row)


def _source(name: str, value: Any) -> Source:
    if isinstance(value, XComArg):
        value.length()
        return value
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return value
    raise ValueError(
        f"expand() takes a list, a dict or a task's output, but {name} is of type {type(value).__name__}: "
        "pass what does not vary to partial()"
    )


def _resolved(value: Any, context: Context, fetched: set[int]) -> Any:
    """A literal item, with the outputs of tasks in it fetched."""
    if isinstance(value, Resolvable):
        value = value.resolve(context)
        fetched.add(id(value))
    elif type(value) is dict:
        return {key: _resolved(item, context, fetched) for key, item in value.items()}
    elif type(value) in (list, tuple):
        return type(value)(_resolved(item, context, fetched) for item in value)
    return value


class MappedArgument(Resolvable):
    """Stands, in the function of a mapped task group, for one argument of the running instance."""

    def __init__(self, expansion: Expansion, name: str, default: Any) -> None:
        self._expansion, self._name, self._default = expansion, name, default

    def iter_references(self) -> Iterable[tuple[BaseOperator, str]]:
        return self._expansion.iter_references()

    def resolve(self, context: Context) -> Any:
        ti = context["ti"]
        if ti.group_arguments is None:
            ti.group_arguments = self._expansion.arguments(context, set())
        if self._name not in ti.group_arguments and self._default is NOTSET:
            raise KeyError(f"Item {ti.map_index} of the group's expand_kwargs() lacks {self._name!r}")
        return ti.group_arguments.get(self._name, self._default)

    def __repr__(self) -> str:
        return f"MappedArgument({self._name!r})"
