"""Checks a DAG and turns it into the inert data that the control world schedules from."""

import json
import sys
from datetime import datetime, timedelta
from typing import Any

import msgspec

from tradewind.config import author_settings
from tradewind.model.access import grants_of
from tradewind.model.assets import AssetCondition
from tradewind.model.dag import DagDef, GroupDef, ParamDef, RunEvent, TaskDef, TaskEvent
from tradewind.model.errors import Invalid
from tradewind.model.states import RunType, TriggerRule
from tradewind.schedules import Bounds, Unscheduled
from tradewind.sdk import dialect, lineage, plugins
from tradewind.sdk.assets import condition_of, definitions
from tradewind.sdk.dag import DAG
from tradewind.sdk.deadlines import alerts_of
from tradewind.sdk.default_args import argument_names
from tradewind.sdk.display import displayed
from tradewind.sdk.exceptions import FailFastDagInvalidTriggerRule
from tradewind.sdk.first_deferral import fixed_deferral
from tradewind.sdk.groups import MappedTaskGroup, TaskGroup
from tradewind.sdk.links import links_of
from tradewind.sdk.mapping import MappedOperator
from tradewind.sdk.operator import BaseOperator, WeightRule
from tradewind.sdk.params import Param
from tradewind.sdk.timetables import schedule_of
from tradewind.sdk.timezone import plain_utc
from tradewind.sdk.unset import NOTSET

MAX_TAG_LENGTH = 100
_TASK_EVENTS: tuple[TaskEvent, ...] = ("success", "failure", "retry", "skipped")
_RUN_EVENTS: tuple[RunEvent, ...] = ("running", "success", "failure")
_WEIGHT_RULES = frozenset(WeightRule)
_UNTEMPLATED = frozenset(argument_names(BaseOperator) - {"email"})


def serialize_dag(dag: DAG) -> DagDef:
    try:
        return _definition(dag)
    except Exception as error:
        vars(error)["dag_made_at"] = dag._made_at  # The file has ended, so the traceback has no line of it.
        raise


def _definition(dag: DAG) -> DagDef:
    for task in dag.tasks:
        task.set_xcomargs_dependencies()  # A field may have been given an output after its task was made.
    tasks = dag.topological_sort()
    bounds = _bounds(dag)
    schedule = schedule_of(dag.timetable, bounds)
    condition, batches = _asset_schedule(dag)
    _check_dag(dag, scheduled=not isinstance(schedule, Unscheduled), bounds=bounds)
    definition = DagDef(
        dag_id=dag.dag_id,
        tasks=tuple(_task(dag, task, bounds) for task in tasks),
        groups=tuple(map(_group, dag.task_group_dict.values())),
        profile=dialect.judged(dag, has_start=bounds.earliest is not None),
        schedule=schedule,
        asset_condition=condition,
        batch_asset_events=batches,
        timezone=dag.timezone_name,
        start_date=bounds.earliest,
        end_date=bounds.latest,
        catchup=bounds.catchup,
        allowed_run_types=_run_types(dag, scheduled=not isinstance(schedule, Unscheduled)),
        max_active_runs=_count(dag, "max_active_runs", 0),
        max_active_tasks=_count(dag, "max_active_tasks", 0),
        max_consecutive_failed_dag_runs=_count(dag, "max_consecutive_failed_dag_runs", 0),
        dagrun_timeout=_seconds(dag, "dagrun_timeout"),
        fail_fast=bool(dag.fail_fast),
        is_paused_upon_creation=None if dag.is_paused_upon_creation is None else bool(dag.is_paused_upon_creation),
        params={name: _param(dag, name, param) for name, param in dag.params.params.items()},
        deadlines=tuple(alert.definition() for alert in alerts_of(dag)),
        events=tuple(
            event
            for event in _RUN_EVENTS
            if getattr(dag, f"on_{event}_callback", None) or plugins.RUN_LISTENERS[event] in plugins.active.listeners
        ),
        access_control=grants_of(dag.dag_id, dag.access_control),
        display_name=_text(dag.dag_display_name) if dag.dag_display_name != dag.dag_id else None,
        description=_text(dag.description),
        doc_md=dag.documentation(_text(dag.doc_md)),
        tags=tuple(sorted(map(str, dag.tags))),
        owners=tuple(sorted({str(task.owner) for task in tasks if task.owner})),
        owner_links={str(owner): str(address) for owner, address in dag.owner_links.items()},
        # Dates are left out, because many files take them from the clock.
        default_args=displayed({k: v for k, v in dag.default_args.items() if not isinstance(v, datetime)}),
        template_searchpath=tuple(dag.template_searchpath or ()),
        render_template_as_native_obj=bool(dag.render_template_as_native_obj),
        labels=tuple(
            (before, after, str(info["label"]))
            for before, afters in sorted(dag.edge_info.items())
            for after, info in sorted(afters.items())
            if info.get("label")
        ),
    )
    try:  # A value of the wrong type must be this file's error, not a message that the control world cannot read.
        msgspec.msgpack.decode(msgspec.msgpack.encode(definition), type=DagDef)
    except (msgspec.ValidationError, TypeError, OverflowError, UnicodeError) as error:
        raise Invalid(f"DAG {dag.dag_id!r} has an argument that cannot be stored: {error}") from None
    return definition


