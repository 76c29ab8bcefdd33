"""Tradewind's own dialect: a document, with its pattern and its folders' defaults, as the model."""

import contextlib
import inspect
import os
import re
import zoneinfo
from collections.abc import Mapping
from typing import Any

from tradewind.config import spec_files
from tradewind.operators import quality
from tradewind.sdk.dag import DAG
from tradewind.sdk.groups import TaskGroup
from tradewind.sdk.operator import BaseOperator
from tradewind.specs import patterns, timing
from tradewind.specs.documents import Map, Seq, only_document
from tradewind.specs.files import SpecFile
from tradewind.specs.model import DagSpec, GroupSpec, Import, Need, TaskSpec
from tradewind.specs.problems import Place, Problems, SpecError, shown, suggest
from tradewind.specs.values import Filled, TooLarge, Values, duration, entries, items, marker_of, python_name, text

SCHEMA = "tradewind/v1"


def _hints(kind: type, *leaving: str) -> dict[str, str]:
    """A constructor's arguments, each with its annotation."""
    parameters = inspect.signature(kind.__init__).parameters  # type: ignore[misc]
    return {name: str(each.annotation) for name, each in parameters.items() if name not in ("self", "kwargs", *leaving)}


DAG_ARGUMENTS = _hints(DAG, "auto_register", "airflow_version")
TASK_ARGUMENTS = _hints(BaseOperator, "task_id", "dag", "task_group")
GROUP_ARGUMENTS = _hints(TaskGroup, "group_id", "dag", "parent_group", "add_suffix_on_collision")
DAG_WORDS = ("$schema", "timezone", "templates", "groups", "tasks")
GROUP_WORDS = ("id", "needs", "expand", "expand_kwargs")
TASK_WORDS = (
    *GROUP_WORDS, "uses", "call", "bash", "with", "options", "checks", "extends", "group", "setup", "teardown",
    "on_failure_fail_dagrun", "result",
)  # fmt: skip
CHECK_WORDS = ("conn_id", "table", "where", "rules", *quality.KINDS)
# By annotation: the type, and how to ask for it.
SIMPLE_TYPES = {"bool": (bool, "true or false"), "int": (int, "a whole number"), "str": (str, "text")}
# What people who know other formats write.
_ELSEWHERE = {
    "schedule_interval": "schedule", "cron": "schedule", "name": "dag_id", "steps": "tasks", "task_groups": "groups",
    "concurrency": "max_active_tasks",
}  # fmt: skip
_ELSEWHERE_IN_TASKS = {
    "task_id": "id", "name": "id", "operator": "uses", "depends_on": "needs", "dependencies": "needs", "after": "needs",
    "upstream": "needs", "python_callable": "call", "bash_command": "bash", "command": "bash", "op_kwargs": "with",
    "args": "with", "task_group": "group", "timeout": "execution_timeout",
}  # fmt: skip
_MERGED = frozenset({"default_args", "params", "templates", "with", "options", "user_defined_macros", "owner_links"})


def read(file: SpecFile) -> list[DagSpec]:
    values = Values(file)
    with contextlib.suppress(TooLarge):
        spec = _Reader(values).dag(expanded(values))
    values.problems.check()
    return [spec]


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


def merged(under: Map, over: Map) -> Map:
    """The nearer value wins, except that some mappings are merged by key, and tags add up."""
    whole = Map(over.at)
    for key in under:
        whole.take(under, key)
    for key, value in over.items():
        whole.take(over, key)
        if key in _MERGED and isinstance(value, Map) and isinstance(under.get(key), Map):
            whole[key] = both = Map(value.at)
            for part in (under[key], value):
                for name in part:
                    both.take(part, name)
        elif key == "tags" and key in under:
            whole[key] = tags = Seq(over.places[key])
            for tag, at in (*items(under[key], under.places[key]), *items(value, over.places[key])):
                tags.put(tag, at)
    return whole


