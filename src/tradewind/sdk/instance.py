"""The run and the task instance, as a task's code sees them."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from tradewind.config import author_settings
from tradewind.model.dag import RETURN_KEY
from tradewind.model.requests import FindInstances, FindRuns, GetTaskStore, PushXCom, SetTaskStore, XComKey
from tradewind.model.runs import InstanceInfo, RunInfo, page_of
from tradewind.model.states import RunState
from tradewind.sdk import dialect, link, serde, xcom
from tradewind.sdk.exceptions import DagRunNotFound
from tradewind.sdk.threads import in_thread
from tradewind.sdk.timezone import convert_to_utc, plain_utc
from tradewind.sdk.unset import NOTSET, ArgNotSet

if TYPE_CHECKING:
    from tradewind.sdk.asset_events import OutletEvents
    from tradewind.sdk.context import Context
    from tradewind.sdk.dag import DAG
    from tradewind.sdk.operator import BaseOperator


class _View(metaclass=dialect.Model):
    """Shows the fields of a record as attributes, with pendulum's dates."""

    info: Any

    def __getattr__(self, name: str) -> Any:
        if name == "info" or name not in self.info.__struct_fields__:
            return dialect.attribute(self, name)
        value = getattr(self.info, name)
        return convert_to_utc(value) if isinstance(value, datetime) else value


class DagRun(_View):
    info: RunInfo
    partition_key = partition_date = team_name = None
    # Known for the run that this process works for.
    dag: DAG | None = None

    def __init__(self, info: RunInfo) -> None:
        self.info = info
        self.dag_id = info.dag_id
        self.run_id = info.run_id

    @functools.cached_property
    def previous_success(self) -> DagRun | None:
        return self.previous(RunState.SUCCESS)

    def previous(self, state: str | None = None) -> DagRun | None:
        """The latest run with an earlier logical date."""
        if self.info.logical_date is None:
            return None
        states = (RunState(state),) if state else None
        found = link.ask(FindRuns(self.dag_id, states=states, before=self.info.logical_date, limit=1))
        return DagRun(found[0]) if found else None

    def __repr__(self) -> str:
        return f"<DagRun {self.dag_id} {self.run_id} [{self.state}]>"


class TaskInstanceKey(NamedTuple):
    dag_id: str
    task_id: str
    run_id: str
    try_number: int = 1
    map_index: int = -1


class TaskStateStore:
    """What an instance keeps from one try to the next, such as the id of a job that it started elsewhere."""

    def __init__(self, asset: Any = None) -> None:
        self._asset = asset

    def get(self, key: str, default: Any = None) -> Any:
        text = link.ask(GetTaskStore(key, self._asset))
        return default if text is None else serde.decode(text)

    def set(self, key: str, value: Any, *, retention: object = None) -> None:
        link.ask(SetTaskStore(key, serde.encode(value), self._asset))

    def delete(self, key: str) -> None:
        link.ask(SetTaskStore(key, None, self._asset))

    def clear(self) -> None:
        link.ask(SetTaskStore(None, None, self._asset))

    async def aget(self, key: str, default: Any = None) -> Any:
        return await in_thread(self.get, key, default)

    async def aset(self, key: str, value: Any, *, retention: object = None) -> None:
        await in_thread(self.set, key, value)

    async def adelete(self, key: str) -> None:
        await in_thread(self.delete, key)

    async def aclear(self) -> None:
        await in_thread(self.clear)


