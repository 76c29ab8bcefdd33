"""Airflow 3.4's YAML DAGs."""

import contextlib
import inspect
import os
import re
from collections.abc import Collection
from datetime import date, datetime, time
from typing import Any

from tradewind.specs import native
from tradewind.specs.build import imported
from tradewind.specs.documents import Map, Seq, Tagged, layered, read_documents
from tradewind.specs.files import SpecFile
from tradewind.specs.model import Call, DagSpec, Import, Need, Output, TaskSpec, Template, Text
from tradewind.specs.problems import Place, Problem, Problems, SpecError, shown, suggest
from tradewind.specs.values import TooLarge, Values, duration, entries, items, mapping_in, python_name, text
from tradewind.specs.words import DAG_ARGUMENTS, TASK_ARGUMENTS

SCHEMA = "https://airflow.apache.org/schemas/dag/2026-10-30.json"
_MARKERS = {"$t": "$t", "$template": "$t", "$x": "$x", "$xcom": "$x", "$f": "$f", "$file": "$f", "$const": "$const"}
_DAG_WORDS = ("$schema", "dag_id", "schedule", "templates", "tasks", "auto_register")
_TASK_WORDS = ("id", "needs", "extends", "uses", "with", "run")
_PLACING = ("task_id", "dag", "task_group")
# What Tradewind's own format has and this one lacks.
_LACKED = re.compile(
    r"on_\w+_callback|default_args|inlets|outlets|timezone|(task_)?groups?|expand\w*|call|bash|checks|deadline"
)
_SWITCH = f"Tradewind's own format has it: write `$schema: {native.SCHEMA}`"


def read(file: SpecFile) -> list[DagSpec]:
    values = Values(file)
    specs: dict[str, DagSpec] = {}
    with contextlib.suppress(TooLarge):
        for document in read_documents(file.text, file.path, "1.1"):
            with values.problems:
                spec = _Reader(values).dag(entries(document, getattr(document, "at", Place(file.path)), "a document"))
                if specs.setdefault(spec.dag_id, spec) is not spec:
                    raise SpecError(f"The file has two DAGs called {spec.dag_id!r}", spec.at, "Rename one")
    values.problems.check()
    return list(specs.values())


