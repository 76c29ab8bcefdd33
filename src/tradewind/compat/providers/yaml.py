"""`airflow.utils.yaml`: PyYAML, which the providers that use it depend on."""

import importlib
from typing import Any

_yaml = importlib.import_module("yaml")
safe_load, safe_load_all, dump, YAMLError = _yaml.safe_load, _yaml.safe_load_all, _yaml.safe_dump, _yaml.YAMLError


def __getattr__(name: str) -> Any:
    return getattr(_yaml, name)
