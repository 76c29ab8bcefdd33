"""Functions as DAGs, task groups and tasks."""

from __future__ import annotations

import copy
import functools
import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, ParamSpec, Self, TypeVar, overload

from tradewind.sdk import dialect, scopes
from tradewind.sdk.dag import DAG
from tradewind.sdk.default_args import argument_names, defaults_for, renamed
from tradewind.sdk.expansion import Expansion, MappedArgument, Product, Rows
from tradewind.sdk.groups import MappedTaskGroup, TaskGroup, refuse_loop
from tradewind.sdk.mapping import MappedOperator, refuse_overlap
from tradewind.sdk.operator import BaseOperator, refuse_arguments
from tradewind.sdk.signatures import parameters_of
from tradewind.sdk.unset import NOTSET
from tradewind.sdk.xcom_arg import PlainXComArg

P = ParamSpec("P")
R = TypeVar("R")


@overload
def dag(dag_id_or_func: Callable[P, Any], /) -> Callable[P, DAG]: ...
@overload
def dag(dag_id_or_func: str = "", /, **kwargs: Any) -> Callable[[Callable[P, Any]], Callable[P, DAG]]: ...
def dag(dag_id_or_func: Any = "", /, **kwargs: Any) -> Any:
    """Make a function build a DAG when it is called. It takes DAG's arguments; the function's own become params."""

    def decorate(function: Callable[..., Any], dag_id: str = "") -> Callable[..., DAG]:
        @functools.wraps(function)
        def build(*args: Any, **given: Any) -> DAG:
            options = dict(kwargs)
            with DAG(options.pop("dag_id", dag_id) or function.__name__, **options) as built:
                built.fileloc = inspect.unwrap(function).__code__.co_filename
                built._files.append(built.fileloc)
                if function.__doc__ and not built.doc_md:
                    built.doc_md = function.__doc__
                if args or given or parameters_of(function).named:
                    bound = inspect.signature(function).bind(*args, **given)
                    bound.apply_defaults()
                    given = {name: built.param(name, value) for name, value in bound.arguments.items()}
                if isinstance(returned := function(**given), PlainXComArg):
                    built.add_result(returned)
            return built

        return build

    return decorate(dag_id_or_func) if callable(dag_id_or_func) else functools.partial(decorate, dag_id=dag_id_or_func)


class _Decorated(Generic[P, R]):
    """A function, the options that its decorator was given, and the arguments that `partial` has fixed."""

    __name__: str

    def __init__(self, function: Callable[P, R], kwargs: dict[str, Any]) -> None:
        if not callable(function):
            raise TypeError(f"The decorator takes keyword arguments only, and was given {function!r}")
        functools.update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        self.function = function
        self.kwargs = kwargs
        self._parameters = parameters_of(function)
        self._fixed: dict[str, Any] = {}

    def override(self, **kwargs: Any) -> Self:
        """A variant with other options, such as another id."""
        variant = copy.copy(self)
        if "on_failure_fail_dagrun" in kwargs:  # A teardown's mark, not an operator's argument.
            vars(variant)["on_failure_fail_dagrun"] = kwargs.pop("on_failure_fail_dagrun")
        variant.kwargs = self.kwargs | kwargs
        return variant

    def partial(self, **kwargs: Any) -> Self:
        """Fix the function's arguments that all instances share, ahead of `expand` or `expand_kwargs`."""
        self._check_names(kwargs)
        variant = copy.copy(self)
        variant._fixed = self._fixed | kwargs
        return variant

    def _check_names(self, kwargs: Mapping[str, Any]) -> None:
        self._parameters.check_call(getattr(self, "__name__", "function"), 0, kwargs, None)
        refuse_overlap(self._fixed, kwargs)


class TaskDecorator(_Decorated[P, R]):
    """Each call adds a task to the DAG, and returns what stands for its output."""

    is_setup = False
    is_teardown = False
    on_failure_fail_dagrun = False
    returns_dag_result = False

    def __init__(self, function: Callable[P, R], operator_class: type[BaseOperator], kwargs: dict[str, Any]) -> None:
        super().__init__(function, kwargs)
        if self._parameters.positional[:1] == ("self",):
            raise TypeError(f"@task cannot decorate the method {self.__name__}: make it a function or a staticmethod")
        self.operator_class = operator_class
        if kwargs.get("multiple_outputs") is None:
            kwargs["multiple_outputs"] = _returns_mapping(function)

    def __call__(self, *args: Any, **kwargs: Any) -> PlainXComArg:
        options = self._options()
        kwargs = self._fixed | kwargs
        operator = self.operator_class(**options, op_args=args, op_kwargs=kwargs)
        # Its operator may add arguments, as Snowpark's does the session.
        given = getattr(operator, "op_kwargs", kwargs)
        self._parameters.check_call(options["task_id"], len(args), given, dialect.FILLED)
        return self._output(operator)

    def expand(self, **mapped_kwargs: Any) -> PlainXComArg:
        """One instance for each item of a list or dict or, given several, for each combination."""
        self._check_names(mapped_kwargs)
        return self._expand(Product(mapped_kwargs), strict=True)

    def expand_kwargs(self, kwargs: Any, *, strict: bool = True) -> PlainXComArg:
        """One instance for each dict of arguments. Unless `strict`, these may override what `partial` was given."""
        return self._expand(Rows(kwargs), strict)

    def _expand(self, expansion: Expansion, strict: bool) -> PlainXComArg:
        options = self._options() | {"op_kwargs": self._fixed}
        if unknown := options.keys() - argument_names(self.operator_class) - renamed.keys():
            refuse_arguments(self.operator_class, options["task_id"], unknown)
        return self._output(
            MappedOperator.create(self.operator_class, options, expansion, strict=strict, expands_call=True)
        )

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = self.kwargs | {"python_callable": self.function}
        task_id = options.get("task_id") or self.__name__
        dag, group = scopes.placement(options.get("dag"), options.get("task_group"))
        options["task_id"] = task_id if dag is None or group is None else dag._free_id(task_id, group)
        if self.function.__doc__ and not any(name.startswith("doc") for name in (*options, *defaults_for(options))):
            options["doc_md"] = inspect.cleandoc(self.function.__doc__)
        if self.is_teardown and "trigger_rule" in options:
            raise ValueError(
                f"Task {task_id!r} is a teardown, which has a trigger rule of its own: remove trigger_rule"
            )
        return options

    def _output(self, task: BaseOperator) -> PlainXComArg:
        if self.is_setup:
            task.as_setup()
        if self.is_teardown:
            task.as_teardown()
        if self.on_failure_fail_dagrun:
            task.on_failure_fail_dagrun = True
        if self.returns_dag_result:
            task.returns_dag_result = True
        return PlainXComArg(task)