class _Reader:
    def __init__(self, values: Values) -> None:
        self._values, self._problems = values, values.problems
        self._warnings: list[str] = []

    def dag(self, given: Map) -> DagSpec:
        places = given.places
        if "dag_id" not in given:
            raise SpecError("The document has no dag_id", given.at, "Add one")
        spec = DagSpec(dag_id=text(given["dag_id"], places["dag_id"], "dag_id"), at=given.at, places=dict(places))
        self._values.file.dag_ids.append(spec.dag_id)
        if given.get("$schema") != SCHEMA:
            self._problems.add(
                "This is not a known schema", places.get("$schema", given.at), f"Write $schema: {SCHEMA}"
            )
        spec.arguments = self._settings(given, "a DAG", _DAG_WORDS, DAG_ARGUMENTS)
        with self._problems:
            spec.arguments["schedule"] = self._schedule(given.get("schedule"), places.get("schedule", given.at))
        templates = entries(given.get("templates"), places.get("templates", given.at), "templates")
        tasks: dict[str, TaskSpec] = {}
        for task, at in _listed(given, "tasks"):
            with self._problems:
                node = self._task(self._extended(entries(task, at, "a task"), templates, ()))
                if tasks.setdefault(node.id, node) is not node:
                    raise SpecError(f"The id {node.id!r} is already on line {tasks[node.id].at.line}", at, "Rename one")
        spec.nodes, spec.warnings = list(tasks.values()), self._warnings
        return spec

    def _settings(
        self, given: Map, what: str, words: tuple[str, ...], known: dict[str, str], operators: Collection[str] = ()
    ) -> dict[str, Any]:
        """The arguments of DAG or BaseOperator, which hold no markers."""
        found = {}
        for name in (name for name in given if name not in words):
            with self._problems:
                if _LACKED.fullmatch(name):
                    raise SpecError(f"Airflow's format has no `{name}`", given.key_places[name], _SWITCH)
                if name not in known:
                    advice = (
                        "Move it under `with`" if name in operators else suggest(name, [*words, *known], "Remove it")
                    )
                    raise SpecError(f"{shown(name)} means nothing in {what}", given.key_places[name], advice)
                at = given.places[name]
                found[name] = _typed(self._plain(given[name], at), known[name], at)
        return found

    def _schedule(self, value: Any, at: Place) -> Any:
        if value is None or isinstance(value, str):
            return value
        if not isinstance(value, Map):
            raise SpecError(
                f"{shown(value)} is not a schedule", at, f"Write a cron or, for assets, `$schema: {native.SCHEMA}`"
            )
        entries(value, at, "a timetable", ("uses", "with"))
        kind = python_name(value.get("uses"), value.places.get("uses", at))
        given, hints = mapping_in(value, "with"), _annotations(imported(kind))
        arguments = {name: _typed(self._plain(each, at), hints.get(name, ""), at) for name, each in given.items()}
        if "expression" in arguments and "cron" in hints:  # The SDK's own timetables call it that.
            arguments["cron"] = arguments.pop("expression")
        return Call(kind, (), arguments)

    def _extended(self, task: Map, templates: Map, through: tuple[str, ...]) -> Map:
        """Later values win, except that `with` and `run` are merged by key."""
        layers = []
        for name in self._values.templates_of(task, templates, through):
            layers.append(self._extended(mapping_in(templates, name), templates, (*through, name)))
        whole = Map(task.at)
        for layer in [*layers, task]:
            for key, value in layer.items():
                under = whole.get(key)
                whole.take(layer, key)
                if key in ("with", "run") and isinstance(value, Map) and isinstance(under, Map):
                    whole[key] = layered(value.at, under, value)
        return whole

    def _task(self, given: Map) -> TaskSpec:
        at, places = given.at, given.places
        if "id" not in given:
            raise SpecError("The task has no id", at, "Add `id: name`")
        name, stated = text(given["id"], places["id"], "An id"), mapping_in(given, "with")
        node = TaskSpec(id=name, name=name, at=at, operator=Import("tradewind.EmptyOperator", at))
        node.needs = [Need(text(need, place, "What a task needs"), place) for need, place in _listed(given, "needs")]
        if given.get("uses") is not None:
            node.operator = python_name(given["uses"], places["uses"])
        hints = _annotations(imported(node.operator))
        node.arguments = self._settings(given, "a task", _TASK_WORDS, TASK_ARGUMENTS, hints.keys() - _PLACING)
        node.places = given.key_places | stated.key_places
        if given.get("run") is not None:
            if given.get("uses") or stated:
                raise SpecError("`run` takes neither `uses` nor `with`", places["run"], "Remove one or the other")
            inputs = mapping_in(given, "run")
            node.operator, node.function = Import("tradewind.task.stub", at), Import(f"{__package__}.calls._stub", at)
            node.function_arguments = {key: self._value(inputs[key], inputs.places[key]) for key in inputs}
            self._warn("This task will fail: its handler is in another language", places["run"], "Give it `uses`")
            return node
        for key, value in stated.items():
            with self._problems:
                if key in TASK_ARGUMENTS or key in _PLACING:
                    raise SpecError(f"{key} is not for the operator", stated.key_places[key], "Move it out of `with`")
                typed = _typed(value, hints.get(key, ""), stated.places[key])
                node.arguments[key] = self._value(typed, stated.places[key])
        return node

    def _value(self, value: Any, at: Place) -> Any:
        if isinstance(value, str):
            if "{{" in value or "{%" in value:
                self._warn("This Jinja is not rendered", at, 'Write {$t: "..."}, or {$const: "..."} if that is meant')
            return Text(value)
        if isinstance(value, Seq):
            return [self._value(*each) for each in items(value, at)]
        if not isinstance(value, Map):
            return self._plain(value, at)
        self._values.count(at, len(value))
        if not (marker := _marker(value)):
            return {key: self._value(each, value.places[key]) for key, each in value.items()}
        ((key, marked),) = value.items()
        at = value.places[key]
        if marker == "$const":
            return self._plain(marked, at, is_constant=True)
        if marker == "$f":
            return Text(self._file(value))
        if marker == "$t":
            is_file = isinstance(marked, Map) and _marker(marked) == "$f"
            return Template(self._file(marked) if is_file else "" if marked == "" else text(marked, at, key), at)
        if not isinstance(marked, Map):
            return Output(text(marked, at, key), at)
        xcom = entries(marked, at, key, ("task", "key")).get("key")
        return Output(text(marked.get("task"), at, "The task"), at, xcom and text(xcom, at, "An XCom's key"))

    def _plain(self, value: Any, at: Place, is_constant: bool = False) -> Any:
        self._values.count(at)
        if isinstance(value, Tagged):
            raise SpecError("Airflow's format takes no YAML tags", value.at, "Remove the tag")
        if isinstance(value, Seq):
            return [self._plain(*each, is_constant) for each in items(value, at)]
        if not isinstance(value, Map):
            return Text(value) if is_constant and isinstance(value, str) else value
        for key in () if is_constant else value.keys() & _MARKERS:
            raise SpecError(f"{key} works only under `with` and `run`", value.key_places[key], "Give a fixed value")
        return {key: self._plain(each, value.places[key], is_constant) for key, each in value.items()}

    def _file(self, marked: Map) -> str:
        ((key, path),) = marked.items()
        at = marked.places[key]
        if os.path.isabs(text(path, at, key)) or os.path.normpath(path).split(os.sep)[0] == "..":
            raise SpecError(f"{shown(path)} is outside this file's folder", at, "Move it into the folder, or below")
        content = self._values.file.beside(path, at).text
        self._values.count(at, len(content) // 100)
        return content

    def _warn(self, message: str, at: Place, suggestion: str) -> None:
        self._warnings.append(str(Problem(message, at, suggestion)))


def _listed(owner: Map, key: str) -> list[tuple[Any, Place]]:
    if not isinstance(owner.get(key), Seq | None):
        raise SpecError(f"`{key}` must be a list", owner.places[key], "Put it in [ ], or begin each item with `- `")
    return list(items(owner.get(key), owner.at))


def _marker(value: Map) -> str | None:
    problems = Problems()
    for key in (key for key in value if str(key).startswith("$")):
        if key in _MARKERS and len(value) == 1:
            return _MARKERS[key]
        message = f"{key} must be alone in its mapping" if key in _MARKERS else f"There is no marker {shown(key)}"
        problems.add(message, value.key_places[key], "To keep the mapping as it is, put it under $const")
    problems.check()
    return None


def _annotations(kind: Any) -> dict[str, str]:
    """Of the arguments of a class's constructors."""
    found: dict[str, str] = {}
    for base in reversed(getattr(kind, "__mro__", ())):
        if inspect.isfunction(init := vars(base).get("__init__")):
            found |= {name: str(each.annotation) for name, each in inspect.signature(init).parameters.items()}
    return found


def _typed(value: Any, annotation: str, at: Place) -> Any:
    """Text as the duration or date that an argument's annotation asks for."""
    outermost = re.sub(r"(?<!Optional)(?<!Union)\[.*\]", "", annotation)
    kinds = {name.rpartition(".")[2].lower() for name in re.findall(r"[\w.]+", outermost)}
    if "datetime" in kinds and type(value) is date:
        return datetime.combine(value, time())
    if not isinstance(value, str):
        return value
    with contextlib.suppress(SpecError) if "str" in kinds else contextlib.nullcontext():
        if kinds & {"timedelta", "duration"}:
            return duration(value, at)
        if kinds & {"datetime", "date"}:
            try:
                moment = datetime.fromisoformat(value)
            except ValueError:
                raise SpecError(f"{shown(value)} is not a date", at, "Write it as in 2026-01-31T18:30") from None
            return moment if "datetime" in kinds else moment.date()
    return value
