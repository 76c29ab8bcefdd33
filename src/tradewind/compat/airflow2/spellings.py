"""Airflow 2's spellings on operators. They are added when `airflow` is imported, so the SDK does not know them."""

import functools
from collections.abc import Iterable
from typing import Any

from tradewind.sdk import default_args
from tradewind.sdk.branching import SkipMixin
from tradewind.sdk.context import Context, get_current_context
from tradewind.sdk.operator import BaseOperator

_ARGUMENTS = {
    "task_concurrency": "max_active_tis_per_dag",
    "use_task_execution_day": "use_task_logical_date",
    "provide_context": None,
}
_skip = SkipMixin.skip


def xcom_push(context: Context, key: str, value: Any) -> None:
    context["ti"].xcom_push(key=key, value=value)


def xcom_pull(context: Context, *args: Any, **kwargs: Any) -> Any:
    return context["ti"].xcom_pull(*args, **kwargs)


def skip(self: SkipMixin, ti: Any = None, tasks: Iterable[Any] = (), *old: Any, **old_named: Any) -> None:
    if old or old_named:  # It took (dag_run, execution_date, tasks).
        ti, tasks = get_current_context()["ti"], old[0] if old else tasks
    _skip(self, ti, tasks)


@functools.cache
def teach_operators() -> None:
    default_args.renamed.update(_ARGUMENTS)
    for function in (xcom_push, xcom_pull):
        setattr(BaseOperator, function.__name__, staticmethod(function))
    SkipMixin.skip = skip  # type: ignore[method-assign]
