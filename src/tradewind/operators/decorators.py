"""`@task` and its kinds, `@setup` and `@teardown`."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar, overload

from tradewind.operators.bash import BashOperator
from tradewind.operators.python import (
    BranchPythonOperator,
    PythonOperator,
    ShortCircuitOperator,
    awaited,
    determine_kwargs,
)
from tradewind.sdk import providers
from tradewind.sdk.context import Context
from tradewind.sdk.decorators import DecoratedOperator, TaskDecorator, TaskGroupDecorator, task_decorator_factory
from tradewind.sdk.exceptions import AirflowFailException, AirflowSkipException
from tradewind.sdk.operator import BaseOperator

P = ParamSpec("P")
R = TypeVar("R")
Condition = Callable[[Context], Any]


class _PythonDecoratedOperator(PythonOperator):
    custom_operator_name = "@task"


class _BranchPythonDecoratedOperator(BranchPythonOperator):
    custom_operator_name = "@task.branch"


class _ShortCircuitDecoratedOperator(ShortCircuitOperator):
    custom_operator_name = "@task.short_circuit"


class _BashDecoratedOperator(DecoratedOperator, BashOperator):
    """The function returns the command, which is then rendered."""

    custom_operator_name = "@task.bash"
    template_fields: Sequence[str] = ("op_args", "op_kwargs", "bash_command", "env", "cwd")
    overwrite_rtif_after_execution = True

    def __init__(self, **kwargs: Any) -> None:
        kwargs.update(bash_command="", multiple_outputs=False)
        super().__init__(**kwargs)

    def render_template_fields(self, context: Context, jinja_env: Any = None) -> None:
        self._do_render_template_fields(self, ("env", "cwd"), context, jinja_env, set())
        # An argument that ends in ".sh" is text for the function, not a template file.
        self.template_ext = ()
        self._do_render_template_fields(self, ("op_args", "op_kwargs"), context, jinja_env, set(self._resolved_ids))
        del self.template_ext

    def execute(self, context: Context) -> Any:
        context.update(self.op_kwargs)
        kwargs = determine_kwargs(self.python_callable, self.op_args, context)
        command = awaited(self.python_callable(*self.op_args, **kwargs))
        if not isinstance(command, str) or not command.strip():
            raise TypeError(f"The function of @task.bash must return the command to run, not {command!r}")
        self.bash_command = self.render_template(command, context)
        return super().execute(context)


class _StubOperator(DecoratedOperator):
    """Stands for a task that is written in another language."""

    custom_operator_name = "@task.stub"

    def execute(self, context: Context) -> Any:
        raise AirflowFailException(
            f"Task {self.task_id!r} is a stub for a worker in another language, and Tradewind runs only Python: "
            "call the program from @task.bash"
        )


class TaskKind:
    """A decorator that makes tasks of one operator class. It takes that operator's arguments."""

    def __init__(self, operator_class: type[BaseOperator] | str) -> None:
        """A class that is given by its path in this package is loaded on first use."""
        self._operator_class = operator_class

    @overload
    def __call__(self, python_callable: Callable[P, R], **kwargs: Any) -> TaskDecorator[P, R]: ...
    @overload
    def __call__(self, **kwargs: Any) -> Callable[[Callable[P, R]], TaskDecorator[P, R]]: ...
    def __call__(self, python_callable: Any = None, **kwargs: Any) -> Any:
        kind: Any = self._operator_class
        if isinstance(kind, str):
            module, _, name = kind.rpartition(".")
            kind = getattr(importlib.import_module(f"{__package__}.{module}"), name)
        if isinstance(python_callable, str) and "python" in kind.template_fields:  # @task.external_python(path)
            python_callable, kwargs["python"] = None, python_callable
        return task_decorator_factory(python_callable, decorated_operator_class=kind, **kwargs)


