import re


def __getattr__(name):
    if match := re.fullmatch(r"AIRFLOW_V_([\d_]+)_PLUS", name):
        return tuple(map(int, match[1].split("_"))) <= (3, 4, 1)
    raise AttributeError(name)
