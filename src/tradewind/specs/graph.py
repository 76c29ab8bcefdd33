"""The tasks and groups of a spec in Tradewind's own dialect."""

from collections.abc import Mapping
from typing import Any

from tradewind.operators import quality
from tradewind.specs.documents import Map, Seq
from tradewind.specs.filling import FAMILY
from tradewind.specs.model import GroupSpec, Import, Need, TaskSpec
from tradewind.specs.problems import Place, Problems, SpecError, shown, suggest
from tradewind.specs.values import Values, duration, entries, items, marker_of, python_name, text
from tradewind.specs.words import (
    CHECK_WORDS,
    ELSEWHERE_IN_TASKS,
    GROUP_ARGUMENTS,
    GROUP_WORDS,
    TASK_ARGUMENTS,
    TASK_WORDS,
    check_keys,
    check_types,
    merged,
)


class GraphReader:
    def __init__(self, values: Values) -> None:
        self._values, self._problems = values, values.problems
        self._groups: dict[str, Map] = {}
        self._tasks: dict[str, Map] = {}
        # What a `for_each` task's id stands for: its copies, and what it needs, in case there are none.
        self._families: dict[str, tuple[list[str], Map]] = {}
        self._by_label: dict[str, list[str]] = {}

    def nodes(self, whole: Map) -> list[TaskSpec | GroupSpec]:
        """An empty task stands in for one that is wrong, so that the rest can still be checked."""
        nodes: list[TaskSpec | GroupSpec] = []
        with self._problems:
            self._list_nodes(whole)
        for name, group in self._groups.items():
            with self._problems:
                nodes.append(self._group(name, group))
        for name, task in self._tasks.items():
            before, read = len(self._problems), []
            with self._problems:
                read = self._task(name, task)
            if len(self._problems) > before or not read:
                empty = Import("tradewind.EmptyOperator", task.at)
                names = dict.fromkeys([name, self._last_of(name)])
                read = [
                    TaskSpec(id=f"wrong_{len(nodes)}_{n}", name=each, at=task.at, operator=empty)
                    for n, each in enumerate(names)
                ]
            nodes += read
        return nodes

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
                if FAMILY in task:
                    family = self._families.setdefault(f"{prefix}{task[FAMILY]}", ([], task))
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
        for name in self._values.templates_of(task, templates, through):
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
        check_keys(self._problems, given, "a group", GROUP_WORDS, GROUP_ARGUMENTS, {}, TASK_ARGUMENTS, "default_args")
        parent, _, label = name.rpartition(".")
        self._values.task_named = lambda task, at: self._full_name(task, at, parent)
        node = GroupSpec(id=label, name=name, at=given.at, group=parent or None)
        node.needs = self._needs(given, "needs", parent)
        node.arguments = self._values.arguments(given, given.keys() - GROUP_ARGUMENTS)
        self._expansion(node, given, are_arguments=False)
        return node

    def _task(self, name: str, given: Map) -> list[TaskSpec]:
        values, places, at = self._values, given.places, given.at
        words = (*TASK_WORDS, FAMILY)
        check_keys(self._problems, given, "a task", words, TASK_ARGUMENTS, ELSEWHERE_IN_TASKS, None, "with")
        check_types(self._problems, given, dict.fromkeys(("setup", "result", "on_failure_fail_dagrun"), "bool"))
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
        check_types(self._problems, stated, TASK_ARGUMENTS)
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
