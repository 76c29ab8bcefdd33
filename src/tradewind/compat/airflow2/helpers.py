"""Functions and constants that Airflow 2's files import."""

import contextlib
import json
import os
import signal
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, TypeVar

from tradewind.config import author_settings
from tradewind.model.logs import RECORD_FORMAT
from tradewind.model.requests import TriggerRun
from tradewind.sdk import link, timezone
from tradewind.sdk.exceptions import AirflowTaskTimeout
from tradewind.sdk.instance import DagRun

T = TypeVar("T")

AIRFLOW_HOME = os.path.expanduser(os.environ.get("AIRFLOW_HOME") or author_settings().home)
DAGS_FOLDER = str(author_settings().code_folders["dags"])
PLUGINS_FOLDER = str(author_settings().code_folders["plugins"])
TIMEZONE = timezone.default_timezone()
# These two are for files that configure Airflow's own logging and login, which Tradewind does not read.
AUTH_DB = 1
DEFAULT_LOGGING_CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"airflow": {"format": RECORD_FORMAT}},
    "filters": {},
    "handlers": {name: {"class": "logging.StreamHandler", "formatter": "airflow"} for name in ("console", "task")},
    "loggers": {"airflow.task": {"handlers": ["task"], "level": "INFO"}},
    "root": {"handlers": ["console"], "level": "INFO"},
}


def days_ago(n: int, hour: int = 0, minute: int = 0, second: int = 0, microsecond: int = 0) -> datetime:
    """In UTC, whatever `[core] default_timezone` says, as in Airflow 2.11."""
    today = timezone.utcnow()
    return today.replace(hour=hour, minute=minute, second=second, microsecond=microsecond) - timedelta(days=n)


def apply_defaults(constructor: T) -> T:
    """Every operator's constructor takes `default_args` without it."""
    return constructor


def trigger_dag(
    dag_id: str,
    run_id: str | None = None,
    conf: dict[str, Any] | str | None = None,
    execution_date: datetime | None = None,
    replace_microseconds: bool = True,
) -> DagRun:
    date = timezone.plain_utc(execution_date or timezone.utcnow())
    date = date.replace(microsecond=0) if replace_microseconds else date
    values = json.loads(conf) if conf and isinstance(conf, str) else conf or {}
    return DagRun(link.ask(TriggerRun(dag_id, run_id or f"manual__{date.isoformat()}", date, conf=values)))


@contextlib.contextmanager
def timeout(seconds: float = 1, error_message: str = "Timeout") -> Iterator[None]:
    """The task's own `execution_timeout` uses the same timer, and still holds."""

    def expire(*_: object) -> None:
        raise AirflowTaskTimeout(error_message)

    outer, began = signal.getitimer(signal.ITIMER_REAL)[0], time.monotonic()
    if 0 < outer <= seconds:
        yield
        return
    handler = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, outer and max(outer - (time.monotonic() - began), 1e-6))