python_task = TaskKind(_PythonDecoratedOperator)
bash_task = TaskKind(_BashDecoratedOperator)
branch_task = TaskKind(_BranchPythonDecoratedOperator)
short_circuit_task = TaskKind(_ShortCircuitDecoratedOperator)
stub = TaskKind(_StubOperator)
sensor_task = TaskKind("sensors.DecoratedSensorOperator")
virtualenv_task = TaskKind("isolated.operators._PythonVirtualenvDecoratedOperator")
external_python_task = TaskKind("isolated.operators._PythonExternalDecoratedOperator")
branch_virtualenv_task = TaskKind("isolated.operators._BranchPythonVirtualenvDecoratedOperator")
branch_external_python_task = TaskKind("isolated.operators._BranchExternalPythonDecoratedOperator")


class TaskKinds(TaskKind):
    python = python_task
    bash = bash_task
    branch = branch_task
    short_circuit = short_circuit_task
    stub = stub
    sensor = sensor_task
    virtualenv = virtualenv_task
    external_python = external_python_task
    branch_virtualenv = branch_virtualenv_task
    branch_external_python = branch_external_python_task

    def __getattr__(self, name: str) -> Any:
        """The kinds that providers add, such as `@task.kubernetes`."""
        if name.startswith("_") or not (found := providers.lookup("task-decorators", "name", name, "class-name")):
            raise AttributeError(f"There is no @task.{name}: check its spelling, or install the provider that has it")
        return found

    @staticmethod
    def run_if(condition: Condition, skip_message: str | None = None) -> Callable[[R], R]:
        """Above `@task`: skip the task unless the condition, given the context, is true."""
        return _skipping("run_if", lambda context: not condition(context), skip_message)

    @staticmethod
    def skip_if(condition: Condition, skip_message: str | None = None) -> Callable[[R], R]:
        """Above `@task`: skip the task if the condition, given the context, is true."""
        return _skipping("skip_if", condition, skip_message)


task = TaskKinds(_PythonDecoratedOperator)


def _skipping(name: str, skips: Condition, message: str | None) -> Callable[[Any], Any]:
    def decorate(decorated: Any) -> Any:
        if not isinstance(decorated, TaskDecorator):
            raise TypeError(f"@task.{name} goes above @task, not on a plain function")
        earlier = decorated.kwargs.get("pre_execute")

        def check(context: Context) -> None:
            if earlier is not None:
                earlier(context)
            if skips(context):
                raise AirflowSkipException(message or f"Skipped by its {name} condition")

        return decorated.override(pre_execute=check)

    return decorate


def _marked(function: Any, marks: Mapping[str, bool]) -> Any:
    if isinstance(function, TaskGroupDecorator):
        raise TypeError("A task group cannot be a setup, a teardown or a result: mark tasks in it instead")
    decorated = function.override() if isinstance(function, TaskDecorator) else task(function)
    vars(decorated).update(marks)
    return decorated


def setup(func: Callable[..., R]) -> TaskDecorator[..., R]:
    """Make a function, or a `@task`, a setup."""
    return _marked(func, {"is_setup": True})  # type: ignore[no-any-return]


@overload
def teardown(_func: Callable[..., R]) -> TaskDecorator[..., R]: ...
@overload
def teardown(*, on_failure_fail_dagrun: bool = False) -> Callable[[Callable[..., R]], TaskDecorator[..., R]]: ...
def teardown(_func: Any = None, *, on_failure_fail_dagrun: bool = False) -> Any:
    """Make a function, or a `@task`, a teardown."""
    marks = {"is_teardown": True, "on_failure_fail_dagrun": on_failure_fail_dagrun}
    return (lambda function: _marked(function, marks)) if _func is None else _marked(_func, marks)


def result(func: Callable[..., R]) -> TaskDecorator[..., R]:
    """Mark a task's output as the result of its DAG's runs."""
    return _marked(func, {"returns_dag_result": True})  # type: ignore[no-any-return]
