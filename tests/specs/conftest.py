import sys
import textwrap

import pytest

from tradewind import dag_from_spec
from tradewind.local import specs


class Folder:
    """A DAGs folder. In its files, `jobs.` stands for the module beside this one."""

    def __init__(self, path):
        self.path = path

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(text, str):
            text = textwrap.dedent(text).lstrip("\n").replace(" jobs.", " tests.specs.jobs.").encode()
        file.write_bytes(text)
        return file

    def dag(self, text, name="job.dag.yaml"):
        return dag_from_spec(self.write(name, text))

    def problems(self, text, name="job.dag.yaml"):
        found = specs.validate([str(self.write(name, text))]).problems
        return [str(problem).replace(f"{self.path}/", "") for problem in found]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    return Folder(tmp_path / "dags")
