"""The modules that need Airflow's database can be imported, so that the other tests of a file still run."""

import sys
import types


def _absent(name):
    if name.startswith("__"):
        raise AttributeError(name)

    def refuse(*args, **kwargs):
        if name.startswith("clear_"):  # There is no database to clear.
            return
        raise NotImplementedError(f"{name} is a part of Airflow's test harness")

    return refuse


for _name in (
    "aiohttp",
    "common_sql",
    "dag",
    "db",
    "mock_operators",
    "operators",
    "operators.run_deferrable",
    "providers",
    "taskinstance",
):
    _module = sys.modules[f"{__name__}.{_name}"] = types.ModuleType(f"{__name__}.{_name}")
    _module.__getattr__ = _absent
