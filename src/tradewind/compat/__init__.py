"""Serves `airflow.*` to author code from Tradewind's own objects. Apache Airflow is never loaded, even if installed."""

import importlib
import sys

from tradewind.compat.finder import AirflowFinder
from tradewind.compat.names import COMMON


def install() -> None:
    if not (sys.meta_path and isinstance(sys.meta_path[0], AirflowFinder)):
        sys.meta_path[:] = [AirflowFinder(), *(one for one in sys.meta_path if not isinstance(one, AirflowFinder))]


def preload() -> None:
    """Load what most tasks use, so that the processes forked from this one need not."""
    import tradewind

    install()
    for name in COMMON:
        module = importlib.import_module(name)
        for attribute in module.__all__:
            getattr(module, attribute)
    for attribute in vars(tradewind)["__all__"]:
        getattr(tradewind, attribute)