def _returns_mapping(function: Callable[..., Any]) -> bool:
    annotation = getattr(function, "__annotations__", {}).get("return")
    if isinstance(annotation, str):
        try:
            # The name before the brackets decides. What is inside may be known to type checkers only.
            annotation = (
                None if "|" in annotation.rpartition("]")[2] else _evaluated(annotation.partition("[")[0], function)
            )
        except (NameError, AttributeError, SyntaxError, TypeError):
            return False
    kind = annotation and (typing.get_origin(annotation) or annotation)
    return isinstance(kind, type) and issubclass(kind, Mapping)


def _evaluated(name: str, function: Callable[..., Any]) -> Any:
    return eval(name, inspect.unwrap(function).__globals__)


def task_decorator_factory(
    python_callable: Callable[..., Any] | None = None, *, decorated_operator_class: type[BaseOperator], **kwargs: Any
) -> Any:
    """What an `@task.something` returns, whether it is used bare or with options."""

    def decorate(function: Callable[..., Any]) -> TaskDecorator[..., Any]:
        return TaskDecorator(function, decorated_operator_class, dict(kwargs))

    return decorate if python_callable is None else decorate(python_callable)


class DecoratedOperator(BaseOperator):
    """The base of the operators behind `@task.something`, ahead of the operator that does the work."""

    template_fields: Sequence[str] = ("op_args", "op_kwargs")

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Sequence[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        kwargs_to_upstream: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs_to_upstream or {}, **kwargs)
        self.python_callable = python_callable
        self.op_args = op_args or ()
        self.op_kwargs = op_kwargs or {}

    def get_python_source(self) -> str:
        """The function's source, without its decorators."""
        import ast
        import textwrap

        source = textwrap.dedent(inspect.getsource(self.python_callable))
        return "".join(source.splitlines(keepends=True)[ast.parse(source).body[0].lineno - 1 :])


class TaskGroupDecorator(_Decorated[P, R]):
    """Each call adds a group, and returns what the function returns or else the group."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._fill(TaskGroup(**self._options()), args, kwargs)

    def expand(self, **mapped_kwargs: Any) -> Any:
        self._check_names(mapped_kwargs)
        return self._expand(Product(mapped_kwargs), dict.fromkeys(mapped_kwargs, NOTSET))

    def expand_kwargs(self, kwargs: Any) -> Any:
        if self._parameters.takes_args or self._parameters.takes_kwargs:
            raise TypeError(f"expand_kwargs() needs the parameters of {self.__name__} named, without *args or **kwargs")
        declared = inspect.signature(self.function).parameters.values()
        defaults = {one.name: NOTSET if one.default is one.empty else one.default for one in declared}
        return self._expand(Rows(kwargs), {name: defaults[name] for name in defaults if name not in self._fixed})

    def loop(self, *args: Any, **kwargs: Any) -> Any:
        refuse_loop()

    def _expand(self, expansion: Expansion, defaults: dict[str, Any]) -> Any:
        arguments = {name: MappedArgument(expansion, name, default) for name, default in defaults.items()}
        return self._fill(MappedTaskGroup(expansion=expansion, **self._options()), (), arguments)

    def _options(self) -> dict[str, Any]:
        described = {"tooltip": inspect.cleandoc(self.function.__doc__ or "")}
        return described | {"add_suffix_on_collision": True} | self.kwargs | {"group_id": self._group_id}

    @property
    def _group_id(self) -> str:
        return self.kwargs.get("group_id") or self.__name__

    def _fill(self, group: TaskGroup, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        function: Callable[..., Any] = self.function
        with group:
            returned = function(*args, **self._fixed | kwargs)
        return group if returned is None else returned


@overload
def task_group(python_callable: Callable[P, R], /) -> TaskGroupDecorator[P, R]: ...
@overload
def task_group(group_id: str = "", **kwargs: Any) -> Callable[[Callable[P, R]], TaskGroupDecorator[P, R]]: ...
def task_group(group_id: Any = "", **kwargs: Any) -> Any:
    """Make a function build a task group when it is called. It takes TaskGroup's arguments."""
    if callable(group_id):
        return TaskGroupDecorator(group_id, kwargs)
    return lambda function: TaskGroupDecorator(function, kwargs | {"group_id": group_id})
