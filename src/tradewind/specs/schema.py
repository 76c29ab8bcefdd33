"""The JSON Schema of specs, for editors. It describes what `native` reads, which has the last word."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from tradewind.model.states import TriggerRule
from tradewind.specs import timing, words
from tradewind.specs.patterns import Pattern
from tradewind.specs.values import DATES, DURATIONS

_TYPES = {"bool": "boolean", "int": "integer", "str": "string"}
_TEXT, _FLAG, _MAPPING = {"type": "string"}, {"type": "boolean"}, {"type": "object"}


def _described(schema: Mapping[str, Any], description: str) -> dict[str, Any]:
    return {**schema, "description": description}


def _one_or_more(schema: Any) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "array", "items": schema}]}


def _closed(properties: Mapping[str, Any], *required: str) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _arguments(hints: Mapping[str, str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, hint in hints.items():
        if name in DURATIONS:
            found[name] = _described({"type": ["string", "number", "object", "null"]}, "As in 90s, 5m, 1h30m or PT5M")
        elif name in DATES:
            found[name] = _described({"type": ["string", "object", "null"]}, "As in 2026-01-31 or 2026-01-31T18:30")
        elif name == "trigger_rule":
            found[name] = {"enum": [rule.value for rule in TriggerRule]}
        else:  # An object may be a marker.
            kind = _TYPES.get(hint.removesuffix(" | None"))
            found[name] = {"type": [kind, "object", "null"]} if kind else {}
    return found


def schema_for(patterns: Iterable[Pattern]) -> dict[str, Any]:
    edge = {"anyOf": [_TEXT, _closed({"id": _TEXT, "label": _TEXT}, "id", "label")]}
    node = {
        "id": _TEXT,
        "needs": _described(_one_or_more(edge), "The tasks and groups that come before it"),
        "expand": _described(_MAPPING, "Arguments, each with a list: an instance for each combination"),
        "expand_kwargs": _described({"type": ["array", "object"]}, "An instance for each mapping of arguments"),
    }
    task = _arguments(words.TASK_ARGUMENTS) | node
    task |= {
        "uses": _described(_TEXT, "An operator's dotted path or, beside `call`, a decorator such as task.branch"),
        "call": _described(_TEXT, "A Python function's dotted path"),
        "bash": _described({"type": ["string", "object"]}, "A command"),
        "with": _described(_MAPPING, "The operator's or the function's arguments"),
        "options": _described(_MAPPING, "Beside `call`: the decorator's arguments"),
        "checks": {"anyOf": [_closed({word: {} for word in words.CHECK_WORDS}), {"type": "array"}]},
        "extends": _described(_one_or_more(_TEXT), "Templates to start from"),
        "group": _TEXT,
        "teardown": _described({"type": ["boolean", "string", "array"]}, "True, or its setups"),
        **dict.fromkeys(("setup", "result", "on_failure_fail_dagrun"), _FLAG),
    }
    schedule = _closed({word: {} for word in (*timing.RULE_WORDS, "cron", "assets", "all", "any", "uses", "with")})
    marked = {"type": "object", "minProperties": 1, "propertyNames": {"pattern": r"^(\$|with$|args$)"}}
    group = _closed(_arguments(words.GROUP_ARGUMENTS) | node, "id")
    dag = _arguments(words.DAG_ARGUMENTS) | {
        "$schema": _TEXT,
        "timezone": _described(_TEXT, "An IANA name, such as Europe/Paris"),
        "schedule": {"anyOf": [{"type": ["string", "array", "null"]}, schedule, marked]},
        "deadline": _one_or_more({"anyOf": [_closed({word: {} for word in timing.DEADLINE_WORDS}), marked]}),
        "default_args": {"type": "object", "properties": _arguments(words.TASK_ARGUMENTS)},
        "templates": {"type": "object", "additionalProperties": {"$ref": "#/$defs/task"}},
        "groups": {"type": "array", "items": group},
        "tasks": {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/task"}},
    }
    definitions, jobs = {"task": _closed(task)}, dict[str, list[Any]]()
    for index, pattern in enumerate(patterns):
        own = msgspec.json.encode(pattern.schema, enc_hook=_unwrapped).decode()
        inputs = msgspec.json.decode(re.sub(r'"\$ref":"#/', f'"$ref":"#/$defs/pattern_{index}/', own))
        inputs["properties"] |= {"pattern": {"const": pattern.name}, "$schema": _TEXT}
        definitions[f"pattern_{index}"] = inputs | {"additionalProperties": False}
        jobs.setdefault(pattern.name, []).append({"$ref": f"#/$defs/pattern_{index}"})
    cases = [{"if": {"properties": {"pattern": {"const": name}}}, "then": {"anyOf": jobs[name]}} for name in jobs]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A Tradewind job",
        "if": {"required": ["pattern"]},
        "then": {"allOf": [{"properties": {"pattern": {"enum": sorted(jobs)}}}, *cases]},
        "else": _closed(dag, "tasks"),
        "$defs": definitions,
    }


def _unwrapped(value: Any) -> Any:
    return dict(value) if isinstance(value, dict) else list(value)
