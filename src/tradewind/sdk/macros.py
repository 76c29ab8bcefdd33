"""What templates find under `macros`."""

import importlib
import json
import time
import uuid
from datetime import datetime, timedelta
from random import random
from typing import Any

import dateutil
import pendulum

from tradewind.sdk import plugins

__all__ = [
    "datetime", "datetime_diff_for_humans", "dateutil", "ds_add", "ds_format", "ds_format_locale", "json", "random",
    "time", "timedelta", "uuid",
]  # fmt: skip


def ds_add(ds: str, days: int) -> str:
    """The day that lies so many days after a YYYY-MM-DD one."""
    return (datetime.strptime(str(ds), "%Y-%m-%d") + timedelta(days=days)).strftime("%Y-%m-%d") if days else str(ds)


def ds_format(ds: str, input_format: str, output_format: str) -> str:
    return datetime.strptime(str(ds), input_format).strftime(output_format)


def ds_format_locale(ds: str, input_format: str, output_format: str, locale: Any = None) -> str:
    """Like `ds_format`, with the output in one of Babel's patterns and locales. It needs the package `babel`."""
    dates = importlib.import_module("babel.dates")
    moment = datetime.strptime(str(ds), input_format)
    return str(dates.format_datetime(moment, format=output_format, locale=locale or dates.LC_TIME or "en_US"))


def datetime_diff_for_humans(dt: datetime, since: datetime | None = None) -> str:
    return pendulum.instance(dt).diff_for_humans(pendulum.instance(since) if since else None)


def __getattr__(name: str) -> Any:
    if name == "yaml":
        return importlib.import_module("yaml")
    if name in plugins.active.macros:
        return plugins.active.macros[name]
    raise AttributeError(f"There is no macro {name!r}")