def warnings_about(dag: DAG) -> list[str]:
    """What the DAG asks for in vain."""
    if "_spec" in vars(dag) and vars(dag)["_spec"].warnings:
        return list(vars(dag)["_spec"].warnings)
    if not dag.profile.old_names and (dag.sla_miss_callback or any(task.sla for task in dag.tasks)):
        return [f"DAG {dag.dag_id!r} sets an SLA, which has no effect, as in Airflow 3: give it a DeadlineAlert"]
    return []


def _bounds(dag: DAG) -> Bounds:
    """Runs are scheduled for as long as any task has work in them."""
    starts = [task.start_date for task in dag.tasks if task.start_date]
    ends = [task.end_date for task in dag.tasks if task.end_date]
    start = dag.start_date or min(starts, default=None) or dag.default_args.get("start_date")
    end = dag.end_date or (max(ends) if ends and len(ends) == len(dag.task_dict) else None)
    return Bounds(plain_utc(start) if start else None, plain_utc(end) if end else None, bool(dag.catchup))


def _asset_schedule(dag: DAG) -> tuple[AssetCondition | None, bool]:
    """The DAG's condition on assets, and whether a run takes all the events that are waiting."""
    if (assets := dag.timetable.asset_condition) is None:
        return None, False
    condition, batches = condition_of(assets), dag.timetable.batch_asset_events
    if batches is None:
        batches = condition.requires_batching or dag.profile.batch_asset_events
    elif condition.requires_batching and not batches:
        raise Invalid(f"DAG {dag.dag_id!r} waits for several assets at once, so remove batch_asset_events=False")
    return condition.definition(), bool(batches)


def _check_dag(dag: DAG, scheduled: bool, bounds: Bounds) -> None:
    if scheduled and dag.schedule is not None and bounds.catchup and bounds.earliest is None:
        raise Invalid(f"DAG {dag.dag_id!r} has catchup=True but no start_date: say from when it should catch up")
    if (limit := getattr(dag.timetable, "active_runs_limit", None)) and dag.max_active_runs > limit:
        raise Invalid(f"The schedule of DAG {dag.dag_id!r} allows {limit} run at a time: set max_active_runs={limit}")
    for tag in dag.tags:
        if len(str(tag)) > MAX_TAG_LENGTH:
            raise Invalid(f"DAG {dag.dag_id!r} has the tag {tag!r}: shorten it to {MAX_TAG_LENGTH} characters")
    for owner, address in dag.owner_links.items():
        if not str(address).lower().startswith(("http://", "https://", "mailto:")):
            raise Invalid(f"DAG {dag.dag_id!r} links {owner!r} to {address!r}: use an http, https or mailto address")
    for name, param in dag.params.params.items() if scheduled or dag.timetable.asset_condition else ():
        if problem := param.problem_with(param.value):
            raise Invalid(f"DAG {dag.dag_id!r} has a schedule, so its param {name!r} needs a valid default: {problem}")


def _run_types(dag: DAG, scheduled: bool) -> tuple[RunType, ...] | None:
    if not dag.allowed_run_types:
        return None
    if not set(dag.allowed_run_types) <= set(RunType):
        raise Invalid(f"The allowed_run_types of DAG {dag.dag_id!r} must be among {', '.join(RunType)}")
    automatic = {RunType.SCHEDULED: scheduled, RunType.ASSET_TRIGGERED: dag.timetable.asset_condition is not None}
    for needed in [kind for kind, is_made in automatic.items() if is_made] or [RunType.MANUAL]:
        if needed not in dag.allowed_run_types:
            raise Invalid(f"With its schedule, DAG {dag.dag_id!r} needs {needed.value!r} among its allowed_run_types")
    return tuple(kind for kind in RunType if kind in dag.allowed_run_types)


