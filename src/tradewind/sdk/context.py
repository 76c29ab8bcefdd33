"""The context that templates, callables and callbacks get."""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, ItemsView, Iterator, KeysView, Mapping, ValuesView
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from tradewind.sdk import dialect, link, macros, plugins
from tradewind.sdk.asset_events import AssetStateStores, InletEvents, OutletEvents, TriggeringEvents
from tradewind.sdk.connections import ConnectionAccessor
from tradewind.sdk.jinja import FILTERS
from tradewind.sdk.lazy import Lazy
from tradewind.sdk.limits import time_limit
from tradewind.sdk.params import merged_params
from tradewind.sdk.variables import VariableAccessor

if TYPE_CHECKING:
    from tradewind.sdk.dag import DAG
    from tradewind.sdk.instance import DagRun, TaskInstance

Factory = Callable[["Context"], Any]


class Context(dict[str, Any]):
    """A dict that works each of its standard entries out when it is first read, since a task reads few of them."""

    # What the entries are worked out from, even if a task's `op_kwargs` has replaced an entry such as "task".
    definition: DAG
    run: DagRun
    instance: TaskInstance

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.pending: dict[str, Factory] = {}
        self.costly: Container[str] = ASKED

    def __missing__(self, key: str) -> Any:
        self[key] = value = self.pending[key](self)
        del self.pending[key]
        return value

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or key in self.pending

    def get(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def _whole(self) -> dict[str, Any]:
        """Work out the rest. Whoever takes every entry, as `**context` does, gets stand-ins for the costly ones."""
        for key, factory in list(self.pending.items()):
            if not super().__contains__(key):
                self[key] = Lazy(functools.partial(factory, self)) if key in self.costly else factory(self)
        self.pending = {}
        return super()  # type: ignore[return-value]

    def __iter__(self) -> Iterator[str]:
        return self._whole().__iter__()

    def __len__(self) -> int:
        return self._whole().__len__()

    def __bool__(self) -> bool:
        return bool(self.pending) or super().__len__() > 0

    def __repr__(self) -> str:
        return self._whole().__repr__()

    def __delitem__(self, key: str) -> None:
        self._whole().__delitem__(key)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return Context, (dict(self),)

    def keys(self) -> KeysView[str]:  # type: ignore[override]
        return self._whole().keys()

    def values(self) -> ValuesView[Any]:  # type: ignore[override]
        return self._whole().values()

    def items(self) -> ItemsView[str, Any]:  # type: ignore[override]
        return self._whole().items()

    def pop(self, key: str, /, *default: Any) -> Any:
        return self._whole().pop(key, *default)

    def setdefault(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key in self else super().setdefault(key, default)

    def copy(self) -> Context:
        twin = Context(super().items())
        vars(twin).update(vars(self), pending=self.pending.copy())
        return twin

    __copy__ = copy


def _of_run(name: str) -> Factory:
    return lambda context: getattr(context.run, name)


def _of_last_success(name: str) -> Factory:
    return lambda context: getattr(context.run.previous_success, name, None)


def _formatted(name: str) -> Factory:
    return lambda context: FILTERS[name](context.run.info.logical_date)


def _key_string(context: Context) -> str:
    ti, date = context.instance, context.run.info.logical_date
    return f"{ti.dag_id}__{ti.task_id}__{FILTERS['ds_nodash'](date) or ti.run_id}"


def _params(context: Context) -> dict[str, Any]:
    own = context.instance.task._params if hasattr(context, "instance") else None
    return merged_params(context.definition.params, own, context.run.conf)


def _outlet_events(context: Context) -> OutletEvents:
    """Kept on the instance, so that every copy of the context has the same."""
    ti = context.instance
    if ti.outlet_events is None:
        ti.outlet_events = OutletEvents(ti.task.outlets)
    return ti.outlet_events


# The entries that cost a request.
ASKED: dict[str, Factory] = {
    f"prev_{name}_success": _of_last_success(name)
    for name in ("data_interval_start", "data_interval_end", "start_date", "end_date")
}
_OF_RUN: dict[str, Factory] = ASKED | {
    "params": _params,
    "partition_key": _of_run("partition_key"),
    "partition_date": _of_run("partition_date"),
    "macros": lambda _: macros,
    "var": lambda _: {
        "value": VariableAccessor(deserialize_json=False),
        "json": VariableAccessor(deserialize_json=True),
    },
    "conn": lambda _: ConnectionAccessor(),
    "triggering_asset_events": lambda context: TriggeringEvents(context.run.info),
}
_OF_DATE: dict[str, Factory] = {name: _formatted(name) for name in FILTERS} | {
    name: _of_run(name) for name in ("logical_date", "data_interval_start", "data_interval_end")
}
_OF_TASK: dict[str, Factory] = {
    "inlets": lambda context: context.instance.task.inlets,
    "outlets": lambda context: context.instance.task.outlets,
    "inlet_events": lambda context: InletEvents(context.instance.task.inlets),
    "outlet_events": _outlet_events,
    "map_index_template": lambda context: context.instance.task.map_index_template,
    "task_instance_key_str": _key_string,
    "task_reschedule_count": lambda context: context.instance.reschedule_count,
    "task_state_store": lambda context: context.instance.state_store,
    "asset_state_store": lambda context: AssetStateStores([*context["inlets"], *context["outlets"]]),
}
# A callable's parameter with one of these names need not be given: the context fills it.
KNOWN_KEYS = frozenset(_OF_RUN | _OF_DATE | _OF_TASK) | {
    "dag", "dag_run", "run_id", "task", "ti", "task_instance", "expanded_ti_count", "exception", "reason", "test_mode",
    "templates_dict", "try_number", "business_date", "calendar",
}  # fmt: skip


def new_context(dag: DAG, run: DagRun, ti: TaskInstance | None) -> Context:
    context = Context(dag=dag, dag_run=run, run_id=run.run_id)
    context.definition, context.run, run.dag = dag, run, dag
    date: datetime | None = run.info.logical_date
    context.pending = _OF_RUN | _OF_DATE if date else _OF_RUN.copy()
    if ti is not None:
        context.instance = ti
        context.update(task=ti.task, ti=ti, task_instance=ti)
        context.pending |= _OF_TASK
        if ti.expanded_ti_count is not None:
            context["expanded_ti_count"] = ti.expanded_ti_count
    if dag.profile.old_names:
        dialect.add_old_names(context)
    if hasattr(dag.schedule, "context"):
        context.update(dag.timetable.context(date))
    return context


# The contexts of the attempts that are running in this process, innermost last.
current: list[Context] = []


def get_current_context() -> Context:
    if not current:
        raise RuntimeError("get_current_context() works only while a task runs, not while its DAG is being built")
    return current[-1]


class ParsingContext(NamedTuple):
    """The DAG and task that the file is being executed for. Both are None when it is parsed for all its DAGs."""

    dag_id: str | None = None
    task_id: str | None = None


parsing = ParsingContext()


def get_parsing_context() -> ParsingContext:
    link.consulted.add("parsing context")
    return parsing


def context_variables(context: Mapping[str, Any]) -> dict[str, str]:
    """The environment variables that tell a task's subprocesses which task they belong to."""
    ti, task, run = context.get("ti"), context.get("task"), context.get("dag_run")
    if ti is None or task is None or run is None:
        return {}
    date = getattr(run, "info", run).logical_date
    values = {
        "AIRFLOW_CTX_DAG_ID": ti.dag_id,
        "AIRFLOW_CTX_TASK_ID": ti.task_id,
        "AIRFLOW_CTX_DAG_RUN_ID": ti.run_id,
        "AIRFLOW_CTX_TRY_NUMBER": ti.try_number,
        "AIRFLOW_CTX_LOGICAL_DATE": date and date.isoformat(),
        "AIRFLOW_CTX_EXECUTION_DATE": "execution_date" in context and date and date.isoformat(),
        "AIRFLOW_CTX_DAG_OWNER": task.owner,
        "AIRFLOW_CTX_DAG_EMAIL": ",".join(task.email) if isinstance(task.email, (list, tuple)) else task.email,
    }
    variables = {name: str(value) for name, value in values.items() if value}
    return _policy_variables(context) | variables if plugins.active.policies else variables


def _policy_variables(context: Mapping[str, Any]) -> dict[str, str]:
    """From the first `get_airflow_context_vars` that gives any."""
    for policy in plugins.active.policies.get("get_airflow_context_vars", ()):
        with time_limit("get_airflow_context_vars"):
            given = policy(context)
        if given is not None:
            if not all(isinstance(text, str) for pair in given.items() for text in pair):
                raise TypeError("get_airflow_context_vars must return a dict of strings")
            return {f"AIRFLOW_CTX_{name.upper().removeprefix('AIRFLOW_CTX_')}": text for name, text in given.items()}
    return {}
