import contextlib
import os
from unittest import mock


@contextlib.contextmanager
def conf_vars(settings):
    variables = {f"AIRFLOW__{section}__{key}".upper(): value for (section, key), value in settings.items()}
    with mock.patch.dict(os.environ, {name: str(value) for name, value in variables.items() if value is not None}):
        yield
