"""Deadline alerts: a callback for when a run has not succeeded by some moment."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NoReturn

from msgspec.structs import replace

from tradewind.model.dag import DeadlineDef
from tradewind.model.errors import Invalid
from tradewind.sdk import dialect
from tradewind.sdk.dag import DAG
from tradewind.sdk.signatures import parameters_of
from tradewind.sdk.timezone import plain_utc
from tradewind.sdk.variables import Variable

_LONGEST_INTERVAL = timedelta(days=36500)


class Callback:
    """A function, a notifier's class, or the import path of either, with the arguments to call it with."""

    def __init__(self, callback_callable: Callable[..., Any] | str, kwargs: dict[str, Any] | None = None) -> None:
        if not callable(callback_callable) and not isinstance(callback_callable, str):
            raise TypeError(f"{type(self).__name__} takes a function or its import path, not {callback_callable!r}")
        if "context" in (kwargs or {}):
            raise ValueError(f"The kwargs of a {type(self).__name__} cannot hold 'context', which it is given")
        self._target, self.kwargs = callback_callable, kwargs or {}

    def function(self) -> Callable[..., Any]:
        try:
            found = pkgutil.resolve_name(self._target.strip()) if isinstance(self._target, str) else self._target
        except (ImportError, AttributeError, ValueError) as error:
            raise Invalid(f"The callback {self._target!r} cannot be imported: {error}") from None
        if not callable(found):
            raise Invalid(f"The callback {self._target!r} is not a function or a notifier's class")
        return found

    def _start(self, context: dict[str, Any]) -> Any:
        function = self.function()
        takes = parameters_of(function)
        offered = {"context": context} if takes.takes_kwargs or "context" in takes.named else {}
        return function(**self.kwargs, **offered)

    def run(self, context: dict[str, Any]) -> Any:
        """Returns what is still to be awaited, if anything."""
        result = self._start(context)
        return result(context) if callable(result) else result


class SyncCallback(Callback):
    def __init__(
        self,
        callback_callable: Callable[..., Any] | str,
        kwargs: dict[str, Any] | None = None,
        executor: str | None = None,
    ) -> None:
        super().__init__(callback_callable, kwargs)
        self.executor = executor


class AsyncCallback(Callback):
    def __init__(
        self,
        callback_callable: Callable[..., Any] | str,
        kwargs: dict[str, Any] | None = None,
        *,
        queue: str | None = None,
    ) -> None:
        super().__init__(callback_callable, kwargs)
        self.queue = queue

    async def run(self, context: dict[str, Any]) -> None:
        result = self._start(context)
        if hasattr(result, "async_notify") and not result.context:
            result.context = context
        if inspect.isawaitable(result):
            await result


class DeadlineReference:
    """The moment that a deadline's interval counts from."""

    DAGRUN_QUEUED_AT = DeadlineDef(reference="queued_at", interval=0)
    DAGRUN_LOGICAL_DATE = DeadlineDef(reference="logical_date", interval=0)

    @staticmethod
    def FIXED_DATETIME(dt: datetime) -> DeadlineDef:
        if not isinstance(dt, datetime):
            raise TypeError(f"FIXED_DATETIME takes a datetime, not {dt!r}")
        return DeadlineDef(reference="fixed", interval=0, fixed=plain_utc(dt))

    @staticmethod
    def AVERAGE_RUNTIME(max_runs: int = 0, min_runs: int | None = None) -> DeadlineDef:
        """When the run would end if it took as long as the last `max_runs` did. It needs `min_runs` to go by."""
        most = max_runs or 10
        least = most if min_runs is None else min_runs
        if not 1 <= least <= most:
            raise ValueError(f"AVERAGE_RUNTIME needs a min_runs from 1 to its max_runs of {most}, not {least}")
        return DeadlineDef(reference="average_runtime", interval=0, max_runs=most, min_runs=least)

    @staticmethod
    def register_custom_reference(*args: Any, **kwargs: Any) -> NoReturn:
        raise Invalid(
            "Tradewind does not support custom deadline references, which would run in the scheduler: "
            "use one of DeadlineReference's own"
        )


deadline_reference = DeadlineReference.register_custom_reference


class BaseDeadlineReference:
    def __new__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        deadline_reference()


@dataclass(frozen=True)
class VariableInterval:
    """A Variable that holds a deadline's interval in seconds."""

    key: str

    def resolve(self) -> timedelta:
        text = Variable.get(self.key)
        try:
            return timedelta(seconds=int(text))
        except (ValueError, OverflowError):
            raise Invalid(f"Variable {self.key!r} is a deadline's interval: set it to whole seconds") from None


class DeadlineAlert:
    def __init__(
        self,
        reference: DeadlineDef,
        interval: timedelta | VariableInterval | float,
        callback: Callback,
        name: str | None = None,
        *,
        early: Callback | None = None,
    ) -> None:
        if not isinstance(reference, DeadlineDef):
            raise TypeError(f"A deadline's reference is one of DeadlineReference's, not {reference!r}")
        if isinstance(interval, bool) or not isinstance(interval, timedelta | VariableInterval | int | float):
            raise TypeError(f"A deadline's interval is a timedelta or a VariableInterval, not {interval!r}")
        for each in (callback, early or callback):
            if not isinstance(each, Callback):
                raise TypeError(f"A deadline's callback is an AsyncCallback or a SyncCallback: wrap {each!r} in one")
        self.interval = timedelta(seconds=interval) if isinstance(interval, int | float) else interval
        self.reference, self.callback, self.name, self.early = reference, callback, name, early

    def definition(self) -> DeadlineDef:
        for callback in filter(None, (self.callback, self.early)):
            callback.function()  # A wrong path must show now, and not on the night that the alert is due.
        interval = self.interval.resolve() if isinstance(self.interval, VariableInterval) else self.interval
        if abs(interval) > _LONGEST_INTERVAL:
            raise Invalid(f"A deadline's interval is at most {_LONGEST_INTERVAL.days} days, not {interval.days}")
        return replace(self.reference, interval=interval.total_seconds(), early=self.early is not None)


def alerts_of(dag: DAG) -> list[DeadlineAlert]:
    deadline = dag.deadline
    alerts = list(deadline) if isinstance(deadline, list | tuple) else [] if deadline is None else [deadline]
    if not all(isinstance(alert, DeadlineAlert) for alert in alerts):
        raise Invalid(f"A DAG's deadline is a DeadlineAlert or a list of them, not {deadline!r}")
    return alerts + dialect.sla_alerts(dag) if dag.profile.old_names else alerts
