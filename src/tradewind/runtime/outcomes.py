"""What an attempt reports, given what its task returned or raised."""

import sys
import traceback
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from tradewind.config import author_settings
from tradewind.model.assets import TriggerDef
from tradewind.model.dag import RETURN_KEY
from tradewind.model.requests import PushXCom, XComKey
from tradewind.model.runs import Deferred, Failed, Outcome, Rescheduled, Skipped, Succeeded
from tradewind.runtime.callbacks import contained
from tradewind.sdk import clock, files, link, serde, xcom
from tradewind.sdk.asset_events import OutletEvents
from tradewind.sdk.display import printable
from tradewind.sdk.exceptions import (
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    TaskDeferred,
    UnmappableXComLengthPushed,
    UnmappableXComTypePushed,
    XComForMappingNotPushed,
)
from tradewind.sdk.instance import TaskInstance
from tradewind.sdk.links import BaseOperatorLink
from tradewind.sdk.retries import RetryAction, RetryDecision, consult
from tradewind.sdk.timezone import plain_utc


def deadline_of(ti: TaskInstance) -> datetime | None:
    """When the try's `execution_timeout` ends. It spans deferrals, but starts afresh with each rescheduled poke."""
    if not ti.task.execution_timeout:
        return None
    began = None if ti.reschedule_count else ti.info.start_date
    return (began or clock.now()) + ti.task.execution_timeout


def succeeded(ti: TaskInstance, result: Any) -> Succeeded:
    task, xcoms, length = ti.task, {}, None
    if not task.do_xcom_push:
        result = None
    counted = result
    if task.task_id in task.dag._mapped_over:
        if result is None:  # It may have pushed its result by hand.
            counted = ti.xcom_pull(task.task_id, map_indexes=ti.map_index)
        if ti.map_index < 0:
            _check_mappable(task.task_id, counted)
    if result is not None:
        if task.multiple_outputs:
            if not isinstance(result, Mapping):
                raise TypeError(f"With multiple_outputs a task must return a dict, not a {type(result).__name__}")
            xcoms = {key: xcom.encode(key, value, ti) for key, value in result.items()}
        xcoms[RETURN_KEY] = xcom.encode(RETURN_KEY, result, ti)
    if counted is not None:
        length = len(counted) if _is_mappable(counted) else 1
    emissions = (ti.outlet_events or OutletEvents()).emissions(task.outlets) if task.outlets else ()
    return Succeeded(xcoms=xcoms, result_length=length, skips=tuple(dict.fromkeys(ti.skips)), emissions=emissions)


def _is_mappable(value: Any) -> bool:
    return not isinstance(value, (str, int, bytes, bytearray)) and isinstance(value, (list, dict, Sequence))


def _check_mappable(task_id: str, result: Any) -> None:
    if result is None:
        raise XComForMappingNotPushed(f"Tasks are mapped over {task_id!r}, so it must return and push a list or a dict")
    if not _is_mappable(result):
        raise UnmappableXComTypePushed(
            f"Tasks are mapped over {task_id!r}, so it must return a list or a dict, not a {type(result).__name__}"
        )
    if len(result) > (limit := author_settings().core.max_map_length):
        raise UnmappableXComLengthPushed(
            f"Task {task_id!r} returned {len(result)} items to map over, and the limit is {limit}: "
            "return batches, or raise [core] max_map_length"
        )


def deferred(ti: TaskInstance, deferral: TaskDeferred) -> Deferred:
    native = deferral.trigger.native_wait()
    # A trigger that runs may end the task itself, and then needs no method.
    if native and not callable(getattr(ti.task, deferral.method_name, None)):
        raise AttributeError(
            f"{ti.task.task_type} defers to the method {deferral.method_name!r}, which it does not have"
        )
    kwargs = dict(deferral.kwargs or {})
    until: Any
    if native:
        until, kwargs["event"] = native
        until = plain_utc(until) if isinstance(until, datetime) else until
    else:
        classpath, arguments = deferral.trigger.serialize()
        until = TriggerDef(files.located(classpath), serde.encode(arguments))
    ends = [deadline_of(ti), None if deferral.timeout is None else clock.now() + deferral.timeout]
    timeout_at = min((plain_utc(end) for end in ends if end), default=None)
    print(f"Deferring until {deferral.trigger!r} fires")
    return Deferred(until=until, method=deferral.method_name, kwargs=serde.encode(kwargs), timeout_at=timeout_at)


def interrupted(ti: TaskInstance, error: BaseException) -> Outcome:
    if isinstance(error, AirflowSkipException):
        print(f"Skipping the task. {error}".rstrip())
        return Skipped(reason=printable(str(error)))
    if isinstance(error, AirflowRescheduleException):
        return Rescheduled(at=plain_utc(error.reschedule_date), watch=error.watch)
    sys.stdout.flush()
    traceback.print_exception(error)
    if isinstance(error, AirflowFailException | AirflowSensorTimeout):
        return Failed(error=_summary(error), retry=False)
    if ti.task.retry_policy is None:
        return Failed(error=_summary(error))
    decision = consult(ti.task.retry_policy, error, ti.info.try_number, ti.info.max_tries, ti.context)
    print(f"The retry policy says {decision.action.value}. {decision.reason or ''}".rstrip())
    if decision.action is RetryAction.RESCHEDULE and _may_reschedule(ti, decision):
        wait = ti.task.retry_delay if decision.retry_delay is None else decision.retry_delay
        return Rescheduled(at=plain_utc(clock.now() + wait))
    delay = decision.retry_delay if decision.action is RetryAction.RETRY else None
    return Failed(
        error=_summary(error),
        retry=decision.action is not RetryAction.FAIL,
        retry_delay=None if delay is None else delay.total_seconds(),
    )


def _may_reschedule(ti: TaskInstance, decision: RetryDecision) -> bool:
    if decision.max_reschedules is not None and ti.reschedule_count >= decision.max_reschedules:
        return False
    first = ti.get_first_reschedule_date()
    return first is None or decision.reschedule_timeout is None or clock.now() < first + decision.reschedule_timeout


def _summary(error: BaseException) -> str:
    """Whole, since a secret that was cut or reflowed here would escape masking."""
    try:
        message = str(error)
    except Exception:
        message = ""
    return printable(f"{type(error).__name__}: {message}" if message else type(error).__name__)


def with_links(ti: TaskInstance, links: dict[str, BaseOperatorLink], outcome: Outcome) -> Outcome:
    """The addresses of the task's extra links bypass any XCom backend, since the API reads them."""
    results = outcome.xcoms if isinstance(outcome, Succeeded) else {}
    addresses: dict[str, str] = {}
    # A link is often made from what the task returned, which is only stored together with the outcome.
    xcom.unsent = {(XComKey(ti.dag_id, ti.run_id, ti.task_id, key), ti.map_index): results[key] for key in results}
    try:
        for key, extra_link in links.items():
            with contained(f"The link {extra_link.name!r}"):
                addresses[key] = serde.encode(extra_link.get_link(ti.task, ti_key=ti.key))
                if not isinstance(outcome, Succeeded):
                    link.ask(PushXCom(key, addresses[key]))
    finally:
        xcom.unsent = {}
    return replace(outcome, xcoms=results | addresses) if isinstance(outcome, Succeeded) else outcome
