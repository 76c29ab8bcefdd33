"""The JSON Schemas of the OpenAPI document, under names that last."""

from collections.abc import Iterable
from typing import Any, get_args

import msgspec
from msgspec import UNSET, UnsetType, inspect

Json = dict[str, Any]
_REF = "#/components/schemas/"


class Schemas:
    def __init__(self) -> None:
        self._asked: list[tuple[Any, bool, Json]] = []

    def of(self, kind: Any, *, sent: bool = False, default: Any = None) -> Json:
        """The schema of what a caller sends or gets. It is filled in by `resolve`, once all names are known."""
        self._asked.append((kind, sent, {} if default in (None, ...) else {"default": default}))
        return self._asked[-1][2]

    def resolve(self) -> Json:
        kinds = [kind for kind, _, _ in self._asked]
        schemas, components = msgspec.json.schema_components(kinds, schema_hook=lambda _: {}, ref_template="{name}")
        types = inspect.multi_type_info(kinds)
        sent = _named([each for each, (_, is_sent, _) in zip(types, self._asked, strict=True) if is_sent], {})
        names: dict[str, str] = {}
        for cls, described in _named(types, {}).items():
            # Of classes that share a name the first keeps it, so that adding one renames no other.
            key = full if (full := f"{cls.__module__}.{cls.__qualname__}") in components else cls.__name__
            if key not in components:  # An instance of a generic class is named after its arguments.
                continue
            module = cls.__module__.rpartition(".")[2].title().replace("_", "")
            names[key] = next(name for name in (cls.__name__, module + cls.__name__, key) if name not in names.values())
            if isinstance(described, inspect.StructType) and cls not in sent:
                _require_what_is_always_written(components[key], described)
        for schema, (_, _, target) in zip(schemas, self._asked, strict=True):
            target.update(_renamed(schema, names))
        return dict(sorted((names.get(key, key), _renamed(schema, names)) for key, schema in components.items()))


def _named(types: Iterable[Any], found: dict[Any, inspect.Type]) -> dict[Any, inspect.Type]:
    for each in types:
        if isinstance(each, tuple):
            _named(each, found)
        elif isinstance(each, inspect.Type | inspect.Field) and getattr(each, "cls", None) not in found:
            if hasattr(each, "cls") and not isinstance(each, inspect.CustomType):
                found[each.cls] = each  # type: ignore[assignment]
            _named(msgspec.structs.astuple(each), found)
    return found


def _require_what_is_always_written(schema: Json, struct: inspect.StructType) -> None:
    if not (struct.array_like or struct.cls.__struct_config__.omit_defaults):
        fields = msgspec.structs.fields(struct.cls)
        unset = {each.encode_name for each in fields if each.default is UNSET or UnsetType in get_args(each.type)}
        schema["required"] = [name for name in schema["properties"] if name not in unset]
        for each in schema["properties"].values():
            each.pop("default", None)


def _renamed(node: Any, names: dict[str, str]) -> Any:
    if isinstance(node, list):
        return [_renamed(each, names) for each in node]
    if not isinstance(node, dict):
        return node
    node = {key: _renamed(value, names) for key, value in node.items()}
    if isinstance(node.get("$ref"), str):
        node["$ref"] = _REF + names.get(node["$ref"], node["$ref"])
    if node.keys() == {"propertyName", "mapping"}:
        node["mapping"] = {tag: _REF + names.get(key, key) for tag, key in node["mapping"].items()}
    return node
