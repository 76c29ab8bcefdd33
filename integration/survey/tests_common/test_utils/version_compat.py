import re

from airflow.sdk import timezone as timezone
from airflow.sdk.definitions._internal.types import NOTSET as NOTSET


def __getattr__(name):
    if match := re.fullmatch(r"AIRFLOW_V_([\d_]+)_PLUS", name):
        return tuple(map(int, match[1].split("_"))) <= (3, 4, 1)
    raise AttributeError(name)
