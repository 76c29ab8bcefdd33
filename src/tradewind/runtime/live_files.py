"""Executes a DAG file as it is now, in a process that is not Tradewind's own."""

from pathlib import Path

from tradewind.config.spec_files import has_suffix
from tradewind.runtime.code import SPEC
from tradewind.runtime.loading import load_dags
from tradewind.sdk.dag import DAG


def load_file(path: str) -> dict[str, DAG]:
    if has_suffix(path):
        return load_dags(path, SPEC)
    content = Path(path).read_bytes()
    return load_dags(path, content if path.endswith(".zip") else compile(content, path, "exec", dont_inherit=True))
