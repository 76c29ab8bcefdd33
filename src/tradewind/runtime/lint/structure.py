"""Rules about a DAG's shape and its tasks' arguments."""

import ast
import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from tradewind.config import author_settings
from tradewind.operators.trigger_run import TriggerDagRunOperator
from tradewind.runtime.lint.sources import spot_of, text_of
from tradewind.runtime.lint.subject import Found, Subject, arguments_of
from tradewind.sdk.dag import DAG
from tradewind.sdk.default_args import argument_names
from tradewind.sdk.mapping import MappedOperator
from tradewind.sdk.operator import BaseOperator, as_list
from tradewind.sdk.sensors import BaseSensorOperator

_CHECK_CLASS = re.compile(r"Check(?![a-z])|DbtTest|GreatExpectations|GXValidate|DataQuality|Soda")
_CHECK_ID = re.compile(r"(?:^|[._-])(?:checks?|validat(?:e|ion)|verify|tests?|quality|dq|audit)(?:$|[_\d-])")
_DISPATCH = re.compile(r"(?:^|\.)(?:trigger_dag|TriggerDagRunOperator)$")
_SKIPS_IF_ANY = ("all_success", "none_skipped")
_SKIPS_IF_ALL = ("none_failed_min_one_success", "one_success", "one_done")


def _is_sensor(task: BaseOperator) -> bool:
    return issubclass(task.operator_class, BaseSensorOperator)


def is_check(task: BaseOperator) -> bool:
    """By its operator's name or its own. A sensor, a branch and an empty task check no data."""
    if _is_sensor(task) or task.inherits_from_empty_operator or hasattr(task.operator_class, "skip"):
        return False
    return bool(_CHECK_CLASS.search(task.task_type) or _CHECK_ID.search(task.task_id.rpartition(".")[2].lower()))


def owners_and_timeouts(subject: Subject) -> Iterator[Found]:
    for dag in subject.dags:
        spot = subject.site_of(dag).spot
        working = [task for task in dag.tasks if not task.inherits_from_empty_operator]
        if unowned := [task for task in working if not task.owner or task.owner.lower() == "airflow"]:
            fix = "Give default_args an `owner`: alerts, digests and reports go by it."
            yield Found("missing-owner", spot, "Tasks have no owner", fix, unowned, dag)
        # A sensor has a timeout of its own.
        endless = [task for task in working if not (task.execution_timeout or _is_sensor(task))]
        if endless and not dag.dagrun_timeout:
            fix = "Give default_args an `execution_timeout`, or the DAG a `dagrun_timeout`."
            yield Found("missing-timeout", spot, "Tasks that hang would run for ever", fix, endless, dag)


def poking_sensors(subject: Subject) -> Iterator[Found]:
    limit = subject.options("poking-sensor").max_seconds
    limit = 1800 if limit is None else limit
    for task in filter(_is_sensor, subject.tasks):
        given, kind = arguments_of(task), task.operator_class
        can_defer = "deferrable" in argument_names(kind)
        can_reschedule = not isinstance(getattr(kind, "mode", None), property)
        if given.get("deferrable") or given.get("mode", "poke") != "poke" or task.start_from_trigger:
            continue
        if kind.__name__.endswith("Async") or not (can_defer or can_reschedule):
            continue
        waits = [given.get("timeout", author_settings().sensors.default_timeout), task.execution_timeout]
        waits += [task.dag.dagrun_timeout, given.get("delta"), given.get("time_to_wait")]
        seconds = [wait.total_seconds() if isinstance(wait, timedelta) else wait for wait in waits]
        if min((one for one in seconds if isinstance(one, int | float)), default=0) > limit:
            said = f"This sensor may keep a worker slot for more than {limit:g} s"
            fix = f"Set {'deferrable=True' if can_defer else 'mode=' + repr('reschedule')}, or a shorter timeout."
            yield Found("poking-sensor", subject.locate(task, "mode"), said, fix, [task])


def _choices(subject: Subject, branch: BaseOperator) -> list[set[str]] | None:
    """The sets of tasks that it may follow, or None if it may follow several that cannot be told."""
    given = arguments_of(branch)
    if "follow_task_ids_if_true" in given:
        return [set(as_list(given.get(f"follow_task_ids_if_{outcome}"))) for outcome in ("true", "false")]
    if not (functions := subject.code_of(branch)):
        return None
    returns = [node for node in ast.walk(functions[0]) if isinstance(node, ast.Return)]
    values: list[Any] = [node.value for node in returns if vars(node)["scope"] is functions[0]]
    values += [functions[0].body] * isinstance(functions[0], ast.Lambda)
    choices = []
    for value in values:
        match value:
            case ast.IfExp(_, body, orelse):
                values += [body, orelse]
            case None | ast.Constant(None):
                pass
            case ast.Constant(str(name)):
                choices.append({name})
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) if all(isinstance(i, ast.Constant) for i in items):
                choices.append({str(text_of(item)) for item in items})
            case ast.JoinedStr() | ast.Attribute(_, "task_id") | ast.Call(ast.Attribute(ast.Name("random"), "choice")):
                choices += [{child} for child in branch.downstream_task_ids]
            case ast.Name() if all(isinstance(one.parent, ast.Assign) for one in subject.sources.bindings(value)):
                assigned = [one.parent.value for one in subject.sources.bindings(value)]
                if not assigned or not all(text_of(one) or isinstance(one, ast.IfExp) for one in assigned):
                    return None
                values += [one for one in assigned if one not in values]
            case _:
                return None
    return choices