class _Reader:
    def __init__(self, values: Values) -> None:
        self._values, self._problems = values, values.problems
        self._groups: dict[str, Map] = {}
        self._tasks: dict[str, Map] = {}
        # What a `for_each` task's id stands for: its copies, and what it needs, in case there are none.
        self._families: dict[str, tuple[list[str], Map]] = {}
        self._by_label: dict[str, list[str]] = {}

    def dag(self, whole: Map) -> DagSpec:
        values, problems, places = self._values, self._problems, whole.places
        self._check_keys(whole, "a spec", DAG_WORDS, DAG_ARGUMENTS, _ELSEWHERE, TASK_ARGUMENTS, "default_args")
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
        with problems:
            self._list_nodes(whole)
        for name, group in self._groups.items():
            with problems:
                spec.nodes.append(self._group(name, group))
        for name, task in self._tasks.items():
            with problems:
                spec.nodes += self._task(name, task)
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
            self._check_types(value, TASK_ARGUMENTS)
            for key in value.keys() - TASK_ARGUMENTS:  # Others may be for particular operators.
                if close := _slip(key, TASK_ARGUMENTS):
                    self._problems.add(f"No task takes {shown(key)}", value.key_places[key], f"Did you mean {close!r}?")
        return self._values.argument(name, value, at)

    def _check_keys(
        self,
        given: Map,
        what: str,
        words: tuple[str, ...],
        arguments: Mapping[str, str],
        elsewhere: Mapping[str, str],
        misplaced: Mapping[str, str] | None,
        home: str,
    ) -> None:
        for key in (key for key in given if key not in words and key not in arguments):
            hint = suggest(key, [*words, *arguments], "Remove it" if misplaced else f"Move it under `{home}`")
            if key in elsewhere:
                hint = f"Write `{elsewhere[key]}`"
            elif key in (misplaced or ()):
                hint = f"Move it under `{home}`"
            elif key == "run":
                hint = "Write `bash` for a command, or `call` for a Python function"
            elif key == "for_each":
                hint = "It is for patterns: write `expand`, or list the tasks"
            self._problems.add(f"{shown(key)} means nothing in {what}", given.key_places[key], hint)
        self._check_types(given, arguments)

    def _check_types(self, given: Map, arguments: Mapping[str, str]) -> None:
        for name, value in given.items():
            kind, wanted = SIMPLE_TYPES.get(arguments.get(name, "").removesuffix(" | None"), (None, ""))
            if (
                kind
                and value is not None
                and not marker_of(value)
                and type(value) not in (kind, kind is str and Filled)
            ):
                hint = f"Write {wanted}, {'in' if kind is str else 'without'} quotes"
                self._problems.add(f"{name} cannot be {shown(value)}", given.places[name], hint)

    def _list_nodes(self, whole: Map) -> None:
        """First the names, since a task may refer to a later one."""
        templates = entries(whole.get("templates"), whole.places.get("templates", whole.at), "templates")
        if not isinstance(tasks := whole.get("tasks"), Seq) or not tasks:
            at, hint = whole.places.get("tasks", whole.at), "List them under `tasks`, each beginning with `- id: name`"
            raise SpecError("The spec has no list of tasks", at, hint)
        for group, at in items(whole.get("groups"), whole.places.get("groups", whole.at)):
            with self._problems:
                self._add(self._groups, self._id(group := entries(group, at, "a group"), "group"), group)
        declared = set(self._groups)
        for task, at in items(tasks, tasks.at):
            with self._problems:
                self._values.count(at, 10)
                task = self._extended(entries(task, at, "a task"), templates, ())
                group = text(task["group"], task.places["group"], "group") if task.get("group") is not None else ""
                if declared and group and group not in declared:
                    self._problems.add(f"There is no group {group!r}", task.places["group"], suggest(group, declared))
                if group:
                    self._groups.setdefault(group, Map(task.places["group"]))
                prefix = f"{group}." if group else ""
                if patterns.FAMILY in task:
                    family = self._families.setdefault(f"{prefix}{task[patterns.FAMILY]}", ([], task))
                    if "id" not in task:
                        continue
                    family[0].append(prefix + self._id(task, "task"))
                self._add(self._tasks, prefix + self._id(task, "task"), task)
        for name, group in list(self._groups.items()):
            while name := name.rpartition(".")[0]:
                self._groups.setdefault(name, Map(group.at))
        for name in self._groups.keys() & self._tasks:
            self._problems.add(f"{name!r} is both a task and a group", self._tasks[name].places["id"], "Rename one")
        for name in (*self._groups, *self._tasks, *self._families):
            self._by_label.setdefault(name.rpartition(".")[2], []).append(name)

    def _id(self, node: Map, what: str) -> str:
        if "id" not in node:
            for key in node.keys() & {"task_id", "group_id", "name"}:
                raise SpecError(f"{key!r} means nothing in a {what}", node.key_places[key], "Write `id`")
            raise SpecError(f"The {what} has no id", node.at, "Add `id: name`")
        if len(name := text(node["id"], node.places["id"], "An id")) > 250:
            raise SpecError("The id is too long", node.places["id"], "Keep to 250 characters")
        return name

    def _add(self, nodes: dict[str, Map], name: str, node: Map) -> None:
        if name in nodes:
            raise SpecError(
                f"The id {name!r} is already on line {nodes[name].at.line}", node.places["id"], "Rename one"
            )
        nodes[name] = node

    def _extended(self, task: Map, templates: Map, through: tuple[str, ...]) -> Map:
        whole = Map(task.at)
        for name, at in items(task.get("extends"), task.places.get("extends", task.at)):
            self._values.count(at, 10)
            if text(name, at, "extends") not in templates:
                raise SpecError(f"There is no template {name!r}", at, suggest(name, templates, "Add it to `templates`"))
            if name in through or len(through) > 20:
                raise SpecError(f"The template {name!r} extends itself", at, "Remove this `extends`")
            template = entries(templates[name], templates.places[name], "a template")
            whole = merged(whole, self._extended(template, templates, (*through, name)))
        return merged(whole, task) if whole else task

    def _full_name(self, name: str, at: Place, group: str | None) -> str:
        """A task is looked for in the group, then in those around it, and then anywhere."""
        scope = group or ""
        while True:
            full = f"{scope}.{name}" if scope else name
            if full in self._tasks or full in self._groups or full in self._families:
                return full
            if not scope:
                break
            scope = scope.rpartition(".")[0]
        if len(found := self._by_label.get(name, [])) == 1:
            return found[0]
        hint = f"Write {' or '.join(found)}" if found else suggest(name, [*self._tasks, *self._groups, *self._families])
        if "," in name:
            hint = f"Write a list, as in [{name[:200]}]"
        raise SpecError(f"There is no {'single ' * bool(found)}task or group {shown(name)}", at, hint)

    def _needs(self, node: Map, word: str, group: str | None, depth: int = 0) -> list[Need]:
        needs = []
        for need, at in items(node.get(word), node.places.get(word, node.at)):
            with self._problems:
                label = None
                if isinstance(need, Map):
                    edge = entries(need, at, "an edge", ("id", "label"))
                    need, label = edge.get("id"), text(edge.get("label"), at, "A label")
                name = self._full_name(text(need, at, "What a task needs"), at, group)
                names, template = self._families.get(name, ([name], node))
                self._values.count(at, 1 + len(names) // 10)
                if not names and depth < 20:
                    needs += self._needs(template, "needs", template.get("group"), depth + 1)
                # What follows a task with checks follows the checks.
                needs += [Need(self._last_of(each) if word == "needs" else each, at, label) for each in names]
        return needs

    def _last_of(self, name: str) -> str:
        task: Mapping[str, Any] = self._tasks.get(name, {})
        return f"{name}_checks" if task.get("checks") and task.keys() & {"uses", "call", "bash"} else name

    def _expansion(self, node: TaskSpec | GroupSpec, given: Map, are_arguments: bool) -> None:
        if "expand" in given and "expand_kwargs" in given:
            raise SpecError("`expand` and `expand_kwargs` exclude each other", given.key_places["expand"], "Keep one")
        if "expand_kwargs" in given:
            for row, at in items(given["expand_kwargs"], given.places["expand_kwargs"]):
                if are_arguments and isinstance(row, Map) and "bash_command" in row:
                    self._values.argument("bash_command", row["bash_command"], at)
            node.expand_kwargs = self._values.value(given["expand_kwargs"], given.places["expand_kwargs"])
        if "expand" in given:
            over = entries(given["expand"], given.places["expand"], "expand")
            if marker_of(over) or not over:
                raise SpecError("`expand` must name an argument", over.at, "Write it as in {region: {$x: regions}}")
            node.expand = {}
            for name, value in over.items():
                at, is_command = over.places[name], are_arguments and name == "bash_command"
                if not isinstance(value, Map | Seq):
                    hint = f"Give a list, or a task's output as {{$x: {value}}}"
                    raise SpecError(f"{shown(value)} cannot be expanded over", at, hint)
                node.expand[f"{name}"] = self._values.value(value, at, is_command=is_command)
            node.places |= over.key_places

    def _group(self, name: str, given: Map) -> GroupSpec:
        self._check_keys(given, "a group", GROUP_WORDS, GROUP_ARGUMENTS, {}, TASK_ARGUMENTS, "default_args")
        parent, _, label = name.rpartition(".")
        self._values.task_named = lambda task, at: self._full_name(task, at, parent)
        node = GroupSpec(id=label, name=name, at=given.at, group=parent or None)
        node.needs = self._needs(given, "needs", parent)
        node.arguments = self._values.arguments(given, given.keys() - GROUP_ARGUMENTS)
        self._expansion(node, given, are_arguments=False)
        return node

    def _task(self, name: str, given: Map) -> list[TaskSpec]:
        values, places, at = self._values, given.places, given.at
        words = (*TASK_WORDS, patterns.FAMILY)
        self._check_keys(given, "a task", words, TASK_ARGUMENTS, _ELSEWHERE_IN_TASKS, None, "with")
        self._check_types(given, dict.fromkeys(("setup", "result", "on_failure_fail_dagrun"), "bool"))
        group = str(given["group"]) if given.get("group") else None
        values.task_named = lambda task, at: self._full_name(task, at, group)
        operator = Import("tradewind.EmptyOperator", at)
        node = TaskSpec(id=str(given["id"]), name=name, at=at, group=group, operator=operator)
        node.needs = self._needs(given, "needs", group)
        node.arguments = values.arguments(given, given.keys() - TASK_ARGUMENTS)
        stated = entries(given.get("with"), places.get("with", at), "`with`")
        options = entries(given.get("options"), places.get("options", at), "options")
        node.places = given.key_places | options.key_places | stated.key_places
        if "bash" in given and given.keys() & {"uses", "call"}:
            raise SpecError("`bash` is a task by itself", given.key_places["bash"], "Remove it, or `uses` and `call`")
        if "call" in given:
            uses = given.get("uses", "task")
            if not str(uses).startswith("task"):
                hint = "Remove `uses`, or name a decorator such as task.branch"
                raise SpecError("A task takes an operator or a function, not both", places["uses"], hint)
            node.operator = python_name(uses, places.get("uses", at))
            node.function = python_name(given["call"], places["call"])
            node.function_arguments = {f"{key}": values.value(stated[key], stated.places[key]) for key in stated}
            stated = options
        elif options:
            raise SpecError("`options` is for a task with `call`", given.key_places["options"], "Write `with`")
        elif "uses" in given:
            node.operator = python_name(given["uses"], places["uses"])
        elif "bash" in given:
            node.operator = Import("tradewind.BashOperator", at)
            if not isinstance(given["bash"], Map):
                text(given["bash"], places["bash"], "A command")
            node.arguments["bash_command"] = values.argument("bash_command", given["bash"], places["bash"])
            if stated.get("env"):
                node.arguments["append_env"] = True
        elif stated and not given.get("checks"):
            raise SpecError("Nothing takes these arguments", given.key_places["with"], "Add `uses`, `call` or `bash`")
        for key in stated.keys() & (given.keys() - {"uses"}) & TASK_ARGUMENTS.keys() | stated.keys() & {"task_id"}:
            self._problems.add(f"The task has its {key} already", stated.key_places[key], "Keep one of the two")
        self._check_types(stated, TASK_ARGUMENTS)
        node.arguments |= values.arguments(stated)
        if node.operator.path.lower().endswith(("sensor", "sensorasync")) and isinstance(stated.get("timeout"), str):
            node.arguments["timeout"] = duration(stated["timeout"], stated.places["timeout"]).total_seconds()
        self._expansion(node, given, are_arguments="call" not in given)
        node.is_setup = given.get("setup") is True
        if given.get("teardown") not in (None, False):
            node.teardown_of = [] if given["teardown"] is True else self._needs(given, "teardown", group)
        marks = {"on_failure_fail_dagrun": "on_failure_fail_dagrun", "result": "returns_dag_result"}
        node.attributes = {attribute: True for word, attribute in marks.items() if given.get(word)}
        return self._with_checks(node, given) if given.get("checks") else [node]

    def _with_checks(self, node: TaskSpec, given: Map) -> list[TaskSpec]:
        """Checks on a task that does other work are a second task, which has its outlets."""
        checks, at, values = given["checks"], given.places["checks"], self._values
        stated = entries(checks, at, "checks", CHECK_WORDS) if isinstance(checks, Map) else Map(at)
        rules = list(items(stated.get("rules") if isinstance(checks, Map) else checks, at))
        for kind in (kind for kind in stated if kind in quality.KINDS):
            (rule := Map(stated.places[kind])).take(stated, kind)
            rules.append((rule, rule.at))
        problems = Problems()
        for rule, place in rules:
            if "$" not in repr(rule) and (problem := quality.problem_with(rule)):
                problems.add("This is not a check", place, problem[0].upper() + problem[1:])
        problems.check()
        arguments = values.arguments(stated, ("rules", *quality.KINDS))
        arguments["checks"] = [values.arguments(entries(*each, "a check")) for each in rules]
        operator = Import("tradewind.operators.quality.QualityCheckOperator", at)
        if self._last_of(node.name) == node.name:
            node.operator, node.arguments = operator, node.arguments | arguments
            return [node]
        if (name := self._last_of(node.name)) in self._tasks:
            raise SpecError(f"These checks need the id {name!r}, which a task has", at, "Rename that task")
        if "conn_id" in node.arguments:
            arguments.setdefault("conn_id", node.arguments["conn_id"])
        arguments |= {key: node.arguments[key] for key in ("params", "owner") if key in node.arguments}
        arguments |= {"outlets": node.arguments.pop("outlets", None), "trigger_rule": "all_success"}
        after = TaskSpec(id=f"{node.id}_checks", name=name, at=at, group=node.group, operator=operator)
        after.arguments, after.needs = arguments, [Need(node.name, at)]
        return [node, after]


def _slip(key: object, known: Mapping[str, str]) -> str | None:
    """The known word that this one is only a letter or two away from."""
    import difflib

    return next(iter(difflib.get_close_matches(str(key)[:100], known, 1, 0.85)), None)


def _zone(name: str, at: Place) -> zoneinfo.ZoneInfo:
    try:
        return zoneinfo.ZoneInfo("UTC" if name == "utc" else name)
    except (KeyError, ValueError, OSError):
        city = f"/{re.sub(' ', '_', name).lower()}"
        zones = zoneinfo.available_timezones()
        close = next((zone for zone in sorted(zones) if zone.lower().endswith(city)), name)
        hint = suggest(close, zones, "Write an IANA name, such as Europe/Paris")
        raise SpecError(f"There is no time zone {shown(name)}", at, hint) from None
