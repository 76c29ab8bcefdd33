"""Waiting for another DAG's runs or tasks. Deferred or rescheduled, the sensor wakes when they get there."""

import datetime as dt
from collections.abc import Callable, Collection, Sequence
from typing import Any

from tradewind.config import author_settings
from tradewind.model.requests import CheckWatch, GetDag, XComKey
from tradewind.model.runs import Watch, page_of
from tradewind.model.states import RunState, TaskState
from tradewind.operators import exceptions as errors
from tradewind.operators.empty import EmptyOperator
from tradewind.operators.python import determine_kwargs
from tradewind.operators.triggers import DEFERRABLE
from tradewind.operators.watches import States, runs_of, state_names, status_of
from tradewind.sdk import link, xcom
from tradewind.sdk.context import Context
from tradewind.sdk.exceptions import AirflowSkipException
from tradewind.sdk.instance import TaskInstanceKey
from tradewind.sdk.links import BaseOperatorLink
from tradewind.sdk.sensors import BaseSensorOperator
from tradewind.sdk.timezone import plain_utc
from tradewind.sdk.triggers import SchedulerWait

RUN_IDS_KEY = "external_run_ids"


def address_of(dag_id: str, run_id: str | None = None) -> str:
    return author_settings().base_url + page_of(dag_id, run_id)


def pushed_by(ti_key: TaskInstanceKey, key: str) -> Any:
    return xcom.read(XComKey(ti_key.dag_id, ti_key.run_id, ti_key.task_id, key), ti_key.map_index)


class ExternalDagLink(BaseOperatorLink):
    name = "External DAG"

    def get_link(self, operator: Any, *, ti_key: TaskInstanceKey) -> str:
        runs = pushed_by(ti_key, RUN_IDS_KEY)
        return address_of(operator.external_dag_id, runs[0] if isinstance(runs, list) and len(runs) == 1 else None)


