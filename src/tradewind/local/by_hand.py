"""Runs and instances that a test makes itself, as Airflow 2's tests do with `create_dagrun` and `ti.run()`.

Nothing is scheduled here: `run` is one attempt, and its XComs stay with the run's object.
"""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from tradewind.model import requests as r
from tradewind.model.code import Source
from tradewind.model.dag import TaskEvent
from tradewind.model.jobs import Code, RunTask
from tradewind.model.runs import Deferred, Failed, InstanceInfo, Rescheduled, RunInfo, Skipped, Succeeded
from tradewind.model.states import RunState, RunType, TaskState
from tradewind.runtime import attempt
from tradewind.sdk import context as contexts
from tradewind.sdk import link, timezone
from tradewind.sdk.dag import DAG
from tradewind.sdk.instance import DagRun, TaskInstance
from tradewind.sdk.operator import BaseOperator

_ENDINGS: dict[type, tuple[TaskState, TaskEvent | None]] = {
    Succeeded: (TaskState.SUCCESS, "success"),
    Failed: (TaskState.FAILED, "failure"),
    Skipped: (TaskState.SKIPPED, "skipped"),
    Rescheduled: (TaskState.UP_FOR_RESCHEDULE, None),
    Deferred: (TaskState.DEFERRED, None),
}


class HandRun(DagRun):
    dag: DAG

    def __init__(
        self,
        dag: DAG,
        state: str = "running",
        execution_date: datetime | None = None,
        run_id: str | None = None,
        *,
        logical_date: datetime | None = None,
        data_interval: tuple[datetime, datetime] | None = None,
        run_type: str | None = None,
        conf: dict[str, Any] | None = None,
        **options: object,
    ) -> None:
        date = timezone.convert_to_utc(logical_date or execution_date or datetime.now(UTC))
        start, end = map(timezone.plain_utc, data_interval or dag.timetable.infer_manual_data_interval(run_after=date))
        kind = RunType(run_type or "manual")
        super().__init__(
            RunInfo(
                dag_id=dag.dag_id, run_id=run_id or f"{kind}__{date.isoformat()}", run_type=kind, state=RunState(state),
                run_after=end, logical_date=timezone.plain_utc(date), data_interval_start=start, data_interval_end=end,
                conf=conf or {},
            )
        )  # fmt: skip
        self.dag, self.instances = dag, dict[str, HandInstance]()
        # By task and key, in the order in which they were pushed.
        self.xcoms: dict[tuple[str, str], str] = {}
        _runs_of(dag).append(self)

    def get_task_instance(self, task_id: str, *args: object, **options: object) -> "HandInstance | None":
        return self.instance_of(self.dag.task_dict[task_id]) if task_id in self.dag.task_dict else None

    def get_task_instances(self, state: Any = None, **options: object) -> list["HandInstance"]:
        states = [state] if isinstance(state, str) else state
        return [one for one in map(self.instance_of, self.dag.tasks) if not states or one.state in states]

    task_instances = property(get_task_instances)

    def instance_of(self, task: BaseOperator) -> "HandInstance":
        if task.task_id not in self.instances:
            ids = {"dag_id": self.dag_id, "run_id": self.run_id, "task_id": task.task_id}
            instance = self.instances[task.task_id] = HandInstance(InstanceInfo(**ids, max_tries=task.retries))  # type: ignore[arg-type]
            instance.task, instance.dag_run, instance.old_names = task, self, self.dag.profile.old_names
        return self.instances[task.task_id]