class TaskInstance(_View):
    info: InstanceInfo
    task: BaseOperator
    context: Context
    state_store = TaskStateStore()
    reschedule_count = 0
    rendered_map_index: str | None = None
    outlet_events: OutletEvents | None = None
    # The tasks that this one has decided to skip.
    skips: tuple[str, ...] = ()
    # For a mapped instance: how many there are, how long each output that it is mapped over is, and its group's item.
    expanded_ti_count: int | None = None
    lengths: dict[str, int] = {}
    group_arguments: dict[str, Any] | None = None
    # Whether `xcom_pull` is Airflow 2's.
    old_names = False

    def __init__(self, info: Any = None, *args: Any, **kwargs: Any) -> None:
        if type(info) is not InstanceInfo:
            info = dialect.describe_instance(self, info or kwargs.pop("task"), *args, **kwargs)
        self.info = info
        self.dag_id = info.dag_id
        self.run_id = info.run_id
        self.task_id = info.task_id
        self.map_index: int = info.map_index

    def __repr__(self) -> str:
        index = f" map_index={self.map_index}" if self.map_index >= 0 else ""
        return f"<TaskInstance: {self.dag_id}.{self.task_id} {self.run_id}{index} [{self.state}]>"

    @property
    def key(self) -> TaskInstanceKey:
        return TaskInstanceKey(self.dag_id, self.task_id, self.run_id, self.try_number, self.map_index)

    @functools.cached_property
    def id(self) -> Any:
        """A UUID that is the same throughout one try."""
        import uuid

        return uuid.uuid5(uuid.NAMESPACE_URL, self.log_url)

    @functools.cached_property
    def dag_run(self) -> DagRun:
        return self.context.run

    def get_dagrun(self) -> DagRun:
        return self.dag_run

    @property
    def is_mapped(self) -> bool:
        return self.map_index >= 0

    @property
    def hostname(self) -> str:
        return os.uname().nodename

    @property
    def queue(self) -> str:
        return self.task.queue

    @property
    def pool(self) -> str:
        return self.task.pool

    @property
    def operator(self) -> str:
        return self.task.task_type

    @property
    def log_url(self) -> str:
        index = f"/mapped/{self.map_index}" if self.map_index >= 0 else ""
        path = page_of(self.dag_id, self.run_id, self.task_id) + index
        return f"{author_settings().base_url}{path}?try_number={self.try_number}"

    mark_success_url = log_url

    def get_template_context(self) -> Context:
        return self.context

    def render_templates(self, context: Context | None = None, jinja_env: Any = None) -> BaseOperator:
        self.task.render_template_fields(context or self.context, jinja_env)
        return self.task

    # XComs.

    def xcom_push(self, key: str, value: Any) -> None:
        link.ask(PushXCom(key, xcom.encode(key, value, self)))

    def xcom_pull(
        self,
        task_ids: str | Iterable[str] | None = None,
        dag_id: str | None = None,
        key: str = RETURN_KEY,
        include_prior_dates: bool = False,
        *,
        map_indexes: int | Iterable[int] | ArgNotSet | None = NOTSET,
        default: Any = None,
        run_id: str | None = None,
    ) -> Any:
        """One value for one task and index, else a list. Without `task_ids`, the task's own XCom is meant."""
        if self.old_names:
            own = XComKey(dag_id or self.dag_id, run_id or self.run_id, self.task_id, key)
            return dialect.xcom_pull(self, task_ids, own, include_prior_dates, map_indexes, default)
        one_task = task_ids is None or isinstance(task_ids, str)
        names = [task_ids or self.task_id] if task_ids is None or isinstance(task_ids, str) else task_ids
        keys = [XComKey(dag_id or self.dag_id, run_id or self.run_id, name, key) for name in names]
        if map_indexes is NOTSET:
            values = [value for of in keys for value in self._pull_all(of, include_prior_dates) or [default]]
            return values[0] if one_task and len(values) == 1 else values
        one_index = map_indexes is None or isinstance(map_indexes, int)
        indexes = [-1] if map_indexes is None else [map_indexes] if isinstance(map_indexes, int) else list(map_indexes)
        found = [xcom.read(of, index, include_prior_dates) for of in keys for index in indexes]
        values = [default if value is NOTSET or value is None else value for value in found]
        return values[0] if one_task and one_index else values

    def _pull_all(self, of: XComKey, include_prior_dates: bool) -> list[Any]:
        producer = self.task.dag.task_dict.get(of.task_id) if of.dag_id == self.dag_id else None
        if producer is None or producer.get_needs_expansion() or include_prior_dates:
            return list(xcom.read_all(of, include_prior_dates=include_prior_dates))
        return [] if (value := xcom.read(of)) is NOTSET else [value]

    async def axcom_push(self, key: str, value: Any) -> None:
        await in_thread(self.xcom_push, key, value)

    async def axcom_pull(self, *args: Any, **kwargs: Any) -> Any:
        return await in_thread(self.xcom_pull, *args, **kwargs)

    # Other runs and instances.

    def get_first_reschedule_date(self, context: Context | None = None) -> datetime | None:
        return convert_to_utc(self.info.start_date) if self.reschedule_count else None

    def get_previous_dagrun(self, state: str | None = None) -> DagRun | None:
        run: DagRun = self.context["dag_run"]
        return run.previous(state)

    def get_previous_ti(
        self, state: str | None = None, logical_date: datetime | None = None, map_index: int = -1
    ) -> TaskInstance | None:
        """This task's latest instance in a run with an earlier logical date."""
        before = plain_utc(logical_date) if logical_date else self.context["dag_run"].info.logical_date
        limit = 1
        while before and (runs := link.ask(FindRuns(self.dag_id, before=before, limit=limit))):
            request = FindInstances(self.dag_id, tuple(run.run_id for run in runs), task_ids=(self.task_id,))
            found = {one.run_id: one for one in link.ask(request) if one.map_index == map_index}
            for run in runs:
                if (info := found.get(run.run_id)) and state in (None, info.state):
                    previous = TaskInstance(info)
                    vars(previous).update(task=self.task, logical_date=convert_to_utc(run.logical_date))
                    previous.dag_run, previous.old_names = DagRun(run), self.old_names
                    return previous
            before, limit = runs[-1].logical_date, 100
        return None

    @staticmethod
    def get_task_states(
        dag_id: str,
        map_index: int | None = None,
        task_ids: Sequence[str] | None = None,
        task_group_id: str | None = None,
        logical_dates: Sequence[datetime] | None = None,
        run_ids: Sequence[str] | None = None,
    ) -> dict[str, dict[str, Any]]:
        """States by run id, then by task id, to which a mapped instance adds `_index`."""
        states: dict[str, dict[str, Any]] = {}
        for one in _instances(dag_id, map_index, task_ids, task_group_id, logical_dates, run_ids):
            name = one.task_id if one.map_index < 0 else f"{one.task_id}_{one.map_index}"
            states.setdefault(one.run_id, {})[name] = one.state
        return states

    @staticmethod
    def get_ti_count(
        dag_id: str,
        map_index: int | None = None,
        task_ids: Sequence[str] | None = None,
        task_group_id: str | None = None,
        logical_dates: Sequence[datetime] | None = None,
        run_ids: Sequence[str] | None = None,
        states: Sequence[str] | None = None,
    ) -> int:
        found = _instances(dag_id, map_index, task_ids, task_group_id, logical_dates, run_ids)
        return sum(not states or (one.state or "null") in states for one in found)

    @staticmethod
    def get_dr_count(
        dag_id: str,
        logical_dates: Sequence[datetime] | None = None,
        run_ids: Sequence[str] | None = None,
        states: Sequence[str] | None = None,
    ) -> int:
        wanted = tuple(map(RunState, states or ())) or None
        return len(link.ask(FindRuns(dag_id, tuple(run_ids or ()) or None, _plain_dates(logical_dates), wanted)))

    @staticmethod
    def get_dagrun_state(dag_id: str, run_id: str) -> str:
        if not (found := link.ask(FindRuns(dag_id, (run_id,)))):
            raise DagRunNotFound(f"DAG {dag_id!r} has no run {run_id!r}")
        return found[0].state


def _plain_dates(dates: Sequence[datetime] | None) -> tuple[datetime, ...] | None:
    return tuple(map(plain_utc, dates or ())) or None


def _instances(
    dag_id: str,
    map_index: int | None,
    task_ids: Sequence[str] | None,
    group_id: str | None,
    dates: Sequence[datetime] | None,
    run_ids: Sequence[str] | None,
) -> list[InstanceInfo]:
    runs, tasks = tuple(run_ids or ()) or None, tuple(task_ids or ()) or None
    found = link.ask(FindInstances(dag_id, runs, _plain_dates(dates), tasks, group_id))
    return [one for one in found if map_index in (None, one.map_index)]
