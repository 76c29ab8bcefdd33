"""The keys of Tradewind's own dialect: which there are, what they take, and how one layer goes over another."""

import inspect
import re
from collections.abc import Mapping

from tradewind.operators import quality
from tradewind.sdk.dag import DAG
from tradewind.sdk.groups import TaskGroup
from tradewind.sdk.operator import BaseOperator
from tradewind.specs.documents import Map, Seq, layered
from tradewind.specs.problems import Problems, shown, suggest
from tradewind.specs.values import Filled, items, marker_of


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
ELSEWHERE = {
    "schedule_interval": "schedule", "cron": "schedule", "name": "dag_id", "steps": "tasks", "task_groups": "groups",
    "concurrency": "max_active_tasks",
}  # fmt: skip
ELSEWHERE_IN_TASKS = {
    "task_id": "id", "name": "id", "operator": "uses", "depends_on": "needs", "dependencies": "needs", "after": "needs",
    "upstream": "needs", "python_callable": "call", "bash_command": "bash", "command": "bash", "op_kwargs": "with",
    "args": "with", "task_group": "group", "timeout": "execution_timeout",
}  # fmt: skip
_MERGED = frozenset({"default_args", "params", "templates", "with", "options", "user_defined_macros", "owner_links"})


def merged(under: Map, over: Map) -> Map:
    """The nearer value wins, except that some mappings are merged by key, and tags add up."""
    whole = layered(over.at, under, over)
    for key, value in over.items():
        if key in _MERGED and isinstance(value, Map) and isinstance(under.get(key), Map):
            whole[key] = layered(value.at, under[key], value)
        elif key == "tags" and key in under:
            whole[key] = tags = Seq(over.places[key])
            for tag, at in (*items(under[key], under.places[key]), *items(value, over.places[key])):
                tags.put(tag, at)
    return whole


def check_keys(
    problems: Problems,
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
        problems.add(f"{shown(key)} means nothing in {what}", given.key_places[key], hint)
    check_types(problems, given, arguments)


def check_types(problems: Problems, given: Map, arguments: Mapping[str, str]) -> None:
    for name, value in given.items():
        kind, wanted = SIMPLE_TYPES.get(arguments.get(name, "").removesuffix(" | None"), (None, ""))
        if kind is int and isinstance(value, str | float) and re.fullmatch(r"-?\d{1,15}(\.0)?", str(value)):
            given[name] = int(float(value))  # As exporters write it.
        elif kind and value is not None and not marker_of(value) and type(value) not in (kind, kind is str and Filled):
            hint = f"Write {wanted}, {'in' if kind is str else 'without'} quotes"
            problems.add(f"{name} cannot be {shown(value)}", given.places[name], hint)