class HandInstance(TaskInstance):
    """It is also the link of its own attempt."""

    dag_run: HandRun
    _outer: Any = None

    @property
    def context(self) -> contexts.Context:  # type: ignore[override]
        return contexts.new_context(self.dag_run.dag, self.dag_run, self)

    def get_template_context(self, *args: object, **options: object) -> contexts.Context:
        return self.context

    def refresh_from_db(self, *args: object, **options: object) -> None:
        pass

    def current_state(self, *args: object, **options: object) -> Any:
        return self.state

    def set_state(self, state: str | None, *args: object, **options: object) -> None:
        vars(self).pop("state", None)
        self.info = replace(self.info, state=TaskState(state) if state else None)

    def xcom_push(self, key: str, value: Any, *args: object, **options: object) -> None:
        with self._linked():
            super().xcom_push(key, value)

    def xcom_pull(self, *args: Any, **kwargs: Any) -> Any:
        with self._linked():
            return super().xcom_pull(*args, **kwargs)

    def render_templates(self, *args: Any, **kwargs: Any) -> BaseOperator:
        with self._linked():
            return super().render_templates(*args, **kwargs)

    def run(self, *args: object, **options: object) -> None:
        """One attempt, whatever its dependencies. As in Airflow, what made it fail is raised."""
        run, self._context = self.dag_run, dict[str, Any]()
        self.info = replace(self.info, try_number=self.info.try_number + 1, start_date=datetime.now(UTC))
        self.set_state(TaskState.RUNNING)
        run.xcoms = {place: value for place, value in run.xcoms.items() if place[0] != self.task_id}
        with self._linked():
            attempt.run_attempt(
                run.dag, RunTask(code=Code(Source(file="", modules={}), ""), run=run.info, instance=self.info)
            )
        self.task = self._context.get("task", self.task)  # With its fields rendered.
        if error := self._context.get("exception"):
            raise error

    _run_raw_task = run

    @contextlib.contextmanager
    def _linked(self) -> Iterator[None]:
        outer = link.connect(self)
        self._outer = self._outer if outer is self else outer
        try:
            yield
        finally:
            link.connect(outer)

    def tell(self, request: r.Request[Any]) -> None:
        pass

    def ask(self, request: r.Request[Any]) -> Any:
        run = self.dag_run
        match request:
            case r.PushXCom():
                run.xcoms.pop((self.task_id, request.key), None)
                run.xcoms |= {} if request.value is None else {(self.task_id, request.key): request.value}
                return None
            case r.GetXCom(of) | r.GetXComPage(of) if (of.dag_id, of.run_id) == (run.dag_id, run.run_id):
                value = run.xcoms.get((of.task_id, of.key))
                return value if isinstance(request, r.GetXCom) else [(-1, value)][request.offset :] * bool(value)
            case r.FindXCom():
                found = [
                    one for one in run.xcoms if request.task_id in (None, one[0]) and request.key in (None, one[1])
                ]
                return r.XComKey(run.dag_id, run.run_id, *found[-1]) if found else None
            case r.Finish():
                return self._finish(request.outcome)
        return self._outer.ask(request)

    def _finish(self, outcome: Any) -> r.Verdict:
        state, event = _ENDINGS[type(outcome)]
        if isinstance(outcome, Failed) and outcome.retry and self.info.try_number <= self.task.retries:
            state, event = TaskState.UP_FOR_RETRY, "retry"
        elif isinstance(outcome, Succeeded):
            self.dag_run.xcoms |= {(self.task_id, key): value for key, value in outcome.xcoms.items()}
            for skipped in filter(None, map(self.dag_run.get_task_instance, outcome.skips)):
                skipped.set_state(TaskState.SKIPPED)
        self._context, self.info = contexts.current[-1], replace(self.info, state=state, end_date=datetime.now(UTC))
        return r.Verdict(state, self.info.end_date, event)


def _runs_of(dag: DAG) -> list[HandRun]:
    runs: list[HandRun] = vars(dag).setdefault("_runs_by_hand", [])
    return runs


def _instance(
    task: BaseOperator, execution_date: datetime | None = None, run_id: str | None = None, **options: Any
) -> HandInstance:
    """In the run that the test has made for this date or id, or else in a new one."""
    if task._dag is None:
        DAG("adhoc_airflow", schedule=None).add_task(task)
    date = execution_date and timezone.plain_utc(execution_date)
    runs = [run for run in _runs_of(task.dag) if run_id == run.run_id or date == run.info.logical_date]
    return (runs[-1] if runs else HandRun(task.dag, execution_date=date, run_id=run_id)).instance_of(task)


def install() -> None:
    def new(kind: type, *args: Any, **kwargs: Any) -> Any:
        first = args[0] if args else kwargs.get("task")
        by_hand = kind is TaskInstance and isinstance(first, BaseOperator) and not contexts.current
        return _instance(*args, **kwargs) if by_hand else object.__new__(kind)

    def init(self: TaskInstance, *args: Any, **kwargs: Any) -> None:
        if "info" not in vars(self):
            plain_init(self, *args, **kwargs)

    def run(task: BaseOperator, start_date: datetime | None = None, *args: object, **options: object) -> None:
        _instance(task, start_date or task.start_date).run()

    plain_init = TaskInstance.__init__
    added: dict[type, dict[str, Any]] = {
        TaskInstance: {"__new__": staticmethod(new), "__init__": init},
        DAG: {
            "create_dagrun": lambda dag, *args, **options: HandRun(dag, *args, **options),
            "clear": lambda dag, *args, **options: _runs_of(dag).clear(),
        },
        BaseOperator: {"run": run},
    }
    for kind, methods in added.items():
        for name, method in methods.items():
            setattr(kind, name, method)
