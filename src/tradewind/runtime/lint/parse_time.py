"""Rules about what happens whenever the file is executed: for each parse, and for each attempt."""

import ast
import contextlib
import difflib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tradewind.runtime.lint.sources import spot_of
from tradewind.runtime.lint.subject import Found, Subject
from tradewind.sdk.dag import DAG
from tradewind.sdk.default_args import argument_names, renamed
from tradewind.sdk.operator import BaseOperator
from tradewind.sdk.signatures import parameters_of

CLOCK = re.compile(
    r"(?:^|\.)(?:(?:datetime|date|DateTime|pendulum|timezone|arrow|Timestamp)\.(?:now|utcnow|today|yesterday|tomorrow)"
    r"|days_ago)$"
)
_IN_A_TASK = "Move it into a task, or keep what it fetches in a file beside the DAG."
_EFFECTS = {
    "network": ("parse-time-network", "This uses the network", _IN_A_TASK),
    "program": ("parse-time-network", "This runs a program", _IN_A_TASK),
    "variable": ("parse-time-variable", "This asks for a Variable", "Use {{ var.value.NAME }}, or read it in a task."),
    "connection": ("parse-time-variable", "This asks for a Connection", "Use {{ conn.ID }}, or read it in a task."),
}
_OLD_DAG_ARGUMENTS = ("schedule_interval", "concurrency")
_TIMING = """
import importlib, sys, time, tradewind.compat
tradewind.compat.install()
for name in sys.argv[1:]:
    began = time.process_time()
    importlib.import_module(name)
print("\\n", time.process_time() - began)
"""


def effects(subject: Subject) -> Iterator[Found]:
    for spot, what in subject.effects.items():
        rule, said, fix = _EFFECTS[what]
        yield Found(rule, spot, f"{said} whenever the file is executed, for parses and for attempts", fix)


def moving_start_dates(subject: Subject) -> Iterator[Found]:
    def clock_behind(node: Any) -> Any:
        return next(subject.sources.calls_behind(node, CLOCK), None)

    said = "start_date follows the clock, so runs and tasks are missed or never fall due"
    fix = 'Write a fixed date, such as pendulum.datetime(2026, 1, 1, tz="UTC"), with catchup=False.'
    for dag in subject.dags:
        first = dag.start_date or dag.default_args.get("start_date")
        own: list[DAG | BaseOperator] = [task for task in dag.tasks if task.start_date and task.start_date != first]
        for made in [dag, *own]:
            values = [keyword.value for keyword in subject.written(made, "start_date")]
            values += [value for _, value in _entries(subject, made, "start_date")]
            clock, date = next(filter(None, map(clock_behind, values)), None), made.start_date or first
            # Nobody writes microseconds.
            if clock or (date and date.microsecond not in (0, 999_999)):
                spot = spot_of(clock) if clock else subject.locate(made, "start_date")
                yield Found("moving-start-date", spot, said, fix, dag=dag)
                break


def _entries(subject: Subject, made: DAG | BaseOperator, key: str) -> Iterator[tuple[Any, Any]]:
    """Where `default_args` was given this key, and its value."""
    for node in (one for given in subject.written(made, "default_args") for one in subject.sources.behind(given.value)):
        if (
            isinstance(node, ast.Constant)
            and node.value == key
            and isinstance(mapping := vars(node)["parent"], ast.Dict)
        ):
            yield from ((name, value) for name, value in zip(mapping.keys, mapping.values, strict=True) if name is node)
        elif isinstance(node, ast.keyword) and node.arg == key:
            yield node, node.value


def unknown_default_args(subject: Subject) -> Iterator[Found]:
    """A key that no task takes may be meant for other DAGs' operators, so it must also look like a mistake."""
    of_dags = {*parameters_of(DAG.__init__).named, *_OLD_DAG_ARGUMENTS}
    nodes = (node for file in subject.files for node in subject.sources.nodes(file) if isinstance(node, ast.Constant))
    # Code of the authors' may look a key up.
    read = {node.value for node in nodes if _is_looked_up(node)}
    for dag in subject.dags:
        kinds: set[type] = {BaseOperator, *(task.operator_class for task in dag.tasks)}
        known = {name for kind in kinds for name in argument_names(kind)} | renamed.keys()
        groups = dag.task_group_dict.values()
        for key in sorted({str(key) for one in (dag, *groups) for key in vars(one)["default_args"]} - known - read):
            alike = (name for name in known if not (key.endswith("conn_id") and name.endswith("conn_id")))
            if key in of_dags:
                fix = "Pass it to DAG(...) itself."
            elif close := difflib.get_close_matches(key.lower(), alike, 1, 0.8) or ["retries"] * (key == "retry"):
                fix = f"Did you mean {close[0]!r}?"
            else:
                continue
            written = next((spot_of(node) for node, _ in _entries(subject, dag, key)), None)
            spot = written or subject.locate(dag, "default_args", key)
            yield Found("unknown-default-arg", spot, f"No task takes {key!r} from default_args", fix, dag=dag)


def _is_looked_up(node: Any) -> bool:
    user = node.parent
    is_item = isinstance(user, ast.Subscript) and isinstance(user.ctx, ast.Load)
    return (is_item or isinstance(user, ast.Call)) and "args" in ast.unparse(getattr(user, "func", user)).lower()


def slow_imports(subject: Subject) -> Iterator[Found]:
    sources, limit = subject.sources, subject.options("slow-import").max_seconds
    limit = 0.2 if limit is None else limit
    functions = {function for task in subject.tasks for function in subject.code_of(task)}
    in_tasks = {node for function in functions for node in sources.behind(function) if node.scope.parent}
    movable: dict[str, Any] = {}
    needed: set[str] = set()
    for nodes in map(sources.nodes, subject.files):
        uses: dict[Any, list[Any]] = {}
        for name in (node for node in nodes if isinstance(node, ast.Name)):
            for alias in sources.bindings(name):
                uses.setdefault(alias, []).append(name)
        for alias in (node for node in nodes if isinstance(node, ast.alias) and not vars(node)["scope"].parent):
            module = getattr(vars(alias)["parent"], "module", None) or alias.name
            file = getattr(sys.modules.get(module), "__file__", None) or ""
            if not file or subject.is_authors(file) or module.partition(".")[0] in sys.stdlib_module_names:
                continue
            if alias in uses and in_tasks.issuperset(uses[alias]) and not module.startswith(("airflow", "tradewind")):
                movable.setdefault(module, alias)
            else:
                needed.add(module)
    for module, alias in movable.items():
        # What the file's other imports load anyway costs nothing more.
        if module not in needed and all(_seconds(subject, *first, module) > limit for first in ((), sorted(needed))):
            said = f"Importing {module} takes over {limit:g} s, and only tasks use it"
            yield Found("slow-import", spot_of(alias), said, "Import it inside the tasks that use it.")


def _seconds(subject: Subject, *modules: str) -> float:
    """The CPU time of the last import in a fresh interpreter. It is kept until one of the modules changes."""
    versions = [(name, os.stat(str(sys.modules[name].__file__)).st_mtime_ns) for name in modules]
    cached = subject.code.cache_of(repr(versions), "seconds")
    with contextlib.suppress(OSError, ValueError):
        return float(Path(cached).read_text())
    done = subprocess.run([sys.executable, "-c", _TIMING, *modules], capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:  # It needs what the file sets up before it.
        return 0
    subject.code.store(cached, seconds := done.stdout.split()[-1])
    return float(seconds)


CHECKS = (effects, moving_start_dates, unknown_default_args, slow_imports)