class ExternalTaskSensor(BaseSensorOperator):
    """Waits for the run of another DAG that has this run's logical date, or for tasks or a group in it."""

    template_fields: Sequence[str] = (
        "external_dag_id", "external_task_id", "external_task_ids", "external_task_group_id"
    )  # fmt: skip
    ui_color = "#4db7db"
    operator_extra_links = (ExternalDagLink(),)

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str | None = None,
        external_task_ids: Collection[str] | None = None,
        external_task_group_id: str | None = None,
        allowed_states: States = None,
        skipped_states: States = None,
        failed_states: States = None,
        execution_delta: dt.timedelta | None = None,
        execution_date_fn: Callable[..., Any] | None = None,
        check_existence: bool = False,
        poll_interval: float | None = None,
        deferrable: bool = DEFERRABLE,
        **kwargs: Any,
    ) -> None:
        if poll_interval is not None:
            kwargs.setdefault("poke_interval", poll_interval)
        super().__init__(**kwargs)
        if sum(map(bool, (external_task_id, external_task_ids, external_task_group_id))) > 1:
            raise ValueError(
                f"Sensor {self.task_id!r} takes one of external_task_id, external_task_ids and external_task_group_id"
            )
        if execution_delta is not None and execution_date_fn is not None:
            raise ValueError(f"Sensor {self.task_id!r} takes execution_delta or execution_date_fn, not both")
        self.external_dag_id = external_dag_id
        self.external_task_id = external_task_id
        self.external_task_ids = [external_task_id] if external_task_id else external_task_ids or None
        self.external_task_group_id = external_task_group_id
        self.allowed_states = list(state_names(allowed_states)) or ["success"]
        self.skipped_states = list(state_names(skipped_states))
        self.failed_states = list(state_names(failed_states))
        self.execution_delta = execution_delta
        self.execution_date_fn = execution_date_fn
        self.check_existence = check_existence
        self.deferrable = deferrable

        states = [*self.allowed_states, *self.skipped_states, *self.failed_states]
        if len(set(states)) < len(states):
            raise errors.DuplicateStateError(
                f"Sensor {self.task_id!r} has a state twice among allowed_states, skipped_states and failed_states"
            )
        known = state_names([None, *TaskState] if self.external_task_ids or external_task_group_id else RunState)
        if unknown := sorted(set(states) - set(known)):
            raise ValueError(f"Sensor {self.task_id!r} waits for {unknown}, but the states are {', '.join(known)}")

    @property
    def poll_interval(self) -> float:
        return self.poke_interval

    @poll_interval.setter
    def poll_interval(self, seconds: float) -> None:
        self.poke_interval = seconds

    def _get_dttm_filter(self, context: Context) -> list[dt.datetime]:
        """The logical dates to wait for. Subclasses written for Airflow override it under this name."""
        date = context.get("logical_date") or context["dag_run"].run_after
        if self.execution_date_fn is None:
            return [date - self.execution_delta if self.execution_delta else date]
        offered = context.copy()
        offered["context"] = context
        kwargs = determine_kwargs(self.execution_date_fn, [date], offered)
        kwargs.pop("logical_date", None)
        dates = self.execution_date_fn(date, **kwargs)
        return list(dates) if isinstance(dates, list | tuple | set) else [dates]

    def _watch(self, context: Context) -> Watch:
        task_ids = self.external_task_ids
        return Watch(
            dag_id=self.external_dag_id,
            logical_dates=tuple(map(plain_utc, self._get_dttm_filter(context))),
            task_ids=(task_ids,) if isinstance(task_ids, str) else tuple(task_ids or ()),
            group_id=self.external_task_group_id,
            allowed=state_names(self.allowed_states),
            failed=state_names([*self.failed_states, *self.skipped_states]),
        )

    def _status(self, context: Context) -> str | None:
        watch = self._watch(context)
        if self.check_existence:
            _check_existence(watch)
        if not watch.logical_dates:  # To a Watch, no dates would mean any.
            return "success"
        print(f"Checking {self._subject} at {', '.join(date.isoformat() for date in watch.logical_dates)}")
        if (verdict := link.ask(CheckWatch(watch))) is None:
            self._awaited = watch
            return None
        if self._own_instance():
            context["ti"].xcom_push(RUN_IDS_KEY, sorted(run.run_id for run in runs_of(watch)))
        return status_of(verdict, self.skipped_states)

    @property
    def _subject(self) -> str:
        part = self.external_task_ids or self.external_task_group_id
        return f"{part or 'the run'} of DAG {self.external_dag_id!r}"

    def _conclude(self, status: str) -> None:
        if status == "skipped":
            raise AirflowSkipException(f"Found {self._subject} in one of the states {self.skipped_states}")
        if status != "success":
            kind: type[Exception] = errors.ExternalTaskFailedError
            if not self.external_task_ids:
                kind = (
                    errors.ExternalTaskGroupFailedError
                    if self.external_task_group_id
                    else errors.ExternalDagFailedError
                )
            message = f"Found {self._subject} in one of the states {self.failed_states}"
            raise AirflowSkipException(message) if self.soft_fail else kind(message)

    def poke(self, context: Context) -> bool:
        if status := self._status(context):
            self._conclude(status)
        return status is not None

    def execute(self, context: Context) -> Any:
        return self._look_or_defer(context) if self.deferrable else super().execute(context)

    def _look_or_defer(self, context: Context, event: None = None) -> Any:
        """It looks again on waking, since what it waits for may have been cleared meanwhile."""
        if status := self._status(context):
            return self.execute_complete(context, {"status": status})
        assert self._awaited
        return self.defer(trigger=SchedulerWait(self._awaited), method_name="_look_or_defer")

    def execute_complete(self, context: Context, event: Any = None) -> Any:
        self._conclude(event["status"])


def _check_existence(watch: Watch) -> None:
    if (dag := link.ask(GetDag(watch.dag_id))) is None:
        raise errors.ExternalDagNotFoundError(f"There is no DAG {watch.dag_id!r} to wait for")
    if missing := sorted(set(watch.task_ids) - set(dag.task_ids)):
        raise errors.ExternalTaskNotFoundError(f"DAG {watch.dag_id!r} has no task {', '.join(map(repr, missing))}")
    if watch.group_id and watch.group_id not in dag.group_ids:
        raise errors.ExternalTaskGroupNotFoundError(f"DAG {watch.dag_id!r} has no task group {watch.group_id!r}")


class ExternalTaskMarker(EmptyOperator):
    """Says that a task of another DAG depends on this one, and links to it. As in Airflow 3, a clear stops here."""

    template_fields: Sequence[str] = ("external_dag_id", "external_task_id", "logical_date")
    ui_color = "#4db7db"
    operator_extra_links = (ExternalDagLink(),)

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str,
        logical_date: str | dt.datetime | None = None,
        execution_date: str | dt.datetime | None = None,
        recursion_depth: int = 10,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        date = logical_date or execution_date or "{{ logical_date.isoformat() }}"
        if not isinstance(date, str | dt.datetime):
            raise TypeError(f"Marker {self.task_id!r} has logical_date={date!r}: give a datetime or a template")
        if recursion_depth < 1:
            raise ValueError(f"Marker {self.task_id!r} has recursion_depth={recursion_depth}: give 1 or more")
        self.external_dag_id = external_dag_id
        self.external_task_id = external_task_id
        self.logical_date = date if isinstance(date, str) else plain_utc(date).isoformat()
        self.recursion_depth = recursion_depth
