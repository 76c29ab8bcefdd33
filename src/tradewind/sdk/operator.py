"""BaseOperator: a task's arguments, its place in the graph, and the methods that subclasses fill in."""

from __future__ import annotations

import copy
import difflib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NoReturn, Self

from tradewind.config import author_settings
from tradewind.model.dag import DEFAULT_POOL
from tradewind.model.states import TriggerRule
from tradewind.sdk import dialect, scopes
from tradewind.sdk.default_args import BaseOperatorMeta, argument_names, defaults_for
from tradewind.sdk.exceptions import TaskDeferralError, TaskDeferralTimeout, TaskDeferred
from tradewind.sdk.nodes import check_id
from tradewind.sdk.params import ParamsDict
from tradewind.sdk.task_node import TaskNode
from tradewind.sdk.templates import Templater, leaves_in
from tradewind.sdk.timezone import convert_to_utc

if TYPE_CHECKING:
    from jinja2 import Environment

    from tradewind.sdk.context import Context
    from tradewind.sdk.dag import DAG
    from tradewind.sdk.groups import TaskGroup
    from tradewind.sdk.mapping import OperatorPartial
    from tradewind.sdk.retries import RetryPolicy
    from tradewind.sdk.triggers import BaseTrigger, StartTriggerArgs

Callback = Callable[["Context"], Any]
Callbacks = Callback | Sequence[Callback] | None
# What `resume_execution` is given in place of a method's name, and as the error, when the trigger did not fire.
FAILED_TRIGGER = "__fail__"
TRIGGER_TIMEOUT = "Trigger timeout"

_settings = author_settings()
_RETRY_DELAY = timedelta(seconds=_settings.core.default_task_retry_delay)
_TIMEOUT = timedelta(seconds=limit) if (limit := _settings.core.default_task_execution_timeout) else None
_TRIGGER_RULES: dict[str, TriggerRule] = {rule: rule for rule in TriggerRule}


class WeightRule(StrEnum):
    DOWNSTREAM = "downstream"
    UPSTREAM = "upstream"
    ABSOLUTE = "absolute"


def as_list(value: Any) -> list[Any]:
    return [] if not value else list(value) if isinstance(value, (list, tuple, set)) else [value]