def _skipped(dag: DAG, order: list[BaseOperator], branch: BaseOperator, choice: set[str]) -> set[str]:
    groups = [dag.task_group_dict[name] for name in choice if name in dag.task_group_dict]
    chosen = [*(dag.task_dict[name] for name in choice if name in dag.task_dict), *(t for g in groups for t in g.roots)]
    followed = {name for task in chosen for name in (task.task_id, *task.get_flat_relative_ids())}
    skipped = branch.downstream_task_ids - followed
    for task in order:
        if (before := task.upstream_task_ids & skipped) and (
            task.trigger_rule in _SKIPS_IF_ANY
            or (task.trigger_rule in _SKIPS_IF_ALL and before == task.upstream_task_ids)
        ):
            skipped.add(task.task_id)
    return skipped


def skipped_joins(subject: Subject) -> Iterator[Found]:
    for branch in (task for task in subject.tasks if hasattr(task.operator_class, "skip_all_except")):
        choices = [choice for choice in _choices(subject, branch) or () if choice]
        later, dag = branch.get_flat_relative_ids(), branch.dag
        order = [task for task in subject.memo(DAG.topological_sort, dag) if task.task_id in later]
        always = set.intersection(*(_skipped(dag, order, branch, one) for one in choices)) if choices else set()
        for join in (task for task in order if task.task_id in always and task.trigger_rule in _SKIPS_IF_ANY):
            if len(join.upstream_task_ids & later) > 1 and not join.upstream_task_ids & always:
                said = (
                    f"Whichever way the branch goes, a task before this one is skipped, so {join.trigger_rule} skips it"
                )
                fix = 'Set trigger_rule="none_failed_min_one_success".'
                yield Found("skipped-join", subject.locate(join, "trigger_rule"), said, fix, [join])


def early_outlets(subject: Subject) -> Iterator[Found]:
    for task in (task for task in subject.tasks if task.outlets and not is_check(task)):
        following = task.downstream_list
        for step in following:
            following += [
                one for one in step.downstream_list if step.inherits_from_empty_operator and one not in following
            ]
        # What comes with outlets of its own works on other data.
        if any(is_check(step) and not step.outlets for step in following):
            said = "This announces its asset before the checks that follow it, so consumers may read bad data"
            fix = "Move `outlets` to an empty task after the checks."
            yield Found("outlet-before-checks", subject.locate(task, "outlets"), said, fix, [task])


def _dispatches_in(subject: Subject, function: Any) -> list[Any]:
    def varies(call: ast.Call) -> bool:
        target = [*(one.value for one in call.keywords if one.arg in ("dag_id", "trigger_dag_id")), *call.args][:1]
        names = (node for one in target for node in ast.walk(one) if isinstance(node, ast.Name))
        return any(one.scope.parent for name in names for one in subject.sources.bindings(name))

    return list(filter(varies, subject.sources.calls_behind(function, _DISPATCH)))


def controllers(subject: Subject) -> Iterator[Found]:
    said = "Which DAGs this starts is decided at run time, so no graph, report or forecast can show it"
    fix = "Give each job its own schedule or asset, or make its TriggerDagRunOperator when the file is parsed."
    for task in subject.tasks:
        spots = [
            spot_of(call) for code in subject.code_of(task) for call in subject.memo(_dispatches_in, subject, code)
        ]
        if issubclass(task.operator_class, TriggerDagRunOperator):
            target = arguments_of(task).get("trigger_dag_id")
            if target is None and isinstance(task, MappedOperator):
                is_dynamic = any(task.expansion.sources())
            else:
                is_dynamic = not isinstance(target, str) or bool(re.search(r"\{\{.*(xcom_pull|dag_run\.conf)", target))
            spots += [subject.locate(task, "trigger_dag_id")] * is_dynamic
        yield from (Found("controller-dag", spot, said, fix, [task]) for spot in spots)


CHECKS = (owners_and_timeouts, poking_sensors, skipped_joins, early_outlets, controllers)
