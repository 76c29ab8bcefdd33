"""`start_from_trigger`: the scheduler defers the task by itself where it can, and else the attempt does."""

import pkgutil
from datetime import timedelta
from typing import Any, NoReturn

from tradewind.model.assets import TriggerDef
from tradewind.model.dag import DeferralDef
from tradewind.model.errors import Invalid
from tradewind.sdk import files, masking, serde
from tradewind.sdk.context import Context
from tradewind.sdk.exceptions import TaskDeferred
from tradewind.sdk.operator import BaseOperator
from tradewind.sdk.templates import is_plain_text, leaves_in
from tradewind.sdk.triggers import BaseTrigger, StartTriggerArgs

_OWN_TRIGGERS = ("tradewind.", "airflow.triggers.", "airflow.providers.standard.")


def _arguments(task: BaseOperator) -> StartTriggerArgs:
    if task.start_trigger_args is None:
        raise Invalid(f"Task {task.task_id!r} has start_from_trigger, so it needs start_trigger_args")
    return task.start_trigger_args


def fixed_deferral(task: BaseOperator) -> DeferralDef | None:
    """The deferral, if it is the same for every run and instance."""
    if not task.start_from_trigger or task.is_mapped:
        return None
    first = _arguments(task)
    values = [first.trigger_kwargs, first.next_kwargs]
    # An attempt's deferral is stored encrypted, but a DAG's definition is not.
    if any(masking.secrets_in(values, "arguments")):
        return None
    for leaf in leaves_in(values):
        if not isinstance(leaf, str) or not is_plain_text(leaf) or leaf.endswith(tuple(task.template_ext)):
            return None
        if any(secret in leaf for secret in masking.known):
            return None
    # A moment or another task is better waited for by the scheduler than in the trigger host.
    is_own = first.trigger_cls.startswith(_OWN_TRIGGERS)
    if is_own and pkgutil.resolve_name(first.trigger_cls).native_wait is not BaseTrigger.native_wait:
        return None
    trigger = TriggerDef(files.located(first.trigger_cls), serde.encode(first.trigger_kwargs or {}))
    timeout = first.timeout.total_seconds() if isinstance(first.timeout, timedelta) else first.timeout
    return DeferralDef(trigger, first.next_method, serde.encode(first.next_kwargs or {}), timeout)


def defer_at_once(task: BaseOperator, context: Context) -> NoReturn:
    first = _arguments(task)

    def rendered(values: dict[str, Any] | None) -> Any:
        return task.render_template(values or {}, context, None, set(task._resolved_ids))

    trigger = pkgutil.resolve_name(first.trigger_cls)(**rendered(first.trigger_kwargs))
    kwargs = rendered(first.next_kwargs)
    raise TaskDeferred(trigger=trigger, method_name=first.next_method, kwargs=kwargs, timeout=first.timeout)
