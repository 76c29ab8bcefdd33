"""Tradewind's own dialect: a document, with its pattern and its folders' defaults, as the model."""

import contextlib
import difflib
import os
import re
import zoneinfo
from typing import Any

from msgspec.structs import replace

from tradewind.config import spec_files
from tradewind.specs import checking, patterns, timing
from tradewind.specs.build import build
from tradewind.specs.documents import Map, only_document
from tradewind.specs.files import SpecFile
from tradewind.specs.graph import GraphReader
from tradewind.specs.model import DagSpec
from tradewind.specs.problems import Place, Problems, SpecError, shown, suggest
from tradewind.specs.values import TooLarge, Values, items, text
from tradewind.specs.words import (
    DAG_ARGUMENTS,
    DAG_WORDS,
    ELSEWHERE,
    TASK_ARGUMENTS,
    check_keys,
    check_types,
    merged,
)

SCHEMA = "tradewind/v1"


def read(file: SpecFile) -> list[DagSpec]:
    values = Values(file)
    with contextlib.suppress(TooLarge):
        spec = _Reader(values).dag(expanded(values))
        if values.problems and spec.dag_id:
            _add_later_problems(spec, values.problems)
    values.problems.check()
    return [spec]


def _add_later_problems(spec: DagSpec, problems: Problems) -> None:
    """What building would find in the parts that could be read, so that the author is told all at once."""
    when = {name: value for name, value in spec.arguments.items() if name in ("schedule", "timezone")}
    with problems:
        checking.serialize(build(replace(spec, arguments=when, nodes=[])))
    with problems:
        build(spec)


def expanded(values: Values) -> Map:
    """The spec as it would be written without a pattern or defaults."""
    file = values.file
    document = patterns.applied(only_document(file.text, file.path), values)
    if "dag_id" not in document and spec_files.is_named_as_spec(file.path):
        document.put("dag_id", os.path.basename(file.path).rsplit(".", 2)[0], Place(file.path))
    if isinstance(document.get("dag_id"), str):
        file.dag_ids = [str(document["dag_id"])]
    whole = Map(document.at)
    for each in file.defaults():
        defaults = only_document(each.text, each.path)
        for key in defaults.keys() & {"dag_id", "tasks", "groups", "pattern"}:
            raise SpecError(f"Defaults cannot hold `{key}`", defaults.key_places[key], "Move it to a spec or a pattern")
        whole = merged(whole, defaults)
    return merged(whole, document)


class _Reader:
    def __init__(self, values: Values) -> None:
        self._values, self._problems = values, values.problems

    def dag(self, whole: Map) -> DagSpec:
        values, problems, places = self._values, self._problems, whole.places
        check_keys(self._problems, whole, "a spec", DAG_WORDS, DAG_ARGUMENTS, ELSEWHERE, TASK_ARGUMENTS, "default_args")
        if str(whole.get("$schema")).startswith("tradewind/") and whole["$schema"] != SCHEMA:
            problems.add(f"There is no schema {shown(whole['$schema'])}", places["$schema"], f"Write {SCHEMA}")
        spec = DagSpec(dag_id="", at=whole.at, file=values.file.path, places=dict(places))
        with problems:
            if "dag_id" not in whole:
                raise SpecError("The spec has no dag_id", whole.at, "Add one, or name the file ID.dag.yaml")
            spec.dag_id = text(whole["dag_id"], places["dag_id"], "dag_id")
        if whole.get("timezone") is not None:
            with problems:
                values.zone = _zone(text(whole["timezone"], places["timezone"], "timezone"), places["timezone"])
                spec.arguments["timezone"] = values.zone.key
        for name in (name for name in whole if name in DAG_ARGUMENTS and name != "dag_id"):
            with problems:
                spec.arguments[f"{name}"] = self._dag_argument(name, whole[name], places[name])
        spec.nodes = GraphReader(values).nodes(whole)
        return spec

    def _dag_argument(self, name: str, value: Any, at: Place) -> Any:
        if name in ("schedule", "deadline"):
            return getattr(timing, name)(self._values, value, at)
        if name == "tags":
            return [text(*each, "A tag") for each in items(value, at)]
        if name == "template_searchpath":
            folders = [(text(*each, "A folder"), os.path.dirname(each[1].file)) for each in items(value, at)]
            return [os.path.normpath(os.path.join(start, folder)) for folder, start in folders]
        if name == "default_args" and isinstance(value, Map):
            check_types(self._problems, value, TASK_ARGUMENTS)
            for key in value.keys() - TASK_ARGUMENTS:  # Others may be for particular operators.
                for close in difflib.get_close_matches(str(key)[:100], TASK_ARGUMENTS, 1, 0.85):
                    self._problems.add(f"No task takes {shown(key)}", value.key_places[key], f"Did you mean {close!r}?")
        return self._values.argument(name, value, at)


def _zone(name: str, at: Place) -> zoneinfo.ZoneInfo:
    try:
        return zoneinfo.ZoneInfo("UTC" if name == "utc" else name)
    except (KeyError, ValueError, OSError):
        city = f"/{re.sub(' ', '_', name).lower()}"
        zones = zoneinfo.available_timezones()
        close = next((zone for zone in sorted(zones) if zone.lower().endswith(city)), name)
        hint = suggest(close, zones, "Write an IANA name, such as Europe/Paris")
        raise SpecError(f"There is no time zone {shown(name)}", at, hint) from None
