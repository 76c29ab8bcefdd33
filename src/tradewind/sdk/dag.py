"""The DAG: its arguments, and the register of its tasks and groups."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tradewind.config import author_settings
from tradewind.model.profile import Profile
from tradewind.sdk import dialect, files, jinja, scopes, timezone
from tradewind.sdk.exceptions import AirflowDagCycleException, DuplicateTaskIdFound, NodeNotFound, TaskNotFound
from tradewind.sdk.groups import TaskGroup
from tradewind.sdk.logs import LoggingMixin
from tradewind.sdk.nodes import check_id
from tradewind.sdk.params import DagParam, ParamsDict
from tradewind.sdk.unset import NOTSET

if TYPE_CHECKING:
    from jinja2 import Environment, Undefined

    from tradewind.sdk.operator import BaseOperator, Callbacks


class DAG(LoggingMixin):
    """Tasks, the order among them, and when they run. Arguments left at None take the installation's settings."""

    # Whether `partial_subset` has left tasks out of it.
    partial = False

    def __init__(
        self,
        dag_id: str,
        *,
        description: str | None = None,
        default_args: Mapping[str, Any] | None = None,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
        schedule: Any = NOTSET,
        template_searchpath: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
        template_undefined: type[Undefined] | None = None,
        user_defined_macros: dict[str, Any] | None = None,
        user_defined_filters: dict[str, Callable[..., Any]] | None = None,
        max_active_tasks: int | None = None,
        max_active_runs: int | None = None,
        max_consecutive_failed_dag_runs: int | None = None,
        dagrun_timeout: timedelta | None = None,
        deadline: Any = None,
        sla_miss_callback: Any = None,
        catchup: bool | None = None,
        on_success_callback: Callbacks = None,
        on_failure_callback: Callbacks = None,
        doc_md: str | None = None,
        params: Mapping[str, Any] | None = None,
        access_control: dict[str, Any] | None = None,
        is_paused_upon_creation: bool | None = None,
        jinja_environment_kwargs: dict[str, Any] | None = None,
        render_template_as_native_obj: bool = False,
        tags: Collection[str] | None = None,
        owner_links: dict[str, str] | None = None,
        auto_register: bool = True,
        fail_fast: bool = False,
        allowed_run_types: str | Collection[str] | None = None,
        dag_display_name: str | None = None,
        disable_bundle_versioning: bool = False,
        rerun_with_latest_version: bool | None = None,
        airflow_version: int | None = None,
        **old_arguments: Any,
    ) -> None:
        check_id("DAG id", dag_id)
        settings = author_settings()
        self.dag_id = dag_id
        self.fileloc: str = (frame := sys._getframe(1)).f_code.co_filename
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("tradewind."):
            frame = frame.f_back
        self._made_at = frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name

        self.default_args = dict(default_args or {})
        self.params = ParamsDict(params)
        if "params" in self.default_args:
            self.params.update(self.default_args.pop("params") or {})

        first = start_date or self.default_args.get("start_date")
        first = timezone.parse(first) if isinstance(first, str) else first
        self.timezone: tzinfo = getattr(first, "tzinfo", None) or timezone.default_timezone()
        self.start_date: datetime | None = timezone.convert_to_utc(start_date)
        self.end_date: datetime | None = timezone.convert_to_utc(end_date)
        for name in ("start_date", "end_date"):
            if date := self.default_args.get(name):
                date = timezone.parse(date, self.timezone) if isinstance(date, str) else date
                self.default_args[name] = timezone.convert_to_utc(date)
        self._has_schedule = schedule is not NOTSET
        self.schedule: Any = schedule if self._has_schedule else None
        self._catchup = catchup
        self.allowed_run_types = [allowed_run_types] if isinstance(allowed_run_types, str) else allowed_run_types

        core = settings.core
        self.max_active_tasks = core.max_active_tasks_per_dag if max_active_tasks is None else max_active_tasks
        self.max_active_runs = core.max_active_runs_per_dag if max_active_runs is None else max_active_runs
        if max_consecutive_failed_dag_runs is None:
            max_consecutive_failed_dag_runs = core.max_consecutive_failed_dag_runs_per_dag
        self.max_consecutive_failed_dag_runs = max_consecutive_failed_dag_runs
        self.dagrun_timeout = dagrun_timeout
        self.fail_fast = fail_fast
        self.is_paused_upon_creation = is_paused_upon_creation
        self.auto_register = auto_register
        self.disable_bundle_versioning = disable_bundle_versioning
        self.rerun_with_latest_version = rerun_with_latest_version

        self.deadline = deadline
        self.sla_miss_callback = sla_miss_callback
        self.on_success_callback = on_success_callback
        self.on_failure_callback = on_failure_callback

        if isinstance(template_searchpath, (str, os.PathLike)):
            template_searchpath = [template_searchpath]
        self.template_searchpath = [os.fspath(path) for path in template_searchpath] if template_searchpath else None
        self.template_undefined = template_undefined
        self.user_defined_macros = user_defined_macros
        self.user_defined_filters = user_defined_filters
        self.jinja_environment_kwargs = jinja_environment_kwargs
        self.render_template_as_native_obj = render_template_as_native_obj

        self.description = description
        self.dag_display_name = dag_display_name or dag_id
        self.doc_md = doc_md
        self.tags = {tags} if isinstance(tags, str) else set(tags or ())
        self.owner_links = owner_links or {}
        self.access_control = access_control

        self.task_dict: dict[str, BaseOperator] = {}
        self.task_group_dict: dict[str, TaskGroup] = {}
        self.task_group = TaskGroup(None, dag=self)
        self.edge_info: dict[str, dict[str, dict[str, str]]] = {}
        # The highest N among the ids "name__N", by name.
        self._suffixes: dict[str, int] = {}
        # The tasks whose output some task or group is expanded over.
        self._mapped_over: set[str] = set()
        self._environments: dict[bool, Environment] = {}
        # Whether the cluster policies have been applied.
        self._admitted = False

        # The evidence for its profile.
        self.airflow_version = airflow_version
        self._files = [] if dialect.stored else dialect.calling_files()
        self._old_arguments: tuple[str, ...] = ()
        if dialect.stored:
            self.profile = dialect.stored
        if old_arguments:
            dialect.take_arguments(self, old_arguments)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            return dialect.attribute(self, name)

    @functools.cached_property
    def profile(self) -> Profile:
        """Whether Airflow 2's or 3's rules fill in what the arguments leave open."""
        return dialect.profile_of(self)

    @property
    def catchup(self) -> bool:
        return self.profile.catchup if self._catchup is None else self._catchup

    @catchup.setter
    def catchup(self, catchup: bool) -> None:
        self._catchup = catchup

    def __enter__(self) -> Self:
        scopes.dags.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        scopes.dags.pop()
        if self.auto_register and scopes.registered is not None:
            scopes.registered.append(self)

    def __repr__(self) -> str:
        return f"<DAG: {self.dag_id}>"

    @functools.cached_property
    def timetable(self) -> Any:
        from tradewind.sdk.timetables import timetable_for

        is_daily = self.schedule is None and not self._has_schedule and self.profile.daily_if_omitted
        return timetable_for(timedelta(days=1) if is_daily else self.schedule, self.timezone, self.profile)

    @property
    def timezone_name(self) -> str:
        return timezone.name_of(self.timezone, datetime(2000, 1, 1))

    @property
    def folder(self) -> str:
        return os.path.dirname(self.fileloc)

    @functools.cached_property
    def relative_fileloc(self) -> Any:
        """Below the DAGs folder, if it is there. It was a `Path` in Airflow 2."""
        path = self.fileloc.removeprefix(f"{author_settings().code_folders['dags']}/")
        return Path(path) if self.profile.airflow_version == 2 else path

    @property
    def owner(self) -> str:
        return ", ".join(sorted({task.owner for task in self.tasks}))

    def param(self, name: str, default: Any = NOTSET) -> DagParam:
        return DagParam(self, name, default)

    # Tasks and groups.

    @property
    def tasks(self) -> list[BaseOperator]:
        return list(self.task_dict.values())

    @property
    def task_ids(self) -> list[str]:
        return list(self.task_dict)

    @property
    def roots(self) -> list[BaseOperator]:
        return [task for task in self.tasks if not task.upstream_task_ids]

    @property
    def leaves(self) -> list[BaseOperator]:
        return [task for task in self.tasks if not task.downstream_task_ids]

    @property
    def teardowns(self) -> list[BaseOperator]:
        return [task for task in self.tasks if task.is_teardown]

    @property
    def task(self) -> Any:
        """The `@task` decorator, for tasks of this DAG."""
        return functools.partial(importlib.import_module("tradewind").task, dag=self)

    def has_task(self, task_id: str) -> bool:
        return task_id in self.task_dict

    def has_task_group(self, task_group_id: str) -> bool:
        return task_group_id in self.task_group_dict

    def get_task(self, task_id: str) -> BaseOperator:
        try:
            return self.task_dict[task_id]
        except KeyError:
            raise TaskNotFound(f"DAG {self.dag_id!r} has no task {task_id!r}") from None

    def __getitem__(self, node_id: str) -> BaseOperator | TaskGroup:
        if (node := self.task_dict.get(node_id) or self.task_group_dict.get(node_id)) is None:
            raise NodeNotFound(f"DAG {self.dag_id!r} has no task or group {node_id!r}")
        return node

    def add_task(self, task: BaseOperator) -> None:
        if task._dag is None:
            self._place(task, scopes.placement(self, None)[1])
            if task._params is not None:
                task._params.params = self.params.params | task._params.params
        elif task._dag is not self:
            raise ValueError(f"Task {task.task_id!r} is in DAG {task.dag_id!r}, and cannot move to {self.dag_id!r}")

    def add_tasks(self, tasks: Iterable[BaseOperator]) -> None:
        for task in tasks:
            self.add_task(task)

    def add_result(self, xcom_arg: Any) -> Any:
        """Mark a task's output as the result of the DAG's runs."""
        xcom_arg.operator.returns_dag_result = True
        return xcom_arg

    def _place(self, task: BaseOperator, group: TaskGroup | None) -> None:
        self._claim(task.task_id)
        task._dag = self
        task.task_group = group = group or self.task_group
        self.task_dict[task.task_id] = group.children[task.task_id] = task
        if self.start_date and not (task.start_date and task.start_date > self.start_date):
            task.start_date = self.start_date
        if self.end_date and not (task.end_date and task.end_date < self.end_date):
            task.end_date = self.end_date

    def _claim(self, node_id: str) -> None:
        if node_id in self.task_dict or node_id in self.task_group_dict:
            raise DuplicateTaskIdFound(f"The id {node_id!r} has already been added to DAG {self.dag_id!r}: rename one")
        if "__" in node_id:
            name, _, number = node_id.rpartition("__")
            if number.isdecimal():
                self._suffixes[name] = max(int(number), self._suffixes.get(name, 0))

    def _free_id(self, label: str, group: TaskGroup) -> str:
        """The label or, if the group has it already, the label with the next number: `load`, `load__1`, `load__2`."""
        node_id = group.child_id(label)
        if node_id not in self.task_dict and node_id not in self.task_group_dict:
            return label
        name, separator, number = label.rpartition("__")
        name = name if separator and number.isdecimal() else label
        return f"{name}__{self._suffixes.get(group.child_id(name), 0) + 1}"

    # Edges.

    def set_dependency(self, upstream_task_id: str, downstream_task_id: str) -> None:
        self.get_task(upstream_task_id).set_downstream(self.get_task(downstream_task_id))

    def get_edge_info(self, upstream_task_id: str, downstream_task_id: str) -> dict[str, str]:
        return self.edge_info.get(upstream_task_id, {}).get(downstream_task_id, {})

    def set_edge_info(self, upstream_task_id: str, downstream_task_id: str, info: dict[str, str]) -> None:
        self.edge_info.setdefault(upstream_task_id, {})[downstream_task_id] = info

    def topological_sort(self) -> tuple[BaseOperator, ...]:
        """The tasks, each after its upstream tasks. The same file always gives the same order."""
        waiting = {task_id: len(task.upstream_task_ids) for task_id, task in self.task_dict.items()}
        place = {task_id: index for index, task_id in enumerate(self.task_dict)}
        order = self.roots
        for task in order:
            for task_id in sorted(task.downstream_task_ids, key=place.__getitem__):
                waiting[task_id] -= 1
                if not waiting[task_id]:
                    order.append(self.task_dict[task_id])
        if len(order) < len(waiting):
            self._report_cycle({task_id for task_id, count in waiting.items() if count})
        return tuple(order)

    def _report_cycle(self, stuck: set[str]) -> None:
        path: dict[str, int] = {}
        task_id = min(stuck)
        while task_id not in path:
            path[task_id] = len(path)
            task_id = min(self.task_dict[task_id].upstream_task_ids & stuck)
        circle = " >> ".join([task_id, *reversed(list(path)[path[task_id] :])])
        raise AirflowDagCycleException(f"Cycle detected in DAG {self.dag_id!r}: {circle}. Remove one of these edges")

    def partial_subset(self, *args: Any, **options: Any) -> DAG:
        """A copy with just some of the tasks."""
        from tradewind.sdk.subsets import partial_subset

        return partial_subset(self, *args, **options)

    def check_cycle(self) -> None:
        self.topological_sort()

    def validate(self) -> None:
        """Raise what would make the DAG an import error."""
        from tradewind.sdk.serialize import serialize_dag

        serialize_dag(self)

    # Templates.

    def get_template_env(self, *, force_sandboxed: bool = False) -> Environment:
        return self._environment(False if force_sandboxed else None)

    def _environment(self, native: bool | None) -> Environment:
        native = self.render_template_as_native_obj if native is None else native
        if native not in self._environments:
            options = {"undefined": self.template_undefined} if self.template_undefined else {}
            searchpath = [self.folder, *(self.template_searchpath or ())]
            environment = jinja.new_environment(searchpath, native, **options | (self.jinja_environment_kwargs or {}))
            environment.globals.update(self.user_defined_macros or {})
            environment.filters.update(self.user_defined_filters or {})
            self._environments[native] = environment
        return self._environments[native]

    def resolve_template_files(self) -> None:
        for task in self.tasks:
            task.resolve_template_files()

    def documentation(self, doc_md: str | None) -> str | None:
        """The text itself or, if it names a Markdown file beside the DAG's, that file's content."""
        if doc_md and doc_md.endswith(".md") and os.path.isfile(path := os.path.join(self.folder, doc_md)):
            return files.read_text(os.path.abspath(path))
        return doc_md

    def test(
        self,
        run_after: datetime | None = None,
        logical_date: Any = NOTSET,
        run_conf: dict[str, Any] | None = None,
        conn_file_path: str | None = None,
        variable_file_path: str | None = None,
        use_executor: bool = False,
        mark_success_pattern: Any = None,
        execution_date: datetime | None = None,
    ) -> Any:
        """Run the DAG once in this process, and return the run. The logical date is now, unless given."""
        from tradewind.local import run_dag

        if logical_date is NOTSET:
            # In Airflow 2, the first argument is the logical date.
            first = run_after if self.profile.airflow_version == 2 else None
            logical_date = execution_date or first or timezone.utcnow()
        return run_dag(
            self,
            run_after=run_after,
            logical_date=logical_date,
            run_conf=run_conf,
            conn_file_path=conn_file_path,
            variable_file_path=variable_file_path,
            use_executor=use_executor,
            mark_success_pattern=mark_success_pattern,
        )
