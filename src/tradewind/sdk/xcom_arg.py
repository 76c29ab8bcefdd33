"""XComArg: stands for a task's output while the DAG is built, and fetches it when a later task runs."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, overload

from tradewind.model.dag import RETURN_KEY, CombinedLength, Length, OutputLength
from tradewind.model.requests import XComKey
from tradewind.sdk import scopes, xcom
from tradewind.sdk.exceptions import XComNotFound
from tradewind.sdk.nodes import Wirable, Wirables
from tradewind.sdk.setup_teardown import SetupTeardownScope
from tradewind.sdk.templates import Resolvable
from tradewind.sdk.unset import NOTSET

if TYPE_CHECKING:
    from tradewind.sdk.context import Context
    from tradewind.sdk.operator import BaseOperator


class XComArg(Resolvable, Wirable):
    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return object.__new__(PlainXComArg if cls is XComArg else cls)

    def length(self) -> Length:
        """How the control world counts the items, when something is mapped over this."""
        raise NotImplementedError

    def count(self, lengths: Mapping[str, int]) -> int:
        """The number of items, given that of each task's output."""
        raise NotImplementedError

    def item(self, position: int, context: Context) -> Any:
        """One item, fetched without the others."""
        raise NotImplementedError

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [task for task, _ in self.iter_references()]

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        return self.roots

    def map(self, f: Callable[[Any], Any]) -> XComArg:
        return MapXComArg(self, f)

    def zip(self, *others: XComArg, fillvalue: Any = NOTSET) -> XComArg:
        return ZipXComArg([self, *others], fillvalue)

    def concat(self, *others: XComArg) -> XComArg:
        return ConcatXComArg([self, *others])

    def __iter__(self) -> NoReturn:
        raise TypeError(
            "A task's output does not exist yet while the DAG is built, so it cannot be iterated or unpacked: "
            "use expand(), or return a dict and take output['key']"
        )


class PlainXComArg(XComArg):
    def __init__(self, operator: BaseOperator, key: str = RETURN_KEY) -> None:
        self.operator = operator
        self.key = key

    def __getitem__(self, key: str) -> PlainXComArg:
        if not isinstance(key, str):
            raise ValueError(f"A task's output is looked up by the name of an XCom, not by {key!r}")
        return PlainXComArg(self.operator, key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PlainXComArg) and (self.operator, self.key) == (other.operator, other.key)

    def __hash__(self) -> int:
        return hash((self.operator.task_id, self.key))

    def __repr__(self) -> str:
        return f"XComArg({self.operator!r}{'' if self.key == RETURN_KEY else f', {self.key!r}'})"

    def __str__(self) -> str:
        """A template, so that an output can be put in an f-string for a templated field."""
        task = self.operator
        in_same_group = bool(scopes.groups) and task.get_closest_mapped_task_group() in scopes.groups
        index = ", map_indexes=task_instance.map_index" if in_same_group else ""
        pull = f"task_ids={task.task_id!r}{index}, dag_id={task.dag_id!r}, key={self.key!r}"
        return f"{{{{ task_instance.xcom_pull({pull}) }}}}"

    def iter_references(self) -> Iterable[tuple[BaseOperator, str]]:
        return ((self.operator, self.key),)

    def _of(self, context: Context) -> XComKey:
        ti = context["ti"]
        return XComKey(ti.dag_id, ti.run_id, self.operator.task_id, self.key)

    def resolve(self, context: Context) -> Any:
        producer, map_index = self.operator, -1
        if producer.get_needs_expansion():
            group, ti = producer.get_closest_mapped_task_group(), context["ti"]
            if group is None or group is not ti.task.get_closest_mapped_task_group():
                return xcom.LazyXComSequence(self._of(context))
            map_index = ti.map_index
        value = xcom.read(self._of(context), map_index)
        if value is not NOTSET:
            return value
        if self.key == RETURN_KEY or producer.multiple_outputs:
            return None
        raise XComNotFound(
            f"Task {producer.task_id!r} pushed no XCom {self.key!r}. If that is a key of the dict that it returns, "
            "give it multiple_outputs=True"
        )

    def length(self) -> Length:
        if self.key != RETURN_KEY:
            raise ValueError(
                f"Cannot map over the XCom {self.key!r} of {self.operator.task_id!r}: only a task's whole result can "
                "be mapped over, so return the list from a task of its own"
            )
        return OutputLength(self.operator.task_id)

    def count(self, lengths: Mapping[str, int]) -> int:
        return lengths[self.operator.task_id]

    def item(self, position: int, context: Context) -> Any:
        if self.operator.get_needs_expansion():
            return xcom.LazyXComSequence(self._of(context))[position]
        return xcom.read_item(self._of(context), position)

    @property
    def is_setup(self) -> bool:
        return self.operator.is_setup

    @property
    def is_teardown(self) -> bool:
        return self.operator.is_teardown

    def as_setup(self) -> Self:
        self.operator.as_setup()
        return self

    def as_teardown(self, *, setups: Wirables = (), on_failure_fail_dagrun: bool | None = None) -> Self:
        self.operator.as_teardown(setups=setups, on_failure_fail_dagrun=on_failure_fail_dagrun)
        return self

    def __enter__(self) -> SetupTeardownScope:
        return SetupTeardownScope(self).open()

    def __exit__(self, *exception: object) -> None:
        scopes.setups[-1].close()


