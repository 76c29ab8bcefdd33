"""Putting a job's inputs into a pattern that is written in YAML or JSON."""

import os
import re
from collections.abc import Iterator
from typing import Any

from tradewind.specs.documents import Map, Seq, layered
from tradewind.specs.problems import Place, SpecError, shown, suggest
from tradewind.specs.values import Filled, Values, items, marker_of, text

# In each copy of a `for_each` task, the id that stands for them all. With no items, a task of this and no id remains.
FAMILY = "$copy_of"
_PLACEHOLDER = re.compile(r"<< ?([A-Za-z_][\w-]*(?:\.[\w-]+)*) ?>>")
_LEFT_OUT = object()


class Filler:
    """Puts inputs in place of `<<name>>`."""

    def __init__(self, scope: Map, values: Values) -> None:
        self._scope, self._values = scope, values
        # The input that `item` is one of.
        self._source = "item"

    def fill(self, value: Any, at: Place) -> tuple[Any, Place]:
        self._values.count(at)
        if isinstance(value, str):
            return self._text(value, at) if "<<" in value else (value, at)
        if isinstance(value, Seq):
            found = Seq(value.at)
            for item, place in items(value, at):
                is_repeated = isinstance(item, Map) and "for_each" in item
                for each in self._copies(item) if is_repeated else [self.fill(item, place)]:
                    if each[0] is not _LEFT_OUT:
                        found.put(*each)
            return found, at
        if isinstance(value, Map):
            filled = Map(value.at)
            for key in value:
                item, place = self.fill(value[key], value.places[key])
                name = self.fill(key, value.key_places[key])[0]
                if item is not _LEFT_OUT:
                    filled.put(key if name is key else text(name, place, "A key"), item, place, value.key_places[key])
            return filled if filled or not marker_of(value) else _LEFT_OUT, at
        return value, at

    def _copies(self, task: Map) -> Iterator[tuple[Map, Place]]:
        over, at = self.fill(task["for_each"], task.places["for_each"])
        if not isinstance(over, Seq) and over not in (None, _LEFT_OUT):
            raise SpecError(f"for_each takes a list, not {shown(over)}", at, "Declare the input with `type: array`")
        written = text(task.get("id"), task.places.get("id", task.at), "The id of a for_each task")
        stem = re.split(r"<< ?item\b", written)[0]
        family = str(self.fill(stem.rstrip("_-") if stem != written else stem, task.at)[0])
        rest, scope = Map(task.at), layered(task.at, self._scope)
        for key in task:
            if key != "for_each":
                rest.take(task, key)
        inner = Filler(scope, self._values)
        if named := _PLACEHOLDER.fullmatch(str(task["for_each"])):
            inner._source = named[1]
        for index, (item, place) in enumerate(items(over, at) if isinstance(over, Seq) else ()):
            scope.put("item", item, place)
            copy = inner.fill(rest, task.at)[0]
            copy.put("id", f"{family}_{index}" if stem == written else copy.get("id"), task.places["id"])
            copy.put(FAMILY, family, task.at)
            yield copy, task.at
        if not (isinstance(over, Seq) and over):
            empty = Map(task.at)
            for key in task.keys() & {"needs", "group"}:
                kept = Seq(task.at)
                for each, place in items(task[key], task.places[key]):
                    if not re.search(r"<< ?item\b", str(each)):
                        kept.put(*self.fill(each, place))
                empty.put(key, kept if key == "needs" else next(iter(kept), None), task.places[key])
            empty.put(FAMILY, family, task.at)
            yield empty, task.at

    def _text(self, written: str, at: Place) -> tuple[Any, Place]:
        if whole := _PLACEHOLDER.fullmatch(written):
            value, place = self._input(whole[1], at)
            return self._marked(value, self._named(whole[1]), place), place
        parts: list[tuple[str, str | None, Place]] = []
        for index, piece in enumerate(_PLACEHOLDER.split(written)):
            if index % 2 == 0:
                parts += [(piece, None, at)] * bool(piece)
                continue
            value, place = self._input(piece, at)
            if isinstance(value, dict | list) or value is None or value is _LEFT_OUT:
                message = (
                    f"The input {piece} is {shown(None if value is _LEFT_OUT else value)}, so it cannot be in text"
                )
                raise SpecError(f"{message} at {at}", place, "Give it text or a number")
            self._values.count(at, 1 + len(str(value)) // 100)
            parts.append((str(value).lower() if isinstance(value, bool) else str(value), self._named(piece), place))
        return _filled(parts), at

    def _named(self, path: str) -> str:
        return self._source + path[4:] if path.partition(".")[0] == "item" else path

    def _input(self, path: str, at: Place) -> tuple[Any, Place]:
        value: Any = self._scope
        place = at
        for step in path.split("."):
            if isinstance(value, Seq) and step.isdecimal() and len(step) < 9 and int(step) < len(value):
                value, place = value[int(step)], value.places[int(step)]
            elif isinstance(value, Map) and step in value:
                value, place = value[step], value.places[step]
            elif value is self._scope:
                hint = suggest(step, self._scope, "Declare it under `inputs`")
                raise SpecError(f"The pattern has no input {step!r}", at, hint)
            elif value is not _LEFT_OUT:
                hint = f"Add it, or give it a `default` in {os.path.basename(at.file)}"
                raise SpecError(f"This has no {step!r}, which the pattern uses as <<{path}>>", place, hint)
        return value, place

    def _marked(self, value: Any, name: str, at: Place) -> Any:
        """A copy in which each text knows that it is an input's. What the job marks as a template is the job's own."""
        self._values.count(at)
        if isinstance(value, str):
            return value if isinstance(value, Filled) else _filled([(value, name, at)])
        if isinstance(value, Seq):
            found = Seq(value.at)
            for item, place in items(value, at):
                found.put(self._marked(item, name, place), place)
            return found
        if isinstance(value, Map):
            copy = Map(value.at)
            for key in (key for key in value if value[key] is not _LEFT_OUT):
                copy.put(
                    key, self._marked(value[key], name, value.places[key]), value.places[key], value.key_places[key]
                )
            return copy
        return value


def _filled(parts: list[tuple[str, str | None, Place]]) -> Filled:
    filled = Filled("".join(part for part, _, _ in parts))
    filled.parts = parts
    return filled


def with_defaults(value: Any, schema: Any) -> Any:
    """A default of null leaves out the key or item that is nothing but this input."""
    if isinstance(value, float) and isinstance(schema, dict) and schema.get("type") == "integer" and value.is_integer():
        return int(value)
    if isinstance(value, Seq) and isinstance(schema, dict):
        found = Seq(value.at)
        for item, at in items(value, value.at):
            found.put(with_defaults(item, schema.get("items")), at)
        return found
    if not (isinstance(value, Map) and isinstance(schema, dict) and isinstance(schema.get("properties"), dict)):
        return value
    whole = layered(value.at, value)
    for key, inner in schema["properties"].items():
        if key not in whole and isinstance(inner, Map) and "default" in inner:
            whole.put(key, _LEFT_OUT if inner["default"] is None else inner["default"], inner.places["default"])
        if key in whole:
            whole[key] = with_defaults(whole[key], inner)
    return whole
