"""Airflow's database, as far as files need it to be imported. The first query fails, and says what to do instead."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from tradewind.sdk.exceptions import AirflowFailException

_SQL_OPERATORS = frozenset(
    {"asc", "between", "contains", "desc", "ilike", "in_", "is_", "is_not", "isnot", "label", "like", "not_in",
     "notin_", "startswith"}
)  # fmt: skip


class NoDatabase(AirflowFailException, RuntimeError):
    """No retry would help."""


def refuse(what: str) -> NoReturn:
    raise NoDatabase(
        f"{what} needs Airflow's own database, which DAG code cannot open in Tradewind, as in Airflow 3. To read, use "
        "DagRun.find, dag_run.get_task_instances, ti.xcom_pull, Variable.get or BaseHook.get_connection. For anything "
        "else, use the REST API or the `tradewind` command. See docs/airflow-2.md"
    )


class Absent:
    """A column or a method of the database. Conditions can be built from it, but nothing can be learnt."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", "template_")):
            raise AttributeError(name)
        return self._condition if name in _SQL_OPERATORS else Absent(f"{self._name}.{name}")

    def _condition(self, *args: Any, **kwargs: Any) -> Any:
        return self

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __and__ = __or__ = __invert__ = _condition
    __hash__ = object.__hash__

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        refuse(self._name)

    __bool__ = __iter__ = __call__

    def __repr__(self) -> str:
        return self._name


class _Session(Absent):
    """Opening and closing one is harmless, and decorators do so around functions that may never query."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self

    def __bool__(self) -> bool:  # type: ignore[override]
        return True

    def close(self, *args: Any) -> None:
        pass

    __enter__ = __call__
    commit = rollback = flush = expunge_all = remove = __exit__ = close


Session = _Session("session")
engine = Absent("settings.engine")
clear_task_instances = Absent("clear_task_instances")
NEW_SESSION = None
ID_LEN = 250


@contextlib.contextmanager
def create_session(scoped: bool = True) -> Iterator[Any]:
    yield Session


def provide_session(function: Callable[..., Any]) -> Callable[..., Any]:
    parameters = inspect.signature(function).parameters
    if "session" not in parameters:
        raise ValueError(f"@provide_session needs {function.__name__} to have a parameter named session")
    place = list(parameters).index("session")
    by_name_only = parameters["session"].kind is inspect.Parameter.KEYWORD_ONLY

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if by_name_only or len(args) <= place:
            kwargs.setdefault("session", Session)
        return function(*args, **kwargs)

    return call


class _Table(type):
    def __getattr__(cls, name: str) -> Any:
        if name == "__clause_element__":  # SQLAlchemy's `select` calls this.
            return Absent(f"A query of {cls.__name__}")
        return getattr(Absent(cls.__name__), name)

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        refuse(cls.__name__)


TABLES = (
    "BaseJob DagModel DagTag DagWarning ImportError Job Log ParseImportError Pool RenderedTaskInstanceFields "
    "SerializedDagModel SlaMiss TaskFail TaskReschedule Trigger XComModel"
)


def __getattr__(name: str) -> type:
    if name not in TABLES.split():
        raise AttributeError(name)
    return _tables.setdefault(name, _Table(name, (), {}))


_tables: dict[str, type] = {}