class _Derived(XComArg):
    def __init__(self, parts: Sequence[XComArg]) -> None:
        for part in parts:
            if not isinstance(part, XComArg):
                raise TypeError(f"zip and concat take tasks' outputs, not {part!r}: return it from a task")
            part.length()
        self.parts = parts

    def iter_references(self) -> Iterator[tuple[BaseOperator, str]]:
        for part in self.parts:
            yield from part.iter_references()

    def _wholes(self, context: Context) -> list[Any]:
        wholes = [part.resolve(context) for part in self.parts]
        for part, whole in zip(self.parts, wholes, strict=True):
            if not isinstance(whole, Sequence | dict):
                raise ValueError(
                    f"map, zip and concat need a list or a dict, but {part!r} gave a {type(whole).__name__}"
                )
        return wholes

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.parts))})"


class MapXComArg(_Derived):
    def __init__(self, source: XComArg, function: Callable[[Any], Any]) -> None:
        if hasattr(function, "operator_class"):
            raise ValueError("map() takes a plain function, not a task: use expand() to run a task for each item")
        super().__init__([source])
        self.function = function

    def length(self) -> Length:
        return self.parts[0].length()

    def count(self, lengths: Mapping[str, int]) -> int:
        return self.parts[0].count(lengths)

    def item(self, position: int, context: Context) -> Any:
        return self.function(self.parts[0].item(position, context))

    def resolve(self, context: Context) -> Any:
        (whole,) = self._wholes(context)
        return _Mapped(list(whole.items()) if isinstance(whole, dict) else whole, self.function)


class _Mapped(Sequence[Any]):
    def __init__(self, values: Sequence[Any], function: Callable[[Any], Any]) -> None:
        self._values, self._function = values, function

    def __len__(self) -> int:
        return len(self._values)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        found = self._values[index]
        return list(map(self._function, found)) if isinstance(index, slice) else self._function(found)

    def __repr__(self) -> str:
        return f"map({self._values!r})"


class ZipXComArg(_Derived):
    def __init__(self, parts: Sequence[XComArg], fillvalue: Any) -> None:
        super().__init__(parts)
        self.fillvalue = fillvalue

    def length(self) -> Length:
        return CombinedLength("min" if self.fillvalue is NOTSET else "max", tuple(p.length() for p in self.parts))

    def count(self, lengths: Mapping[str, int]) -> int:
        return (min if self.fillvalue is NOTSET else max)(part.count(lengths) for part in self.parts)

    def item(self, position: int, context: Context) -> Any:
        lengths = context["ti"].lengths
        return tuple(p.item(position, context) if position < p.count(lengths) else self.fillvalue for p in self.parts)

    def resolve(self, context: Context) -> Any:
        if self.fillvalue is NOTSET:
            return list(zip(*self._wholes(context), strict=False))
        return list(itertools.zip_longest(*self._wholes(context), fillvalue=self.fillvalue))


class ConcatXComArg(_Derived):
    def length(self) -> Length:
        return CombinedLength("sum", tuple(part.length() for part in self.parts))

    def count(self, lengths: Mapping[str, int]) -> int:
        return sum(part.count(lengths) for part in self.parts)

    def item(self, position: int, context: Context) -> Any:
        for part in self.parts[:-1]:
            if position < (count := part.count(context["ti"].lengths)):
                return part.item(position, context)
            position -= count
        return self.parts[-1].item(position, context)

    def resolve(self, context: Context) -> Any:
        return list(itertools.chain(*self._wholes(context)))