def _check_task(dag: DAG, task: BaseOperator) -> None:
    rule = task.trigger_rule
    if dag.fail_fast and rule not in (TriggerRule.ALL_SUCCESS, TriggerRule.ALL_DONE_SETUP_SUCCESS):
        raise FailFastDagInvalidTriggerRule(
            f"DAG {dag.dag_id!r} has fail_fast=True, so task {task.task_id!r} cannot have the trigger rule '{rule}': "
            "use all_success, or make the task a teardown"
        )
    for later in task.downstream_list if task.is_setup else ():
        if not later.is_teardown and later.trigger_rule != TriggerRule.ALL_SUCCESS:
            raise Invalid(
                f"Task {later.task_id!r} follows the setup {task.task_id!r}, so its trigger rule must be all_success"
            )
    if task.get_needs_expansion() and rule == TriggerRule.ALWAYS:
        mapped = task if isinstance(task, MappedOperator) else task.get_closest_mapped_task_group()
        if mapped is not None and any(mapped.expansion.sources()):
            raise Invalid(
                f"Task {task.task_id!r} is mapped over another's output, so it has to wait for that: "
                "give it a trigger rule other than always"
            )
    if fixed := sorted(_UNTEMPLATED.intersection(task.template_fields)):
        raise Invalid(
            f"Cannot template BaseOperator field {fixed[0]!r}: remove it from {task.task_type}.template_fields"
        )
    if task.on_failure_fail_dagrun and not task.is_teardown:
        raise Invalid(f"Task {task.task_id!r} has on_failure_fail_dagrun, which is for teardowns: see as_teardown")
    if not isinstance(task.retry_exponential_backoff, int | float) or task.retry_exponential_backoff < 0:
        raise Invalid(f"Task {task.task_id!r} needs True, False or a factor as its retry_exponential_backoff")


def _task(dag: DAG, task: BaseOperator, bounds: Bounds) -> TaskDef:
    _check_task(dag, task)
    hooks = (task.on_success_callback, task.on_execute_callback, task._pre_execute_hook, task._post_execute_hook)
    is_empty = bool(task.inherits_from_empty_operator and not (any(hooks) or task.outlets))
    own_params = {} if task._params is None else task._params.params
    return TaskDef(
        task_id=task.task_id,
        operator=task.task_type,
        upstream=tuple(sorted(task.upstream_task_ids)),
        trigger_rule=TriggerRule(task.trigger_rule),
        group_id=None if task.task_group is None else task.task_group.group_id,
        length=task.expansion.length() if isinstance(task, MappedOperator) else None,
        is_setup=bool(task.is_setup),
        is_result=bool(getattr(task, "returns_dag_result", False)),
        is_teardown=bool(task.is_teardown),
        on_failure_fail_dagrun=bool(task.on_failure_fail_dagrun),
        is_empty=is_empty,
        starts_deferred=fixed_deferral(task),
        retries=max(0, int(task.retries or 0)),
        retry_delay=_seconds(task, "retry_delay") or 0,
        retry_backoff=2 if task.retry_exponential_backoff is True else float(task.retry_exponential_backoff),
        max_retry_delay=_longest_retry_delay(task),
        execution_timeout=_seconds(task, "execution_timeout"),
        pool=str(task.pool),
        pool_slots=_count(task, "pool_slots", 1),
        queue=str(task.queue),
        executor_config=_executor_config(task) if task.executor_config else {},
        priority_weight=max(-(2**31), min(_count(task, "priority_weight", None), 2**31 - 1)),
        weight_rule=_weight_rule(task),
        max_active_tis_per_dag=_limit(task, "max_active_tis_per_dag"),
        max_active_tis_per_dagrun=_limit(task, "max_active_tis_per_dagrun"),
        depends_on_past=bool(task.depends_on_past or task.wait_for_downstream),
        wait_for_downstream=bool(task.wait_for_downstream),
        ignore_first_depends_on_past=bool(task.ignore_first_depends_on_past),
        start_date=plain_utc(task.start_date) if task.start_date and task.start_date != bounds.earliest else None,
        end_date=plain_utc(task.end_date) if task.end_date and task.end_date != bounds.latest else None,
        events=tuple(event for event in _TASK_EVENTS if _is_heard(task, event, is_empty)),
        inlets=definitions(task.inlets),
        outlets=definitions(task.outlets),
        operator_name=task.operator_name if task.operator_name != task.task_type else None,
        operator_module=task.operator_class.__module__,
        display_name=_text(task._task_display_name),
        owner=str(task.owner),
        doc_md=dag.documentation(_text(task.doc_md)),
        template_fields=tuple(
            sorted(task.template_fields) if isinstance(task.template_fields, set) else task.template_fields
        ),
        ui_color=task.ui_color,
        ui_fgcolor=task.ui_fgcolor,
        executor=task.executor,
        extra_links={str(link.name): key for key, link in links_of(task).items()},
        params={
            name: _param(dag, name, param, shown_only=True)
            for name, param in own_params.items()
            if param is not dag.params.params.get(name)
        },
        **lineage.describe(task),
    )


