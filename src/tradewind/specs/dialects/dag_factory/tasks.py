"""A dag-factory DAG's tasks and groups."""

import re
from typing import Any

from tradewind.sdk.signatures import parameters_of
from tradewind.specs.build import imported
from tradewind.specs.dialects.dag_factory.values import Forms, called
from tradewind.specs.documents import Map, Seq
from tradewind.specs.model import GroupSpec, Import, Need, Output, TaskSpec
from tradewind.specs.problems import Place, SpecError, blaming, shown, suggest
from tradewind.specs.values import entries, items, mapping_in, text
from tradewind.specs.words import GROUP_ARGUMENTS

_TASK_WORDS = (
    "task_id", "operator", "decorator", "dependencies", "task_group_name", "expand", "partial", "variables_as_arguments"
)  # fmt: skip
_GROUP_WORDS = ("group_name", "dependencies", "parent_group_name")
_OUTPUT = re.compile(r"(.+)\.output|XcomArg\((.+)\)")
_REFERENCE = re.compile(r"""\+([^\[]+)(?:\[['"](.+)['"]\])?""")


class Nodes:
    def __init__(self, forms: Forms, dag: Map) -> None:
        self._forms = forms
        self._groups = self._named(dag, "task_groups", "group_name")
        self._tasks = self._named(dag, "tasks", "task_id")

    def read(self) -> list[TaskSpec | GroupSpec]:
        """Tasks, then groups, each as written: the order in which their edges are drawn."""
        nodes: list[TaskSpec | GroupSpec] = []
        for named, read in ((self._tasks, self._task), (self._groups, self._group)):
            for name in named:
                with self._forms.problems:
                    self._forms.count(named.places[name])
                    nodes.append(read(name, mapping_in(named, name)))
        for name in self._groups.keys() & self._tasks:
            self._forms.problems.add(f"{name!r} is both a task and a group", self._tasks.key_places[name], "Rename one")
        return nodes

    def _named(self, dag: Map, word: str, key: str) -> Map:
        if not isinstance(given := dag.get(word), Seq):
            return mapping_in(dag, word)
        named = Map(given.at)
        for each, at in items(given, given.at):
            with self._forms.problems:
                if key not in entries(each, at, f"an item of `{word}`"):
                    raise SpecError(f"This item of `{word}` has no {key}", at, f"Add `{key}: name`")
                if (name := text(each[key], each.places[key], key)) in named:
                    raise SpecError(f"{name!r} is already on line {named.places[name].line}", at, "Rename one")
                named.put(name, each, at)
        return named

    def _needs(self, given: Map) -> list[Need]:
        listed = items(given.get("dependencies"), given.places.get("dependencies", given.at))
        return [Need(text(name, at, "A dependency"), at) for name, at in listed]

    def _group_of(self, given: Map, word: str) -> str | None:
        if not given.get(word):
            return None
        name = text(given[word], at := given.places[word], word)
        if not self._groups:
            self._forms.warn(f"The DAG has no task_groups, so {word} is ignored", at, "List the group in the DAG")
            return None
        if name not in self._groups:
            raise SpecError(f"There is no group {name!r}", at, suggest(name, self._groups))
        return name

    def _group(self, name: str, given: Map) -> GroupSpec:
        entries(given, given.at, "a group", (*_GROUP_WORDS, *GROUP_ARGUMENTS, "add_suffix_on_collision"))
        node = GroupSpec(id=name, name=name, at=given.at, needs=self._needs(given), places=given.key_places)
        node.group = above = self._group_of(given, "parent_group_name")
        for _ in range(50):
            above = above and self._group_of(mapping_in(self._groups, above), "parent_group_name")
        if above:
            raise SpecError(f"The group {name!r} is inside itself", given.places["parent_group_name"], "Remove this")
        node.arguments = self._forms.task_arguments(given, (*_GROUP_WORDS, "default_args"))
        node.arguments["default_args"] = self._forms.task_arguments(mapping_in(given, "default_args"))
        return node

    def _task(self, name: str, given: Map) -> TaskSpec:
        forms, word = self._forms, "operator" if "operator" in given else "decorator"
        if word not in given:
            hint = "Add `operator: package.module.Class`" + " in place of `uses`" * ("uses" in given)
            raise SpecError(f"The task {name!r} has neither an operator nor a decorator", given.at, hint)
        node = TaskSpec(id=name, name=name, at=given.at, operator=forms.name(given[word], given.places[word]))
        node.group, node.needs = self._group_of(given, "task_group_name"), self._needs(given)
        fixed, varying = mapping_in(given, "partial"), mapping_in(given, "expand")
        node.places = given.key_places | fixed.key_places | varying.key_places
        node.arguments = forms.task_arguments(given, _TASK_WORDS)
        node.arguments |= forms.variables(given.get("variables_as_arguments"), given.at)
        if word == "decorator":
            self._call(node, fixed, varying)
            return node
        if fixed and not varying:
            raise SpecError("`partial` needs `expand` beside it", given.key_places["partial"], "Add it")
        for key in fixed.keys() & node.arguments:
            raise SpecError(f"The task has its {key} already", fixed.key_places[key], "Keep one of the two")
        node.arguments |= forms.task_arguments(fixed)
        if varying:
            node.expand = {key: self._expanded(each, varying.places[key]) for key, each in varying.items()}
        self._send_json(node)
        return node

    def _expanded(self, given: Any, at: Place) -> Any:
        if not isinstance(value := self._forms.form(given, at), str):
            return value
        if not (found := _OUTPUT.fullmatch(value)):
            raise SpecError(f"{shown(value)} cannot be expanded over", at, "Give a list, or write `task.output`")
        return Output(found[1] or found[2], at)

    def _send_json(self, node: TaskSpec) -> None:
        headers = node.arguments.get("headers")
        kind = headers.get("Content-Type") if isinstance(headers, dict) else None
        if "data" in node.arguments and "application/json" in str(kind).lower():
            bases = getattr(imported(node.operator), "__mro__", ())
            if any(base.__name__ in ("HttpOperator", "SimpleHttpOperator") for base in bases):
                data, at = node.arguments["data"], node.places["data"]
                if "{{" in str(data):
                    hint = "To have it rendered, give the JSON as text and spell the header `content-type`"
                    self._forms.warn("Jinja in a JSON body is not rendered", at, hint)
                node.arguments["data"] = called("as_json", at, data)

    def _call(self, node: TaskSpec, fixed: Map, varying: Map) -> None:
        """Arguments that the function names are its own, and the others are the decorator's."""
        if not isinstance(function := node.arguments.pop("python_callable", None), Import):
            raise SpecError("The decorator has no function", node.at, "Add `python_callable: package.module.function`")
        with blaming(function.at):
            own = [name for name in parameters_of(imported(function)).named if name in node.arguments]
        node.function, stated = function, {name: node.arguments.pop(name) for name in own}
        for name in stated if varying else fixed:
            hint = "Move it under `partial`" if varying else "Move it out of `partial`, or add `expand`"
            self._forms.warn(f"The function does not get {name}", node.places.get(name, node.at), hint)
        if varying:
            stated = {key: self._forms.form(each, fixed.places[key]) for key, each in fixed.items()}
            node.expand = {
                key: self._reference(each, varying.places[key]) or self._expanded(each, varying.places[key])
                for key, each in varying.items()
            }
        node.function_arguments = {
            key: self._reference(each, node.places.get(key, node.at)) or each for key, each in stated.items()
        }

    def _reference(self, value: Any, at: Place) -> Output | None:
        if not (found := isinstance(value, str) and _REFERENCE.fullmatch(value)):
            return None
        if found[1] in self._tasks:
            return Output(found[1], at, found[2])
        if hint := suggest(found[1], self._tasks, " ").strip():
            self._forms.warn(f"There is no task {shown(found[1])}, so the function gets this as text", at, hint)
        return None