class BaseOperator(TaskNode, Templater, metaclass=BaseOperatorMeta):
    """Subclass it, pass `**kwargs` on to this constructor, and write `execute`."""

    ui_color = "#fff"
    ui_fgcolor = "#000"
    template_fields_renderers: Mapping[str, str] = {}
    operator_extra_links: Collection[Any] = ()
    shallow_copy_attrs: Sequence[str] = ()
    start_from_trigger = False
    start_trigger_args: StartTriggerArgs | None = None
    overwrite_rtif_after_execution = False
    inherits_from_empty_operator = False
    is_mapped = False
    returns_dag_result = False
    # On the operator that one instance of a mapped task runs: the task that stands for it in the DAG.
    _mapped_from: BaseOperator | None = None
    # None while the task has just its DAG's.
    _params: ParamsDict | None = None

    def __init__(
        self,
        *,
        task_id: str,
        owner: str = _settings.operators.default_owner,
        email: str | Sequence[str] | None = None,
        email_on_retry: bool = _settings.email.default_email_on_retry,
        email_on_failure: bool = _settings.email.default_email_on_failure,
        retries: int | None = _settings.core.default_task_retries,
        retry_delay: timedelta | float = _RETRY_DELAY,
        retry_exponential_backoff: float = 0,
        max_retry_delay: timedelta | float | None = None,
        retry_policy: RetryPolicy | None = None,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
        depends_on_past: bool = False,
        ignore_first_depends_on_past: bool = False,
        wait_for_past_depends_before_skipping: bool = False,
        wait_for_downstream: bool = False,
        dag: DAG | None = None,
        params: Mapping[str, Any] | None = None,
        default_args: Mapping[str, Any] | None = None,
        priority_weight: int = 1,
        weight_rule: Any = _settings.core.default_task_weight_rule,
        queue: str = _settings.operators.default_queue,
        pool: str | None = None,
        pool_slots: int = 1,
        sla: timedelta | None = None,
        execution_timeout: timedelta | None = _TIMEOUT,
        on_execute_callback: Callbacks = None,
        on_failure_callback: Callbacks = None,
        on_success_callback: Callbacks = None,
        on_retry_callback: Callbacks = None,
        on_skipped_callback: Callbacks = None,
        pre_execute: Callback | None = None,
        post_execute: Callable[[Context, Any], Any] | None = None,
        trigger_rule: str = TriggerRule.ALL_SUCCESS,
        resources: dict[str, Any] | None = None,
        run_as_user: str | None = None,
        map_index_template: str | None = None,
        max_active_tis_per_dag: int | None = None,
        max_active_tis_per_dagrun: int | None = None,
        executor: str | None = None,
        executor_config: dict[str, Any] | None = None,
        do_xcom_push: bool = True,
        multiple_outputs: bool = False,
        inlets: Any = None,
        outlets: Any = None,
        task_group: TaskGroup | None = None,
        doc: str | None = None,
        doc_md: str | None = None,
        doc_json: str | None = None,
        doc_yaml: str | None = None,
        doc_rst: str | None = None,
        task_display_name: str | None = None,
        logger_name: str | None = None,
        allow_nested_operators: bool = True,
        render_template_as_native_obj: bool | None = None,
        **kwargs: Any,
    ) -> None:
        if kwargs:
            refuse_arguments(type(self), task_id, kwargs)
        dag, task_group = scopes.placement(dag, task_group)
        check_id("task id", task_id)
        if self._mapped_from is not None:
            task_id = self._mapped_from.task_id
        elif task_group is not None and task_group.group_id:
            check_id("task id", task_id := task_group.child_id(task_id))
        self.task_id = task_id
        self.upstream_task_ids = set()
        self.downstream_task_ids = set()

        self.trigger_rule = _TRIGGER_RULES.get(trigger_rule) or dialect.trigger_rule(task_id, trigger_rule)
        self.retries = retries if type(retries) is int else _retries(task_id, retries)
        self.retry_delay = retry_delay if isinstance(retry_delay, timedelta) else timedelta(seconds=retry_delay)
        self.retry_exponential_backoff = retry_exponential_backoff
        self.max_retry_delay = (
            timedelta(seconds=max_retry_delay) if isinstance(max_retry_delay, (int, float)) else max_retry_delay
        )
        self.retry_policy = retry_policy
        if execution_timeout is not None and not isinstance(execution_timeout, timedelta):
            raise ValueError(f"Task {task_id!r} has execution_timeout={execution_timeout!r}: give a timedelta")
        self.execution_timeout = execution_timeout
        self.sla = sla

        self.start_date: datetime | None = start_date and convert_to_utc(start_date)
        self.end_date: datetime | None = end_date and convert_to_utc(end_date)
        self.depends_on_past = depends_on_past or wait_for_downstream
        self.ignore_first_depends_on_past = ignore_first_depends_on_past
        self.wait_for_past_depends_before_skipping = wait_for_past_depends_before_skipping
        self.wait_for_downstream = wait_for_downstream

        self.priority_weight = priority_weight
        self.weight_rule = weight_rule
        self.queue = queue
        self.pool = pool or DEFAULT_POOL
        self.pool_slots = pool_slots
        self.max_active_tis_per_dag = max_active_tis_per_dag
        self.max_active_tis_per_dagrun = max_active_tis_per_dagrun
        self.executor = executor
        self.executor_config = executor_config or {}
        self.resources = resources
        self.run_as_user = run_as_user

        self.on_execute_callback = as_list(on_execute_callback)
        self.on_failure_callback = as_list(on_failure_callback)
        self.on_success_callback = as_list(on_success_callback)
        self.on_retry_callback = as_list(on_retry_callback)
        self.on_skipped_callback = as_list(on_skipped_callback)
        self._pre_execute_hook = pre_execute
        self._post_execute_hook = post_execute
        self.email = email
        self.email_on_retry = email_on_retry
        self.email_on_failure = email_on_failure

        self.do_xcom_push = do_xcom_push
        self.multiple_outputs = multiple_outputs
        self.inlets: list[Any] = as_list(inlets)
        self.outlets: list[Any] = as_list(outlets)
        self.map_index_template: str | None = map_index_template
        self.render_template_as_native_obj = render_template_as_native_obj
        self.allow_nested_operators = allow_nested_operators

        self.owner = owner
        self.doc = doc
        self.doc_md = doc_md
        self.doc_json = doc_json
        self.doc_yaml = doc_yaml
        self.doc_rst = doc_rst
        self._task_display_name = task_display_name
        self._logger_name = logger_name
        if isinstance(self.template_fields, str):  # A tuple of one that lacks its comma.
            self.template_fields = (self.template_fields,)

        if self._mapped_from is not None:
            self._stand_in_for(self._mapped_from)
        elif dag is not None:
            dag._place(self, task_group)
            if scopes.setups:
                scopes.setups[-1].members[task_id] = self
        if (
            params
            or "params" in (default_args or ())
            or (task_group is not None and "params" in task_group.default_args)
        ):
            inherited = defaults_for({"dag": dag, "task_group": task_group, "default_args": default_args})
            self.params.update(ParamsDict(params))
            self.params.update(ParamsDict(inherited.get("params")))

    def _constructed(self) -> None:
        """Called when the outermost constructor has returned."""
        if self._mapped_from is None:
            self.set_xcomargs_dependencies()

    def _templates(self) -> Iterator[Any]:
        return leaves_in([getattr(self, name, None) for name in self.template_fields])

    def set_xcomargs_dependencies(self) -> None:
        """Come after each task whose output is in a templated field."""
        for leaf in self._templates() if self.template_fields else ():
            if not isinstance(leaf, str):
                for producer, _ in leaf.iter_references():
                    producer._precede(self)

    @classmethod
    def partial(cls, **kwargs: Any) -> OperatorPartial:
        """Fix the arguments that all instances share; `expand` or `expand_kwargs` then gives those that vary."""
        from tradewind.sdk.mapping import OperatorPartial

        return OperatorPartial(cls, kwargs)

    @property
    def params(self) -> ParamsDict:
        if self._params is None:
            self._params = ParamsDict(None if self._dag is None else self._dag.params)
        return self._params

    @params.setter
    def params(self, params: Mapping[str, Any] | None) -> None:
        self._params = ParamsDict(params)

    @property
    def operator_class(self) -> type[BaseOperator]:
        return type(self)

    @property
    def task_type(self) -> str:
        return self.operator_class.__name__

    @property
    def operator_name(self) -> str:
        return getattr(self, "custom_operator_name", None) or self.task_type

    @property
    def task_display_name(self) -> str:
        return self._task_display_name or self.task_id

    @task_display_name.setter
    def task_display_name(self, name: str | None) -> None:
        self._task_display_name = name

    def add_inlets(self, inlets: Iterable[Any]) -> None:
        self.inlets.extend(inlets)

    def add_outlets(self, outlets: Iterable[Any]) -> None:
        self.outlets.extend(outlets)

    def __repr__(self) -> str:
        return f"<Task({self.task_type}): {getattr(self, 'task_id', '?')}>"

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__.copy()
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        memo[id(self)] = twin = self.__copy__()
        for name in vars(self).keys() - {"_log", *self.shallow_copy_attrs}:
            vars(twin)[name] = copy.deepcopy(vars(self)[name], memo)
        return twin

    # Templates.

    def get_template_env(self, dag: DAG | None = None) -> Environment:
        if dag := dag or self._dag:
            return dag._environment(self.render_template_as_native_obj)
        return super().get_template_env()

    def _renders_plainly(self) -> bool:
        if self._dag is None or type(self).get_template_env is not BaseOperator.get_template_env:
            return False
        native = self.render_template_as_native_obj
        native = self._dag.render_template_as_native_obj if native is None else native
        return not (native or self._dag.jinja_environment_kwargs)

    def render_template_fields(self, context: Context, jinja_env: Environment | None = None) -> None:
        self._do_render_template_fields(self, self.template_fields, context, jinja_env, set(self._resolved_ids))

    # Running.

    def prepare_for_execution(self) -> Self:
        """A copy for one attempt to render and run."""
        return self.__copy__()

    def pre_execute(self, context: Context) -> None:
        """Runs before `execute`."""

    def execute(self, context: Context) -> Any:
        """Do the task's work. What it returns becomes the task's XCom."""
        raise NotImplementedError(f"{self.task_type} has no execute method: write one")

    def post_execute(self, context: Context, result: Any = None) -> None:
        """Runs after `execute` has returned."""

    def on_kill(self) -> None:
        """Stop whatever the task has started elsewhere. Called on a timeout, and when the task is told to stop."""

    def dry_run(self) -> None:
        for name in self.template_fields:
            self.log.info("%s: %s", name, getattr(self, name))

    def defer(
        self,
        *,
        trigger: BaseTrigger,
        method_name: str,
        kwargs: dict[str, Any] | None = None,
        timeout: timedelta | float | None = None,
    ) -> NoReturn:
        """Give up the process. When the trigger fires, a new one calls the method with `event=` and the kwargs."""
        raise TaskDeferred(trigger=trigger, method_name=method_name, kwargs=kwargs, timeout=timeout)

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context) -> Any:
        kwargs = next_kwargs or {}
        if next_method == FAILED_TRIGGER:
            error = kwargs.get("error", "The trigger failed")
            raise (TaskDeferralTimeout if error == TRIGGER_TIMEOUT else TaskDeferralError)(error)
        return getattr(self, next_method)(context, **kwargs)


class BaseAsyncOperator(BaseOperator):
    """An operator whose work is the coroutine `aexecute`."""

    async def aexecute(self, context: Context) -> Any:
        raise NotImplementedError(f"{self.task_type} has no aexecute method: write one")

    def execute(self, context: Context) -> Any:
        import asyncio

        return asyncio.run(self.aexecute(context))


def refuse_arguments(operator_class: type, task_id: object, names: Iterable[str]) -> NoReturn:
    known = argument_names(operator_class)
    described = [
        f"{name!r} (did you mean {close[0]!r}?)" if (close := difflib.get_close_matches(name, known, 1)) else repr(name)
        for name in sorted(names)
    ]
    raise TypeError(f"Invalid arguments were passed to {operator_class.__name__} {task_id!r}: {', '.join(described)}")


def _retries(task_id: str, retries: Any) -> int:
    try:
        return int(retries or 0)
    except (TypeError, ValueError):
        raise TypeError(f"Task {task_id!r} has retries={retries!r}: give a whole number") from None