def _executor_config(task: BaseOperator) -> dict[str, Any]:
    if not isinstance(given := task.executor_config, dict):
        raise Invalid(f"Task {task.task_id!r} needs a dict as its executor_config")
    if "pod_override" in given and (client := sys.modules.get("kubernetes.client")):
        given = given | {"pod_override": client.ApiClient().sanitize_for_serialization(given["pod_override"])}
    return dict(displayed(given))


def _is_heard(task: BaseOperator, event: TaskEvent, is_empty: bool) -> bool:
    """Whether a callback, a mail or a listener needs the event. As in Airflow, listeners miss an empty task."""
    may_mail = task.email or (isinstance(task, MappedOperator) and task.may_expand("email"))
    return bool(
        getattr(task, f"on_{event}_callback")
        or (may_mail and getattr(task, f"email_on_{event}", False))
        or (plugins.TASK_LISTENERS[event] in plugins.active.listeners and not is_empty)
    )


def _longest_retry_delay(task: BaseOperator) -> float | None:
    own = _seconds(task, "max_retry_delay")
    if not task.retry_exponential_backoff:
        return own
    limit = author_settings().core.max_task_retry_delay
    return limit if own is None else min(own, limit)


def _group(group: TaskGroup) -> GroupDef:
    return GroupDef(
        group_id=group.node_id,
        parent_id=None if group.parent_group is None else group.parent_group.group_id,
        length=group.expansion.length() if isinstance(group, MappedTaskGroup) else None,
        display_name=_text(group.group_display_name),
        tooltip=str(group.tooltip or ""),
    )


def _param(dag: DAG, name: str, param: Param, shown_only: bool = False) -> ParamDef:
    has_value = param.value is not NOTSET
    if param.schema and not shown_only:
        import jsonschema

        try:
            json.dumps(param.schema, allow_nan=False)
            jsonschema.validators.validator_for(param.schema).check_schema(param.schema)
        except (TypeError, ValueError, jsonschema.SchemaError) as error:
            problem = getattr(error, "message", error)
            raise Invalid(f"Param {name!r} of DAG {dag.dag_id!r} has no valid JSON Schema: {problem}") from None
    return ParamDef(
        value=displayed(param.value) if has_value else None,
        has_value=has_value,
        description=_text(param.description),
        schema=displayed(param.schema),
    )


def _weight_rule(task: BaseOperator) -> str:
    rule = task.weight_rule
    if not isinstance(rule, str):
        kind = rule if isinstance(rule, type) else type(rule)
        return f"{kind.__module__}.{kind.__qualname__}"
    if rule not in _WEIGHT_RULES and "." not in rule:
        raise Invalid(f"Task {task.task_id!r} has weight_rule={rule!r}: use one of {', '.join(WeightRule)}")
    return str(rule)


def _text(value: Any) -> str | None:
    return str(value) if value else None


def _count(owner: object, name: str, least: int | None) -> int:
    value = getattr(owner, name)
    if not isinstance(value, int) or (least is not None and value < least):
        raise Invalid(f"{owner!r} has {name}={value!r}: give a whole number{'' if least is None else f' from {least}'}")
    return int(value)


def _limit(task: BaseOperator, name: str) -> int | None:
    return None if getattr(task, name) is None else _count(task, name, 0)


def _seconds(owner: object, name: str) -> float | None:
    value = getattr(owner, name)
    if value is not None and not isinstance(value, timedelta):
        raise Invalid(f"{owner!r} has {name}={value!r}: give a timedelta")
    return None if value is None else value.total_seconds()
